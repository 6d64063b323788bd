"""Plain values, errors and files. Needs no JAX."""
