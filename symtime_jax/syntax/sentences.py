"""A text as paragraphs and sentences. It needs no parser."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from symtime_jax.core.blocks import Span
from symtime_jax.core.hypotheses import as_typed

if TYPE_CHECKING:
    pass


# The splitter would keep a quotation or a bracket whole, and a speech may run for pages. No line ends a sentence.
_ENCLOSING = re.compile(r"""["“”`()\[\]\r\n]|(?<!\w)['‘’]|['’](?!\w)""")
_OPENING = "\"'“‘`(["

# The parser's time grows with a sentence's length, and its accuracy falls.
MAX_SENTENCE_CHARACTERS = 400
_STORY_CHARACTERS = 500

# Text that is wrapped at a margin has short lines. A longer line that ends with a stop ends a paragraph.
_MAX_WRAPPED_LINE = 120
_STOPS = ".!?:\"'”’)]"
_NOT_PROSE = re.compile(r"\[\d+\]|\[citation needed\]|\b_|_\b|[\x00-\x08\x0e-\x1f]")
_CONNECTIVE_END = re.compile(r"(?:;|\b(?:and|but|that|when|which|who),?)$")


def sentence_spans(text: str) -> list[Span]:
    """The start and end of each sentence in a paragraph. The abbreviations that it knows are English."""
    import sentencex  # The benchmarks run on hosts that have little but JAX.

    found = sentencex.get_sentence_boundaries("en", _ENCLOSING.sub(" ", text))
    # A sentence takes its opening marks with it, and none starts in lower case: `"Run!" cried Ann.` is one.
    firsts = (each["start_index"] for each in found[1:] if not each["text"].lstrip()[:1].islower())
    starts = sorted({0, *(len(text[:first].rstrip(_OPENING)) for first in firsts)})
    spans = ((start, start + len(text[start:end].rstrip())) for start, end in itertools.pairwise([*starts, len(text)]))
    return [(start, end) for start, end in spans if start < end]


class Sentence(NamedTuple):
    text: str
    paragraph: int

    @property
    def is_parsable(self) -> bool:
        return len(self.text) <= MAX_SENTENCE_CHARACTERS


def split_paragraphs(text: str) -> list[str]:
    """Single-spaced paragraphs, without footnote marks or the underscores that stand for italics."""
    paragraphs: list[list[str]] = [[]]
    for line in text.splitlines():
        paragraphs[-1].append(line)
        if not line.strip() or (len(line) > _MAX_WRAPPED_LINE and line.rstrip()[-1] in _STOPS):
            paragraphs.append([])
    return list(filter(None, (as_typed(_without_marks(" ".join(lines))) for lines in paragraphs)))


def _without_marks(text: str) -> str:
    return text if text.isprintable() and "[" not in text and "_" not in text else _NOT_PROSE.sub("", text)


def split_sentences(paragraphs: Iterable[str]) -> list[Sentence]:
    return [
        Sentence(paragraph[start:end], number)
        for number, paragraph in enumerate(paragraphs)
        for start, end in sentence_spans(paragraph)
    ]


def surroundings(sentences: Sequence[Sentence], index: int) -> tuple[list[str], list[str]]:
    """The sentences before and after one, in its paragraph, that make up a short story with it."""
    sides: tuple[list[str], list[str]] = [], []
    room = _STORY_CHARACTERS - len(sentences[index].text)
    for offset in (-1, 1, -2, 2):
        side, neighbour = sides[offset > 0], index + offset
        if len(side) == abs(offset) - 1 and 0 <= neighbour < len(sentences):
            text, paragraph = sentences[neighbour]
            if paragraph == sentences[index].paragraph and len(text) <= room:
                side.append(text)
                room -= len(text)
    return sides[0][::-1], sides[1]


def without(text: str, spans: Iterable[Span]) -> str:
    """A sentence without some of its phrases, or the commas that set them off."""
    for start, end in sorted(spans, reverse=True):
        left, right = text[:start].rstrip(), text[end:]
        if not left.strip("\"'("):
            right = right.lstrip(", ")
            text = left + right[:1].upper() + right[1:]
            continue
        if _CONNECTIVE_END.search(left) and right.startswith(","):
            left, right = left.removesuffix(","), right.removeprefix(",")
        elif not right.startswith(" "):
            left = left.removesuffix(",")
        text = left + right
    return text
