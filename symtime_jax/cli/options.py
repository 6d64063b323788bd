"""What several commands share: options, `--gin.NAME=VALUE` flags, the input file and the model."""

import ast
import contextlib
import gc
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from symtime_jax.core.errors import ConfigError
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import TextFile
from symtime_jax.io.paths import as_path

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.tokens.questions import QuestionEncoder
    from symtime_jax.tokens.windows import DocumentEncoder
    from symtime_jax.weights.saved_model import SavedModel


DEFAULT_MODEL = "symtime-base"

Model = Annotated[
    str,
    typer.Option(help="symtime-base, -large or -reader; or an export, a run or a t5x checkpoint, here or in a bucket."),
]
Dtype = Annotated[
    str,
    typer.Option(
        help="float32, which is exact; bfloat16; int8, for a CPU with the `fast` extra; or auto, the fastest at hand."
    ),
]
Shortcuts = Annotated[
    str,
    typer.Option(
        help="Where the order of two starts is sure: none; mirror, which skips the other side; all, which also skips "
        "a later event's duration; or auto, which is mirror in int8 and none otherwise."
    ),
]
Rule = Annotated[str | None, typer.Option(help="Use one half of a blended model alone: probabilistic or direct.")]
Consistent = Annotated[
    bool, typer.Option("--consistent", help="Answer a story's hypotheses jointly, so that one timeline fits them all.")
]
BothWays = Annotated[
    bool | None,
    typer.Option(
        "--both-ways/--one-way",
        help="Ask about two starts from either side, so that answers agree; or only as given, which is faster. "
        "Default: as the model was trained.",
        show_default=False,
    ),
]
ModelOnly = Annotated[
    bool, typer.Option("--model-only", help="Ask the model even where the story states the times or the order.")
]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="Report bad rows and go on without them.")]
DataDir = Annotated[
    str | None, typer.Option(help="Where to look for files that are not in this folder. Default: $SYMTIME_DATA_DIR.")
]

# Lets `--gin.NAME=VALUE` flags through, since they cannot be declared ahead.
GIN_FLAGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def on_this_machine(path: Path | None) -> Path | None:
    """A callback for an output that cannot be in a bucket. pathlib would make a local folder of `gs://`."""
    return path and as_path(path)


def as_binding(flag: str) -> str:
    """Turns `--gin.NAME=VALUE` into a line of gin. Text needs no inner quotes, which shells make easy to lose."""
    name, equals, value = flag.removeprefix("--gin.").partition("=")
    if not (flag.startswith("--gin.") and equals):
        raise ConfigError(f"{flag} is not an option of this command. Set values as --gin.NAME=VALUE.")
    if not value.startswith(("@", "%", "[", "(", "{")):
        try:
            ast.literal_eval(value)
        except (ValueError, SyntaxError):
            value = repr(value)
    return f"{name} = {value}"


@contextlib.contextmanager
def opened(name: str, data_dir: str | Path | None) -> Iterator[TextFile]:
    """Yields a file that can be read more than once. Standard input (`-`) and pipes are first copied to disk."""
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
    both_ways: bool | None = None
    model_only: bool = False
    shortcuts: str = "auto"

    def saved(self) -> "SavedModel":
        """Opens the model's folder, without loading its weights."""
        from symtime_jax.weights.saved_model import SavedModel

        return SavedModel.open(self.name)

    def encoder(self) -> "QuestionEncoder | DocumentEncoder":
        """Returns the model's encoder, which tells whether a row fits the model and needs no weights."""
        from symtime_jax.tokens.questions import QuestionEncoder
        from symtime_jax.tokens.windows import DocumentEncoder

        saved = self.saved()
        spec = saved.manifest.spec.answering_by(self.rule)
        vocabulary = saved.vocabulary()
        return DocumentEncoder.for_answering(spec, vocabulary) if spec.reads_once else QuestionEncoder(spec, vocabulary)

    def load(self) -> "SymTime":
        """Loads the model's weights, and returns it ready to answer."""
        with _without_garbage_collection():
            from symtime_jax.inference.predictor import SymTime

            return SymTime.load(
                self.name, dtype=self.dtype, rule=self.rule, both_ways=self.both_ways, shortcuts=self.shortcuts
            )


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Keeps the garbage collector off what a process's first model imports, while it loads and afterwards.

    JAX's modules hold many objects and no garbage. Passes over them, here and at exit, would take half a second.
    """
    if gc.get_freeze_count():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
