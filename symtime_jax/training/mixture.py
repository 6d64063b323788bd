"""The training data: a dev split by story or document, and a weighted stream that depends on the seed alone."""

import collections
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic

import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.examples import AnyExample, DurationExample, ParagraphExample, unit_of
from symtime_jax.core.sampling import for_scoring, for_training, is_held_out, unit_shares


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
    ) -> "Mixture[AnyExample]":
        """A story or a document that one source holds out is trained on by none. Equal examples count once."""
        distinct = [list(dict.fromkeys(source)) for source in sources]
        held_out: set[str] = set()
        dev: list[AnyExample] = []
        for examples, fraction in zip(distinct, dev_fractions, strict=True):
            if fraction:
                chosen = _dev_groups(examples, fraction, seed)
                scored = (example for example in examples if not isinstance(example, ParagraphExample))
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
    drawn = [0] * len(streams)
    while True:
        stream = min(range(len(streams)), key=lambda number: (drawn[number] + 0.5) / weights[number])
        drawn[stream] += 1
        yield next(streams[stream])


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
    """Documents are chosen as in the seqio tasks, whatever the seed. Stories may be few, and so are counted out."""
    documents = {example.document for example in examples if example.document}
    stories = sorted(
        {_group(example) for example in examples} - documents, key=lambda story: _digest(f"{seed} {story}")
    )
    return {name for name in documents if is_held_out(name, fraction)} | set(
        stories[: max(1, round(fraction * len(stories)))]
    )


def _group(example: AnyExample) -> str:
    """What is never split between training and dev."""
    names = (getattr(example, field, "") for field in ("document", "passage", "story", "event", "event_a"))
    return next(filter(None, names), "")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
