"""The registry of data sets, and one module a format. Needs no JAX."""
