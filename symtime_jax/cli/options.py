"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_MODEL = "symtime-base"

Model = Annotated[str, typer.Option(help="symtime-base, an exported folder, a run's folder or a t5x checkpoint.")]
Dtype = Annotated[str, typer.Option(help="float32, bfloat16, or auto: bfloat16 on a TPU or a recent GPU.")]
Rule = Annotated[str | None, typer.Option(help="Use one half of a blended model alone: probabilistic or direct.")]
Consistent = Annotated[
    bool, typer.Option("--consistent", help="Answer a story's hypotheses jointly, so that one timeline fits them all.")
]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="Report bad rows and go on without them.")]
DataDir = Annotated[
    Path | None, typer.Option(help="Where to look for files that are not in this folder. Default: $SYMTIME_DATA_DIR.")
]
