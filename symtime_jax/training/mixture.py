"""The training data: checked rows, a dev split, and a weighted stream that depends on the seed alone."""

import collections
import dataclasses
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
    unit_of,
    unit_shares,
)
from symtime_jax.datasets.downloads import DataDir
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.records import RecordFolder
from symtime_jax.datasets.registry import DATA_SETS, FULL_TRAIN, TRAIN, VALIDATION, find_data
from symtime_jax.datasets.rows import CheckedFile, TextFile
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.tokens.word_pieces import EntailmentEncoder
from symtime_jax.training.config import Source

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Mixture(Generic[AnyExample]):
    """Each source's training examples, weight and unit balance, and the dev examples of all of them."""

    train: Sequence[Sequence[AnyExample]]
    weights: Sequence[float]
    dev: Sequence[AnyExample]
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
        """A story or a document that one source holds out is trained on by none. Equal examples count once.

        A source that comes with a dev set of its own holds out that, and no share.
        """
        own_devs = own_devs or [()] * len(sources)
        distinct = [list(dict.fromkeys(itertools.chain(*parts))) for parts in zip(sources, own_devs, strict=True)]
        held_out: set[str] = set()
        dev: list[AnyExample] = []
        for examples, fraction, own in zip(distinct, dev_fractions, own_devs, strict=True):
            if fraction or own:
                chosen = set(map(_group, own)) or _dev_groups(examples, fraction, seed)
                scored = (
                    example for example in dict.fromkeys(own) or examples if not isinstance(example, ParagraphExample)
                )
                dev += [for_scoring(example) for example in scored if _group(example) in chosen]
                held_out |= chosen
        train = [[example for example in examples if _group(example) not in held_out] for examples in distinct]
        require(
            all(train), "The dev split leaves a source with no story to train on. Add stories, or set dev_fraction=0."
        )
        return cls(train, weights, dev, unit_balances)

    @property
    def estimates(self) -> set[str]:
        """Which of `distance` and `duration` have labels here."""
        return {
            "duration" if isinstance(example, DurationExample) else "distance"
            for example in itertools.chain(*self.train)
            if unit_of(example) is not None
        }

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for example in itertools.chain(*self.train, self.dev):
            digest.update(repr(tuple(value for name, value in vars(example).items() if name != "document")).encode())
        return digest.hexdigest()

    def batches(self, batch_size: int, swap_rate: float, seed: int, first_step: int = 0) -> Iterator[list[AnyExample]]:
        """The batches from `first_step` on. A resumed run sees just what an unbroken one would."""
        stream = itertools.islice(self._interleave(seed), first_step * batch_size, None)
        for step in itertools.count(first_step):
            draws = np.random.default_rng([seed, 0, step]).random(batch_size)
            yield [for_training(example, draw, swap_rate) for draw, example in zip(draws, stream, strict=False)]

    def dev_batches(self, batch_size: int) -> list[Sequence[AnyExample]]:
        return [self.dev[start : start + batch_size] for start in range(0, len(self.dev), batch_size)]

    def _interleave(self, seed: int) -> Iterator[AnyExample]:
        balances = self.unit_balances or [0.0] * len(self.train)
        streams = [
            _balanced(examples, balance, [seed, 1 + number])
            for number, (examples, balance) in enumerate(zip(self.train, balances, strict=True))
        ]
        return _by_weight(streams, self.weights)


def _by_weight(streams: Sequence[Iterator[AnyExample]], weights: Sequence[float]) -> Iterator[AnyExample]:
    """Draws from whichever stream is furthest behind its share, which keeps batches alike."""

    def due(stream: Iterator[AnyExample], weight: float) -> Iterator[tuple[float, AnyExample]]:
        return (((drawn + 0.5) / weight, example) for drawn, example in enumerate(stream))

    return (example for _, example in heapq.merge(*map(due, streams, weights), key=lambda pair: pair[0]))


def _balanced(examples: Sequence[AnyExample], balance: float, seed: list[int]) -> Iterator[AnyExample]:
    if not balance:
        return _epochs(examples, seed)
    by_unit = collections.defaultdict(list)
    for example in examples:
        by_unit[unit_of(example)].append(example)
    groups = list(by_unit.values())
    streams = [_epochs(group, [*seed, number]) for number, group in enumerate(groups)]
    return _by_weight(streams, unit_shares([len(group) for group in groups], balance))


def _epochs(examples: Sequence[AnyExample], seed: list[int]) -> Iterator[AnyExample]:
    for epoch in itertools.count():
        for index in np.random.default_rng([*seed, epoch]).permutation(len(examples)):
            yield examples[index]


def _dev_groups(examples: Sequence[AnyExample], fraction: float, seed: int) -> set[str]:
    """Documents are chosen as in the seqio tasks, whatever the seed."""
    documents = {example.document for example in examples if example.document}
    stories = {_group(example) for example in examples} - documents
    return {name for name in documents if is_held_out(name, fraction)} | held_out_stories(stories, fraction, seed)


def _group(example: AnyExample) -> str:
    """What is never split between training and dev."""
    names = (getattr(example, field, "") for field in ("document", "passage", "story", "event", "event_a"))
    return next(filter(None, names), "")


class OpenSource(NamedTuple):
    """`dev` is a data set's own dev split. `dev_fraction` is the share to hold out if it has none."""

    source: Source
    name: str
    files: list[CheckedFile[Any]]
    dev: list[CheckedFile[Any]]
    dev_fraction: float


def open_sources(
    sources: Sequence[Source], data_dir: DataDir, skip_invalid: bool, parse: Callable[..., Any] = parse_example
) -> list[OpenSource]:
    """Every row is checked here, before any weight is loaded."""

    def checked(*files: TextFile) -> list[CheckedFile[Any]]:
        return [CheckedFile(file, parse, skip_invalid) for file in files]

    def opened(source: Source) -> OpenSource:
        if source.path in DATA_SETS and not (source.kind or Path(source.path).is_file()):
            data_set = DATA_SETS[source.path]
            train = FULL_TRAIN if FULL_TRAIN in data_set.splits and not source.dev_fraction else TRAIN
            dev = [data_set.open(VALIDATION, data_dir)] if source.dev_fraction else []
            not_empty = (file for file in dev if file.path.stat().st_size)
            return OpenSource(source, source.path, checked(data_set.open(train, data_dir)), checked(*not_empty), 0.0)
        file = find_data(source.path, data_dir)
        if source.kind is None:
            require(not file.path.is_dir(), f"{file.name} is a folder. Set Source.kind to one of: {', '.join(KINDS)}.")
            return OpenSource(source, file.name, checked(file), [], source.dev_fraction)
        shards = (TextFile(shard, str(shard)) for shard in RecordFolder(file.path).shards(source.kind))
        return OpenSource(source, f"{file.name} ({source.kind})", checked(*shards), [], source.dev_fraction)

    return [opened(source) for source in sources if source.weight]


def load_mixture(opened: Sequence[OpenSource], encoder: QuestionEncoder | EntailmentEncoder, seed: int) -> Mixture[Any]:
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
    """`check` refuses a row that the model cannot take. `convert` makes a source's rows into what it learns from."""

    def examples_of(files: Sequence[CheckedFile[Any]]) -> list[Any]:
        for file in files:
            file.check(check)
        return convert([example for file in files for _, example in file])

    mixture = Mixture.split(
        [_short_enough(each.source, each.name, examples_of(each.files)) for each in opened],
        [each.source.weight for each in opened],
        [each.dev_fraction for each in opened],
        seed,
        [each.source.unit_balance for each in opened],
        [examples_of(each.dev) for each in opened],
    )
    for each, kept in zip(opened, mixture.train, strict=True):
        logger.info("%s: %d distinct training examples.", each.name, len(kept))
    logger.info("Dev: %d examples from %d stories.", len(mixture.dev), len({example.story for example in mixture.dev}))
    return mixture


def _short_enough(source: Source, name: str, examples: Sequence[AnyExample]) -> Sequence[AnyExample]:
    if (limit := source.max_story_characters) is None:
        return examples
    kept = [example for example in examples if len(example.story) <= limit]
    require(bool(kept), f"{name} has no story of up to {limit} characters. Raise max_story_characters.")
    return kept
