"""Before/after pairs against PropBank's gold spans.

python -m benchmarks.propbank_pairs DATA/propbank_ewt_spans/train.jsonl.gz DATA/propbank_ewt_spans/dev.jsonl.gz

A pair is right when its main verb has an ARGM-TMP that holds the same "before" or "after" and a later verb.
Sentences go through the extractor's own filter and tokeniser, and are matched to the gold words by character.
"""

import argparse
import collections
import gzip
import json
from pathlib import Path
from typing import Any

from symtime_jax.extraction import extractor as order
from symtime_jax.syntax.conjunctions import find_pairs
from symtime_jax.syntax.parser import load_parser
from symtime_jax.syntax.sentences import Sentence

Pairs = set[tuple[int, int]]  # The main verb and the cue, as places among the gold words.


def gold_pairs(sentence: dict[str, Any]) -> Pairs:
    words, tags = sentence["tokens"], sentence["xpos"]
    return {
        (frame["predicate_index"], cue)
        for frame in sentence["frames"]
        if tags[frame["predicate_index"]].startswith("VB")
        for argument in frame["args"]
        if argument["label"] == "ARGM-TMP"
        for cue in range(argument["start"], argument["end"])
        if words[cue].lower() in ("before", "after")
        and any(tag.startswith("VB") for tag in tags[cue : argument["end"]])
    }


def found_pairs(words: list[str]) -> Pairs:
    text = " ".join(words)
    if not order.can_match(Sentence(text, 0)):
        return set()
    word_at = [place for place, word in enumerate(words) for _ in range(len(word) + 1)]
    return {(word_at[pair.verb.idx], word_at[pair.cue.idx]) for pair in find_pairs(load_parser()(text))}


def count(path: Path) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for sentence in map(json.loads, lines):
            gold, found = gold_pairs(sentence), found_pairs(sentence["tokens"])
            counts.update(gold=len(gold), found=len(found), right=len(gold & found))
    return counts


def summary(counts: collections.Counter[str]) -> dict[str, float]:
    shares = {"precision": counts["right"] / counts["found"], "recall": counts["right"] / counts["gold"]}
    return dict(counts) | {name: round(100 * share, 1) for name, share in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    counts = {path.name: count(path) for path in parser.parse_args().files}
    counts["all"] = sum(counts.values(), collections.Counter())
    print(json.dumps({name: summary(counted) for name, counted in counts.items()}, indent=2))


if __name__ == "__main__":
    main()
