"""Errors that a user can put right, and the checks of settings. Each message gives the cause and the remedy."""

import dataclasses
import importlib.util
import typing

DTYPES = ("float32", "bfloat16")

_PLAIN_TYPES: dict[object, tuple[typing.Any, str]] = {
    int: (int, "a whole number"),
    float: (int | float, "a number"),
    bool: (bool, "True or False"),
    str: (str, "text in quotes"),
    int | None: (int | None, "a whole number or None"),
    str | None: (str | None, "text in quotes or None"),
}


_EXTRAS = {
    "extract": ("apache_beam", "spacy", "mwparserfromhell", "loky"),
    "fast": ("onnx", "onnxruntime", "xxhash"),
    "probe": ("sklearn", "matplotlib"),
    "reproduce": ("matplotlib",),
    "timeline": ("spacy", "matplotlib", "bs4", "docx", "html5lib", "openpyxl", "pdfplumber", "striprtf", "xlsxwriter"),
}


class SymTimeError(Exception):
    """The base of every error that the command line shows without a traceback."""


class InputError(SymTimeError, ValueError):
    """A story, a hypothesis or a file cannot be used."""


class ModelError(SymTimeError):
    """A model or a checkpoint is missing, damaged or of the wrong kind."""


class ReadError(SymTimeError):
    """A file could not be read to its end, though it may be whole."""


class ConfigError(SymTimeError, ValueError):
    """A setting is missing or out of range."""


class UnknownRuleError(ConfigError):
    """A rule is named that nothing has registered. A stored model that names it is not damaged."""


def require(condition: bool, message: str) -> None:
    """Raises `ConfigError` with `message` unless `condition` holds."""
    if not condition:
        raise ConfigError(message)


def has_extra(extra: str) -> bool:
    """Whether the packages of an optional extra, such as `timeline`, are installed. None of them is imported."""
    return all(map(importlib.util.find_spec, _EXTRAS[extra]))


def require_extra(extra: str, job: str) -> None:
    """Raises `ConfigError` unless an extra is installed. `job` names what needs it, and opens the message."""
    require(
        has_extra(extra),
        f"{job} needs the `{extra}` extra. In a clone, run `make install-{extra}`, or `pip install '.[{extra}]'`.",
    )


def first_line(error: BaseException) -> str:
    """The gist of a library's error, whose full text may run to pages."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def check_types(settings: typing.Any) -> None:
    """Refuses a dataclass whose numbers, flags or strings are not as annotated."""
    annotations = typing.get_type_hints(type(settings))
    for name in (field.name for field in dataclasses.fields(settings)):
        expected, description = _PLAIN_TYPES.get(annotations[name], (object, ""))
        value = getattr(settings, name)
        require(isinstance(value, expected), f"{type(settings).__name__}.{name} is {value!r}. Use {description}.")


def check_dtype(dtype: str, known: tuple[str, ...] = DTYPES) -> None:
    """Raises `ConfigError` unless `dtype` is one of the `known` names."""
    require(dtype != "float16", "float16 cannot hold T5's activations, which pass 65,504. Use bfloat16 or float32.")
    require(dtype in known, f"The dtype is {dtype!r}. Use one of: {', '.join(known)}.")
