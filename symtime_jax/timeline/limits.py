"""The sizes past which a timeline is refused."""

MAX_CHARACTERS = 40_000
MAX_TOLD_EVENTS = 1_200
MAX_IMPLICIT_EVENTS = 20
