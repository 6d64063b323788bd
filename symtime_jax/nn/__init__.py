"""Flax modules: T5, LoRA and the SymTime head.

Axis letters in shapes: B rows or examples, T encoder length, S decoder length, Q query length,
D model width, H heads, K head width, V vocabulary, U the seven units.
jaxtyping is imported for annotations only, so that the models run with JAX and Flax alone.
"""
