"""The Flax networks, and what they are made of.

Start with `rules.py`, which turns three distributions into "before or after". `network.py` joins that rule to the T5
of `t5.py`, and `reader.py` is the form of the model that reads a text once. `classifiers.py` has RoBERTa.

Axis letters in shapes: B rows or examples, T encoder length, S decoder length, Q query length,
D model width, H heads, K head width, V vocabulary, U the seven units, L layers, N texts.
jaxtyping is imported for annotations only, so that the models run with JAX and Flax alone.
"""
