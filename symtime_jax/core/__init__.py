"""The plain values, errors and scores that every other package shares. Needs no JAX."""
