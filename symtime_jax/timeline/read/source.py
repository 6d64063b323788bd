"""Reads one document into an event graph: the events that it tells, its statements, and the model's scores."""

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
_LIKELY_DENIAL = 0.6  # The share of an event's probability above which it counts as denied.


class NoEventError(InputError):
    """Raised for a text in which no event is found."""

    def __init__(
        self, message: str = "No event was found in the story. Give English sentences that tell what happened."
    ) -> None:
        super().__init__(message)


def named_events(implicit: str | Iterable[str]) -> list[str]:
    """Returns the implicit events that a user names, cleaned and without repeats. Raises `InputError` for too many."""
    named = list(dict.fromkeys(map(clean_event, [implicit] if isinstance(implicit, str) else implicit)))
    if len(named) > MAX_IMPLICIT_EVENTS:
        raise InputError(f"{len(named)} events are named, and the limit is {MAX_IMPLICIT_EVENTS}. Name fewer.")
    return named


class SourceDocument:
    """A document that has been checked and parsed. No model is needed until `event_graph` is called.

    Args:
        story: The document's text.
        implicit: Events that the text does not tell, to be placed among those that it does.
        created: The day on which the text was written.
        day_first: Whether 04/03/2021 is 4 March, if the text's other dates do not settle it.
        source: The name by which citations refer to the document.
    """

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
        """Finds the document's events, reads what it states of their times, and has `model` score their order.

        Raises `NoEventError` if there is no event, and `InputError` if there are too many for the model.
        """
        read = model.read(self.parsed.story, progress) if model.reads_once else None
        statuses = self._statuses(read)
        parsed = self.parsed.with_events({place for place, status in statuses.items() if status != NOT_HAPPENED})
        denied = self.parsed.with_events({place for place, status in statuses.items() if status == NOT_HAPPENED})
        if not (parsed.events or self._named):
            raise NoEventError
        if read is None and (count := len(parsed.events)) > MAX_TOLD_EVENTS:
            limit = f"the limit is {MAX_TOLD_EVENTS:,} for this model. Use {DEFAULT_READER}"
            raise InputError(f"The story has {count:,} events, and {limit}.")

        stated = TimeStatements(parsed, self._times, self._quoter)
        links = [*stated.links, *stated_links(parsed, self._quoter)]
        implicit = [_unplaced(text, implicit=True) for text in self._named]
        graph = EventGraph(parsed.story, [*self._told(parsed, statuses), *implicit], stated.dates, links)
        graph.not_happened = list(self._told(denied, statuses))
        graph.notes = [*self._times.notes, *self._unread_headings()]
        self._add_estimates(graph, parsed, model, read)
        return graph

    def _statuses(self, read: "ReadText | None") -> dict[Place, str]:
        """Finds the main word of each event, and whether the event happened, is planned or did not happen.

        Each step overrides those before it. With a reader, the parse adds no states or denials of its own.
        """
        parses = self.parsed.parses
        statuses: dict[Place, str] = {}
        for sentence, word in self.parsed.clause_heads():
            if read is None or _is_deed(parses[sentence][word]):
                statuses[sentence, word] = HAPPENED
        statuses |= dict.fromkeys(dated_words(self.parsed, self._times), HAPPENED)
        if read is not None:
            statuses |= self._reader_statuses(read)

        for sentence, word in statuses:
            token = parses[sentence][word]
            if _is_denied(token, needs_plain_negation=read is not None):
                statuses[sentence, word] = NOT_HAPPENED
            elif grammar.is_future(token):
                statuses[sentence, word] = PLANNED
        return statuses | dict.fromkeys(delayed_words(self.parsed, self._times), HAPPENED)

    def _reader_statuses(self, read: "ReadText") -> dict[Place, str]:
        """Returns the status of each word that the reader takes for an event."""
        statuses: dict[Place, str] = {}
        for (start, _), row in zip(read.text.words, read.statuses(), strict=True):
            probabilities = dict(zip(STATUSES, row, strict=True))
            event_probability = 1 - probabilities[NO_EVENT]
            place = self.parsed.place_of(start) if event_probability >= _LIKELY_EVENT else None
            if place is None:
                continue
            if probabilities[NOT_HAPPENED] > _LIKELY_DENIAL * event_probability:
                statuses[place] = NOT_HAPPENED
            elif probabilities[PLANNED] > probabilities[HAPPENED]:
                statuses[place] = PLANNED
            else:
                statuses[place] = HAPPENED
        return statuses

    def _told(self, parsed: ParsedDocument, statuses: Mapping[Place, str]) -> Iterator[TimelineEvent]:
        """Yields the events of `parsed` as timeline events that have no place yet."""
        hours = stated_hours(parsed)
        for number, (text, sentence, word, offset) in enumerate(parsed.events):
            yield dataclasses.replace(
                _unplaced(text, implicit=False),
                spans=parsed.spans_of(number),
                head=parsed.layout.in_input(offset, offset + len(word)),
                planned=statuses[sentence, word.i] == PLANNED,
                citations=(self._quoter.cite(offset),),
                word=word.text,
                hours=hours.get(number),
            )

    def _unread_headings(self) -> Iterator[str]:
        """Yields a note for each heading that seems to tell an event, which would otherwise be lost in silence."""
        layout = self.parsed.layout
        parsed_blocks = {sentence.paragraph for sentence in self.parsed.sentences}
        for number, block in enumerate(layout.blocks):
            text = layout.story[block.start : block.end]
            if block.kind == Kind.HEADING and number not in parsed_blocks and _seems_to_have_verb(text):
                yield f'"{text}" is taken for a heading, and tells no event. End it with a full stop if it does.'

    def _add_estimates(
        self, graph: EventGraph, parsed: ParsedDocument, model: "SymTime", read: "ReadText | None"
    ) -> None:
        """Fills in the graph's scores, and the likely duration of each event."""
        sentences = [sentence.text for sentence in parsed.sentences]
        told_count = len(parsed.events)
        events = [LocatedEvent(event.text, event.sentence) for event in parsed.events]
        events += [LocatedEvent(text, most_like(text, sentences), implicit=True) for text in self._named]
        if read is None:
            questions = PairQuestions(model, sentences, events)
            graph.scores = questions.about_all()
            units = questions.durations(range(len(events)))
        else:
            words = [read.text.word_at(event.offset) for event in parsed.events]
            graph.scores = read_pair_scores(read, words, model.temperature)
            units = dict(enumerate(typical_units(read.durations(words)))) if "duration" in model.estimates else {}
            if self._named:
                from symtime_jax.inference.predictor import default_model

                # A question model places implicit events better than a reader does.
                questions = PairQuestions(default_model(model.dtype), sentences, events)
                graph.scores += questions.about_implicit()
                units |= questions.durations(range(told_count, len(events)))
        units |= {number: UNITS.index("minutes") for number, event in enumerate(parsed.events) if event.is_saying}
        for number, unit in units.items():
            graph.events[number] = dataclasses.replace(graph.events[number], duration=UNITS[unit])


def _is_deed(verb: Token) -> bool:
    """Whether a verb tells of something done, rather than of a state or a denial."""
    return grammar.lemma(verb) not in ("be", "have") and not grammar.is_negated(verb)


def _is_denied(word: Token, needs_plain_negation: bool) -> bool:
    """Whether the grammar denies the event at a word. A plain negation is a "not" or a "never" on the verb itself."""
    is_subject_of_occurring = word.dep_ in grammar.SUBJECTS and _only_occurs(word.head)
    verb = word.head if is_subject_of_occurring else word
    if not (grammar.is_verb(verb) and grammar.is_negated(verb)):
        return False
    return not needs_plain_negation or bool(grammar.children(verb, "neg"))


def _only_occurs(verb: Token) -> bool:
    """Whether a verb says only that its subject occurs, so that denying the verb denies the subject.

    Examples are "the failover never triggered" and "the trial did not take place".
    """
    complements = grammar.children(verb, "dobj", "acomp", "attr", "xcomp", "ccomp")
    if any(each.lower_ != "place" for each in complements):
        return False
    return not grammar.is_passive(verb) or grammar.lemma(verb) in ("hold", "perform", "do")


def _seems_to_have_verb(heading: str) -> bool:
    """The first word is not counted, nor a last word in -s, since in a heading those are mostly nouns."""
    words = re.sub(r"\w+s$", "", heading).split()
    return any(map(grammar.is_likely_verb, words[1:]))


def _unplaced(text: str, implicit: bool) -> TimelineEvent:
    return TimelineEvent(
        text, implicit, start=0, end=0, duration=None, duration_is_stated=False, confidence=0, spans=()
    )
