"""Saving a timeline, with one module for each format."""
