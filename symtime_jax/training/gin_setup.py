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
from symtime_jax.core.rules import register_rule
from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.config import EncoderTrainConfig, Source, TrainConfig
from symtime_jax.training.macros import default_setting, refuse_unused_macros
from symtime_jax.training.origin import inherited_setting

logger = logging.getLogger(__name__)

_train_config = gin.external_configurable(TrainConfig, module="symtime")
_encoder_config = gin.external_configurable(EncoderTrainConfig, module="symtime")

# The classes that only one kind of run can be configured with.
_FOR_T5S = {TrainConfig.__name__, ModelSpec.__name__}
_FOR_ENCODERS = {EncoderTrainConfig.__name__}


gin.external_configurable(ModelSpec, module="symtime")
gin.external_configurable(Source, module="symtime")
gin.external_configurable(register_rule, module="symtime")
gin.external_configurable(default_setting, "default", module="symtime")


@gin.configurable(module="symtime")
def inherited(default: Any = None, from_start: bool = True) -> Any:
    """Returns a setting of the model that the run starts from (`TrainConfig.init_from`).

    The gin scope names the field of `ModelSpec`, as in `@rule/inherited()`.

    Args:
        default: The value to use if the run starts from no model. With None, the field's own default is used.
        from_start: If false, the model that the run starts from is ignored, and the default is used.
    """
    start = _bound("init_from") if from_start else None
    return inherited_setting(gin.current_scope()[-1], start, _bound("model_dir"), default)


def _bound(setting: str) -> Any:
    """Returns the value that gin has for a field of `TrainConfig`, or None if it has none."""
    try:
        reference = gin.query_parameter(f"TrainConfig.{setting}")
    except ValueError:
        return None
    return copy.deepcopy(reference)  # This is how gin evaluates a macro.


def load_config(
    files: Sequence[str], bindings: Sequence[str] = (), search_paths: Sequence[str] = ()
) -> tuple[TrainConfig | EncoderTrainConfig, str]:
    """Returns a run's settings, and the text of a gin file that gives them again with every default written out.

    Args:
        files: The gin files to read. They are looked for in the current folder, in `search_paths`, and among the
            packaged `gin_configs`.
        bindings: Lines of gin that override the files, such as `BATCH_SIZE = 8`.
        search_paths: Further folders to look for files in.
    """
    with _as_config_error():
        _parse(files, bindings, search_paths)
        _check_macros(bindings)
        config = _chosen_config()(model_dir=gin.REQUIRED, sources=gin.REQUIRED, steps=gin.REQUIRED)
    return config, gin.operative_config_str()


def usable_bindings(files: Sequence[str], bindings: Sequence[str]) -> list[str]:
    """Returns the bindings that apply to a run of these gin files.

    It leaves out the macros that the files never read, and the settings of another kind of network.
    """
    with _as_config_error():
        _parse(files, ())
        trains_encoder = bool(_FOR_ENCODERS & _Bindings().configured)
        other_kind = _FOR_T5S if trains_encoder else _FOR_ENCODERS
        bindings = [binding for binding in bindings if other_kind.isdisjoint(re.split("[/.]", name_of(binding)))]
        _parse(files, bindings)
        used_macros = _Bindings().used
    # A name with a dot is a class's setting, and one without is a macro.
    return [binding for binding in bindings if "." in name_of(binding) or name_of(binding) in used_macros]


def warn_of_unused_scopes(bindings: Sequence[str], gin_texts: Sequence[str]) -> None:
    """Warns of each binding whose scope no run enters, which gin itself would ignore in silence.

    `gin_texts` are the runs' texts from `load_config`, which name every scope that was entered.
    """
    lines = [line for text in gin_texts for line in text.splitlines()]
    for name in map(name_of, bindings):
        scope = name.rpartition("/")[0]
        if scope and not any(line.startswith(f"{scope}/") for line in lines):
            logger.warning("%s has no effect, since nothing here has the scope %s.", name, scope)


def name_of(binding: str) -> str:
    """Returns what a binding sets: `BATCH_SIZE` for `BATCH_SIZE = 8`."""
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
    """What gin's current config binds, found by reading its printed form back with gin's own parser.

    Attributes:
        used: The names of the macros that are read.
        values: The value of each macro that is set.
        configured: The names of the classes and functions that have an argument set.
    """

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
        """Ignores a reference such as `@Source()`, so that nothing is built."""
        return None

    def macro(self, macro_name: str) -> object:
        """Notes that a macro is read, and returns a stand-in for its value."""
        if "." not in macro_name:
            self.used.append(macro_name)
        return gin.REQUIRED if macro_name == "gin.REQUIRED" else macro_name


def _chosen_config() -> Callable[..., TrainConfig | EncoderTrainConfig]:
    """Returns the settings class that the bindings are for, and refuses bindings for both kinds of run."""
    configured = _Bindings().configured
    is_encoder = bool(configured & _FOR_ENCODERS)
    others = sorted(configured & _FOR_T5S)
    require(
        not (is_encoder and others),
        f"This run trains an encoder, which has no use for {' or '.join(others)}. Set values on EncoderTrainConfig.",
    )
    chosen: Callable[..., TrainConfig | EncoderTrainConfig] = _encoder_config if is_encoder else _train_config
    return chosen


def _check_macros(bindings: Sequence[str]) -> None:
    """Refuses a macro that is unset, which gin would report obscurely, or unused, which gin would ignore."""
    found = _Bindings()
    for name in found.used:
        is_set = found.values.get(name, gin.REQUIRED) is not gin.REQUIRED
        require(is_set, f"{name} is not set. Add --gin.{name}=VALUE.")
    refuse_unused_macros(gin.config._CONFIG, bindings)  # Only a finalize hook is given these in a public way.
