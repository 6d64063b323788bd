"""What the patterns share. Each finds candidates in plain text, so that only sentences that can match are parsed."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from spacy.tokens import Doc

Fields = dict[str, Any]


class Candidate(Protocol):
    @property
    def needs(self) -> tuple[int, ...]:
        """The sentences to parse, by their place in the document."""

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        """The fields of each record that the parse bears out."""
