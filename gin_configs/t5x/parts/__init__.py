"""What the jobs include."""
