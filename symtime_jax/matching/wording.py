"""What the words of an event say: who does what to whom, and when. It needs no parser."""

import dataclasses
import enum
import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symtime_jax.core.hypotheses import as_typed
from symtime_jax.matching.lemmas import can_be, root
from symtime_jax.syntax.sentences import without
from symtime_jax.syntax.words import FUNCTION_WORDS
from symtime_jax.times.amounts import NUMBER_WORDS
from symtime_jax.times.phrases import TimePhrase, find_time_phrases

# A figure keeps its decimals, and a name its figure: "3.1" and "db-2" are one word each.
_WORD = re.compile(r"'s\b|n't\b|\w+?(?=n't\b)|\w+(?:[.,:-]\d\w*)*")
_ARTICLES = frozenset({"a", "an", "the"})
_OF_DO = frozenset({"do", "does", "did"})
_OF_BE = frozenset({"am", "is", "are", "was", "were", "be", "been", "being", "got"})
_DETERMINERS = _ARTICLES | {"'s", "his", "its", "their", "our", "my", "your", "this", "that"}
_DENIALS = frozenset({"not", "n't", "never", "no", "nobody", "nothing", "none", "neither"})
_PRONOUNS = frozenset({"he", "she", "it", "they", "we", "i"})
PREPOSITIONS = frozenset(
    "about across against along among around as at behind between by during for from in inside into near on onto "  # noqa: SIM905
    "over through to toward towards under until upon via with within without".split()
)
_NEVER_TERMS = FUNCTION_WORDS | PREPOSITIONS | _DENIALS | {"'s"}


class Role(enum.Enum):
    """The part that a word plays in its event."""

    DOER = enum.auto()
    OBJECT = enum.auto()  # Also the subject of a passive.
    OTHER = enum.auto()  # Behind a preposition.
    UNKNOWN = enum.auto()  # Around a noun: in "Bo's call", Bo may have made it or had it.


class Term(NamedTuple):
    """A word that tells events apart. An owner is "Ann" in "Ann's brother" or "the brother of Ann"."""

    root: str
    role: Role
    is_name: bool = False
    is_number: bool = False
    is_owner: bool = False


@dataclasses.dataclass(frozen=True)
class Wording:
    """An event's words, sorted by what they say.

    Attributes:
        main: The root of its main word, or "" if it lacks the one that was looked for.
        terms: Its other telling words.
        sequence: The roots of all of its words in order, less articles, "do" and times.
        times: The phrases in it that give a date or a clock time.
        subject_role: The role of the words before the main one.
        pronoun: Its subject, if that is a pronoun.
        is_denied: Whether it has a word such as "not".
    """

    main: str
    terms: tuple[Term, ...]
    sequence: tuple[str, ...]
    times: tuple[TimePhrase, ...]
    subject_role: Role
    pronoun: str
    is_denied: bool

    def in_role(self, role: Role) -> list[Term]:
        """The terms that play this part."""
        return [term for term in self.terms if term.role == role]


def split_words(text: str) -> list[str]:
    """The words of a text, with "'s" and "n't" as words of their own."""
    return _WORD.findall(as_typed(text))


@functools.lru_cache(maxsize=50_000)
def root_of(word: str) -> str:
    """Returns a word's `lemmas.root`, or for a number its figures, so that "three" and "3" are alike."""
    if word.lower() in NUMBER_WORDS:
        return str(NUMBER_WORDS[word.lower()])
    return word.lower().replace(",", "") if any(map(str.isdigit, word)) else root(word)


@functools.lru_cache(maxsize=50_000)
def read_wording(text: str, main: str) -> Wording:
    """Reads an event's words around the first whose root is `main`. If none has it, no role is known."""
    times = tuple(filter(_gives_date_or_clock, find_time_phrases(text)))
    words = split_words(without(text, [(each.start, each.end) for each in times]))
    lower = [word.lower() for word in words]
    place = next((n for n, word in enumerate(words) if main and root_of(word) == main), None)
    roles = [Role.UNKNOWN] * len(words) if place is None or _is_noun(lower, place) else _roles(lower, place)
    return Wording(
        main="" if place is None else main,
        terms=tuple(_terms(words, roles, place)),
        sequence=tuple(root_of(word) for word in lower if word not in _ARTICLES | _OF_DO),
        times=times,
        subject_role=roles[0] if place else Role.UNKNOWN,
        pronoun=next((word for word in lower[: place or 0] if word in _PRONOUNS), ""),
        is_denied=not _DENIALS.isdisjoint(lower),
    )


def _gives_date_or_clock(phrase: TimePhrase) -> bool:
    has_clock = phrase.hour is not None and not phrase.hour_is_rough
    return bool(phrase.year or phrase.month or phrase.day or has_clock)


def _is_noun(words: Sequence[str], place: int) -> bool:
    word = words[place]
    is_verb_form = can_be(word, "VERB") or word.endswith(("ed", "ing"))
    has_determiner = place > 0 and words[place - 1] in _DETERMINERS
    return not is_verb_form or has_determiner or (words[place + 1 : place + 2] == ["of"] and can_be(word, "NOUN"))


def _roles(words: Sequence[str], verb: int) -> list[Role]:
    """The role of each word of a clause, by its place beside the verb and behind any preposition."""
    has_helper = not _OF_BE.isdisjoint(words[:verb])
    is_passive = (has_helper or words[verb + 1 : verb + 2] == ["by"]) and not words[verb].endswith("ing")
    roles = [Role.OBJECT if is_passive else Role.DOER] * (verb + 1)
    role = Role.OTHER if is_passive else Role.OBJECT
    for word in words[verb + 1 :]:
        if word in PREPOSITIONS:
            role = Role.DOER if is_passive and word == "by" else Role.OTHER
        roles.append(role)
    return roles


def _terms(words: Sequence[str], roles: Sequence[Role], main: int | None) -> Iterator[Term]:
    """Yields a term for each telling word but the main one, whose place is `main`."""
    follows_of = False
    for place, (word, role) in enumerate(zip(words, roles, strict=True)):
        lower = word.lower()
        follows_of = lower == "of" or (follows_of and place != main and lower not in PREPOSITIONS)
        is_letter = len(word) == 1 and word.isupper() and place > 0 and word != "I"  # As in "pump A".
        if place == main or (lower in _NEVER_TERMS and not is_letter):
            continue
        is_number = is_letter or any(map(str.isdigit, root_of(word)))
        is_name = word[0].isupper() and (place > 0 or not _is_common(lower))
        is_owner = follows_of or "'s" in words[place + 1 : place + 2]
        yield Term(root_of(word), role, is_name, is_number, is_owner)


def _is_common(word: str) -> bool:
    return any(can_be(word, kind) for kind in ("NOUN", "VERB", "ADJ", "ADV"))
