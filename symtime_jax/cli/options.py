"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from symtime_jax.core.paths import as_path

DEFAULT_MODEL = "symtime-base"

Model = Annotated[
    str, typer.Option(help="symtime-base, an exported folder, a run's folder or a t5x checkpoint, here or in a bucket.")
]
Dtype = Annotated[str, typer.Option(help="float32, bfloat16, or auto: bfloat16 on a TPU or a recent GPU.")]
Rule = Annotated[str | None, typer.Option(help="Use one half of a blended model alone: probabilistic or direct.")]
Consistent = Annotated[
    bool, typer.Option("--consistent", help="Answer a story's hypotheses jointly, so that one timeline fits them all.")
]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="Report bad rows and go on without them.")]
DataDir = Annotated[
    str | None, typer.Option(help="Where to look for files that are not in this folder. Default: $SYMTIME_DATA_DIR.")
]


def on_this_machine(path: Path | None) -> Path | None:
    """A callback for an output that cannot be in a bucket. pathlib would make a local folder of `gs://`."""
    return path and as_path(path)
