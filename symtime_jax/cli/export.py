"""`symtime export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    model: Annotated[str, typer.Argument(help="A run's folder.")],
    output: Annotated[Path, typer.Option(help="The folder to create.")],
) -> None:
    """Write a run's best weights as a compact model folder."""
    from symtime_jax.weights.saved_model import SavedModel

    SavedModel.open(model).export(output)
    print(output)
