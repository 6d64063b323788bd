"""Dependency parses, from spaCy's small English model."""

import functools
import gc
import importlib.util
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from symtime_jax.core.errors import ModelError
from symtime_jax.syntax.sentences import follows_abbreviation

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


MODEL = "en_core_web_sm"
BATCH_SIZE = 32  # Larger batches are slower on a CPU.
_MAX_VOCABULARY = 50_000
_NAMES = "named parties"  # A key of a parse's `user_data`.


def require_model() -> None:
    """Raises `ModelError`, with the command that installs it, if spaCy's English model is missing."""
    if importlib.util.find_spec(MODEL) is None:
        raise ModelError(
            f"spaCy's English model is not installed. Run `python -m spacy download {MODEL}`, "
            f"or with conda `conda install -c conda-forge spacy-model-{MODEL}`."
        )


@functools.cache
def load_parser() -> "Language":
    """Returns spaCy's pipeline, loaded once. It gives only tags and dependencies, since nothing else is read."""
    import spacy  # It takes seconds, which a process that only hands out work should not wait.

    require_model()
    return spacy.load(MODEL, exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])


def parse(sentences: Iterable[str]) -> Iterator["Doc"]:
    """Yields the parse of each sentence, in order."""
    # spaCy keeps every word that it has seen. Starting afresh now and then costs less than its memory zones do.
    if len(load_parser().vocab) > _MAX_VOCABULARY:
        load_parser.cache_clear()
        gc.collect()
    parser = load_parser()
    return parser.pipe(map(_kept_whole, map(parser.make_doc, sentences)), batch_size=BATCH_SIZE)


def _kept_whole(sentence: "Doc") -> "Doc":
    """Forbids the parser to end a sentence at an opening emoji, or at an abbreviation as in "under I.R.C. sec. 465"."""
    text = sentence.text
    for mark in itertools.takewhile(lambda token: not re.search(r"\w", token.text), sentence[:-1]):
        mark.nbor().is_sent_start = False
    for stop in re.finditer(r"\. (?=\S)", text):
        # Only before lower case, as in a chat, does `sentence_spans` leave a true end to the parser.
        if not text[stop.end()].islower() or follows_abbreviation(text, stop.end()):
            next(token for token in sentence if token.idx >= stop.end()).is_sent_start = False
    return sentence


@functools.cache
def _load_recogniser() -> "Language":
    import spacy

    require_model()
    return spacy.load(MODEL, exclude=["tok2vec", "tagger", "parser", "lemmatizer", "attribute_ruler", "senter"])


def named_parties(sentences: Sequence["Doc"]) -> tuple[set[str], set[str]]:
    """Returns the names of the people in parsed sentences, and those of the organisations.

    Each parse keeps its names, so that asking again costs nothing.
    """
    unread = [sentence for sentence in sentences if _NAMES not in sentence.user_data]
    recogniser = _load_recogniser()
    with recogniser.memory_zone():
        docs = recogniser.pipe((sentence.text for sentence in unread), batch_size=BATCH_SIZE)
        for sentence, doc in zip(unread, docs, strict=True):
            sentence.user_data[_NAMES] = [(name.label_, name.text) for name in doc.ents]
    names = [name for sentence in sentences for name in sentence.user_data[_NAMES]]
    return {text for kind, text in names if kind == "PERSON"}, {text for kind, text in names if kind == "ORG"}
