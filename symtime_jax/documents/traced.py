"""Editing a text while remembering where each of its characters came from."""

import dataclasses
import itertools
import re
from collections.abc import Callable

from symtime_jax.core.blocks import Span

Replacement = Callable[[re.Match[str]], str | Span]


def _its_group(match: re.Match[str]) -> str | Span:
    return match.span(match.lastindex) if match.lastindex else ""


@dataclasses.dataclass
class Traced:
    """A text and, for each of its characters, the place in the input from which it came."""

    text: str
    origins: list[int]

    def replace(self, pattern: re.Pattern[str], replacement: Replacement = _its_group) -> None:
        """Replaces each match of a pattern, in place.

        `replacement` gives either the span of the text that is kept of a match, or a new string, which is traced to
        the match's start. By default only the match's last group is kept, or nothing if it has none.
        """
        pieces: list[str] = []
        origins: list[int] = []
        done = 0
        for match in pattern.finditer(self.text):
            pieces.append(self.text[done : match.start()])
            origins += self.origins[done : match.start()]
            new = replacement(match)
            if isinstance(new, str):
                pieces.append(new)
                origins += [self.origins[min(match.start(), len(self.text) - 1)]] * len(new)
            else:
                pieces.append(self.text[slice(*new)])
                origins += self.origins[slice(*new)]
            done = match.end()
        if pieces:
            self.text, self.origins = "".join(pieces) + self.text[done:], origins + self.origins[done:]

    def surround(self, pattern: re.Pattern[str], text: str) -> None:
        """Puts a text before and behind each match of a pattern, in place."""
        edges = [edge for match in pattern.finditer(self.text) for edge in match.span()]
        if not edges:
            return
        pieces: list[str] = []
        origins: list[int] = []
        for start, end in itertools.pairwise([0, *edges]):
            pieces.append(self.text[start:end] + text)
            origins += self.origins[start:end] + [self.origins[max(end - 1, 0)]] * len(text)
        done = edges[-1]
        self.text, self.origins = "".join(pieces) + self.text[done:], origins + self.origins[done:]

    def cut(self, start: int, end: int | None = None) -> None:
        """Keeps only the characters from `start` to `end`."""
        self.text, self.origins = self.text[start:end], self.origins[start:end]

    def part(self, start: int, end: int | None = None) -> "Traced":
        """Returns the characters from `start` to `end`, without the white space around them."""
        text = self.text[start:end]
        start += len(text) - len(text.lstrip())
        text = text.strip()
        return Traced(text, self.origins[start : start + len(text)])
