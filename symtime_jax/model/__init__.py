"""From text to tokens, batches and scores: the scorer, and `SymTime`."""
