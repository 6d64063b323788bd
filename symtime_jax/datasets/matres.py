"""MATRES (Ning et al. 2018), which orders the starts of verbs in news, and its contrast set (Gardner et al. 2020)."""

import bisect
import dataclasses
import functools
import hashlib
import logging
import random
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import Fields, OrderExample
from symtime_jax.core.hypotheses import as_typed, clean_event
from symtime_jax.datasets.fields import hypothesis_row
from symtime_jax.datasets.rows import TextFile
from symtime_jax.datasets.timeml import TimeMLDocument, find_timeml, parse_xml, read_timeml
from symtime_jax.syntax.words import clause_around

logger = logging.getLogger(__name__)


CONTEXTS = ("sentences", "document")
RELATIONS = ("before", "after", "equal", "vague")
MAX_WORDS = 300  # With its question, such a story nearly always fits in 512 tokens.

_WORD = re.compile(r"[\w$]+(?:[-.,'&/]\w+)*%?(?:\.(?=\s+\S))?|'s\b|--|\S")
_GAP = r"[\s,;|]+"
_INSTANCE = r"(?:ei)?([0-9]+)(?:\.0+)?"
_ROW = re.compile(
    rf"([^\s,;|]+){_GAP}.+?{_GAP}{_INSTANCE}{_GAP}{_INSTANCE}{_GAP}({'|'.join(RELATIONS)})", re.IGNORECASE
)


class Trigger(NamedTuple):
    """A verb: its sentence's place in the document, and its first character in that sentence."""

    sentence: int
    offset: int


@dataclasses.dataclass(frozen=True)
class MatresPair:
    """Two verbs of a document. `relation` says when `first` starts against `second`: before, after, equal or vague."""

    document: str
    sentences: Sequence[str]
    first: Trigger
    second: Trigger
    relation: str

    def example(self, context: str = "sentences", max_words: int = MAX_WORDS, seed: int = 0) -> OrderExample | None:
        """Returns the pair as a fact about two starts, or None if it is equal or vague. See `story` for the rest."""
        if self.relation not in ("before", "after"):
            return None
        story = self.story(context, max_words, seed)
        events = self._event(self.first, self.second), self._event(self.second, self.first)
        return OrderExample(story, events[0], "starts", events[1], before=self.relation == "before")

    def story(self, context: str = "sentences", max_words: int = MAX_WORDS, seed: int = 0) -> str:
        """Returns the text that goes with the pair.

        Args:
            context: `sentences` for the verbs' own sentences, or `document` for as many others too as fit.
            max_words: The length up to which other sentences are added.
            seed: Chooses the other sentences.
        """
        require(context in CONTEXTS, f"The context is {context!r}. Use one of: {', '.join(CONTEXTS)}.")
        kept = {self.first.sentence, self.second.sentence}
        if context == "document":
            lengths = [len(sentence.split()) for sentence in self.sentences]
            room = max_words - sum(lengths[index] for index in kept)
            others = [index for index in range(len(lengths)) if index not in kept]
            random.Random(f"{seed} {self.document} {sorted(kept)}").shuffle(others)
            for index in others:
                if lengths[index] <= room:
                    kept.add(index)
                    room -= lengths[index]
        return as_typed(" ".join(self.sentences[index] for index in sorted(kept)))

    def _event(self, trigger: Trigger, other: Trigger) -> str:
        """The clause around a verb, which never takes in the pair's `other` verb."""
        sentence = self.sentences[trigger.sentence]
        words = list(_WORD.finditer(sentence))
        word_starts = [word.start() for word in words]
        verb = bisect.bisect_right(word_starts, trigger.offset) - 1
        rival = bisect.bisect_right(word_starts, other.offset) - 1 if other.sentence == trigger.sentence else None
        texts = ['"' if word[0] in ("`", "'") else word[0] for word in words]
        first, last = clause_around(texts, verb, rival)
        return clean_event(sentence[words[first].start() : words[last].end()])


class Matres(NamedTuple):
    """The pairs of one MATRES file, and the lines that had to be left out."""

    pairs: list[MatresPair]
    skipped_lines: list[int]  # Rows that name an event instance which their document lacks.


def read_matres(path: str | Path, timeml: str | Path | Mapping[str, Path]) -> Matres:
    """Joins rows of document, two verbs, two instance numbers and a relation to their TimeML documents.

    `timeml` is the documents' folder, or their files by name.
    """
    file = TextFile(Path(path), str(path))
    files = timeml if isinstance(timeml, Mapping) else find_timeml(timeml)
    open_document = functools.cache(lambda name: _with_sentences(read_timeml(files[name])))
    matres = Matres([], [])
    for number, line in file.lines():
        if not line.strip(' \t\n,;|"\x1a'):
            continue
        if not (row := _ROW.fullmatch(line.strip(" \t\n,;|\ufeff").replace('"', ""))):
            raise file.error(
                number,
                "this is not a MATRES row. Write the document, two verbs, two instance numbers and "
                "BEFORE, AFTER, EQUAL or VAGUE, in UTF-8 and with no header.",
            )
        name, *instances, relation = row.groups()
        if name not in files:
            raise file.error(number, f"there is no {name[:80]}.tml among the TimeML files. Add that document.")
        document, sentences = open_document(name)
        first, second = (_trigger(document, f"ei{instance}") for instance in instances)
        if first is None or second is None:
            matres.skipped_lines.append(number)
        else:
            matres.pairs.append(MatresPair(document.name, sentences, first, second, relation.lower()))
    if matres.skipped_lines:
        lines = ", ".join(map(str, matres.skipped_lines[:20]))
        logger.warning(
            "%s: skipped %d rows that name a missing event instance (lines %s).", path, len(matres.skipped_lines), lines
        )
    if not matres.pairs:
        raise InputError(f"{path} has no usable rows. Check that it goes with these TimeML documents.")
    return matres


def rows_of(
    pairs: Iterable[MatresPair], context: str = "sentences", max_words: int = MAX_WORDS, seed: int = 0
) -> list[Fields]:
    """Returns the before and after pairs as rows of labelled hypotheses. `MatresPair.story` explains the options."""
    examples = ((pair.document, pair.example(context, max_words, seed)) for pair in pairs)
    return [hypothesis_row(document, example.query, example.before) for document, example in examples if example]


def published_documents() -> list[str]:
    """The path of each of TempEval-3's 276 documents, below `data/TempEval3` in the repository that holds them."""
    return (Path(__file__).parent / "files" / "tempeval3.txt").read_text(encoding="utf-8").split()


def gather_documents(*paths: Path) -> None:
    """Given a copy of each of the `published_documents` and then a folder, puts them in a subfolder for each corpus."""
    *copies, folder = paths
    for copy, published in zip(copies, map(Path, published_documents()), strict=True):
        corpus = folder / published.parent.name
        corpus.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(copy, corpus / published.name)


def digest_of_documents(folder: Path) -> str:
    """Returns one SHA-256 for the TempEval-3 documents at any depth of a folder, taken in the order of their names."""
    documents = {path.stem: path for path in sorted(folder.rglob("*")) if _is_tempeval(path)}
    return hashlib.sha256(b"".join(documents[name].read_bytes() for name in sorted(documents))).hexdigest()


def _is_tempeval(path: Path) -> bool:
    return path.match("[!.]*.tml") and path.parent.name in ("AQUAINT", "TimeBank", "te3-platinum")


def _with_sentences(document: TimeMLDocument) -> tuple[TimeMLDocument, tuple[str, ...]]:
    return document, tuple(document.text[start:end] for start, end in document.sentences)


def _trigger(document: TimeMLDocument, instance: str) -> Trigger | None:
    if (span := document.instances.get(instance)) is None:
        return None
    start = span.end - len(document.text[span.start : span.end].lstrip())
    sentence = bisect.bisect_right(document.sentences, start, key=lambda sentence: sentence.start) - 1
    return Trigger(sentence, start - document.sentences[sentence].start)


def read_contrast_set(path: str | Path) -> list[MatresPair]:
    """Reads the original or the perturbed XML file, whose words are `word///lemma///tag///place`."""
    pairs = []
    for number, element in enumerate(parse_xml(Path(path)).iter("SENTENCE"), 1):
        tokens = [token.split("///") for token in (element.text or "").split()]
        words = [token[0] for token in tokens]
        places = [token[-1] for token in tokens]
        ends = element.get("SOURCE", "E1"), element.get("TARGET", "E2")
        relation = element.get("LABEL", "").lower()
        if relation not in RELATIONS or not all(end in places for end in ends):
            raise InputError(f"{path}, instance {number}: it needs a LABEL and two words marked E1 and E2. Mend it.")
        first, second = (_trigger_at(words, places.index(end)) for end in ends)
        pairs.append(MatresPair(element.get("DOCID", ""), (" ".join(words),), first, second, relation))
    if not pairs:
        raise InputError(f"{path} has no <SENTENCE>. Give one of the contrast set's two XML files.")
    return pairs


def _trigger_at(words: Sequence[str], index: int) -> Trigger:
    """The word at `index`, in a text of one sentence that is `words` joined by spaces."""
    return Trigger(sentence=0, offset=sum(len(word) + 1 for word in words[:index]))
