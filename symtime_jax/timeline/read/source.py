"""Reads one document into an event graph: the events that it tells, its statements, and the model's scores."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from symtime_jax.core.blocks import Kind
from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import clean_event, clean_text
from symtime_jax.core.labelled_documents import NOT_HAPPENED, PLANNED
from symtime_jax.core.units import UNITS, typical_units
from symtime_jax.documents.document import Document, as_document
from symtime_jax.documents.layout import lay_out
from symtime_jax.matching.overlap import most_like
from symtime_jax.matching.wording import root_of
from symtime_jax.nn.entry_heads import mean_logits
from symtime_jax.syntax import grammar
from symtime_jax.syntax.parsed_document import ParsedDocument, Place, find_sentences
from symtime_jax.syntax.parser import require_model
from symtime_jax.timeline.entries.anchor_features import Anchors
from symtime_jax.timeline.entries.choosing import choose_by_heads, choose_by_rules
from symtime_jax.timeline.entries.judging import Judgement, entry_inputs
from symtime_jax.timeline.entries.mentions import Mentions
from symtime_jax.timeline.event_graph import EventGraph, MentionGroup
from symtime_jax.timeline.events import Citation, TimelineEvent
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.timeline.read.durations import stated_hours
from symtime_jax.timeline.read.order_statements import stated_links
from symtime_jax.timeline.read.pair_questions import LocatedEvent, PairQuestions
from symtime_jax.timeline.read.pair_scores import read_pair_scores
from symtime_jax.timeline.read.statuses import find_statuses
from symtime_jax.timeline.read.time_statements import TimeStatements
from symtime_jax.timeline.result import DEFAULT_READER, MAX_CHARACTERS, MAX_IMPLICIT_EVENTS, MAX_TOLD_EVENTS
from symtime_jax.times.calendar import Moment
from symtime_jax.times.in_document import Created, DocumentTimes
from symtime_jax.times.phrases import AT, FROM, NAMED

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.inference.reader import Progress, ReadText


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


class Telling(NamedTuple):
    """A sentence and the root of a word in it, by which an event is known again after sources have been merged."""

    citation: Citation
    root: str

    @classmethod
    def each_of(cls, event: TimelineEvent) -> list["Telling"]:
        """Returns a telling for each sentence that an event cites."""
        return [cls(citation, root_of(event.word)) for citation in event.citations]


class SourceDocument:
    """A document that has been checked and split into sentences. No model is needed until `read_with` is called.

    Args:
        story: The document, or its text.
        implicit: Events that the text does not tell, to be placed among those that it does.
        created: The day on which the text was written.
        day_first: Whether 04/03/2021 is 4 March, if the text's other dates do not settle it.
        source: The name by which citations refer to the document.

    Attributes:
        parsed: Its sentences, which have their parses and events once it has been read.
        read: A reader's view of it, if a reader has read it.
    """

    def __init__(
        self,
        story: str | Document,
        implicit: str | Iterable[str] = (),
        created: Created = None,
        day_first: bool | None = None,
        source: str = "",
    ) -> None:
        document = as_document(story)
        self._notes = document.notes
        clean_text(document.text, "the story", MAX_CHARACTERS)
        self._named = named_events(implicit)
        layout = lay_out(document.text)
        self._resolve_times = functools.partial(DocumentTimes, layout, created, day_first)
        self._times = self._resolve_times()
        require_model()
        self.parsed = find_sentences(layout, self._times.date_lines)
        if not self.parsed.sentences:
            raise NoEventError
        self._quoter = Quoter(self.parsed, source, document.text)
        self.read: ReadText | None = None
        self._undated = EventGraph(self.parsed.story, [])

    def read_with(self, model: "SymTime", progress: "Progress | None" = None) -> None:
        """Finds the document's events, and has `model` score their order. It comes before the other methods.

        Raises `NoEventError` if there is no event, and `InputError` if there are too many for the model.
        """
        with ThreadPoolExecutor(1) as beside_the_reader:  # The parser can use only one core.
            parsing = beside_the_reader.submit(self.parsed.with_parses)
            read = model.read(self.parsed.story, progress) if model.reads_once else None
            self.parsed = parsing.result()
        statuses = find_statuses(self.parsed, self._times, read)
        denied = self.parsed.with_events({place for place, status in statuses.items() if status == NOT_HAPPENED})
        self.parsed = self.parsed.with_events({place for place, status in statuses.items() if status != NOT_HAPPENED})
        if not (self.parsed.events or self._named):
            raise NoEventError
        if read is None and (count := len(self.parsed.events)) > MAX_TOLD_EVENTS:
            limit = f"the limit is {MAX_TOLD_EVENTS:,} for this model. Use {DEFAULT_READER}"
            raise InputError(f"The story has {count:,} events, and {limit}.")

        implicit = [_unplaced(text, implicit=True) for text in self._named]
        self._undated = EventGraph(self.parsed.story, [*self._told(self.parsed, statuses), *implicit])
        self._undated.not_happened = list(self._told(denied, statuses))
        self._add_estimates(self._undated, self.parsed, model, read)
        self.read = read

    def mentions(self) -> Mentions:
        """Returns the events with what the text states of their times, in a graph of their own that has no groups."""
        stated = TimeStatements(self.parsed, self._times, self._quoter)
        graph = dataclasses.replace(
            self._undated,
            events=list(self._undated.events),
            dates=stated.dates,
            links=[*stated.links, *stated_links(self.parsed, self._quoter)],
            notes=[*self._notes, *self._times.notes, *self._unread_headings()],
            dropped=[],
            title=self.parsed.layout.title,
        )
        return Mentions(self.parsed, self._times, self._quoter, graph)

    def event_graph(self, chooser: "SymTime | None") -> EventGraph:
        """Returns the document's graph, with its events grouped by the heads of `chooser`, or else by plain rules.

        If `chooser` is not the model that read the document, call `read_again_with` first.
        """
        mentions = self.mentions()
        if mentions and chooser and self.read:
            anchors = Anchors(mentions)
            inputs = entry_inputs(mentions, anchors, self.read)
            choose_by_heads(mentions, anchors, Judgement.of(mean_logits(chooser.entry_heads, inputs), inputs.pairs))
        else:
            choose_by_rules(mentions)
        graph = mentions.graph
        graph.groups += [MentionGroup((n,), event.text) for n, event in enumerate(graph.events) if event.implicit]
        return graph

    def read_again_with(self, reader: "SymTime") -> None:
        """Keeps the events, but has the states for the heads come from another reader."""
        self.read = reader.read(self.parsed.story)

    def count_from(self, corrected: Mapping[Telling, Moment]) -> bool:
        """Has later times and estimates follow the user's dates for some events. Returns whether any had a time."""
        by_statement = {self._quoter.statement(*mention.span): mention for mention in self._times.mentions}
        moments = {}
        for date in TimeStatements(self.parsed, self._times, self._quoter).dates:
            [telling] = Telling.each_of(self._undated.events[date.event])
            if telling in corrected and date.role in (AT, NAMED, FROM) and date.statement in by_statement:
                moments[by_statement[date.statement].span] = corrected[telling]
        if moments:
            self._times = self._resolve_times(corrected=moments)
        return bool(moments)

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
        """Yields one note on the headings that seem to tell events, which would otherwise be lost in silence."""
        layout = self.parsed.layout
        parsed_blocks = {sentence.paragraph for sentence in self.parsed.sentences}
        unread = []
        for number, block in enumerate(layout.blocks):
            text = layout.story[block.start : block.end]
            if block.kind == Kind.HEADING and number not in parsed_blocks and _seems_to_have_verb(text):
                unread.append(text)
        if unread:
            more = (
                f", and so {'is' if len(unread) == 2 else 'are'} {len(unread) - 1} more like it"
                if len(unread) > 1
                else ""
            )
            yield f'"{unread[0]}" is taken for a heading{more}. If it tells an event, end it with a full stop.'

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


def _seems_to_have_verb(heading: str) -> bool:
    """Whether a heading reads as a sentence. One in capitals, a label and one such as "What went wrong" do not.

    Words in brackets are not counted, nor the first word or a last one in -s, since those are mostly nouns.
    """
    if heading.endswith(":") or re.match(r"(?i)(?:what|where|why|how|who|when)\b", heading):
        return False
    words = re.sub(r"\(.*\)|\w+s$", "", heading).split()
    return any(word.islower() and grammar.is_likely_verb(word) for word in words[1:])


def _unplaced(text: str, implicit: bool) -> TimelineEvent:
    return TimelineEvent(
        text, implicit, start=0, end=0, duration=None, duration_is_stated=False, confidence=0, spans=()
    )
