"""What `predict` and `evaluate` share: from a file argument to a stream of answers."""

import contextlib
import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from symtime_jax.cli.console import progress_bar
from symtime_jax.core.examples import Query
from symtime_jax.core.prediction import Prediction
from symtime_jax.data.checked_file import CheckedFile, find_data
from symtime_jax.data.rows import Row, TextFile

if TYPE_CHECKING:
    from symtime_jax.data.encoding import QuestionEncoder
    from symtime_jax.inference.predictor import SymTime

logger = logging.getLogger(__name__)

T = TypeVar("T")


@contextlib.contextmanager
def opened(name: str, data_dir: str | Path | None) -> Iterator[TextFile]:
    """A file that can be read more than once. Standard input and pipes are first copied to disk."""
    file = None if name == "-" else find_data(name, data_dir)
    if file and (file.path.is_file() or file.path.is_dir()):
        yield file
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "input"
        with (
            copy.open("wb") as sink,
            file.path.open("rb") if file else contextlib.nullcontext(sys.stdin.buffer) as pipe,
        ):
            shutil.copyfileobj(pipe, sink)
        yield TextFile(copy, file.name if file else "standard input")


class ChosenModel(NamedTuple):
    """The options that say which model answers, and how."""

    name: str
    dtype: str
    rule: str | None = None

    def encoder(self) -> "QuestionEncoder":
        """What tells whether a row fits the model, without its weights."""
        from symtime_jax.data.encoding import QuestionEncoder
        from symtime_jax.weights.saved_model import SavedModel

        saved = SavedModel.open(self.name)
        return QuestionEncoder(saved.manifest.spec.answering_by(self.rule), saved.vocabulary())

    def load(self) -> "SymTime":
        from symtime_jax.inference.predictor import SymTime

        return SymTime.load(self.name, dtype=self.dtype, rule=self.rule)


def answer_file(
    rows: CheckedFile[T], query_of: Callable[[T], Query], model: ChosenModel, show_progress: bool = True
) -> Iterator[tuple[Row, T, Prediction]]:
    """Checks that every row fits the model, and only then loads its weights."""
    encoder = model.encoder()
    rows.check(lambda item: encoder.check(query_of(item)))
    predictions = model.load().predict_stream(query_of(item) for _, item in rows)
    shortened = 0
    with progress_bar(show_progress) as bar:
        task = bar.add_task("Answering", total=len(rows))
        for (row, item), prediction in zip(rows, predictions, strict=True):
            shortened += prediction.truncated
            yield row, item, prediction
            bar.advance(task)
    if shortened:
        warn_of_shortening(shortened, encoder.spec.window)
    if rows.skipped_lines:
        logger.warning("Skipped %d of %d rows.", len(rows.skipped_lines), len(rows.skipped_lines) + len(rows))


def warn_of_shortening(count: int, window: int) -> None:
    logger.warning("The story was shortened to fit the model's %d tokens for %d of the hypotheses.", window, count)
