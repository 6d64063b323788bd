"""From files to arrays: readers, tokenising and packing. Needs no JAX."""
