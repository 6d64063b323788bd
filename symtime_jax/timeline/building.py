"""`build_timeline`: read each source, join them, take in the corrections, and place the events."""

import contextlib
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from symtime_jax.core.errors import InputError
from symtime_jax.io.paths import printable_name
from symtime_jax.matching.overlap import most_like
from symtime_jax.timeline.corrections import Correction, correct, parse_corrections
from symtime_jax.timeline.event_graph import EventGraph
from symtime_jax.timeline.read.merging import merge
from symtime_jax.timeline.read.source import NoEventError, SourceDocument, named_events
from symtime_jax.timeline.result import DEFAULT_READER, MAX_CHARACTERS, Timeline
from symtime_jax.timeline.solve.placing import place_events
from symtime_jax.times.in_document import Created

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.inference.reader import Progress


def build_timeline(
    story: str | Mapping[str, str],
    events: str | Iterable[str] = (),
    model: "SymTime | str | None" = None,
    *,
    created: Created = None,
    day_first: bool | None = None,
    corrections: str = "",
    progress: "Progress | None" = None,
) -> Timeline:
    """The timeline of a text, or of several by their names, and of the implicit `events`.

    `model` is a loaded model or the name of one, and by default symtime-reader.
    `created` is the day on which the text was written, `day_first` says how to
    read 04/03/2021 if its other dates do not, and `corrections` is the text of a corrections file.

    >>> timeline = build_timeline("Mia baked a cake. Her guests loved it.", ["Mia bought flour"])
    >>> timeline.relation("bought flour", "loved it")
    'before'
    """
    texts = story if isinstance(story, Mapping) else {"": story}
    sources = Sources(texts, events, parse_corrections(corrections), created, day_first)
    loaded = load_model(model) if isinstance(model, str) else model or _default_reader()
    return sources.finish(loaded, progress)


@functools.lru_cache(maxsize=1)
def _default_reader() -> "SymTime":
    return load_model(DEFAULT_READER)


def load_model(name: str, dtype: str = "auto") -> "SymTime":
    from symtime_jax.inference.predictor import SymTime

    return SymTime.load(name, dtype=dtype, both_ways=False)  # The fit makes the answers agree.


class Sources:
    """Sources that have been checked and parsed, which needs no model. One with no event does not lose the rest."""

    def __init__(
        self,
        texts: Mapping[str, str],
        implicit: str | Iterable[str] = (),
        corrections: Sequence[Correction] = (),
        created: Created = None,
        day_first: bool | None = None,
    ) -> None:
        if len(texts) > 1 and (length := sum(map(len, texts.values()))) > MAX_CHARACTERS:
            raise InputError(
                f"The sources have {length:,} characters, and the limit is {MAX_CHARACTERS:,}. Give fewer."
            )
        texts = {printable_name(name): texts[name] for name in sorted(texts)}  # So that their order decides nothing.
        named = [*named_events(implicit), *(each.event.words for each in corrections if each.action == "add")]
        homes = {text: most_like(text, list(texts.values())) if len(texts) > 1 else 0 for text in named}
        self._names, self._corrections, self._documents = list(texts), corrections, {}
        for number, (name, text) in enumerate(texts.items()):
            with contextlib.suppress(NoEventError):
                own = [each for each, home in homes.items() if home == number]
                self._documents[name] = SourceDocument(text, own, created, day_first, name)
        if not self._documents:
            raise NoEventError

    def finish(self, model: "SymTime", progress: "Progress | None" = None) -> Timeline:
        graphs: dict[str, EventGraph] = {}
        for name, document in self._documents.items():
            with contextlib.suppress(NoEventError):
                graphs[name] = document.event_graph(model, progress)
        if not graphs:
            raise NoEventError
        for name, graph in graphs.items() if len(self._names) > 1 else ():
            graph.notes = [f"{name}: {note}" for note in graph.notes]
        whole = merge(list(graphs.values()))
        whole.notes += [f"{name}: no event was found in it." for name in self._names if name not in graphs]
        return place_events(correct(whole, self._corrections) if self._corrections else whole)
