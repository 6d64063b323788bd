"""Every public name, command, flag, gin name and task of release 0.1.0 (fef9a83), as `pin.py` listed them."""

import importlib
import itertools
import json
import re
from pathlib import Path

import pytest
import typer

from symtime_jax import _moved
from symtime_jax.cli.main import app
from symtime_jax.training.gin_setup import load_config, usable_bindings
from tests.helpers import ROOT
from tests.release.pin import parameters

SURFACE = json.loads(Path(__file__).with_name("surface.json").read_text())
T5X_ONLY = "symtime_jax.t5x."


def skip_without_t5x(module):
    if module.startswith(T5X_ONLY):
        pytest.importorskip("t5x")


def takes_every_call(now, then):
    """Parameters keep their names, places and defaults, and a new one has a default."""
    now, then = now.split(), then.split()
    kept = [new for new in now if new.rstrip("=") in [old.rstrip("=") for old in then]]
    positional = itertools.takewhile(lambda old: old[0] != "*", then)
    return (
        len(kept) == len(then)
        and all(new.endswith("=") for new in now if new not in kept or new.rstrip("=") + "=" in then)
        and all(new.startswith(old) for new, old in zip(now, positional, strict=False))
    )


@pytest.mark.parametrize("module", SURFACE["modules"])
def test_names_and_their_arguments(module):
    skip_without_t5x(module)
    for name, members in SURFACE["modules"][module].items():
        value = getattr(importlib.import_module(module), name)
        for member, then in members.items():
            if member != "()" and member in getattr(value, "__dataclass_fields__", ()):
                continue
            found = value if member == "()" else getattr(value, member)
            assert then is None or takes_every_call(parameters(found), then), (name, member)


def test_every_earlier_module_path_imports():
    for old, new in _moved._EARLIER:
        if not old.startswith(T5X_ONLY) or importlib.util.find_spec("t5x"):
            module, successor = map(importlib.import_module, (old, new))
            assert {name for name in vars(successor) if name[0] != "_"} <= vars(module).keys()


def test_commands_and_flags():
    commands = typer.main.get_command(app).commands
    for name, flags in SURFACE["commands"].items():
        assert set(flags) <= {flag for each in commands[name].params for flag in (*each.opts, *each.secondary_opts)}


def with_includes(name):
    text = (ROOT / "gin_configs" / name.removeprefix("symtime_gin_configs/")).read_text(encoding="utf-8")
    return "\n".join([text, *map(with_includes, re.findall(r"^include '(.+)'", text, re.MULTILINE))])


@pytest.mark.parametrize("name", SURFACE["gin"])
def test_gin_files_and_their_macros(name):
    assert set(SURFACE["gin"][name]) <= set(re.findall(r"^(\w+) =", with_includes(name), re.MULTILINE))


@pytest.mark.parametrize("name", [name for name in SURFACE["gin"] if name.startswith(("runs/", "systems/"))])
def test_each_run_loads_with_the_macros_that_it_asked_for(name):
    if name == "runs/pretrain_common.gin":
        name = "runs/pretrain_duration.gin"
    macros = ["MODEL_DIR", "TRAIN_FILE", "RECORDS_DIR", "PATTERNTIME", "DURATION_MODEL", "MATRES_MODEL", "INIT_FROM"]
    bindings = usable_bindings([name], [f"{macro} = 'given'" for macro in macros])
    if name == "runs/symtime_large.gin":
        bindings = ["MODEL_DIR = 'given'", "RECORDS_DIR = 'given'"]  # The command in that release's docs.
    assert load_config([name], bindings)[0].model_dir == "given"


def test_tasks_and_their_splits():
    import seqio

    import symtime_tasks  # noqa: F401

    assert {name: list(seqio.get_mixture_or_task(name).splits) for name in SURFACE["tasks"]} == SURFACE["tasks"]
    assert set(SURFACE["mixtures"]) <= set(seqio.MixtureRegistry.names())
