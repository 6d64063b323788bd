"""The rules by name: which questions each needs, its function, and its parameters. Ours and a user's are alike here."""

import copy
import dataclasses
import importlib
import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from symtime_jax.core.errors import ConfigError, UnknownRuleError, require
from symtime_jax.core.units import UNITS

MODULES_VARIABLE = "SYMTIME_RULES"


class Needs(NamedTuple):
    """The questions that the model is asked about one pair of events.

    Attributes:
        comparator: Whether the order question is about A's start (`starts`) or its end (`ends`).
        duration: A second question asks how long A lasts.
        direct: A further order question asks about A's end directly.
    """

    comparator: str = "starts"
    duration: bool = False
    direct: bool = False


_QUESTIONS = {
    "symbolic": Needs(duration=True),
    "direct": Needs("ends"),
    "both": Needs(duration=True, direct=True),
}


@dataclasses.dataclass(frozen=True)
class Rule:
    """A registered rule. `register_rule` describes the fields."""

    function: Callable[..., Any] | str
    parameters: Mapping[str, Any]
    needs: Needs
    parts: tuple[str, ...]

    @property
    def is_packaged(self) -> bool:
        """Whether its function is one of this package's."""
        return _full_name(self.function).startswith("symtime_jax.")

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return _imported(self.function)(*arguments, **parameters)


def _imported(function: Callable[..., Any] | str) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(function) if isinstance(function, str) else function
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"The rule's function {function} cannot be imported: {error}. Check PYTHONPATH.") from error


def _full_name(function: Callable[..., Any] | str) -> str:
    if isinstance(function, str):
        return function
    return f"{function.__module__}:{getattr(function, '__qualname__', function)}"


_RULES: dict[str, Rule] = {}


def register_rule(
    name: str,
    function: Callable[..., Any] | str,
    parameters: Mapping[str, Any] | None = None,
    *,
    questions: str = "symbolic",
    parts: Sequence[str] = (),
) -> str:
    """Makes a rule available as `ModelSpec.rule`, and returns its name.

    Args:
        name: The name under which models store the rule.
        function: A JAX function, or its `module:name`, which is imported when it is first used. It takes an `Evidence`
            and each parameter by name. It returns the log-probabilities that A ends (before, after) B starts.
        parameters: The first value of each parameter, as a number or an array. They are trained and saved.
        questions: What T5 is asked about an end. Under `symbolic` it gives the order of the starts, their distance and
            A's duration. Under `direct` it is asked about the end itself, and its answer is `Evidence.order`. Under
            `both` the evidence is symbolic, and the direct answer's logits come as the argument `direct`.
        parts: Other rules by which a model can answer once it has been trained under this one.
    """
    require(questions in _QUESTIONS, f"questions is {questions!r}. Use one of: {', '.join(_QUESTIONS)}.")
    # One function may be registered again, as gin does at each use, and a notebook at each run of a cell.
    is_taken = name in _RULES and _full_name(_RULES[name].function) != _full_name(function)
    require(not is_taken, f"There is already a rule called {name!r}. Choose another name.")
    _RULES[name] = Rule(function, copy.deepcopy(dict(parameters or {})), _QUESTIONS[questions], tuple(parts))
    return name


def find_rule(name: str) -> Rule:
    """Returns the rule of this name. For one that is not registered, the modules in `$SYMTIME_RULES` are imported.

    A model's files only name its rule, so opening a stranger's model runs no code of theirs.
    """
    if name not in _RULES:
        for module in os.environ.get(MODULES_VARIABLE, "").replace(",", " ").split():
            try:
                importlib.import_module(module)
            except ImportError as error:
                raise ConfigError(f"{MODULES_VARIABLE} names {module}, but: {error}. Check PYTHONPATH.") from error
    if name not in _RULES:
        raise UnknownRuleError(
            f"The rule is {name!r}. Use one of: {', '.join(_RULES)}. "
            f"For a rule of your own, set {MODULES_VARIABLE} to the module that registers it."
        )
    return _RULES[name]


def needs(rule: str, with_end: bool = True) -> Needs:
    """Returns the questions that a rule needs for one pair. Without `with_end`, only the two starts are compared."""
    return find_rule(rule).needs if with_end else Needs()


# The functions are given by name, so that checking a setting does not wait for JAX to be imported.
_TIES = {"ties": [0.0] * len(UNITS)}
register_rule("paper", "symtime_jax.nn.rules:paper_rule")
register_rule("probabilistic", "symtime_jax.nn.rules:learnt_ties_rule", _TIES)
register_rule("direct", "symtime_jax.nn.rules:direct_rule", questions="direct")
register_rule(
    "blended", "symtime_jax.nn.rules:blended_rule", _TIES, questions="both", parts=("probabilistic", "direct")
)
