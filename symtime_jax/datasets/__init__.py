"""The registry of data sets, and a module for each file format. Needs no JAX."""
