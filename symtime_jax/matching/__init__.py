"""Which event some words name."""
