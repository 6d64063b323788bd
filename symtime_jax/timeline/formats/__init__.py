"""A timeline in other forms, a module for each."""
