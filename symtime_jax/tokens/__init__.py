"""From text to the rows of tokens that a network reads."""
