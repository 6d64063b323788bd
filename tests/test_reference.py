"""Every name, command, flag, gin file and task on the reference page exists, and the page leaves out none."""

import importlib
import pkgutil
import re

import pytest
import seqio
import typer

import symtime_jax
import symtime_tasks
from symtime_jax import SymTime
from symtime_jax.cli.main import app
from symtime_jax.training.gin_setup import load_config, usable_bindings
from tests.helpers import ROOT

PAGE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def listed(section):
    """The names of each item in a section's list, by the words before the item's colon."""
    text = PAGE.split(f"\n## {section}\n")[1].split("\n## ")[0]
    items = re.findall(r"^- `?([^`:]+)`?: (.+(?:\n  .+)*)", text, re.MULTILINE)
    return {head: re.findall(r"[\w-]+", names) for head, names in items}


GIN_FILES = [f"{folder}{name}.gin" for folder, names in listed("Gin files").items() for name in names]


@pytest.mark.parametrize(("owner", "names"), listed("Python").items())
def test_python_names(owner, names):
    found = SymTime(scorer=None) if owner == "symtime_jax.SymTime" else pkgutil.resolve_name(owner)
    assert set(names) <= {*dir(found), *getattr(found, "__dataclass_fields__", ()), *getattr(found, "__all__", ())}


@pytest.mark.parametrize("package", [symtime_jax, symtime_tasks])
def test_every_public_name_is_listed_and_imports(package):
    assert set(listed("Python")[package.__name__]) == set(package.__all__)
    assert all(hasattr(importlib.import_module(package.__name__), name) for name in package.__all__)


def flags_by_command(group, prefix=""):
    found = {}
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            found |= flags_by_command(command, f"{name} ")
        else:
            flags = (flag for option in command.params for flag in (*option.opts, *option.secondary_opts))
            found[prefix + name] = {flag for flag in flags if flag.startswith("--")}
    return found


def test_commands_and_flags():
    assert flags_by_command(typer.main.get_command(app)) == {
        name: set(flags) for name, flags in listed("Commands").items()
    }


def test_gin_files():
    folder = ROOT / "gin_configs"
    packaged = {path.relative_to(folder).as_posix() for path in folder.rglob("*.gin")}
    assert {name for name in packaged if "/parts/" not in name} <= set(GIN_FILES) <= packaged


@pytest.mark.parametrize("name", [n for n in GIN_FILES if n.startswith(("runs/", "systems/")) and "common" not in n])
def test_each_run_loads_with_the_macros_that_it_asks_for(name):
    macros = ["MODEL_DIR", "TRAIN_FILE", "RECORDS_DIR", "PATTERNTIME", "DURATION_MODEL", "MATRES_MODEL", "INIT_FROM"]
    bindings = usable_bindings([name], [f"{macro} = 'symtime-base'" for macro in macros])
    assert load_config([name], bindings)[0].model_dir == "symtime-base"


def test_tasks():
    registered = {*seqio.TaskRegistry.names(), *seqio.MixtureRegistry.names()}
    assert {name for names in listed("Tasks").values() for name in names} <= registered
