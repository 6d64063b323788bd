"""`symtime import`."""

import logging
from typing import Annotated

import typer

logger = logging.getLogger(__name__)


def import_model(
    folder: Annotated[str, typer.Argument(help="A T5's folder, or one that holds a `start` and a `duration` T5.")],
    output: Annotated[str, typer.Option(help="The folder to create.")],
) -> None:
    """Make a model of Zhou et al.'s PyTorch checkpoints, or of an export for transformers."""
    from symtime_jax.weights.transformers_folder import import_from_transformers

    spec = import_from_transformers(folder, output).spec
    logger.info("The model has the `%s` prompt and the `%s` rule.", spec.prompt, spec.rule)
    print(output)
