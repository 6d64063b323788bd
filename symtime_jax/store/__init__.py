"""Weights on disk or in a bucket: base models, saved models and checkpoints."""
