"""The `symtime` command. A command imports JAX only once its input has been checked."""
