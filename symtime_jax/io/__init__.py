"""Files, buckets, caches, and the look of tables and plots."""
