"""The forms in which English gives a part of a time, and the fields of a `TimePhrase` that each states."""

from symtime_jax.times.forms import clocks, days, offsets  # noqa: F401  Importing them registers their forms.
