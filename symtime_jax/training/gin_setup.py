"""Reading a run's settings from gin files and bindings."""

import re
import tokenize
from collections.abc import Callable, Sequence
from pathlib import Path

import gin

from symtime_jax.core.errors import ConfigError, first_line, require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.config import EncoderTrainConfig, Source, TrainConfig
from symtime_jax.training.gin_files import add_packaged_files

gin.external_configurable(ModelSpec, module="symtime")
gin.external_configurable(Source, module="symtime")
_train_config = gin.external_configurable(TrainConfig, module="symtime")
_encoder_config = gin.external_configurable(EncoderTrainConfig, module="symtime")


def load_config(
    files: Sequence[str], bindings: Sequence[str] = (), search_paths: Sequence[str] = ()
) -> tuple[TrainConfig | EncoderTrainConfig, str]:
    """The configuration, and a gin file that gives it again with every default written out.

    Files are looked for in the current folder, in `search_paths`, and among the packaged `gin_configs`.
    """
    gin.clear_config()
    for folder in search_paths:
        gin.add_config_file_search_path(folder)
    add_packaged_files()
    # `gin_configs/runs/x.gin` names the packaged file outside a checkout too.
    files = [file if Path(file).exists() else file.removeprefix("gin_configs/") for file in files]
    try:
        gin.parse_config_files_and_bindings(files, bindings, finalize_config=False)
        _check_macros(bindings)
        config = _chosen_config()(model_dir=gin.REQUIRED, sources=gin.REQUIRED, steps=gin.REQUIRED)
    except ConfigError as error:
        raise ConfigError(first_line(error) + ".") from error  # gin appends its call stack.
    except (OSError, SyntaxError, ValueError, TypeError, AttributeError, RuntimeError, tokenize.TokenError) as error:
        raise ConfigError(f"The gin configuration cannot be read: {' '.join(str(error).split())}") from error
    return config, gin.operative_config_str()


def _chosen_config() -> Callable[..., TrainConfig | EncoderTrainConfig]:
    bound = set(re.findall(r"^(?:\w+[/.])*(\w+)\.\w+ = ", gin.config_str(), re.MULTILINE))
    is_encoder = EncoderTrainConfig.__name__ in bound
    others = sorted(bound & {TrainConfig.__name__, ModelSpec.__name__})
    require(
        not (is_encoder and others),
        f"This run trains an encoder, which has no use for {' or '.join(others)}. Set values on EncoderTrainConfig.",
    )
    chosen: Callable[..., TrainConfig | EncoderTrainConfig] = _encoder_config if is_encoder else _train_config
    return chosen


def _check_macros(bindings: Sequence[str]) -> None:
    """gin itself passes over a macro that nothing uses, and names an unset one obscurely."""
    text = gin.config_str(max_line_length=10_000)
    values = dict(re.findall(r"^(\w+) = (.*)", text, re.MULTILINE))
    used = re.findall(r"(?<=[\s\[(])%(\w+)(?![\w.])", text)
    for name in used:
        require(values.get(name, "%gin.REQUIRED") != "%gin.REQUIRED", f"{name} is not set. Add --gin.{name}=VALUE.")
    for binding in bindings:
        name = binding.partition("=")[0].strip()
        require("." in name or name in used, f"The configuration has no use for {name}. Check its spelling.")
