"""English: sentences, parses, clauses, times and narrative. Needs no JAX, and spaCy only to parse."""
