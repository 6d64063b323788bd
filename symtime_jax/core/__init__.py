"""Plain values: hypotheses, units, prompts and metrics. Needs only the standard library and NumPy."""
