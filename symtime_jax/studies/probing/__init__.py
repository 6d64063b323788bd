"""Caselli et al.'s study: which layers of a language model know how two events are ordered in time."""
