"""Answering: `SymTime`, its scorers, and consistent answers."""
