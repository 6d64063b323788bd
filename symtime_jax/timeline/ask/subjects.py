"""What a question may be about: a timeline's entries, and then the events that are in none of them."""

import dataclasses
import functools
from collections.abc import Sequence

from symtime_jax.timeline.events import TimelineEntry, TimelineEvent


@dataclasses.dataclass(frozen=True, eq=False)
class EventSubject:
    """One real event, with every wording that the text has for it.

    Attributes:
        event: The entry, or else the lone mention.
        mentions: The mentions that tell it, whose places are on the axis of the timeline's `events`.
        is_denied: Whether the text denies it or only supposes it.
        is_state: Whether it is a sentence in which no event was found, such as "She was well for a year".
        is_dropped: Whether the user's corrections removed it. It then counts as denied too.
    """

    event: TimelineEvent
    mentions: tuple[TimelineEvent, ...]
    is_denied: bool = False
    is_state: bool = False
    is_dropped: bool = False

    @property
    def is_entry(self) -> bool:
        """Whether it is a row of the chronology."""
        return isinstance(self.event, TimelineEntry)

    @functools.cached_property
    def tellings(self) -> tuple[TimelineEvent, ...]:
        """The event itself, and each mention that has other words."""
        return self.event, *(mention for mention in self.mentions if mention.text != self.event.text)

    @functools.cached_property
    def sentences(self) -> str:
        """The sentences that tell it."""
        quotations = (each.quotation for telling in self.tellings for each in telling.citations)
        return " ".join(dict.fromkeys(quotations)) or self.event.text


@dataclasses.dataclass(frozen=True)
class Referent:
    """An event that some words of a question may name.

    Attributes:
        subject: The event.
        telling: The wording of it that fits the words best.
        is_end: Whether the words are about its end.
        probability: How likely it is to be the one that is meant.
        sentence: The number of that wording's sentence in a `ToldText`, if it was found there.
    """

    subject: EventSubject
    telling: TimelineEvent
    is_end: bool
    probability: float = 1.0
    sentence: int | None = None

    @property
    def event(self) -> TimelineEvent:
        """The entry, or else the lone mention."""
        return self.subject.event

    @property
    def mention(self) -> TimelineEvent:
        """The mention that fits the words best."""
        return self.subject.mentions[0] if self.telling is self.event else self.telling

    @property
    def date(self) -> str | None:
        """The date of the event's start, or of its end if the words are about that."""
        return self.event.until if self.is_end else self.event.date


def subjects_of(
    entries: Sequence[TimelineEntry],
    events: Sequence[TimelineEvent],
    not_happened: Sequence[TimelineEvent],
    dropped: Sequence[TimelineEvent] = (),
) -> list[EventSubject]:
    """Returns a subject for each entry, each event that is in no entry, each denied one and each dropped one."""
    in_entries = {mention for entry in entries for mention in entry.mentions}
    subjects = [EventSubject(entry, entry.mentions or (entry,)) for entry in entries]
    subjects += [EventSubject(event, (event,)) for event in events if event not in in_entries]
    subjects += [EventSubject(event, (event,), is_denied=True) for event in not_happened]
    return subjects + [EventSubject(event, (event,), is_denied=True, is_dropped=True) for event in dropped]


def sentence_of(event: TimelineEvent) -> str:
    """Returns the first sentence that tells an event, or its own words if the user added it."""
    return event.citations[0].quotation if event.citations else event.text
