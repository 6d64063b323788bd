"""The optional packages that some commands need."""

import importlib.util

from symtime_jax.core.errors import require

_PACKAGES = {
    "extract": ("apache_beam", "spacy", "mwparserfromhell", "lemminflect"),
    "probe": ("sklearn", "matplotlib"),
    "reproduce": ("matplotlib", "lemminflect"),
    "timeline": ("spacy", "lemminflect", "matplotlib"),
}


def require_extra(extra: str, job: str) -> None:
    require(
        all(map(importlib.util.find_spec, _PACKAGES[extra])),
        f"{job} needs the `{extra}` extra. In a clone, run `make install-{extra}`, or `pip install '.[{extra}]'`.",
    )
