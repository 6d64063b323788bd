import importlib.util
import runpy

import pytest
from packaging.requirements import Requirement

from tests.helpers import ROOT, python


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_a_build_holds_every_file(tmp_path):
    result = python("setup.py", "--quiet", "build_py", "--build-lib", tmp_path)
    assert result.returncode == 0, result.stderr
    for source, name in [("gin_configs", "symtime_gin_configs"), ("tasks", "symtime_tasks"), ("symtime_jax",) * 2]:
        assert files(tmp_path / name) == files(ROOT / source)


def test_gin_can_find_each_t5x_file_by_its_package():
    for folder in {path.parent for path in (ROOT / "gin_configs/t5x").rglob("*.gin")}:
        package = ".".join(["symtime_gin_configs", *folder.relative_to(ROOT / "gin_configs").parts])
        assert importlib.util.find_spec(package).origin


@pytest.mark.parametrize(("platform", "has_seqio"), [("linux", True), ("darwin", True), ("win32", False)])
def test_seqio_is_installed_wherever_it_resolves(platform, has_seqio, monkeypatch):
    declared = {}
    monkeypatch.setattr("setuptools.setup", lambda **fields: declared.update(fields))
    runpy.run_path(str(ROOT / "setup.py"))
    requirements = map(Requirement, declared["install_requires"])
    names = {each.name for each in requirements if not each.marker or each.marker.evaluate({"sys_platform": platform})}
    assert "jax" in names
    assert ("seqio" in names, "tensorflow-datasets" in names) == (has_seqio, has_seqio)
