"""Sentences, and what spaCy's parse says of their clauses."""
