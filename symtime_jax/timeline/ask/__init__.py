"""Answering plain questions from a timeline."""
