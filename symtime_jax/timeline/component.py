"""`nlp.add_pipe("symtime")`, which puts a timeline on `doc._.timeline`."""

import contextlib
import functools
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc

from symtime_jax.timeline.result import DEFAULT_READER

if TYPE_CHECKING:
    from symtime_jax.model.predictor import SymTime


class TimelinePipe:
    """A text with no event gets None. `doc._.created`, if it is set, is the day on which the text was written."""

    def __init__(self, model: str, day_first: bool | None) -> None:
        self._name, self._day_first = model, day_first
        for extension in ("timeline", "created"):
            if not Doc.has_extension(extension):
                Doc.set_extension(extension, default=None)

    def __call__(self, doc: Doc) -> Doc:
        # spaCy imports this module whenever it builds a pipeline, and so it must be light.
        from symtime_jax.timeline.building import NoEventError, build_timeline

        with contextlib.suppress(NoEventError):
            if doc.text.strip(". \t\r\n"):
                options = {"created": doc._.created, "day_first": self._day_first}
                doc._.timeline = build_timeline(doc.text, model=self._model, **options)
        return doc

    @functools.cached_property
    def _model(self) -> "SymTime":
        from symtime_jax.timeline.building import load_model

        return load_model(self._name)


@Language.factory("symtime", default_config={"model": DEFAULT_READER, "day_first": None})
def make_pipe(nlp: Language, name: str, model: str, day_first: bool | None) -> TimelinePipe:
    return TimelinePipe(model, day_first)
