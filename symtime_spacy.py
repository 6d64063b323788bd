"""`nlp.add_pipe("symtime")`, which puts a timeline on `doc._.timeline`.

spaCy imports this for every pipeline that anyone builds, so it stands apart and imports the package only when it runs.
"""

import contextlib
import functools
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc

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
        from symtime_jax.timeline.building import build_timeline
        from symtime_jax.timeline.draft import NoEventError

        with contextlib.suppress(NoEventError):
            if doc.text.strip(". \t\r\n"):
                options = {"created": doc._.created, "day_first": self._day_first}
                doc._.timeline = build_timeline(doc.text, model=self._model, **options)
        return doc

    @functools.cached_property
    def _model(self) -> "SymTime":
        from symtime_jax.timeline.building import load_model

        return load_model(self._name)


@Language.factory("symtime", default_config={"model": "symtime-reader", "day_first": None})
def make_pipe(nlp: Language, name: str, model: str, day_first: bool | None) -> TimelinePipe:
    return TimelinePipe(model, day_first)
