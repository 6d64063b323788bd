"""Distant supervision: from raw text to order, distance and duration records. Needs the `extract` extra."""
