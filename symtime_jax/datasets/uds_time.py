"""UDS-Time's durations (Vashishtha et al. 2019) from its authors' files, and as training examples."""

import gzip
import hashlib
import json
import re
import zipfile
from pathlib import Path

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import DurationExample
from symtime_jax.core.hypotheses import clean_story
from symtime_jax.core.units import median_unit
from symtime_jax.datasets.rows import CheckedFile, TextFile
from symtime_jax.syntax.words import clause_around

_SPLITS = ("train", "dev")


def prepare(annotations: Path, treebank: Path, folder: Path) -> None:
    """Joins Decomp's raw annotations, whose nodes are named `ewt-SPLIT-SENTENCE-semantics-pred-WORD`, to the words."""
    by_sentence = json.loads(_member(annotations, ".json"))["data"]
    folder.mkdir()
    for split in _SPLITS:
        blocks = _member(treebank, f"-{split}.conllu").strip().split("\n\n")
        with gzip.open(folder / f"{split}.jsonl.gz", "wt", encoding="utf-8") as file:
            for sentence in sorted(name for name in by_sentence if name.startswith(f"ewt-{split}-")):
                tokens = re.findall(r"^\d+\t([^\t]+)", blocks[_number(sentence) - 1], re.MULTILINE)
                nodes = [name for name in by_sentence[sentence] if "%%" not in name]  # `%%` joins an edge's two nodes.
                for node in sorted(nodes, key=_number):
                    labels = list(by_sentence[sentence][node]["time"]["duration"]["value"].values())
                    record = {"tokens": tokens, "predicate_index": _number(node) - 1, "durations": labels}
                    print(json.dumps(record), file=file)


def digest_of_records(folder: Path) -> str:
    """Returns a SHA-256 of the fields that are read from the prepared files, whatever the annotators' order."""
    digest = hashlib.sha256()
    for split in _SPLITS:
        path = folder / f"{split}.jsonl.gz"
        for row, _ in CheckedFile(TextFile(path, str(path)), dict):
            tokens, index, labels = map(row.fields.get, ("tokens", "predicate_index", "durations"))
            digest.update(json.dumps([tokens, index, sorted(labels or ())]).encode())
    return digest.hexdigest()


def _member(archive: Path, ending: str) -> str:
    with zipfile.ZipFile(archive) as files:
        names = [name for name in files.namelist() if name.endswith(ending) and "/." not in f"/{name}"]
        return files.read(names[0]).decode()


def _number(name: str) -> int:
    return int(name.rpartition("-")[2])


def duration_example(tokens: object, predicate_index: object, durations: object) -> DurationExample:
    """The predicate with the words of its own clause, labelled with the annotators' median."""
    if not (isinstance(tokens, list) and all(isinstance(token, str) and token.strip() for token in tokens)):
        raise InputError("`tokens` is not a list of words. Give the sentence word by word.")
    if not (isinstance(predicate_index, int) and 0 <= predicate_index < len(tokens)):
        raise InputError(f"`predicate_index` is out of range. Use a number from 0 to {len(tokens) - 1}.")
    if not (isinstance(durations, list) and durations):
        raise InputError("`durations` is not a list of units. Give at least one.")
    first, last = clause_around(tokens, predicate_index)
    event = " ".join(tokens[first : last + 1])
    return DurationExample(clean_story(" ".join(tokens)), event, median_unit(durations), predicate_index - first)
