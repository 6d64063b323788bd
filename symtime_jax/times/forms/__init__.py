"""The forms in which English gives a part of a time, and the fields of a `TimePhrase` that each states."""

# Importing them registers their forms.
from symtime_jax.times.forms import clinical, clocks, days, four_figures, offsets, years  # noqa: F401
