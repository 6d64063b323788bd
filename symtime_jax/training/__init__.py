"""Losses, and the trainer for one machine."""
