"""The batched, compiled predictor."""
