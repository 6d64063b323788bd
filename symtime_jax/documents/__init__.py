"""A user's file in, and its blocks and dates out."""
