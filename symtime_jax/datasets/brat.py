"""BRAT's standoff format: a text in NAME.txt, and its annotations in NAME.ann."""

import dataclasses
import itertools
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.datasets.event_pairs import Place, Problem
from symtime_jax.datasets.links import NOT_TEMPORAL, LinkedDocument, is_temporal, standard_relation
from symtime_jax.datasets.rows import NOT_UTF8, SAVE_AS_UTF8, TextFile
from symtime_jax.datasets.timeml import Link

_TIME_TYPES = ("TIME", "TIMEX", "TIMEX2", "TIMEX3", "DATE", "DCT", "DOCTIME", "SECTIME", "DURATION")
_VALUE_ATTRIBUTES = ("VALUE", "VAL")
_SPAN_LINE = re.compile(r"(T\S*)\s+(\S+) (\d{1,9} \d{1,9}(?:; ?\d{1,9} \d{1,9})*)\s(.*)")


class _TextSpan(NamedTuple):
    """A T line: the `words` at one or more `fragments` of the text, each a start and an end."""

    kind: str
    fragments: list[tuple[int, int]]
    words: str
    line: int

    def words_in(self, text: str) -> str:
        return " ".join(text[start:end] for start, end in self.fragments)

    def fits(self, text: str) -> bool:
        return bool(self.words.strip()) and self.words_in(text).split() == self.words.split()


@dataclasses.dataclass
class _Annotations:
    """What the lines of an .ann file have said so far."""

    file: TextFile
    spans: dict[str, _TextSpan] = dataclasses.field(default_factory=dict)
    triggers: dict[str, str] = dataclasses.field(default_factory=dict)  # For each E line's id, that of its T line.
    values: dict[str, str] = dataclasses.field(default_factory=dict)
    links: list[Link] = dataclasses.field(default_factory=list)
    problems: list[Problem] = dataclasses.field(default_factory=list)

    def add(self, number: int, line: str) -> None:
        """Takes in one line, or raises `ValueError` if it is not in BRAT's form."""
        name, kind, *rest = line.split()
        if match := _SPAN_LINE.fullmatch(line):
            fragments = [(int(start), int(end)) for start, end in map(str.split, match[3].split(";"))]
            self.spans[name] = _TextSpan(kind, fragments, match[4], number)
        elif name.startswith("E"):
            _, self.triggers[name] = kind.split(":")
            for role, argument in (each.split(":") for each in rest):
                if standard_relation(role) in _TIME_TYPES:
                    self.links.append(Link(name, "IS_INCLUDED", argument, number))
        elif name.startswith("R"):
            (_, source), (_, target) = _in_role_order(rest)
            self.links.append(Link(source, kind, target, number))
        elif name == "*":
            self.links += [Link(source, kind, target, number) for source, target in itertools.pairwise(rest)]
        elif name[0] in "AM" and standard_relation(kind) in _VALUE_ATTRIBUTES:
            target, value, *_ = rest
            self.values[target] = value
        elif name[0] in "AMN#":
            self.problems.append(Problem(NOT_TEMPORAL, Place(self.file.name, number), f"{name[:40]} {kind[:40]}"))
        else:
            raise ValueError(line)

    def span_id(self, name: str) -> str:
        """The id of the T line that an id stands for."""
        return self.triggers.get(name, name)


def read_brat(path: Path) -> LinkedDocument:
    """Reads an .ann file with the .txt file beside it, or raises `InputError`.

    A span is a time if its type is one such as `Date` or `TIMEX3`. Any other span is an event if an E line or a
    temporal relation names it. An event that has several words, even ones that lie apart, is placed at the first.
    """
    annotations = _read_annotations(TextFile(path, str(path)))
    text = _text_that_fits(annotations.spans.values(), annotations.file)
    values = {annotations.span_id(name): value for name, value in annotations.values.items()}
    links = [
        link._replace(source=annotations.span_id(link.source), target=annotations.span_id(link.target))
        for link in annotations.links
    ]
    named = set(annotations.triggers.values())
    for link in links:
        if is_temporal(link.relation):
            named.update((link.source, link.target))

    events, times, problems = {}, {}, annotations.problems
    for name, span in annotations.spans.items():
        if standard_relation(span.kind) in _TIME_TYPES:
            times[name] = values.get(name, span.words)
        elif name in named or standard_relation(span.kind) == "EVENT":
            start, _ = min(span.fragments)
            events[name] = [len(text) - len(text[start:].lstrip())]
        else:
            problems.append(Problem(NOT_TEMPORAL, Place(str(path), span.line), f"{name[:40]} {span.kind[:40]}"))
    return LinkedDocument(path.stem, Place(str(path), 1), text, events, times, links, problems=problems)


def _read_annotations(file: TextFile) -> _Annotations:
    annotations = _Annotations(file)
    for number, line in file.lines():
        if NOT_UTF8.search(line):
            raise file.error(number, SAVE_AS_UTF8)
        try:
            if line.strip():
                annotations.add(number, line.strip())
        except ValueError as error:
            raise file.error(number, f"{line.strip()[:60]!r} is not a BRAT annotation. Mend or remove it.") from error
    return annotations


def _in_role_order(arguments: list[str]) -> list[list[str]]:
    """A relation's arguments as roles and ids. `Arg1` is first wherever it stands, and other roles keep their order."""
    return sorted((argument.split(":") for argument in arguments), key=lambda parts: parts[0].lower() != "arg1")


def _text_that_fits(spans: Collection[_TextSpan], annotations: TextFile) -> str:
    """The text in the form in which the offsets were counted.

    An editor or git may since have changed its line breaks or its byte-order mark. Each span repeats its own words,
    and so shows which form is right.
    """
    path = annotations.path.with_suffix(".txt")
    if not path.is_file():
        raise InputError(f"{annotations.name} has no {path.name} beside it. Put the text that was annotated there.")
    saved = "".join(line for _, line in TextFile(path, str(path)).lines(newline=""))
    if NOT_UTF8.search(saved):
        raise InputError(f"{path}: {SAVE_AS_UTF8}")
    unix = saved.replace("\r\n", "\n")
    forms = [saved, unix, unix.replace("\n", "\r\n")]
    forms += [" " + form for form in forms]  # The space stands for a byte-order mark that was counted.

    def exact_spans(form: str) -> int:
        return sum(span.words_in(form) == span.words for span in spans)

    text = max(forms, key=exact_spans)
    for span in spans:
        if not span.fits(text):
            found = f"{path.name} has {span.words_in(text)[:40]!r} at these offsets, and not {span.words[:40]!r}"
            raise annotations.error(span.line, f"{found}. Use the text that was annotated, and count in characters.")
    return text
