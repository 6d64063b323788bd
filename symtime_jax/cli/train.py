"""`symtime train`."""

import ast
import dataclasses
import json
import logging
from collections.abc import Callable
from typing import Annotated, Any

import typer

from symtime_jax.cli import options
from symtime_jax.cli.console import progress_bar
from symtime_jax.core.errors import ConfigError

logger = logging.getLogger(__name__)

# `--gin.NAME=VALUE` flags cannot be declared ahead.
CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def train(
    context: typer.Context,
    gin_file: Annotated[list[str], typer.Option("--gin_file", help="A gin file; later ones override earlier ones.")],
    gin_bindings: Annotated[list[str] | None, typer.Option("--gin_bindings", help="A gin binding.")] = None,
    gin_search_paths: Annotated[str, typer.Option("--gin_search_paths", help="Folders, separated by commas.")] = "",
    data_dir: options.DataDir = None,
    skip_invalid: options.SkipInvalid = False,
) -> None:
    """Train a model. Set any value with --gin.NAME=VALUE. Running the same command again resumes."""
    bindings = [*(gin_bindings or []), *map(_binding, context.args)]

    from symtime_jax.training import encoder_trainer, gin_setup, trainer
    from symtime_jax.training.config import TrainConfig

    config, gin_text = gin_setup.load_config(gin_file, bindings, list(filter(None, gin_search_paths.split(","))))
    with progress_bar() as bar:
        task = bar.add_task("Preparing", total=config.steps)

        def on_step(step: int, loss: float) -> None:
            bar.update(task, completed=step, description=f"Training, loss {loss:.3f}")
            if bar.disable and step % config.checkpoint_period == 0:
                logger.info("Step %d of %d: loss %.3f.", step, config.steps, loss)

        run: Callable[..., Any] = trainer.train if isinstance(config, TrainConfig) else encoder_trainer.train_encoder
        result = run(config, data_dir=data_dir, skip_invalid=skip_invalid, gin_text=gin_text, on_step=on_step)
    print(json.dumps(dataclasses.asdict(result)))


def _binding(flag: str) -> str:
    """A flag as a line of gin. Text needs no inner quotes, which shells make easy to lose."""
    name, equals, value = flag.removeprefix("--gin.").partition("=")
    if not (flag.startswith("--gin.") and equals):
        raise ConfigError(f"{flag} is not an option of `symtime train`. Set values as --gin.NAME=VALUE.")
    if not value.startswith(("@", "%", "[", "(", "{")):
        try:
            ast.literal_eval(value)
        except (ValueError, SyntaxError):
            value = repr(value)
    return f"{name} = {value}"
