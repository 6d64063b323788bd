"""Weights on disk: Hugging Face T5s, saved models and checkpoints."""
