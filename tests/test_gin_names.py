"""The t5x gin files name only what we have. Our t5x modules cannot be imported without t5x, so their source is read."""

import ast
import importlib.util
from pathlib import Path

import pytest
from gin import config_parser

from tests.helpers import ROOT

FILES = sorted((ROOT / "gin_configs/t5x").rglob("*.gin"))


class References(config_parser.ParserDelegate):
    def __init__(self):
        self.selectors, self.macros = [], set()

    def configurable_reference(self, scoped_configurable_name, evaluate):
        self.selectors.append(scoped_configurable_name.rpartition("/")[2])

    def macro(self, macro_name):
        self.macros.add(macro_name)


def parsed(path):
    references = References()
    return list(config_parser.ConfigParser(path.read_text(encoding="utf-8"), references)), references


def source_of(module):
    parts = module.split(".")
    path = Path(importlib.util.find_spec(parts[0]).origin).parent.joinpath(*parts[1:])
    return ast.parse((path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8"))


def parameters(module, name):
    """Those of a function, or of a class's constructor."""
    for node in source_of(module).body:
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return parameters(node.module, name) if node.module.startswith("symtime_") else set()
        if getattr(node, "name", None) == name:
            return class_parameters(module, node) if isinstance(node, ast.ClassDef) else function_parameters(node)
    raise AssertionError(f"{module} has no {name}")


def function_parameters(node):
    return {argument.arg for argument in (*node.args.args, *node.args.kwonlyargs)}


def class_parameters(module, node):
    for member in node.body:
        if getattr(member, "name", None) == "__init__":
            return function_parameters(member)
    inherited = (parameters(module, base.id) for base in node.bases if isinstance(base, ast.Name))
    return {member.target.id for member in node.body if isinstance(member, ast.AnnAssign)}.union(*inherited)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_module_function_argument_and_included_file_exists(path):
    statements, references = parsed(path)
    imports = (each for each in statements if isinstance(each, config_parser.ImportStatement))
    ours = {each.module.rpartition(".")[2]: each.module for each in imports if each.module.startswith("symtime_")}
    for module in ours.values():
        assert source_of(module).body
    bindings = [each for each in statements if isinstance(each, config_parser.BindingStatement) and each.arg_name]
    for selector, argument in [(each.selector, each.arg_name) for each in bindings] + [
        (s, None) for s in references.selectors
    ]:
        alias, _, name = selector.rpartition(".")
        if alias in ours:
            assert argument in {None, *parameters(ours[alias], name)}, (selector, argument)
    for include in (each for each in statements if isinstance(each, config_parser.IncludeStatement)):
        assert (ROOT / "gin_configs" / include.filename.removeprefix("symtime_gin_configs/")).is_file()


def test_every_macro_that_is_read_is_set_in_some_file():
    read, assigned = set(), {"gin.REQUIRED"}
    for statements, references in map(parsed, [*FILES, ROOT / "gin_configs/data/distant.gin"]):
        read |= references.macros
        assigned |= {each.selector for each in statements if getattr(each, "arg_name", None) == ""}
    assert "MODEL_DIR" in read and read <= assigned
