"""gin's macros under either trainer: their defaults, and refusing one that has no effect, which gin would ignore."""

import difflib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import gin

import symtime_gin_configs
from symtime_jax.core.errors import ConfigError
from symtime_jax.training.config import TrainConfig

_MACRO = "gin.macro"  # gin keeps a macro as this function's argument, under a scope of the macro's name.


def default_setting() -> Any:
    """Returns the default of the `TrainConfig` field that the gin scope names.

    A file of `symtime train` calls it as `@batch_size/default()`.
    """
    return getattr(TrainConfig, gin.current_scope()[-1])


def refuse_unused_macros(config: Mapping[tuple[str, str], Any], flags: Collection[str]) -> None:
    """Raises `ConfigError` for a macro that nothing reads.

    A gin file may set a macro that only other packaged jobs read, since one preset serves several jobs.
    A macro from the command line must be read by this job.

    Args:
        config: gin's bindings by scope and selector, as a finalize hook is given them.
        flags: The bindings from the command line, such as `BATCH_SIZE = 8`.
    """
    references = gin.config.iterate_references(config)
    read = {"/".join(reference.scopes) for reference in references if reference.selector == _MACRO}
    unread = {scope for scope, selector in config if selector == _MACRO} - read
    flagged = {binding.partition("=")[0].strip() for binding in flags}
    excused = _packaged_macros() - flagged
    for name in sorted(unread - excused):
        similar = difflib.get_close_matches(name.upper(), read, n=1, cutoff=0.8)
        remedy = f"Did you mean {similar[0]}?" if similar else "Check its spelling, or leave it out."
        raise ConfigError(f"The configuration has no use for {name}. {remedy}")


def _packaged_macros() -> set[str]:
    """Returns the names of the macros that any packaged gin file sets."""
    files = Path(symtime_gin_configs.__file__).parent.rglob("*.gin")
    return {name for file in files for name in re.findall(r"^(\w+) =", file.read_text(encoding="utf-8"), re.MULTILINE)}
