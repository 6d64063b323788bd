"""The tense in which a time is told, guessed from the words alone. It says in which direction to resolve the time."""

import re
from typing import NamedTuple

PAST, UNKNOWN, FUTURE = -1, 0, 1

_FUTURE = (
    r"(?:\b(?:will|shall|won't|going to|due|(?:is|are) (?:\w+ )?to|plans?|expects?|intends?|upcoming)\b|'ll\b)"
    r"(?: (?:\w+ly |not |also )?(?:be |have )?\w+)?"
)
# "Scheduled for Monday" may be said before or after that Monday.
_EITHER = r"\b(?:would|scheduled|planned|expected|postponed|booked|set) (?:for|to|until|be)\b(?: be)?(?: [a-z]+)?"
PAST_PERFECT = re.compile(
    r"\bha(?:d|ving) (?:\w+ly |already |just |also |first |last |not |never )?"
    r"(?!(?:an?|the|to|no|his|her|its|their|my|our|some|two|three)\b)(?:been (?:\w+ly )?)?[a-z]+"
)
_PAST = (
    r"\b(?:[a-z]{2,}ed|was|were|had|did|said|told|took|made|came|went|left|began|won|lost|met|sent|fell|hit|held|broke"
    r"|found|gave|got|saw|ran|wrote|paid|sold|bought|struck|burst|rose|shot|spoke|set|put|cut|quit|flew|drove)\b"
)
_VERB = re.compile(f"(?P<future>{_FUTURE})|(?P<either>{_EITHER})|(?P<perfect>{PAST_PERFECT.pattern})|{_PAST}")


class Tense(NamedTuple):
    """A verb's tense. `direction` is `PAST`, `UNKNOWN` or `FUTURE`."""

    direction: int
    is_past_perfect: bool = False


def tense_at(sentence: str, character: int) -> Tense:
    """The tense of the last verb before a character of the sentence, or else of the first verb after it."""
    verbs = list(_VERB.finditer(sentence))
    if not verbs:
        return Tense(UNKNOWN)
    verb = next((each for each in reversed(verbs) if each.start() < character), verbs[0])
    if verb["either"]:
        return Tense(UNKNOWN)
    return Tense(FUTURE) if verb["future"] else Tense(PAST, is_past_perfect=bool(verb["perfect"]))
