"""Reading a run's settings from gin files and bindings."""

import contextlib
import copy
import logging
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gin
from gin import config_parser

from symtime_gin_configs import add_packaged_files
from symtime_jax.core.errors import ConfigError, SymTimeError, require
from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.config import EncoderTrainConfig, Source, TrainConfig
from symtime_jax.training.macros import refuse_unused_macros
from symtime_jax.training.origin import inherited_setting

logger = logging.getLogger(__name__)

_train_config = gin.external_configurable(TrainConfig, module="symtime")
_encoder_config = gin.external_configurable(EncoderTrainConfig, module="symtime")

_FOR_T5S, _FOR_ENCODERS = {TrainConfig.__name__, ModelSpec.__name__}, {EncoderTrainConfig.__name__}


gin.external_configurable(ModelSpec, module="symtime")
gin.external_configurable(Source, module="symtime")


@gin.configurable(module="symtime")
def inherited(default: Any = None, from_start: bool = True) -> Any:
    """The field of `ModelSpec` that the gin scope names, as in `@rule/inherited()`, as the run's start has it.

    It is `default`, or else the field's own default, if the run starts from no model or `from_start` is false.
    """
    start = _bound("init_from") if from_start else None
    return inherited_setting(gin.current_scope()[-1], start, _bound("model_dir"), default)


@gin.configurable(module="symtime")
def default() -> Any:
    """The default of the `TrainConfig` field that the gin scope names, as in `@batch_size/default()`."""
    return getattr(TrainConfig, gin.current_scope()[-1])


def _bound(setting: str) -> Any:
    try:
        reference = gin.query_parameter(f"TrainConfig.{setting}")
    except ValueError:
        return None
    return copy.deepcopy(reference)  # This is how gin evaluates a macro.


def load_config(
    files: Sequence[str], bindings: Sequence[str] = (), search_paths: Sequence[str] = ()
) -> tuple[TrainConfig | EncoderTrainConfig, str]:
    """The configuration, and a gin file that gives it again with every default written out.

    Files are looked for in the current folder, in `search_paths`, and among the packaged `gin_configs`.
    """
    with _as_config_error():
        _parse(files, bindings, search_paths)
        _check_macros(bindings)
        config = _chosen_config()(model_dir=gin.REQUIRED, sources=gin.REQUIRED, steps=gin.REQUIRED)
    return config, gin.operative_config_str()


def usable_bindings(files: Sequence[str], bindings: Sequence[str]) -> list[str]:
    """Leaves out macros that the files never read, and the settings of another kind of network."""
    with _as_config_error():
        _parse(files, ())
        foreign = _FOR_T5S if _FOR_ENCODERS & _Bindings().configured else _FOR_ENCODERS
        bindings = [binding for binding in bindings if not foreign & set(re.split("[/.]", name_of(binding)))]
        _parse(files, bindings)
        used = _Bindings().used
    return [binding for binding in bindings if "." in name_of(binding) or name_of(binding) in used]


def warn_of_unused_scopes(bindings: Sequence[str], gin_texts: Sequence[str]) -> None:
    """gin passes over a scope that nothing enters. `gin_texts` are from `load_config`, and name those entered."""
    lines = [line for text in gin_texts for line in text.splitlines()]
    for name in map(name_of, bindings):
        scope = name.rpartition("/")[0]
        if scope and not any(line.startswith(f"{scope}/") for line in lines):
            logger.warning("%s has no effect, since nothing here has the scope %s.", name, scope)


def name_of(binding: str) -> str:
    return binding.partition("=")[0].strip()


def _parse(files: Sequence[str], bindings: Sequence[str], search_paths: Sequence[str] = ()) -> None:
    gin.clear_config()
    for folder in search_paths:
        gin.add_config_file_search_path(folder)
    add_packaged_files()
    # `gin_configs/runs/x.gin` names the packaged file outside a checkout too.
    files = [file if Path(file).exists() else file.removeprefix("gin_configs/") for file in files]
    gin.parse_config_files_and_bindings(files, bindings, finalize_config=False)


@contextlib.contextmanager
def _as_config_error() -> Iterator[None]:
    try:
        yield
    except SymTimeError as error:
        raise ConfigError(str(error).partition("\n")[0].strip()) from error  # gin appends its call stack.
    except (OSError, SyntaxError, ValueError, TypeError, AttributeError, RuntimeError, tokenize.TokenError) as error:
        raise ConfigError(f"The gin configuration cannot be read: {' '.join(str(error).split())}") from error


class _Bindings(config_parser.ParserDelegate):
    """Reads gin's printed config back with gin's own parser, which tells what is bound and which macros are used."""

    def __init__(self) -> None:
        self.used: list[str] = []
        self.values: dict[str, object] = {}
        self.configured: set[str] = set()
        for statement in config_parser.ConfigParser(gin.config_str(), self):
            if isinstance(statement, config_parser.BindingStatement):
                if statement.arg_name:
                    self.configured.add(statement.selector.rpartition(".")[2])
                else:
                    self.values[statement.selector] = statement.value

    def configurable_reference(self, scoped_configurable_name: str, evaluate: bool) -> None:
        return None

    def macro(self, macro_name: str) -> object:
        if "." not in macro_name:
            self.used.append(macro_name)
        return gin.REQUIRED if macro_name == "gin.REQUIRED" else macro_name


def _chosen_config() -> Callable[..., TrainConfig | EncoderTrainConfig]:
    configured = _Bindings().configured
    is_encoder, others = bool(configured & _FOR_ENCODERS), sorted(configured & _FOR_T5S)
    require(
        not (is_encoder and others),
        f"This run trains an encoder, which has no use for {' or '.join(others)}. Set values on EncoderTrainConfig.",
    )
    chosen: Callable[..., TrainConfig | EncoderTrainConfig] = _encoder_config if is_encoder else _train_config
    return chosen


def _check_macros(bindings: Sequence[str]) -> None:
    """gin itself passes over a macro that nothing uses, and names an unset one obscurely."""
    found = _Bindings()
    for name in found.used:
        is_set = found.values.get(name, gin.REQUIRED) is not gin.REQUIRED
        require(is_set, f"{name} is not set. Add --gin.{name}=VALUE.")
    refuse_unused_macros(gin.config._CONFIG, bindings)  # Only a finalize hook is given these in a public way.
