"""Each example in the docs gives the output that is printed beside it, and each link leads somewhere."""

import doctest
import re
import shlex

import pytest

from tests.helpers import ROOT

PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("symtime_jax/weights/shipped/**/*.md"),
    ROOT / "examples/README.md",
]
COMMAND = re.compile(r"^\$ symtime ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def having(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


def lines_of(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


@having("console")
def test_commands(page, symtime, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    examples = COMMAND.findall("".join(blocks(page, "console")))
    assert len(examples) == page.read_text(encoding="utf-8").count("\n$ ")
    for command, printed in examples:
        outcome = symtime(*shlex.split(command.replace("\\\n", "")))
        assert (outcome.code, lines_of(outcome.out)) == (0, lines_of(printed)), command


@having("pycon")
def test_python(page):
    examples = doctest.DocTestParser().get_doctest("".join(blocks(page, "pycon")), {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_links():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists() and (not anchor or anchor in anchors(path)), (page.name, target, anchor)
