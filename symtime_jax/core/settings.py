"""Checking settings, which come untyped from gin and JSON."""

import dataclasses
import typing

from symtime_jax.core.errors import require

DTYPES = ("float32", "bfloat16")

_PLAIN_TYPES: dict[object, tuple[typing.Any, str]] = {
    int: (int, "a whole number"),
    float: (int | float, "a number"),
    bool: (bool, "True or False"),
    str: (str, "text in quotes"),
    int | None: (int | None, "a whole number or None"),
    str | None: (str | None, "text in quotes or None"),
}


def check_types(settings: typing.Any) -> None:
    """Refuses a dataclass whose numbers, flags or strings are not as annotated."""
    annotations = typing.get_type_hints(type(settings))
    for name in (field.name for field in dataclasses.fields(settings)):
        expected, description = _PLAIN_TYPES.get(annotations[name], (object, ""))
        value = getattr(settings, name)
        require(isinstance(value, expected), f"{type(settings).__name__}.{name} is {value!r}. Use {description}.")


def check_dtype(dtype: str) -> None:
    require(dtype != "float16", "float16 cannot hold T5's activations, which pass 65,504. Use bfloat16 or float32.")
    require(dtype in DTYPES, f"The dtype is {dtype!r}. Use one of: {', '.join(DTYPES)}.")
