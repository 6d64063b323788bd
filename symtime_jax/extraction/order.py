"""Order records from "before" and "after" within a sentence (Zhou et al., section 3.1)."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from spacy.tokens import Doc

from symtime_jax.core.records import DISTANCE, ORDER
from symtime_jax.extraction import grammar
from symtime_jax.extraction.amounts import AMOUNT, hours_of
from symtime_jax.extraction.before_after import Pair, find_pairs
from symtime_jax.extraction.candidates import Fields
from symtime_jax.extraction.passages import Sentence, surroundings, without

_CUE = re.compile(
    r"\b(?:before|after) ((?:[^,;:.!?]|[,.](?! )|, which|(?<=\b[A-Z])\.|(?<=\b[A-Z][a-z])\.|(?<=Mrs)\.)+)", re.I
)
_SUBJECT_PRONOUNS = frozenset({"i", "you", "he", "she", "we", "they"})
_MEASURED = frozenset({"spend", "take", "last", "serve", "wait", "live", "stay", "miss"})
_GAP = re.compile(rf"\b({AMOUNT}) $", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class _Candidate:
    sentences: Sequence[Sentence]
    index: int

    @property
    def needs(self) -> tuple[int, ...]:
        return (self.index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        text = self.sentences[self.index].text
        earlier, later = surroundings(self.sentences, self.index)
        for pair in find_pairs(parsed[self.index]):
            fact = {"event_a": pair.first.text, "event_b": pair.second.text, "relation": pair.cue.lower_}
            yield {"kind": ORDER, "story": " ".join([*earlier, text, *later]), **fact}
            # "Ten minutes after she left" gives the distance too.
            if (gap := _GAP.search(text, max(0, pair.cue.idx - 50), pair.cue.idx)) and _measures_gap(gap, pair):
                story = " ".join([*earlier, without(text, [gap.span(1)]), *later])
                if gap[1].lower() not in story.lower() and (hours := hours_of(gap[1])):
                    yield {"kind": DISTANCE, "story": story, **fact, "hours": hours}


def _measures_gap(gap: re.Match[str], pair: Pair) -> bool:
    """In "she ruled (for) ten years before she died", the amount is how long, not how far apart."""
    if gap.start() and pair.cue.lower_ == "before":
        return False
    preceding = grammar.tokens_in(pair.cue.doc, 0, gap.start())[-1:]
    if any(word.tag_ in ("IN", "DT", "JJ", "JJR", "CD", "HYPH") for word in preceding):
        return False
    return grammar.lemma(pair.verb) not in _MEASURED and gap[1].lower() not in pair.first.text.lower()


def find_candidates(sentences: Sequence[Sentence]) -> Iterator[_Candidate]:
    return (_Candidate(sentences, index) for index, sentence in enumerate(sentences) if can_match(sentence))


def can_match(sentence: Sentence) -> bool:
    """A verb may follow "before" or "after" ahead of the next comma."""
    text = sentence.text
    if not (sentence.is_parsable and ("efore " in text or "fter " in text or text.isupper())):
        return False
    return any(_may_hold_verb(clause.split()) for clause in _CUE.findall(text))


def _may_hold_verb(words: list[str]) -> bool:
    if not words or words[0] in ("which", "all", "and", "or"):
        return False
    if words[0].lower() in _SUBJECT_PRONOUNS or words[0].lower() == "it" or words[0].endswith("ing"):
        return True
    for previous, word in itertools.pairwise(words):
        if word in _SUBJECT_PRONOUNS and previous not in ("and", "or"):
            return False  # The main clause has begun: "after the war he left".
        if _may_be_finite(word.strip("\"')"), previous.lower()):
            return True
    return False


def _may_be_finite(word: str, previous: str) -> bool:
    if not word.islower() or previous in ("the", "a", "an", "of", "his", "her", "their", "its", "in", "to"):
        return False
    return word.endswith("ed") or word in ("could", "would", "can", "will") or grammar.is_likely_verb(word)
