"""Finding, reading and writing weights: base models, training checkpoints, and exported and shipped models."""
