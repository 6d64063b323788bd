"""A text as paragraphs and sentences. It needs no parser."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from symtime_jax.core.blocks import Span
from symtime_jax.core.hypotheses import as_typed

# The splitter would keep a quotation or a bracket whole, and a speech may run for pages. No line ends a sentence.
_ENCLOSING = re.compile(r"""["“”`()\[\]\r\n]|(?<!\w)['‘’]|['’](?!\w)""")
_OPENING = "\"'“‘`(["

# A capital on one of these words shows that a sentence starts, even behind an abbreviation.
OPENING_WORD = (
    r"(?:The|This|That|These|Those|There|Then|Thereafter|He|She|It|They|We|His|Her|Its|Their|Our|An|In|On|At|By|As"
    r"|After|Before|During|When|While|Although|However|According|But|Later|See)\b"
)
_OPENING_WORD = re.compile(rf"[{re.escape(_OPENING)}]*(?:{OPENING_WORD}|A [a-z])")
_MAY_END_SENTENCE = r"Inc|Ltd|Co|Corp|Bros|Jr|Sr|Esq|(?:[A-Z]\.)+[A-Z]"
_ABBREVIATION_BEFORE_SENTENCE = re.compile(rf"\b(?:{_MAY_END_SENTENCE})\. (?={OPENING_WORD})|\(\w\)\. (?=[A-Z][a-z])")
_ABBREVIATION = re.compile(
    rf"(?<![\w°/-])(?:{_MAY_END_SENTENCE}|[FLPRS]|Dev|Memo|^[IVX]+|Nos?|Fed|Civ|Crim|Evid|Proc|Supp|App"
    r"|Cir|Ct|L\. Ed|Laws Ann|Code Ann|Stat|Rev|Gen|Reg|Regs"
    r"|Pub|Cong|Sess|Dist|Dep't|Ass'n|Ins|Mfg|Mass|Cal|Tenn|Wis|Ill|Fla|Tex|D\. Me|Comp|Bankr|Admin|Doc|Dkt|Ex|Tr|Id|id"
    r"|[Ss]ecs?|Art|[Cc]h|tit|pt|pp?|para|cert|Figs?|al|seq|approx|Sgt|Lt|Capt|Det|Hon"
    r"|Treas|Rul|Proced|Prac|Exec|Ann(?<=\. Ann)|Sup|Bd|Sch|Sys|Servs?|Sav|Mut|Constr|Intl|Natl|Assn|Assocs?|Dept"
    r"|Univ|Hosp|Indus|Auth|Cnty|Twp|Mgmt|Grp|Educ|Envtl|Decl|Aff|Mot|Mem|Compl|Defs?|Pls?|Br|Repl"
    r"|Const|Amend|STAT|Engl|Am)\.$"
)
# Words that point to a numbered part. Several are also whole words, so they count only before a number.
_POINTER = re.compile(
    r"(?i)(?<![\w'])(?:vols?|eds?|ss|arts|cls?|chs|chap|pts|paras?|subd|subsec|subch|subpt|sched?|regs?|prop|ord|ste"
    r"|exs|exh|eqs?|eqn|tab|refs?|suppl|rev|ver|nn?|pgs?|rr)\.$"
)
_NUMBER = re.compile(r"\(?\d[\w.,;:()-]*+(?! (?:[AP]M|[ap]\.m|min|hours?|days?|weeks?|months?|years?)\w*\b)|\(\w\)\S")
_NEVER_LAST = re.compile(r"\b(?:vs?|Mrs?|Ms|Dr|e\.g|i\.e|[Cc]f)\.$")
_NEVER_FIRST = re.compile(
    r"(?:Co|Inc|Corp|Ltd)\.|(?<=\w\.)(?![A-Z][a-z])\S|[§¶]|& "
    r"|[JL]\. (?:[A-Z][a-z]{0,9}\. ?){1,4}\d"  # The rest of a journal's name, as in "Harv. L. Rev. 12".
)
_LONGEST_ABBREVIATION = 16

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
    starts = {0, *(match.end() for match in _ABBREVIATION_BEFORE_SENTENCE.finditer(text))}
    for sentence in found[1:]:
        start = sentence["start_index"]
        while start and text[start - 1] in _OPENING:  # A sentence takes its opening marks with it.
            start -= 1
        # No sentence starts in lower case: `"Run!" cried Ann.` is one.
        opening = sentence["text"].lstrip()[:1]
        if not opening.islower() and opening not in ".,;" and not follows_abbreviation(text, start):
            starts.add(start)

    spans = []
    for start, next_start in itertools.pairwise([*sorted(starts), len(text)]):
        length = len(text[start:next_start].rstrip())
        if length:
            spans.append((start, start + length))
    return spans


def follows_abbreviation(text: str, start: int) -> bool:
    """Whether the stop before `start` only ends an abbreviation, as in "Roe v. Wade" or "28 U.S.C. 1291"."""
    before = text[max(start - _LONGEST_ABBREVIATION, 0) : start].rstrip()
    if _NEVER_LAST.search(before) or _NEVER_FIRST.match(text, start):
        return True
    if _POINTER.search(before) and _NUMBER.match(text, start):
        return True
    return bool(_ABBREVIATION.search(before)) and not _OPENING_WORD.match(text, start)


class Sentence(NamedTuple):
    """The text of a sentence, and the number of the paragraph that holds it."""

    text: str
    paragraph: int

    @property
    def is_parsable(self) -> bool:
        """Whether the sentence is short enough to be parsed quickly and well."""
        return len(self.text) <= MAX_SENTENCE_CHARACTERS


def split_paragraphs(text: str) -> list[str]:
    """Single-spaced paragraphs, without footnote marks or the underscores that stand for italics."""
    paragraphs: list[list[str]] = [[]]
    for line in text.splitlines():
        paragraphs[-1].append(line)
        if not line.strip() or (len(line) > _MAX_WRAPPED_LINE and line.rstrip()[-1] in _STOPS):
            paragraphs.append([])
    cleaned = (as_typed(_without_marks(" ".join(lines))) for lines in paragraphs)
    return [paragraph for paragraph in cleaned if paragraph]


def _without_marks(text: str) -> str:
    return text if text.isprintable() and "[" not in text and "_" not in text else _NOT_PROSE.sub("", text)


def split_sentences(paragraphs: Iterable[str]) -> list[Sentence]:
    """Returns the sentences of all the paragraphs, in order. Paragraphs are numbered from 0."""
    return [
        Sentence(paragraph[start:end], number)
        for number, paragraph in enumerate(paragraphs)
        for start, end in sentence_spans(paragraph)
    ]


def surroundings(sentences: Sequence[Sentence], index: int) -> tuple[list[str], list[str]]:
    """Returns the sentences before and after the one at `index` that make up a short story with it.

    Each side has at most two, from the same paragraph and in the order of the text.
    """
    before: list[str] = []
    after: list[str] = []
    room = _STORY_CHARACTERS - len(sentences[index].text)
    for offset in (-1, 1, -2, 2):
        side = after if offset > 0 else before
        leaves_no_gap = len(side) == abs(offset) - 1
        if leaves_no_gap and 0 <= index + offset < len(sentences):
            text, paragraph = sentences[index + offset]
            if paragraph == sentences[index].paragraph and len(text) <= room:
                side.append(text)
                room -= len(text)
    return before[::-1], after


def without(text: str, spans: Iterable[Span]) -> str:
    """Returns a sentence without the phrases at these spans, and without the commas that set them off."""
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
