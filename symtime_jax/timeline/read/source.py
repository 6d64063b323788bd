"""One document, parsed, and its account: the events that it tells, its statements, and the model's guesses."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from spacy.tokens import Token

from symtime_jax.core.blocks import Kind
from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import clean_event, clean_text
from symtime_jax.core.labelled_documents import HAPPENED, NO_EVENT, NOT_HAPPENED, PLANNED, STATUSES
from symtime_jax.core.units import UNITS, typical_units
from symtime_jax.documents.layout import lay_out
from symtime_jax.matching.overlap import most_like
from symtime_jax.syntax import grammar
from symtime_jax.syntax.parsed_document import ParsedDocument, Place, parse_document
from symtime_jax.timeline.event_graph import EventGraph
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.read.durations import stated_hours
from symtime_jax.timeline.read.order_statements import stated_links
from symtime_jax.timeline.read.pair_questions import LocatedEvent, PairQuestions
from symtime_jax.timeline.read.pair_scores import read_pair_scores
from symtime_jax.timeline.read.time_anchors import dated_words, delayed_words
from symtime_jax.timeline.read.time_statements import TimeStatements
from symtime_jax.timeline.result import DEFAULT_READER, MAX_CHARACTERS, MAX_IMPLICIT_EVENTS, MAX_TOLD_EVENTS
from symtime_jax.times.in_document import Created, DocumentTimes

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.inference.reader import Progress, ReadText

# A missed event costs more than a slight one, so a low probability of being an event is enough.
_LIKELY_EVENT = 0.05
_LIKELY_DENIAL = 0.6  # As a share of that probability.


class NoEventError(InputError):
    def __init__(
        self, message: str = "No event was found in the story. Give English sentences that tell what happened."
    ) -> None:
        super().__init__(message)


def named_events(implicit: str | Iterable[str]) -> list[str]:
    named = list(dict.fromkeys(map(clean_event, [implicit] if isinstance(implicit, str) else implicit)))
    if len(named) > MAX_IMPLICIT_EVENTS:
        raise InputError(f"{len(named)} events are named, and the limit is {MAX_IMPLICIT_EVENTS}. Name fewer.")
    return named


class SourceDocument:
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
        self._named = named_events(implicit)
        layout = lay_out(story)
        self._times = DocumentTimes(layout, created, day_first)
        self.parsed = parse_document(layout, self._times.date_lines)
        if not self.parsed.sentences:
            raise NoEventError
        self._quoter = Quoter(self.parsed, source)

    def event_graph(self, model: "SymTime", progress: "Progress | None" = None) -> EventGraph:
        read = model.read(self.parsed.story, progress) if model.reads_once else None
        statuses = self._statuses(read)
        parsed = self.parsed.with_events({place for place, status in statuses.items() if status != NOT_HAPPENED})
        denied = self.parsed.with_events({place for place, status in statuses.items() if status == NOT_HAPPENED})
        if not (parsed.events or self._named):
            raise NoEventError
        if read is None and (count := len(parsed.events)) > MAX_TOLD_EVENTS:
            limit = f"the limit is {MAX_TOLD_EVENTS:,} for this model. Use {DEFAULT_READER}"
            raise InputError(f"The story has {count:,} events, and {limit}.")
        stated, named = TimeStatements(parsed, self._times, self._quoter), [_unplaced(n, True) for n in self._named]
        links = [*stated.links, *stated_links(parsed, self._quoter)]
        graph = EventGraph(parsed.story, [*self._told(parsed, statuses), *named], stated.dates, links)
        graph.not_happened = list(self._told(denied, statuses))
        graph.notes = [*self._times.notes, *self._unread_headings()]
        self._guess(graph, parsed, model, read)
        return graph

    def _statuses(self, read: "ReadText | None") -> dict[Place, str]:
        """The main words of the events, and whether each happened. A reader has the say on states and on nouns."""
        parses = self.parsed.parses
        clauses = (at for at in self.parsed.clause_heads() if read is None or _is_deed(parses[at[0]][at[1]]))
        found = dict.fromkeys([*clauses, *dated_words(self.parsed, self._times)], HAPPENED)
        for (start, _), shares in zip(read.text.words, read.statuses(), strict=True) if read else ():
            of = dict(zip(STATUSES, shares, strict=True))
            if (is_event := 1 - of[NO_EVENT]) >= _LIKELY_EVENT and (place := self.parsed.place_of(start)):
                is_denied = of[NOT_HAPPENED] > _LIKELY_DENIAL * is_event
                found[place] = NOT_HAPPENED if is_denied else max(HAPPENED, PLANNED, key=of.__getitem__)
        for sentence, word in found:
            token = parses[sentence][word]
            verb = token.head if token.dep_ in grammar.SUBJECTS and _only_occurs(token.head) else token
            if grammar.is_verb(verb) and grammar.is_negated(verb) and (read is None or grammar.children(verb, "neg")):
                found[sentence, word] = NOT_HAPPENED
            elif grammar.is_future(token):
                found[sentence, word] = PLANNED
        return found | dict.fromkeys(delayed_words(self.parsed, self._times), HAPPENED)

    def _told(self, parsed: ParsedDocument, statuses: Mapping[Place, str]) -> Iterator[TimelineEvent]:
        hours = stated_hours(parsed)
        for number, (text, sentence, word, offset) in enumerate(parsed.events):
            yield dataclasses.replace(
                _unplaced(text, False),
                spans=parsed.spans_of(number),
                head=parsed.layout.in_input(offset, offset + len(word)),
                planned=statuses[sentence, word.i] == PLANNED,
                citations=(self._quoter.cite(offset),),
                word=word.text,
                hours=hours.get(number),
            )

    def _unread_headings(self) -> Iterator[str]:
        """Those that seem to tell an event, which would else be lost in silence."""
        layout, parsed = self.parsed.layout, {sentence.paragraph for sentence in self.parsed.sentences}
        for number, block in enumerate(layout.blocks):
            text = layout.story[block.start : block.end]
            if (
                block.kind == Kind.HEADING
                and number not in parsed
                and any(map(grammar.is_likely_verb, re.sub(r"\w+s$", "", text).split()[1:]))
            ):
                yield f'"{text}" is taken for a heading, and tells no event. End it with a full stop if it does.'

    def _guess(self, graph: EventGraph, parsed: ParsedDocument, model: "SymTime", read: "ReadText | None") -> None:
        """A question model places the implicit events, which it does better than a reader."""
        sentences, told = [sentence.text for sentence in parsed.sentences], range(len(parsed.events))
        events = [LocatedEvent(event.text, event.sentence) for event in parsed.events]
        events += [LocatedEvent(text, most_like(text, sentences), implicit=True) for text in self._named]
        if read is None:
            asker = PairQuestions(model, sentences, events)
            graph.scores, units = asker.about_all(), asker.durations(range(len(events)))
        else:
            words = [read.text.word_at(event.offset) for event in parsed.events]
            graph.scores = read_pair_scores(read, words, model.temperature)
            units = dict(enumerate(typical_units(read.durations(words)))) if "duration" in model.estimates else {}
            if self._named:
                from symtime_jax.inference.predictor import default_model

                asker = PairQuestions(default_model(model.dtype), sentences, events)
                graph.scores += asker.about_implicit()
                units |= asker.durations(range(len(told), len(events)))
        units |= {number: UNITS.index("minutes") for number in told if parsed.events[number].is_saying}
        for number, unit in units.items():
            graph.events[number] = dataclasses.replace(graph.events[number], duration=UNITS[unit])


def _is_deed(verb: Token) -> bool:
    return grammar.lemma(verb) not in ("be", "have") and not grammar.is_negated(verb)


def _only_occurs(verb: Token) -> bool:
    """So that denying it denies its subject: "the failover never triggered", "the trial did not take place"."""
    has_object = any(
        each.lower_ != "place" for each in grammar.children(verb, "dobj", "acomp", "attr", "xcomp", "ccomp")
    )
    return not has_object and not (grammar.is_passive(verb) and grammar.lemma(verb) not in ("hold", "perform", "do"))


def _unplaced(text: str, implicit: bool) -> TimelineEvent:
    return TimelineEvent(text, implicit, 0, 0, None, False, 0, ())
