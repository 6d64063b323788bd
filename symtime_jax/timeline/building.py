"""`build_timeline`: read each source, join them, take in the corrections, and place the events."""

import contextlib
import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from symtime_jax.core.errors import InputError
from symtime_jax.documents.document import Document, as_document
from symtime_jax.io.paths import printable_name
from symtime_jax.matching.overlap import most_like
from symtime_jax.timeline.correction_lines import Correction, parse_corrections
from symtime_jax.timeline.corrections import correct
from symtime_jax.timeline.entries.placing import place_entries
from symtime_jax.timeline.event_graph import EventGraph, Rank
from symtime_jax.timeline.read.merging import merge
from symtime_jax.timeline.read.source import NoEventError, SourceDocument, Telling, named_events
from symtime_jax.timeline.result import DEFAULT_READER, MAX_CHARACTERS, Timeline
from symtime_jax.timeline.solve.placing import Placing
from symtime_jax.times.calendar import Moment
from symtime_jax.times.in_document import Created

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.inference.reader import Progress

_SHIPPED_BASES = ("google/flan-t5-base", "google/flan-t5-large")
_SOURCES_IN_A_TITLE = 3


def build_timeline(
    story: str | Document | Mapping[str, str | Document],
    events: str | Iterable[str] = (),
    model: "SymTime | str | None" = None,
    *,
    created: Created = None,
    day_first: bool | None = None,
    corrections: str = "",
    progress: "Progress | None" = None,
) -> Timeline:
    """Builds the timeline of a text, or one joint timeline of several texts.

    Args:
        story: A text or a document from `read_document`, or a mapping from the name of each source to one.
        events: Events that the text implies but does not tell, to be placed among those that it does.
        model: A loaded model, or the name of one. The default is symtime-reader.
        created: The day on which the text was written.
        day_first: Whether 04/03/2021 is 4 March, if the text's other dates do not settle it.
        corrections: The text of a corrections file.
        progress: A function that is called with the number of windows that a reader has read so far, and their total.

    >>> timeline = build_timeline("Mia baked a cake. Her guests loved it.", ["Mia bought flour"])
    >>> timeline.relation("bought flour", "loved it")
    'before'
    """
    texts = story if isinstance(story, Mapping) else {"": story}
    sources = Sources(texts, events, parse_corrections(corrections), created, day_first)
    if isinstance(model, str):
        model = load_model(model)
    return sources.finish(model or _default_reader("auto"), progress)


@functools.lru_cache(maxsize=1)
def _default_reader(dtype: str) -> "SymTime":
    return load_model(DEFAULT_READER, dtype)


def load_model(name: str, dtype: str = "auto") -> "SymTime":
    """Loads a model for building timelines. `name` and `dtype` are as for `SymTime.load`."""
    from symtime_jax.inference.predictor import SymTime

    # Putting the events in one order makes the answers agree, so no pair needs asking both ways round.
    return SymTime.load(name, dtype=dtype, both_ways=False)


class Sources:
    """The texts of one timeline, checked and split into sentences. No model is needed until `finish` is called.

    A text with no event is left out with a note. `NoEventError` is raised only if none of them has any.

    Args:
        texts: The text or the document of each source, by its name.
        implicit: Events that the texts do not tell. Each is placed within the text that is most like it.
        corrections: The user's corrections, from `parse_corrections`.
        created, day_first: As for `build_timeline`.
    """

    def __init__(
        self,
        texts: Mapping[str, str | Document],
        implicit: str | Iterable[str] = (),
        corrections: Sequence[Correction] = (),
        created: Created = None,
        day_first: bool | None = None,
    ) -> None:
        # The sources are sorted by name, so that the order in which they are given decides nothing.
        documents = {printable_name(name): as_document(texts[name]) for name in sorted(texts)}
        stories = [document.text for document in documents.values()]
        if len(stories) > 1:
            _check_total_length(stories)
        added = [correction.event.words for correction in corrections if correction.action == "add"]
        homes = _home_sources([*named_events(implicit), *added], stories)

        self._names = list(documents)
        self._notes = {name: document.notes for name, document in documents.items()}
        self._corrections = corrections
        self._documents: dict[str, SourceDocument] = {}
        for number, (name, document) in enumerate(documents.items()):
            own_events = [event for event, home in homes.items() if home == number]
            with contextlib.suppress(NoEventError):
                self._documents[name] = SourceDocument(document, own_events, created, day_first, name)
        if not self._documents:
            raise NoEventError
        self._unplaced = [event for event, home in homes.items() if self._names[home] not in self._documents]

    def finish(self, model: "SymTime", progress: "Progress | None" = None) -> Timeline:
        """Reads each source with `model`, merges them, applies the corrections, and returns the timeline."""
        chooser = _chooser_for(model)
        documents: dict[str, SourceDocument] = {}
        for name, document in self._documents.items():
            with contextlib.suppress(NoEventError):
                document.read_with(model, progress)
                documents[name] = document
                if chooser and chooser is not model:
                    document.read_again_with(chooser)
        if not documents:
            raise NoEventError

        graphs = {name: self._graph_of(name, chooser) for name in documents}
        whole = self._joined_and_corrected(graphs)
        # A corrected date may be what later lines count from, or what other events' dates are estimated from.
        changed = [name for name, moments in _corrected_dates(whole).items() if documents[name].count_from(moments)]
        if changed:
            whole = self._joined_and_corrected(graphs | {name: self._graph_of(name, chooser) for name in changed})
        return place_events(whole)

    def _graph_of(self, name: str, chooser: "SymTime | None") -> EventGraph:
        graph = self._documents[name].event_graph(chooser)
        if len(self._names) > 1:
            graph.notes = [f"{name}: {note}" for note in graph.notes]
        return graph

    def _joined_and_corrected(self, graphs: Mapping[str, EventGraph]) -> EventGraph:
        """Returns one graph of all the sources, with the corrections applied. Only a lone source's graph is changed."""
        whole = merge(list(graphs.values()))
        whole.title = whole.title or _title_of(list(graphs))
        for name in self._names:
            if name not in graphs:
                whole.notes += [f"{name}: {note}" for note in ("no event was found in it.", *self._notes[name])]
        whole.notes += [f'"{event}" is not placed, since its source tells no event.' for event in self._unplaced]
        return correct(whole, self._corrections) if self._corrections else whole


def place_events(graph: EventGraph) -> Timeline:
    """Orders and dates a graph's events and entries, and returns their timeline. Raises `InputError` if it has none."""
    if not graph.events:
        raise InputError("The corrections drop every event. Keep at least one.")
    placing = Placing(graph)
    entries, conflicts_of_entries = place_entries(graph, placing.events)
    if graph.dropped and not entries:
        raise InputError("The corrections drop every entry. Keep at least one.")
    known = {frozenset(conflict.citations) for conflict in placing.conflicts}
    further = [conflict for conflict in conflicts_of_entries if frozenset(conflict.citations) not in known]
    return Timeline(
        story=graph.story,
        events=tuple(placing.events.values()),
        conflicts=(*placing.conflicts, *further),
        not_happened=tuple(graph.not_happened),
        notes=tuple(dict.fromkeys(graph.notes)),
        corrections=tuple(graph.corrections),
        dropped=tuple(graph.dropped),
        entries=tuple(entries),
        title=graph.title,
    )


def _chooser_for(model: "SymTime") -> "SymTime | None":
    """Returns the reader whose heads choose the entries, or None if plain rules must.

    A model with no heads borrows the default reader's if it is built on a Flan-T5 from the hub, as that reader is. One
    on any other base may be meant for a machine that downloads nothing.
    """
    if model.entry_heads:
        return model
    spec = getattr(model.scorer, "spec", None)  # A scorer of the user's own need not have one.
    return _default_reader(model.dtype) if spec and spec.base_model in _SHIPPED_BASES else None


def _corrected_dates(graph: EventGraph) -> dict[str, dict[Telling, Moment]]:
    """Returns the user's dates by source, and then by each telling of the event that has one."""
    in_group = {number: group.mentions for group in graph.groups for number in group.mentions}
    corrected: dict[str, dict[Telling, Moment]] = {}
    for date in graph.dates:
        if date.statement.rank != Rank.USER:
            continue
        for number in in_group.get(date.event, (date.event,)):
            for telling in Telling.each_of(graph.events[number]):
                corrected.setdefault(telling.citation.source, {})[telling] = date.moment
    return corrected


def _title_of(sources: Sequence[str]) -> str:
    """Returns the first few names of the sources, without their folders."""
    names = [PurePath(source).name for source in sources[:_SOURCES_IN_A_TITLE]]
    more = f" and {len(sources) - len(names)} more" if len(sources) > len(names) else ""
    return ", ".join(names) + more


def _check_total_length(texts: Iterable[str]) -> None:
    length = sum(map(len, texts))
    if length > MAX_CHARACTERS:
        raise InputError(f"The sources have {length:,} characters, and the limit is {MAX_CHARACTERS:,}. Give fewer.")


def _home_sources(events: Sequence[str], texts: Sequence[str]) -> dict[str, int]:
    """Maps each implicit event to the index of the text that is most like it."""
    if len(texts) > 1:
        return {event: most_like(event, texts) for event in events}
    return dict.fromkeys(events, 0)
