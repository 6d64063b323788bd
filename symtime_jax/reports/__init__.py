"""Markdown tables and figures, for any study."""
