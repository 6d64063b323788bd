"""Flax modules: T5, LoRA, the SymTime head and the RoBERTa encoder.

Axis letters in shapes: B rows or examples, T encoder length, S decoder length, Q query length,
D model width, H heads, K head width, V vocabulary, U the seven units, L layers, N texts.
jaxtyping is imported for annotations only, so that the models run with JAX and Flax alone.
"""
