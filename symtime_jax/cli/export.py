"""`symtime export`."""

import enum
from typing import Annotated

import typer


class Format(enum.StrEnum):
    SYMTIME = "symtime"
    TRANSFORMERS = "transformers"


def export(
    model: Annotated[str, typer.Argument(help="A run's folder, a t5x checkpoint or any other model.")],
    output: Annotated[str, typer.Option(help="The folder to create.")],
    output_format: Annotated[
        Format, typer.Option("--format", help="A compact model folder, or plain T5s that transformers loads.")
    ] = Format.SYMTIME,
) -> None:
    """Write a model's weights as a compact folder, or for Hugging Face's transformers."""
    from symtime_jax.weights.saved_model import SavedModel
    from symtime_jax.weights.transformers_folder import export_to_transformers

    saved = SavedModel.open(model)
    if output_format == Format.TRANSFORMERS:
        export_to_transformers(saved, output)
    else:
        saved.export(output)
    print(output)
