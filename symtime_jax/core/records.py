"""The layout of a folder of extracted records, on which its writer and its readers agree."""

FORMAT_VERSION = 1
STATS = "stats.json"  # Written last: a folder without it is unfinished.

ORDER, DISTANCE, DURATION, PARAGRAPH = KINDS = ("order", "distance", "duration", "paragraph")


def shard_name(kind: str, number: int) -> str:
    return f"{kind}-{number:05d}.jsonl"
