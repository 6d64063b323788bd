"""Plain questions to a timeline: of order and overlap, "when", "how long", and "what happened"."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from symtime_jax.core.dates import Moment
from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import MAX_EVENT_CHARACTERS, Hypothesis, Prediction, clean_text
from symtime_jax.text.amounts import amount_of
from symtime_jax.text.lemmas import can_be, root, roots
from symtime_jax.text.moments import hours_between
from symtime_jax.timeline.bars import Reply, TimelineEvent

YES, NO, UNKNOWN = "yes", "no", "unknown"
EXAMPLE = "Did the alarm ring before the guard arrived?"

_CUES = {
    "before": r"before|prior to|earlier than|sooner than|ahead of|preced(?:e[ds]?|ing)|by the time|in advance of",
    "after": r"after|later than|subsequent to|follow(?:ed|s|ing)?|since",
    "during": r"during|while|whilst|when|at the (?:same )?time (?:as|of|that)"
    r"|overlap(?:ped|s)?(?: with)?|coincide[ds]? with",
}
_CUE = re.compile(r"\b(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _CUES.items()) + r")\b", re.IGNORECASE)
_HELPER = "(?:did|does|do|was|were|is|are|had|has|have|will)"
_HOW_LONG, _HAPPENED = (
    r"(?:for )?how (?:long|much time|many \w+)",
    "(?:happen(?:ed|s)|came|occurred|took place|began|was)",
)
_OPENING = re.compile(rf"^(?:is it true that|{_HELPER}) ", re.IGNORECASE)
_ENDS = re.compile(r"\b(?:end(?:ed|s)?|finish(?:ed|es)?|stop(?:ped|s)?|cease[ds]?|conclude[ds]?|over(?= *$))\b", re.I)
_FILLERS = re.compile(
    r"\b(?:already|still|yet|ever|start(?:ed|s)?|beg[aiu]ns?|happen(?:ed|s|ing)?|occur(?:red|s)?"
    r"|t(?:ook|akes?|aken) place|going on|under ?way|ongoing|c[ao]me(?= *$)|last(?= *$))\b",
    re.IGNORECASE,
)
_TOLD_ABOVE, _UNSURE_BELOW, _SURE = 0.55, 0.55, 0.99
_IN_SENTENCE, _MAIN_WORD = 0.5, 0.5  # Beside 1 for having all the words in the event's own phrase.
_BEFORE_A_NOUN = ("the", "a", "an", "his", "her", "its", "their", "our", "my", "of", "at", "in", "on", "for")
_LISTED = 20

Judge = Callable[[Hypothesis], Prediction]


class _Meant(NamedTuple):
    """The event that some words of a question name, if any does, and whether they are about its end."""

    words: str
    event: TimelineEvent | None
    likeness: float
    is_end: bool


class Questioning:
    """`judge` answers about an event that the text does not tell."""

    def __init__(self, events: Sequence[TimelineEvent], not_happened: Sequence[TimelineEvent], judge: Judge) -> None:
        self._events, self._denied, self._judge = events, not_happened, judge

    def answer(self, question: str) -> Reply:
        text = clean_text(question, "the question", 2 * MAX_EVENT_CHARACTERS, trailing="?. ")
        forms: dict[str, Callable[..., Reply]] = {
            rf"{_HOW_LONG}\b.*?\b(?:between|from) (.+ (?:and|to|until) .+)": self._apart,
            rf"{_HOW_LONG} (?:after|before) (.+ (?:did|was|were|had|will) .+)": self._apart,
            rf"{_HOW_LONG} {_HELPER} (.+?)(?: last| take| go on)?(?: for)?": self._length,
            rf"what {_HAPPENED} (before|after|between|during|prior to) (.+)": self._around,
            rf"(?:when|(?:on |at |in )?(?:what|which) (?:date|day|time|year|month)) {_HELPER} (.+)": self._when,
            rf"(?:which|what) {_HAPPENED} (first|earlier|last|later)[,:]? (.+ or .+)": self._which,
            r"(?!(?:who|why|how|what|where|which)\b)(.+)": self._whether,
        }
        for form, answer in forms.items():
            if match := re.fullmatch(form, text, re.IGNORECASE):
                return answer(*match.groups())
        raise _not_understood(text)

    def _whether(self, question: str) -> Reply:
        text = _OPENING.sub(
            "", re.sub(r"(?i)(.+) and (.+) (overlap|(?:happen )?at the same time)$", r"\1 during \2", question)
        )
        a, cue, b = self._split(text, _CUE)
        relation = str(cue.lastgroup)
        if cue[0].lower() == "when":
            is_past = re.search(r"(?i)^had\b|\b(?:already|yet)\b", question) or a.is_end
            relation = "before" if is_past and not re.search(r"\bstill\b", question) else relation
        if denial := self._denial(a, b):
            return denial
        if a.event is None or b.event is None:
            return self._implicit(a, relation, b)
        if a.event is b.event:
            return Reply(UNKNOWN, 0.5, f'Both parts name one event, "{a.event.text}".')
        holds, probability = _overlap(a.event, b.event) if relation == "during" else _order(a, b)
        reason = f"{_described(a.event)} {_described(b.event)}"
        return _verdict(holds == (relation != "after"), probability, reason)

    def _implicit(self, a: _Meant, relation: str, b: _Meant) -> Reply:
        def is_before(first: _Meant, comparator: str, second: _Meant) -> float:
            phrases = [each.event.text if each.event else each.words for each in (first, second)]
            return self._judge(Hypothesis(phrases[0], comparator, "before", phrases[1])).probability

        if relation == "during":
            holds = max(0.0, 1 - is_before(a, "ends", b) - is_before(b, "ends", a))
        else:
            before = 1 - is_before(b, "ends", a) if b.is_end else is_before(a, "ends" if a.is_end else "starts", b)
            holds = before if relation == "before" else 1 - before
        return _verdict(
            holds > 0.5, min(max(holds, 1 - holds), _SURE), _untold(a, b) + " The model estimates its place."
        )

    def _when(self, words: str) -> Reply:
        meant = self._meant(words)
        if (event := meant.event) is None or self._denial(meant):
            return self._denial(meant) or Reply(UNKNOWN, 0.0, _untold(meant))
        if date := event.until if meant.is_end else event.date:
            return Reply(date, 1.0, _described(event))
        if meant.is_end:
            return Reply(UNKNOWN, 0.0, f"The text does not say when it ends. {_described(event)}")
        place = self._events.index(event)
        sides = (("after", self._events[max(0, place - 1) : place]), ("before", self._events[place + 1 : place + 2]))
        between = " and ".join(f'{side} "{other.text}"' for side, others in sides for other in others)
        return Reply(event.when or between or UNKNOWN, min(event.confidence, _SURE), _described(event))

    def _length(self, words: str) -> Reply:
        meant = self._meant(words)
        if (event := meant.event) is None or self._denial(meant):
            return self._denial(meant) or Reply(UNKNOWN, 0.0, _untold(meant))
        if hours := event.hours or _hours_apart(event.date, event.until):
            return Reply(amount_of(hours), 1.0, f'Stated: "{event.citations[0].quotation}"')
        return Reply(event.duration or UNKNOWN, 0.5 * bool(event.duration), "The text does not say. It is an estimate.")

    def _apart(self, both: str) -> Reply:
        a, _, b = self._split(both, re.compile(r"\b(?:and|to|until|did|was|were|had|will)\b"))
        if a.event is None or b.event is None or self._denial(a, b):
            return self._denial(a, b) or Reply(UNKNOWN, 0.0, _untold(a, b))
        reason = f"{_described(a.event)} {_described(b.event)}"
        if hours := _hours_apart(
            *(event.until if each.is_end else event.date for each, event in ((a, a.event), (b, b.event)))
        ):
            return Reply(amount_of(hours), 1.0, reason)
        return Reply(UNKNOWN, 0.0, f"The text does not date them finely enough. {reason}")

    def _around(self, cue: str, words: str) -> Reply:
        cue = cue.lower()
        named = self._split(words, re.compile(r"\band\b"))[::2] if cue == "between" else (self._meant(words),)
        marks = sorted((each.event for each in named if each.event), key=lambda event: event.start)
        if len(marks) < len(named) or self._denial(*named):
            return self._denial(*named) or Reply(UNKNOWN, 0.0, _untold(*named))
        first, last = marks[0], marks[-1]
        low, high = {
            "after": (first.start, math.inf),
            "between": (first.start, last.start),
            "during": (first.start, first.end),
        }.get(cue, (-math.inf, first.start))
        found = tuple(event for event in self._events if low < event.start < high)
        shown = found[-_LISTED:] if low == -math.inf else found[:_LISTED]
        listed = "; ".join(event.text for event in shown) + f"; and {len(found) - _LISTED} more" * (
            len(found) > _LISTED
        )
        probability = min(event.confidence for event in (*marks, *shown))
        return Reply(listed or "nothing", probability, " ".join(map(_described, marks)), found)

    def _which(self, side: str, both: str) -> Reply:
        a, _, b = self._split(both, re.compile(r"\bor\b"))
        found = self._whether(f"{a.words} before {b.words}")
        is_first = (found.answer == YES) == (side.lower() in ("first", "earlier"))
        return found if found.answer == UNKNOWN else dataclasses.replace(found, answer=(a if is_first else b).words)

    def _split(self, text: str, cues: re.Pattern[str]) -> tuple[_Meant, re.Match[str], _Meant]:
        """At the cue that leaves the two parts most like events."""
        best = max(self._splits(text, cues), key=lambda split: split[0].likeness + split[2].likeness, default=None)
        if best is None:
            raise _not_understood(text)
        return best

    def _splits(self, text: str, cues: re.Pattern[str]) -> Iterator[tuple[_Meant, re.Match[str], _Meant]]:
        for cue in cues.finditer(text):
            left, right = text[: cue.start()].strip(" ,"), text[cue.end() :].strip(" ,")
            if not left and "," in right:  # "Before the trial, did she leave?"
                right, _, left = (part.strip() for part in right.partition(","))
            if roots(left) and roots(right):
                yield self._meant(_OPENING.sub("", left)), cue, self._meant(right)

    def _meant(self, words: str) -> _Meant:
        wanted, ending = roots(_FILLERS.sub("", words)) or roots(words), _ENDS.search(words)
        is_noun = not _has_verb(_FILLERS.sub("", _ENDS.sub("", words)))
        options = [(wanted, False)] + ([(wanted - {root(ending[0])}, True)] if ending else [])
        scored = (
            (_alike(each, is_noun, event), is_end, event)
            for each, is_end in options
            for event in (*self._events, *self._denied)
        )
        likeness, is_end, event = max(scored, key=lambda option: (option[0], not option[1]))
        if ending and root(event.word) == root(ending[0]):  # The text tells the end as an event of its own.
            is_end = False
        phrase = " ".join(_FILLERS.sub("", _ENDS.sub("", words)).split()) or words
        return (
            _Meant(phrase, event, likeness, is_end) if likeness > _TOLD_ABOVE else _Meant(phrase, None, 0, bool(ending))
        )

    def _denial(self, *named: _Meant) -> Reply | None:
        event = next((each.event for each in named if each.event in self._denied), None)
        if event is None:
            return None
        return Reply(UNKNOWN, 0.0, f'The text does not say that it happened: "{event.citations[0].quotation}"')


def _alike(wanted: set[str], is_noun: bool, event: TimelineEvent) -> float:
    """A told event has its main word in the question, or nearly all of the question's words, or half of a noun's."""
    own, around = _roots(event.text), _roots(" ".join(each.quotation for each in event.citations))
    share = (len(wanted & own) + _IN_SENTENCE * len(wanted & around - own)) / max(len(wanted), 1)
    is_named = root(event.word) in wanted or (share >= 0.5 and (is_noun or not event.word))
    fit = len(wanted & own) / max(len(own), 1) / 10 + bool(event.date) / 8  # Between equals.
    main = _MAIN_WORD if root(event.word) in wanted else _MAIN_WORD / 5
    return share + main + fit if is_named else share * _TOLD_ABOVE / 0.8 + fit * (share > 0.8)


def _has_verb(words: str) -> bool:
    """After an article or a preposition a word is taken for a noun, if it can be one."""
    pairs = itertools.pairwise(["the", *words.lower().split()])
    return any(can_be(word, "VERB") and not (can_be(word, "NOUN") and last in _BEFORE_A_NOUN) for last, word in pairs)


_roots = functools.lru_cache(maxsize=10_000)(roots)


def _order(a: _Meant, b: _Meant) -> tuple[bool, float]:
    """Whether the first point is the earlier, and how sure that is."""
    assert a.event and b.event
    points = [
        dataclasses.replace(event, start=event.end, date=event.until, earliest=event.until, latest=event.until)
        if is_end
        else event
        for event, is_end in ((a.event, a.is_end), (b.event, b.is_end))
    ]
    for first, second in itertools.permutations(points):
        if first.surely_precedes(second):
            return first is points[0], 1.0
    return points[0].start < points[1].start, min((a.event.confidence + b.event.confidence) / 2, _SURE)


def _overlap(a: TimelineEvent, b: TimelineEvent) -> tuple[bool, float]:
    first, second = sorted((a, b), key=lambda event: event.start)
    is_over, probability = _order(_Meant("", first, 0, True), _Meant("", second, 0, False))
    return not is_over, probability


def _hours_apart(first: str | None, second: str | None) -> float | None:
    if not (first and second):
        return None
    return abs(hours_between(Moment.parse(first), Moment.parse(second)) or 0) or None


def _verdict(holds: bool, probability: float, reason: str) -> Reply:
    return Reply(UNKNOWN if probability < _UNSURE_BELOW else YES if holds else NO, probability, reason)


def _described(event: TimelineEvent) -> str:
    when = f"{event.when}, " if event.when else ""
    return f"{event.title}: {when}{'implicit' if event.implicit else event.basis} ({event.reason})."


def _untold(*named: _Meant) -> str:
    words = " or ".join(f'"{each.words}"' for each in named if each.event is None)
    return f"The text does not tell {words}, so it is treated as implicit."


def _not_understood(question: str) -> InputError:
    return InputError(f"{question[:80]!r} asks nothing about time that can be answered. Ask, for example: {EXAMPLE}")
