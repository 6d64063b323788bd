"""Plain questions to a timeline: of order and overlap, "when", "how long", and "what happened"."""

import collections
import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence

from symtime_jax.core import order_words
from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import MAX_EVENT_CHARACTERS, Hypothesis, Prediction, clean_text
from symtime_jax.matching.matcher import Closeness, several_fit
from symtime_jax.syntax.words import content_words
from symtime_jax.timeline.ask.referents import HELPER, Referent, Referents
from symtime_jax.timeline.events import CORRECTED, Conflict, Reply, TimelineEvent
from symtime_jax.timeline.naming import name_of
from symtime_jax.times.amounts import amount_of
from symtime_jax.times.calendar import Grain, Moment
from symtime_jax.times.resolving import hours_between

YES, NO, UNKNOWN = "yes", "no", "unknown"
EXAMPLE = "Did the alarm ring before the guard arrived?"
_CUES = {
    "before": rf"{order_words.BEFORE}|preced(?:e[ds]?|ing)|by the time|in advance of",
    "after": rf"{order_words.AFTER}|follow(?:ed|s)?|since",
    "during": r"during|while|whilst|when|at the (?:same )?time (?:as|of|that)"
    r"|overlap(?:ped|s)?(?: with)?|coincide[ds]? with",
}
_CUE = re.compile(r"\b(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _CUES.items()) + r")\b", re.IGNORECASE)
_HOW_LONG = r"(?:for |about |roughly )?how (?:long|much time|many \w+)"
_HAPPENED = "(?:happen(?:ed|s)|came|occurred|took place|began|was)"
_UNSURE_BELOW, _SURE = 0.55, 0.99
_DISPUTED = 0.5  # One of two sides is right.
# How often an event's date is right in real documents, if its own sentence gives all of it and if not.
# `python -m benchmarks.asking` measures both.
_WHOLE_DATE, _INHERITED_DATE = 0.95, 0.8
# The most that an answer's probability can be where the question's words fit its event less than fully. Not measured.
_MOST_PROBABLE = {Closeness.IN_CONTEXT: 0.8, Closeness.WITHOUT_MAIN_WORD: 0.7, Closeness.LOOSE: 0.6}
_MOST_COMBINATIONS = 25
_LISTED = 20

Judge = Callable[[Hypothesis], Prediction]


class QuestionAnswerer:
    """Answers plain questions from the parts of a timeline.

    Args:
        events, not_happened, conflicts: As in a `Timeline`.
        judge: Gives a model's prediction for a hypothesis. It is called only for events that the text does not tell.
        referents: Finds those events by their words.
    """

    def __init__(
        self,
        events: Sequence[TimelineEvent],
        not_happened: Sequence[TimelineEvent],
        conflicts: Sequence[Conflict],
        judge: Judge,
        referents: Referents,
    ) -> None:
        self._events = events
        self._denied = not_happened
        self._conflicts = conflicts
        self._judge = judge
        self._referents = referents
        zones = collections.Counter(Moment.parse(event.date).zone for event in events if event.date)
        del zones[None]
        self._zone = max(zones, key=zones.__getitem__, default=None)  # Times without one were ordered as if in it.

    def answer(self, question: str) -> Reply:
        """Answers a question by the first form that it matches. Raises `InputError` if it matches none."""
        text = clean_text(question, "the question", 2 * MAX_EVENT_CHARACTERS, trailing="?. ")
        forms: dict[str, Callable[..., Reply]] = {
            rf"{_HOW_LONG}\b.*?\b(?:between|from) (.+ (?:and|to|until) .+)": self._ask_apart,
            rf"{_HOW_LONG} (?:after|before) (.+ (?:did|was|were|had|will) .+)": self._ask_apart,
            rf"{_HOW_LONG} ({HELPER} .+?)(?: last| take| go on)?(?: for)?": self._ask_length,
            rf"what {_HAPPENED} (before|after|between|during|prior to) (.+)": self._ask_around,
            rf"(?:when|(?:on |at |in )?(?:what|which) (?:date|day|time|year|month)) ({HELPER} .+)": self._ask_when,
            rf"(?:which|what) {_HAPPENED} (first|earlier|last|later)[,:]? (.+ or .+)": self._ask_which,
            r"(?:is it true that )?(?!(?:who|why|how|what|where|which)\b)(.+)": self._ask_whether,
        }
        for form, answer in forms.items():
            if match := re.fullmatch(form, text, re.IGNORECASE):
                return answer(*match.groups())
        raise _not_understood(text)

    def _ask_when(self, words: str) -> Reply:
        return self._about_exactly(self._when, self._referents.of(words))

    def _ask_length(self, words: str) -> Reply:
        return self._about_exactly(self._length, self._referents.of(words))

    def _ask_apart(self, both: str) -> Reply:
        first, _, second = self._split(both, re.compile(r"\b(?:and|to|until|did|had|will)\b| (?=was |were )"))
        return self._about_exactly(self._apart, first, second)

    def _ask_around(self, cue: str, words: str) -> Reply:
        cue = cue.lower()
        answer = functools.partial(self._around, cue)
        if cue == "between":
            first, _, second = self._split(words, re.compile(r"\band\b"))
            return self._about(answer, first, second)
        return self._about(answer, self._referents.of(words))

    def _ask_which(self, side: str, both: str) -> Reply:
        first, _, second = self._split(both, re.compile(r"\bor\b"))
        found = self._compared("before", first, second)
        if found.answer == UNKNOWN:
            return found
        is_first = (found.answer == YES) == (side.lower() in ("first", "earlier"))
        return dataclasses.replace(found, answer=(first if is_first else second).words)

    def _ask_whether(self, question: str) -> Reply:
        text = re.sub(r"(?i)(.+) and (.+) (overlap|(?:happen )?at the same time)$", r"\1 during \2", question)
        first, cue, second = self._split(text, _CUE)
        relation = str(cue.lastgroup)
        if cue[0].lower() == "when":
            is_past = re.search(r"(?i)^had\b|\b(?:already|yet)\b", question) or first.is_end
            relation = "before" if is_past and not re.search(r"\bstill\b", question) else relation
        return self._compared(relation, first, second)

    def _compared(self, relation: str, first: Referent, second: Referent) -> Reply:
        if first.events and second.events:
            return self._about(functools.partial(self._whether, relation), first, second)
        first, second = _one_event_per_text(first), _one_event_per_text(second)
        return self._denial(first, second) or _several(first, second) or self._implicit(relation, first, second)

    def _about_exactly(self, answer: Callable[..., Reply], *named: Referent) -> Reply:
        """Like `_about`, but refuses an event that fits only loosely, whose date or length is seldom the one meant."""
        for each in named:
            if each.closeness == Closeness.LOOSE and each.events:
                nearest = name_of(each.events[0])
                return Reply(UNKNOWN, 0.0, f'No event in the text fits "{each.words}". The nearest is {nearest}.')
        return self._about(answer, *named)

    def _about(self, answer: Callable[..., Reply], *named: Referent) -> Reply:
        """Calls `answer` on the named events. If several events fit some words, it must say the same of each."""
        if denial := self._denial(*named):
            return denial
        if untold := [each.words for each in named if not each.events]:
            return Reply(UNKNOWN, 0.0, f"No event in the text fits {_quoted(untold)}.")
        choices = ([dataclasses.replace(each, events=(event,)) for event in each.events] for each in named)
        combinations = list(itertools.islice(itertools.product(*choices), _MOST_COMBINATIONS + 1))
        replies = [self._hedged(answer(*combination), combination) for combination in combinations]
        if not (several := _several(*named)):
            return replies[0]
        if len(replies) > _MOST_COMBINATIONS or len({reply.answer for reply in replies}) > 1:
            return several
        least_sure = min(replies, key=lambda reply: reply.probability)
        return dataclasses.replace(least_sure, reason=f"{several.reason} Each gives this answer. {least_sure.reason}")

    def _hedged(self, reply: Reply, named: Sequence[Referent]) -> Reply:
        """Lowers a reply's probability if the words fit their events loosely, or a conflict involves the events."""
        probability = min(reply.probability, *(_MOST_PROBABLE.get(each.closeness, _SURE) for each in named))
        disputes = dict.fromkeys(conflict for each in named for conflict in self._disputes(each.event))
        reason = " ".join([reply.reason, *(f"This is disputed: {conflict}" for conflict in disputes)])
        return dataclasses.replace(
            reply, probability=min(probability, _DISPUTED) if disputes else probability, reason=reason
        )

    def _disputes(self, event: TimelineEvent) -> list[Conflict]:
        if event.basis == CORRECTED:
            return []
        return [conflict for conflict in self._conflicts if not set(conflict.citations).isdisjoint(event.citations)]

    def _when(self, named: Referent) -> Reply:
        event = named.event
        if date := _date_of(named):
            return Reply(date, _trust_in_date(event), _described(event))
        if named.is_end:
            return Reply(UNKNOWN, 0.0, f"The text does not say when it ends. {_described(event)}")
        thread = [other for other in self._events if other.shares_thread(event)]
        place = thread.index(event)
        neighbours = []
        if place > 0:
            neighbours.append(f'after "{thread[place - 1].text}"')
        if place + 1 < len(thread):
            neighbours.append(f'before "{thread[place + 1].text}"')
        between = " and ".join(neighbours)
        return Reply(event.when or between or UNKNOWN, min(event.confidence, _INHERITED_DATE), _described(event))

    def _length(self, named: Referent) -> Reply:
        event = named.event
        if hours := event.hours or self._hours_apart(event.date, event.until):
            return Reply(amount_of(hours), _WHOLE_DATE, f'Stated: "{event.citations[0].quotation}"')
        return Reply(event.duration or UNKNOWN, 0.5 * bool(event.duration), "The text does not say. It is an estimate.")

    def _apart(self, first: Referent, second: Referent) -> Reply:
        reason = f"{_described(first.event)} {_described(second.event)}"
        if hours := self._hours_apart(_date_of(first), _date_of(second)):
            return Reply(amount_of(hours), min(_trust_in_date(first.event), _trust_in_date(second.event)), reason)
        return Reply(UNKNOWN, 0.0, f"The text does not date them finely enough. {reason}")

    def _around(self, cue: str, *named: Referent) -> Reply:
        marks = sorted((each.event for each in named), key=lambda event: event.start)
        first, last = marks[0], marks[-1]
        low, high = {
            "after": (first.start, math.inf),
            "between": (first.start, last.start),
            "during": (first.start, first.end),
        }.get(cue, (-math.inf, first.start))
        inside = (event for event in self._events if low < event.start < high)
        found = tuple(event for event in inside if all(self._are_ordered(event, mark) for mark in marks))
        shown = found[-_LISTED:] if low == -math.inf else found[:_LISTED]
        more = f"; and {len(found) - _LISTED} more" if len(found) > _LISTED else ""
        listed = "; ".join(event.text for event in shown) + more
        probability = min(event.confidence for event in (*marks, *shown))
        return Reply(listed or "nothing", probability, " ".join(map(_described, marks)), found)

    def _whether(self, relation: str, first: Referent, second: Referent) -> Reply:
        if first.event is second.event:
            return Reply(UNKNOWN, 0.5, f'Both parts name one event, "{first.event.text}".')
        reason = f"{_described(first.event)} {_described(second.event)}"
        if not self._are_ordered(first.event, second.event):
            return Reply(
                UNKNOWN, 0.5, f"They are in different sources, and no date or shared event orders them. {reason}"
            )
        if relation == "during":
            earlier, later = sorted((first.event, second.event), key=lambda event: event.start)
            is_over, probability = _order(_end_of(earlier), later)
            return _verdict(not is_over, probability, reason)
        is_before, probability = _order(_point_of(first), _point_of(second))
        return _verdict(is_before == (relation == "before"), probability, reason)

    def _implicit(self, relation: str, first: Referent, second: Referent) -> Reply:
        """Asks the model, for a question in which at least one event is not told in the text."""

        def is_before(one: Referent, comparator: str, other: Referent) -> float:
            phrases = [each.event.text if each.events else each.words for each in (one, other)]
            return self._judge(Hypothesis(phrases[0], comparator, "before", phrases[1])).probability

        if relation == "during":
            holds = max(0.0, 1 - is_before(first, "ends", second) - is_before(second, "ends", first))
        else:
            if second.is_end:
                before = 1 - is_before(second, "ends", first)
            else:
                before = is_before(first, "ends" if first.is_end else "starts", second)
            holds = before if relation == "before" else 1 - before
        untold = _quoted([each.words for each in (first, second) if not each.events])
        reason = f"The text does not tell {untold}, so it is treated as implicit. The model estimates its place."
        return _verdict(holds > 0.5, min(max(holds, 1 - holds), _MOST_PROBABLE[Closeness.IN_CONTEXT]), reason)

    def _are_ordered(self, one: TimelineEvent, other: TimelineEvent) -> bool:
        """Whether a source, their dates or a chain of shared events orders the two. Else their places are arbitrary."""
        earlier, later = sorted((one, other), key=lambda event: event.start)
        if earlier.shares_thread(later):
            return True
        latest = dataclasses.replace(earlier, date=earlier.latest)
        earliest = dataclasses.replace(later, date=later.earliest)
        if earlier.surely_precedes(later) or latest.surely_precedes(earliest):
            return True
        reached = earlier.threads
        for event in self._events:
            if earlier.start < event.start < later.start and event.threads & reached:
                reached |= event.threads
        return bool(reached & later.threads)

    def _hours_apart(self, first: str | None, second: str | None) -> float | None:
        if not (first and second):
            return None
        return abs(hours_between(self._in_its_zone(first), self._in_its_zone(second)) or 0) or None

    def _in_its_zone(self, date: str) -> Moment:
        moment = Moment.parse(date)
        lacks_zone = moment.zone is None and moment.grain > Grain.DAY
        return dataclasses.replace(moment, named_zone=self._zone) if lacks_zone else moment

    def _split(self, text: str, cues: re.Pattern[str]) -> tuple[Referent, re.Match[str], Referent]:
        """Splits a question in two, at the cue that leaves both parts most like events."""
        best = max(self._splits(text, cues), key=lambda split: split[0].closeness + split[2].closeness, default=None)
        if best is None:
            raise _not_understood(text)
        return best

    def _splits(self, text: str, cues: re.Pattern[str]) -> Iterator[tuple[Referent, re.Match[str], Referent]]:
        for cue in cues.finditer(text):
            left, right = text[: cue.start()].strip(" ,"), text[cue.end() :].strip(" ,")
            if not left and "," in right:  # "Before the trial, did she leave?"
                right, _, left = (part.strip() for part in right.partition(","))
            if content_words(left) and content_words(right):
                yield self._referents.of(left), cue, self._referents.of(right)

    def _denial(self, *named: Referent) -> Reply | None:
        """Returns the reply for a question that names an event which did not happen, or else None."""
        event = next((event for each in named for event in each.events if event in self._denied), None)
        if event is None:
            return None
        return Reply(UNKNOWN, 0.0, f'The text does not say that it happened: "{event.citations[0].quotation}"')


def _one_event_per_text(named: Referent) -> Referent:
    """The model is given only an event's words, so events that have the same words are alike to it."""
    by_text = {event.text: event for event in named.events}
    return dataclasses.replace(named, events=tuple(by_text.values()))


def _several(*named: Referent) -> Reply | None:
    """Returns a reply that lists the events if several fit one part of a question, or else None."""
    unclear = [each for each in named if len(each.events) > 1]
    if not unclear:
        return None
    reason = " ".join(several_fit(each.words, list(map(name_of, each.events))) for each in unclear)
    return Reply(UNKNOWN, 0.0, reason, tuple(event for each in unclear for event in each.events))


def _trust_in_date(event: TimelineEvent) -> float:
    if event.basis == CORRECTED:
        return _SURE
    return _WHOLE_DATE if event.has_whole_date else _INHERITED_DATE


def _date_of(named: Referent) -> str | None:
    return named.event.until if named.is_end else named.event.date


def _end_of(event: TimelineEvent) -> TimelineEvent:
    """The event's end, as an event that starts then."""
    return dataclasses.replace(event, start=event.end, date=event.until, earliest=event.until, latest=event.until)


def _point_of(named: Referent) -> TimelineEvent:
    """Returns the named event, or its end if the words are about that."""
    return _end_of(named.event) if named.is_end else named.event


def _order(first: TimelineEvent, second: TimelineEvent) -> tuple[bool, float]:
    """Whether the first is the earlier, and how sure that is."""
    if first.surely_precedes(second) or second.surely_precedes(first):
        return first.surely_precedes(second), min(_trust_in_date(first), _trust_in_date(second))
    return first.start < second.start, (first.confidence + second.confidence) / 2


def _verdict(holds: bool, probability: float, reason: str) -> Reply:
    if probability < _UNSURE_BELOW:
        return Reply(UNKNOWN, probability, reason)
    return Reply(YES if holds else NO, probability, reason)


def _described(event: TimelineEvent) -> str:
    when = f"{event.when}, " if event.when else ""
    return f"{event.title}: {when}{'implicit' if event.implicit else event.basis} ({event.reason})."


def _quoted(phrases: Sequence[str]) -> str:
    return " or ".join(f'"{phrase}"' for phrase in phrases)


def _not_understood(question: str) -> InputError:
    return InputError(f"{question[:80]!r} asks nothing about time that can be answered. Ask, for example: {EXAMPLE}")
