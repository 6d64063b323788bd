"""The training data: a dev split by story, and an endless weighted stream that depends on the seed alone."""

import dataclasses
import hashlib
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.examples import DurationExample, Example, OrderExample

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Mixture:
    """Each source's training examples and weight, and the dev examples of all of them."""

    train: Sequence[Sequence[Example]]
    weights: Sequence[float]
    dev: Sequence[Example]

    @classmethod
    def split(
        cls, sources: Sequence[Iterable[Example]], weights: Sequence[float], dev_fractions: Sequence[float], seed: int
    ) -> "Mixture":
        """A story that one source holds out is trained on by none. Equal examples count once."""
        distinct = [list(dict.fromkeys(source)) for source in sources]
        held_out: set[str] = set()
        dev: list[Example] = []
        for examples, fraction in zip(distinct, dev_fractions, strict=True):
            if fraction:
                stories = sorted({_story(example) for example in examples}, key=lambda s: _digest(f"{seed} {s}"))
                chosen = set(stories[: max(1, round(fraction * len(stories)))])
                dev += [example for example in examples if _story(example) in chosen]
                held_out |= chosen
        train = [[example for example in examples if _story(example) not in held_out] for examples in distinct]
        require(
            all(train), "The dev split leaves a source with no story to train on. Add stories, or set dev_fraction=0."
        )
        return cls(train, weights, dev)

    @property
    def estimates(self) -> set[str]:
        """Which of `distance` and `duration` have labels here."""
        return {
            "duration" if isinstance(example, DurationExample) else "distance"
            for example in itertools.chain(*self.train)
            if isinstance(example, DurationExample) or example.distance is not None
        }

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for example in itertools.chain(*self.train, self.dev):
            digest.update(repr(tuple(vars(example).values())).encode())
        return digest.hexdigest()

    def batches(self, batch_size: int, swap_rate: float, seed: int, first_step: int = 0) -> Iterator[list[Example]]:
        """The batches from `first_step` on. A resumed run sees just what an unbroken one would."""
        stream = itertools.islice(self._interleave(seed), first_step * batch_size, None)
        for step in itertools.count(first_step):
            swaps = np.random.default_rng([seed, 0, step]).random(batch_size) < swap_rate
            yield [
                example.swapped() if swap and isinstance(example, OrderExample) else example
                for swap, example in zip(swaps, stream, strict=False)
            ]

    def _interleave(self, seed: int) -> Iterator[Example]:
        """Draws from whichever source is furthest behind its share, which keeps batches alike."""
        streams = [_epochs(examples, seed, number) for number, examples in enumerate(self.train)]
        drawn = [0] * len(streams)
        while True:
            source = min(range(len(streams)), key=lambda number: (drawn[number] + 0.5) / self.weights[number])
            drawn[source] += 1
            yield next(streams[source])


def _epochs(examples: Sequence[Example], seed: int, source: int) -> Iterator[Example]:
    for epoch in itertools.count():
        for index in np.random.default_rng([seed, 1 + source, epoch]).permutation(len(examples)):
            yield examples[index]


def _story(example: Example) -> str:
    return example.story or getattr(example, "event", "")


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
