"""The training data: checked rows, a dev split, and a weighted stream that depends on the seed alone."""

import collections
import dataclasses
import functools
import hashlib
import heapq
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple

import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.examples import (
    KINDS,
    AnyExample,
    DurationExample,
    ParagraphExample,
    for_scoring,
    for_training,
    held_out_stories,
    is_held_out,
    small_corpus_dev,
    unit_of,
    unit_shares,
)
from symtime_jax.datasets.corpora import is_corpus, open_checked
from symtime_jax.datasets.data_set import FULL_TRAIN, TRAIN, VALIDATION
from symtime_jax.datasets.downloads import DataDir
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.records import RecordFolder
from symtime_jax.datasets.registry import DATA_SETS, find_data
from symtime_jax.datasets.rows import CheckedFile, TextFile
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.tokens.word_pieces import EntailmentEncoder
from symtime_jax.training.config import Source

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Mixture(Generic[AnyExample]):
    """The examples of a run, split into training and dev.

    Attributes:
        train: Each source's training examples.
        weights: How often each source is drawn from, relative to the others.
        held_out: The dev examples of all the sources together, as they were found.
        unit_balances: Each source's `Source.unit_balance`. If it is empty, no source is balanced.
    """

    train: Sequence[Sequence[AnyExample]]
    weights: Sequence[float]
    held_out: Sequence[AnyExample]
    unit_balances: Sequence[float] = ()

    @classmethod
    def split(
        cls,
        sources: Sequence[Iterable[AnyExample]],
        weights: Sequence[float],
        dev_fractions: Sequence[float],
        seed: int,
        unit_balances: Sequence[float] = (),
        own_devs: Sequence[Sequence[AnyExample]] = (),
    ) -> "Mixture[AnyExample]":
        """Returns the mixture of these sources, with a dev set held out.

        If one source holds out a story or a document, no source trains on it. Equal examples of a source count once.

        Args:
            sources: Each source's examples.
            weights: How often each source is drawn from, relative to the others.
            dev_fractions: The share of its stories or documents that each source holds out.
            seed: Chooses the stories that are held out.
            unit_balances: Each source's `Source.unit_balance`.
            own_devs: Each source's own dev set. A source that has one holds out that set, in place of a share.
        """
        own_devs = own_devs or [()] * len(sources)
        distinct = [_distinct(itertools.chain(source, own)) for source, own in zip(sources, own_devs, strict=True)]
        held_out: set[str] = set()
        dev: list[AnyExample] = []
        for examples, fraction, own in zip(distinct, dev_fractions, own_devs, strict=True):
            if own:
                groups = {_group(example) for example in own}
                set_aside = _distinct(own)
            elif fraction:
                groups = _dev_groups(examples, fraction, seed)
                set_aside = [example for example in examples if _is_among(example, groups)]
            else:
                continue
            held_out |= groups
            # A paragraph has no answer to score.
            dev += [example for example in set_aside if not isinstance(example, ParagraphExample)]

        train = []
        for examples in distinct:
            train.append([example for example in examples if not _is_among(example, held_out)])
        require(
            all(train), "The dev split leaves a source with no story to train on. Add stories, or set dev_fraction=0."
        )
        return cls(train, weights, dev, unit_balances)

    @functools.cached_property
    def dev(self) -> Sequence[AnyExample]:
        """The dev examples as they are scored, with half of the extracted pairs swapped."""
        return list(map(for_scoring, self.held_out))

    @property
    def estimates(self) -> set[str]:
        """Which of `distance` and `duration` the training examples have labels for."""
        return {
            "duration" if isinstance(example, DurationExample) else "distance"
            for example in itertools.chain(*self.train)
            if unit_of(example) is not None
        }

    def fingerprint(self) -> str:
        """Returns a digest of the examples in their order, apart from the names of their documents."""
        digest = hashlib.sha256()
        for example in itertools.chain(*self.train, self.dev):
            fields = tuple(value for name, value in vars(example).items() if name != "document")
            digest.update(repr(fields).encode())
        return digest.hexdigest()

    def batches(self, batch_size: int, swap_rate: float, seed: int, first_step: int = 0) -> Iterator[list[AnyExample]]:
        """Yields training batches without end. A resumed run sees just what an unbroken one would.

        Args:
            batch_size: The number of examples in a batch.
            swap_rate: How often the two events of a start hypothesis trade places.
            seed: Fixes the order of the examples, and which of them are swapped.
            first_step: The number of batches to skip at the start.
        """
        stream = itertools.islice(self._interleave(seed), first_step * batch_size, None)
        for step in itertools.count(first_step):
            draws = np.random.default_rng([seed, 0, step]).random(batch_size)
            yield [for_training(example, draw, swap_rate) for draw, example in zip(draws, stream, strict=False)]

    def dev_batches(self, batch_size: int) -> list[Sequence[AnyExample]]:
        """Returns the dev examples in batches, of which the last may be smaller."""
        return [self.dev[start : start + batch_size] for start in range(0, len(self.dev), batch_size)]

    def _interleave(self, seed: int) -> Iterator[AnyExample]:
        balances = self.unit_balances or [0.0] * len(self.train)
        streams = [
            _balanced(examples, balance, [seed, 1 + number])
            for number, (examples, balance) in enumerate(zip(self.train, balances, strict=True))
        ]
        return _by_weight(streams, self.weights)


def _by_weight(streams: Sequence[Iterator[AnyExample]], weights: Sequence[float]) -> Iterator[AnyExample]:
    """Merges streams by always drawing from the one that is furthest behind its share, which keeps batches alike."""

    def with_due_times(stream: Iterator[AnyExample], weight: float) -> Iterator[tuple[float, AnyExample]]:
        for drawn, example in enumerate(stream):
            yield (drawn + 0.5) / weight, example

    timed_streams = map(with_due_times, streams, weights)
    earliest_first = heapq.merge(*timed_streams, key=lambda timed: timed[0])
    return (example for _, example in earliest_first)


def _balanced(examples: Sequence[AnyExample], balance: float, seed: list[int]) -> Iterator[AnyExample]:
    """Returns an endless stream of the examples, in which `balance` evens out how often each unit comes."""
    if not balance:
        return _epochs(examples, seed)
    by_unit = collections.defaultdict(list)
    for example in examples:
        by_unit[unit_of(example)].append(example)
    groups = list(by_unit.values())
    streams = [_epochs(group, [*seed, number]) for number, group in enumerate(groups)]
    return _by_weight(streams, unit_shares([len(group) for group in groups], balance))


def _epochs(examples: Sequence[AnyExample], seed: list[int]) -> Iterator[AnyExample]:
    """Yields the examples over and over, shuffled anew for each pass."""
    for epoch in itertools.count():
        for index in np.random.default_rng([*seed, epoch]).permutation(len(examples)):
            yield examples[index]


def _distinct(examples: Iterable[AnyExample]) -> list[AnyExample]:
    return list(dict.fromkeys(examples))


def _dev_groups(examples: Sequence[AnyExample], fraction: float, seed: int) -> set[str]:
    """Returns the documents and stories to hold out. Documents are chosen as in the seqio tasks, whatever the seed."""
    in_documents = [(example.document, example.story) for example in examples if example.document]
    documents = {document for document, _ in in_documents}
    held = small_corpus_dev(in_documents, fraction)
    if held is None:
        held = {name for name in documents if is_held_out(name, fraction)}
    stories = {_group(example) for example in examples} - documents
    return held | held_out_stories(stories, fraction, seed)


def _is_among(example: AnyExample, groups: set[str]) -> bool:
    """Returns whether the example's group is one of these or, as in a corpus of few documents, its story is."""
    return _group(example) in groups or bool(example.document and example.story and example.story in groups)


def _group(example: AnyExample) -> str:
    """Returns the name of the example's group. A group is split only in a corpus of very few documents."""
    for field in ("document", "passage", "story", "event", "event_a"):
        if name := getattr(example, field, ""):
            return name
    return ""


class OpenSource(NamedTuple):
    """A `Source` whose files have been found and checked.

    Attributes:
        source: The settings that it was opened from.
        name: What messages call it.
        files: The files that hold its examples.
        dev: The files of a data set's own dev split, if that is used.
        dev_fraction: The share of `files` to hold out. It is 0 for a data set, which has its own dev split.
    """

    source: Source
    name: str
    files: list[CheckedFile[Any]]
    dev: list[CheckedFile[Any]]
    dev_fraction: float


def open_sources(
    sources: Sequence[Source], data_dir: DataDir, skip_invalid: bool, parse: Callable[..., Any] = parse_example
) -> list[OpenSource]:
    """Finds the files of each source and checks every row, so that bad data fails before any weight is loaded.

    Args:
        sources: The sources to open. Any with a weight of 0 are left out.
        data_dir: The data folder, or None for the default.
        skip_invalid: Leave out rows that cannot be read, with a warning. Otherwise such a row is an error.
        parse: Turns the fields of a row into an example.
    """

    def checked(*files: TextFile) -> list[CheckedFile[Any]]:
        return [CheckedFile(file, parse, skip_invalid) for file in files]

    def open_data_set(source: Source) -> OpenSource:
        data_set = DATA_SETS[source.path]
        train_split = FULL_TRAIN if FULL_TRAIN in data_set.splits and not source.dev_fraction else TRAIN
        dev_files = [data_set.open(VALIDATION, data_dir)] if source.dev_fraction else []
        train = checked(data_set.open(train_split, data_dir))
        dev = checked(*(file for file in dev_files if file.path.stat().st_size))
        return OpenSource(source, source.path, train, dev, dev_fraction=0.0)

    def open_path(source: Source) -> OpenSource:
        file = find_data(source.path, data_dir)
        if source.kind is None:
            require(
                not file.path.is_dir() or is_corpus(file),
                f"{file.name} is a folder. Set Source.kind to one of: {', '.join(KINDS)}. "
                "Or give a TimeML or BRAT folder: this one has no .tml or .ann file.",
            )
            return OpenSource(source, file.name, [open_checked(file, parse, skip_invalid)], [], source.dev_fraction)
        shards = (TextFile(shard, str(shard)) for shard in RecordFolder(file.path).shards(source.kind))
        return OpenSource(source, f"{file.name} ({source.kind})", checked(*shards), [], source.dev_fraction)

    opened = []
    for source in sources:
        if source.weight:
            names_data_set = source.path in DATA_SETS and not source.kind and not Path(source.path).is_file()
            opened.append(open_data_set(source) if names_data_set else open_path(source))
    return opened


def load_mixture(opened: Sequence[OpenSource], encoder: QuestionEncoder | EntailmentEncoder, seed: int) -> Mixture[Any]:
    """Returns the mixture of the opened sources, and warns if `encoder` has to shorten any of their texts."""
    shortened = set()

    def check_fit(example: Any) -> None:
        if encoder.shortens(example):
            shortened.add(example)

    mixture = mix(opened, seed, check_fit)
    if shortened:
        text = "story" if isinstance(encoder, QuestionEncoder) else "premise"
        logger.warning("%d examples have their %s shortened to fit %d tokens.", len(shortened), text, encoder.window)
    return mixture


def mix(
    opened: Sequence[OpenSource],
    seed: int,
    check: Callable[[Any], object],
    convert: Callable[[list[Any]], list[Any]] = list,
) -> Mixture[Any]:
    """Reads the opened sources, splits off the dev set, and logs how many examples there are.

    Args:
        opened: The result of `open_sources`.
        seed: Chooses the stories that are held out.
        check: Called on each row's example. It raises an error for one that the model cannot take.
        convert: Turns all the examples of one source into the items that the model learns from, such as windows.
    """

    def examples_of(files: Sequence[CheckedFile[Any]]) -> list[Any]:
        for file in files:
            file.check(check)
        return convert([example for file in files for _, example in file])

    mixture = Mixture.split(
        sources=[_short_enough(each.source, each.name, examples_of(each.files)) for each in opened],
        weights=[each.source.weight for each in opened],
        dev_fractions=[each.dev_fraction for each in opened],
        seed=seed,
        unit_balances=[each.source.unit_balance for each in opened],
        own_devs=[examples_of(each.dev) for each in opened],
    )
    for each, kept in zip(opened, mixture.train, strict=True):
        logger.info("%s: %d distinct training examples.", each.name, len(kept))
    logger.info("Dev: %d examples from %d stories.", len(mixture.dev), len({example.story for example in mixture.dev}))
    return mixture


def _short_enough(source: Source, name: str, examples: Sequence[AnyExample]) -> Sequence[AnyExample]:
    limit = source.max_story_characters
    if limit is None:
        return examples
    kept = [example for example in examples if len(example.story) <= limit]
    require(bool(kept), f"{name} has no story of up to {limit} characters. Raise max_story_characters.")
    return kept
