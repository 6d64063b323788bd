"""`nlp.add_pipe("symtime")`, which puts a timeline on `doc._.timeline`.

spaCy imports this for every pipeline that anyone builds, so it stands apart and imports the package only when it runs.
A `Doc` holds only plain values, so that it can be saved, pickled and sent between processes.
"""

import functools
import json
import os
import sys
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc

if TYPE_CHECKING:
    from symtime_jax import SymTime, Timeline

# Keys of `Doc.user_data`: the pipe's settings, and the timeline as JSON, or None if the text has no event.
_SETTINGS, _RECORD = "symtime_settings", "symtime_timeline"


class TimelinePipe:
    """A text with no event gets None. `doc._.created`, if it is set, is the day on which the text was written."""

    def __init__(self, model: str, day_first: bool | None) -> None:
        self._settings = {"model": model, "day_first": day_first}
        self._process = os.getpid()
        _register_extensions()

    def __call__(self, doc: Doc) -> Doc:
        _register_extensions()  # A pickled pipe may be the first to run in its process.
        doc.user_data[_SETTINGS] = self._settings
        doc.user_data.pop(_RECORD, None)
        if doc._.created is not None:
            doc._.created = str(doc._.created)  # spaCy cannot save a `datetime.date`.
        # JAX hangs in a process that was forked while it ran, so there the work waits for the timeline's first use.
        if os.getpid() == self._process or "jax" not in sys.modules:
            doc.user_data[_RECORD] = _record_of(doc)
        return doc


def _register_extensions() -> None:
    if not Doc.has_extension("created"):
        Doc.set_extension("created", default=None)
    if not Doc.has_extension("timeline"):
        Doc.set_extension("timeline", getter=_timeline_of)


def _timeline_of(doc: Doc) -> "Timeline | None":
    if _SETTINGS in doc.user_data and _RECORD not in doc.user_data:
        doc.user_data[_RECORD] = _record_of(doc)
    record = doc.user_data.get(_RECORD)
    return _from_record(record) if record else None


def _record_of(doc: Doc) -> str | None:
    from symtime_jax.timeline.building import build_timeline
    from symtime_jax.timeline.read.source import NoEventError

    if not doc.text.strip(". \t\r\n"):
        return None
    settings = doc.user_data[_SETTINGS]
    try:
        timeline = build_timeline(
            doc.text, model=_load(settings["model"]), created=doc._.created, day_first=settings["day_first"]
        )
    except NoEventError:
        return None
    return json.dumps(timeline.as_record())


@functools.lru_cache(maxsize=8)
def _from_record(record: str) -> "Timeline":
    import msgspec

    from symtime_jax import Timeline

    return msgspec.json.decode(record, type=Timeline)


@functools.lru_cache(maxsize=2)
def _load(model: str) -> "SymTime":
    from symtime_jax.timeline.building import load_model

    return load_model(model)


@Language.factory("symtime", default_config={"model": "symtime-reader", "day_first": None})
def make_pipe(nlp: Language, name: str, model: str, day_first: bool | None) -> TimelinePipe:
    """The factory behind `nlp.add_pipe("symtime")`."""
    return TimelinePipe(model, day_first)
