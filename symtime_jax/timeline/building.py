"""`build_timeline`: read the document, find its events, take what it states, let the model guess the rest, and fit."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from symtime_jax.core.documents import HAPPENED, NO_EVENT, NOT_HAPPENED, PLANNED, STATUSES
from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import clean_event, clean_text
from symtime_jax.core.units import UNITS
from symtime_jax.text import grammar
from symtime_jax.text.dating import Created, Times
from symtime_jax.text.layout import Kind, lay_out
from symtime_jax.text.narrative import Place, Reading, parse_document
from symtime_jax.text.words import most_like
from symtime_jax.timeline.account import Account
from symtime_jax.timeline.bars import TimelineEvent
from symtime_jax.timeline.cues import Quoter, stated_hours, stated_links
from symtime_jax.timeline.guessing import Asker, Placed, read_guesses, typical_units
from symtime_jax.timeline.placing import place_events
from symtime_jax.timeline.result import DEFAULT_READER, MAX_CHARACTERS, MAX_IMPLICIT_EVENTS, MAX_TOLD_EVENTS, Timeline
from symtime_jax.timeline.stating import TimeStatements, dated_words

if TYPE_CHECKING:
    from symtime_jax.model.predictor import SymTime
    from symtime_jax.model.reader import Progress, ReadText

# The least probability of being an event: for any word, and for a verb that the parser finds too.
_LIKELY_EVENT, _LIKELY_CLAUSE = 0.35, 0.05


def build_timeline(
    story: str,
    events: str | Iterable[str] = (),
    model: "SymTime | None" = None,
    *,
    created: Created = None,
    day_first: bool | None = None,
    progress: "Progress | None" = None,
) -> Timeline:
    """The timeline of a document's own events and of the implicit `events`. The default model is symtime-reader.

    `created` is the day on which it was written. `day_first` says how to read 04/03/2021, if its other dates do not.

    >>> timeline = build_timeline("Mia baked a cake. Her guests loved it.", ["Mia bought flour"])
    >>> timeline.relation("bought flour", "loved it")
    'before'
    """
    return Draft(story, events, created, day_first).finish(model or load_model(DEFAULT_READER), progress)


def load_model(name: str, dtype: str = "auto") -> "SymTime":
    from symtime_jax.model.predictor import SymTime

    return SymTime.load(name, dtype=dtype, both_ways=False)  # The fit makes the answers agree.


class Draft:
    """A document that has been checked and parsed, which needs no model."""

    def __init__(
        self,
        story: str,
        implicit: str | Iterable[str] = (),
        created: Created = None,
        day_first: bool | None = None,
        source: str = "",
    ) -> None:
        clean_text(story, "the story", MAX_CHARACTERS)
        self._named = list(dict.fromkeys(map(clean_event, [implicit] if isinstance(implicit, str) else implicit)))
        if (count := len(self._named)) > MAX_IMPLICIT_EVENTS:
            raise InputError(f"{count} events are named, and the limit is {MAX_IMPLICIT_EVENTS}. Name fewer.")
        layout = lay_out(story)
        self._times = Times(layout, created, day_first)
        self.reading = parse_document(layout, self._times.date_lines)
        if not self.reading.sentences:
            raise _no_event()
        self._quoter = Quoter(self.reading, source)

    def finish(self, model: "SymTime", progress: "Progress | None" = None) -> Timeline:
        return place_events(self.account(model, progress))

    def account(self, model: "SymTime", progress: "Progress | None" = None) -> Account:
        read = model.read(self.reading.story, progress) if model.spec.reads_once else None
        statuses = self._statuses(read)
        reading = self.reading.with_events({place for place, status in statuses.items() if status != NOT_HAPPENED})
        denied = self.reading.with_events({place for place, status in statuses.items() if status == NOT_HAPPENED})
        if not (reading.events or self._named):
            raise _no_event()
        if read is None and (count := len(reading.events)) > MAX_TOLD_EVENTS:
            limit = f"the limit is {MAX_TOLD_EVENTS:,} for this model. Use {DEFAULT_READER}"
            raise InputError(f"The story has {count:,} events, and {limit}.")
        stated, named = TimeStatements(reading, self._times, self._quoter), [_unplaced(n, True) for n in self._named]
        links = [*stated.links, *stated_links(reading, self._quoter)]
        account = Account(reading.story, [*self._told(reading, statuses), *named], stated.dates, links)
        account.hours, account.not_happened = stated_hours(reading), list(self._told(denied, statuses))
        account.notes = [*self._times.notes, *self._unread_headings()]
        self._guess(account, reading, model, read)
        return account

    def _statuses(self, read: "ReadText | None") -> dict[Place, str]:
        """The main words of the events, and whether each happened."""
        clauses, dated = set(self.reading.clause_heads()), set(dated_words(self.reading, self._times))
        found = dict.fromkeys(clauses | dated, HAPPENED) if read is None else dict.fromkeys(dated, HAPPENED)
        for (start, _), shares in zip(read.text.words, read.statuses(), strict=True) if read else ():
            is_event = 1 - shares[STATUSES.index(NO_EVENT)]
            if is_event >= _LIKELY_CLAUSE and (place := self.reading.place_of(start)):
                is_likely = is_event >= _LIKELY_EVENT or place in clauses or place in dated
                found |= {place: STATUSES[1 + int(np.argmax(shares[1:]))]} if is_likely else {}
        for sentence, word in found:
            token = self.reading.parses[sentence][word]
            if (
                grammar.is_verb(token)
                and grammar.is_negated(token)
                and (read is None or grammar.children(token, "neg"))
            ):
                found[sentence, word] = NOT_HAPPENED
            elif any(each.norm_ == "will" for each in grammar.auxiliaries(token)):
                found[sentence, word] = PLANNED
        return found

    def _told(self, reading: Reading, statuses: Mapping[Place, str]) -> Iterator[TimelineEvent]:
        for number, (text, sentence, word, offset) in enumerate(reading.events):
            yield dataclasses.replace(
                _unplaced(text, False),
                spans=reading.spans_of(number),
                head=reading.layout.in_input(offset, offset + len(word)),
                planned=statuses[sentence, word.i] == PLANNED,
                citations=(self._quoter.cite(offset),),
            )

    def _unread_headings(self) -> Iterator[str]:
        """Those that seem to tell an event, which would else be lost in silence."""
        layout, parsed = self.reading.layout, {sentence.paragraph for sentence in self.reading.sentences}
        for number, block in enumerate(layout.blocks):
            text = layout.story[block.start : block.end]
            if (
                block.kind == Kind.HEADING
                and number not in parsed
                and any(map(grammar.is_likely_verb, text.split()[1:]))
            ):
                yield f'"{text}" is taken for a heading, and tells no event. End it with a full stop if it does.'

    def _guess(self, account: Account, reading: Reading, model: "SymTime", read: "ReadText | None") -> None:
        """A question model places the implicit events, which it does better than a reader."""
        sentences, told = [sentence.text for sentence in reading.sentences], range(len(reading.events))
        events = [Placed(event.text, event.sentence) for event in reading.events]
        events += [Placed(text, most_like(text, sentences), implicit=True) for text in self._named]
        if read is None:
            asker = Asker(model, sentences, events)
            account.guesses, units = asker.about_all(), asker.durations(range(len(events)))
        else:
            words = [read.text.word_at(event.offset) for event in reading.events]
            account.guesses = read_guesses(read, words, model.temperature)
            units = dict(enumerate(typical_units(read.durations(words)))) if "duration" in model.estimates else {}
            if self._named:
                asker = Asker(load_model("symtime-base"), sentences, events)
                account.guesses += asker.about_implicit()
                units |= asker.durations(range(len(told), len(events)))
        units |= {number: UNITS.index("minutes") for number in told if reading.events[number].is_saying}
        for number, unit in units.items():
            account.events[number] = dataclasses.replace(account.events[number], duration=UNITS[unit])


def _unplaced(text: str, implicit: bool) -> TimelineEvent:
    return TimelineEvent(text, implicit, 0, 0, None, False, 0, ())


def _no_event() -> InputError:
    return InputError("No event was found in the story. Give English sentences that tell what happened.")
