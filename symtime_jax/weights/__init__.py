"""Base, saved and shipped models."""
