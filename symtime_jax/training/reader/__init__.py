"""Training the read-once model."""
