"""A timeline's events as the matcher takes them, and as messages name them."""

from collections.abc import Sequence

from symtime_jax.matching.matcher import Candidate, Matcher, only_one
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.times.calendar import Moment


def as_candidate(event: TimelineEvent) -> Candidate:
    """Returns an event in the form that a `Matcher` takes, with its sentences and its date."""
    sentences = " ".join(each.quotation for each in event.citations)
    return Candidate(event.text, event.word, sentences, Moment.parse(event.date) if event.date else None)


def name_of(event: TimelineEvent) -> str:
    """Returns how a message names an event: its words in quotation marks, with its date if it has one."""
    return f'"{event.text}"' + (f" ({event.date})" if event.date else "")


def as_told(events: Sequence[TimelineEvent]) -> list[TimelineEvent]:
    """Sorts events into the order of the text, which the matcher needs for pronouns. Implicit ones come last."""
    return sorted(events, key=lambda event: (not event.spans, event.spans))


def find_event(words: str, events: Sequence[TimelineEvent]) -> TimelineEvent:
    """Returns the one event that has these words. Raises `InputError` if none has, or several have."""
    told = as_told(events)
    found = [told[number] for number in Matcher(map(as_candidate, told)).quoted(words)]
    only_one(words, list(map(name_of, found)), "Give more words, or pick from `events`.")
    return found[0]
