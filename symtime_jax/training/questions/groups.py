"""A seqio task's examples as packed rows, for t5x. It needs neither t5x nor TensorFlow.

t5x compiles one shape, and shares every feature out by its first axis. So a batch is cut into *groups*, one for each
device and microbatch, and that axis runs over the groups. Each group is packed as the built-in trainer packs a batch.
"""

from __future__ import annotations

import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from symtime_jax.core.prompts import END_ID, PAD_ID, PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.core.units import UNITS
from symtime_jax.nn.network import Outputs, SymTimeNetwork
from symtime_jax.nn.values import UNLABELLED, Inputs, Labels, TokenRows
from symtime_jax.tokens.packing import Encoded
from symtime_jax.training.questions.batches import Asked, BatchShape, Load, packed_inputs
from symtime_jax.training.questions.losses import Batch, BatchLosses, Params, example_losses, token_losses
from symtime_jax.training.shapes import dealt

if TYPE_CHECKING:
    from jaxtyping import Array

logger = logging.getLogger(__name__)

Features = dict[str, np.ndarray]

_NO_LABELS = (UNLABELLED, UNLABELLED, UNLABELLED)
_TEXT_WEIGHTS = "text_weights"


class TaskExample(NamedTuple):
    """One example of a seqio task.

    Attributes:
        asked: Its questions. Free text, such as a corrupted paragraph, takes the place of the order question.
        labels: Its relation, distance and duration, each of which may be `UNLABELLED`.
        text_length: The number of tokens in its target if that is free text, and otherwise 0.
    """

    asked: Asked = Asked()
    labels: tuple[int, int, int] = _NO_LABELS
    text_length: int = 0

    @classmethod
    def of(cls, row: Mapping[str, Sequence[int]], spec: ModelSpec) -> TaskExample:
        """Returns the example in a row of task features, which must have no padding. A row with no target is empty."""
        prompt = spec.wording
        inputs, targets = tuple(row["inputs"]), tuple(row["targets"])
        if not targets:
            return cls()
        labels = _labels_by_target(spec.prompt).get(targets)
        if labels is None:
            # The decoder is given the whole target, so that each token is the target of the slot before it.
            return cls(Asked(order=Encoded(inputs, (PAD_ID, *targets))), text_length=len(targets))

        duration, direct = tuple(row.get("duration_inputs", ())), tuple(row.get("direct_inputs", ()))
        if labels[0] == UNLABELLED:
            return cls(Asked(duration=Encoded(duration or inputs, prompt.duration_prefix)), labels)
        order = Encoded(inputs, prompt.start_prefix, answers=1 + len(prompt.whose_ids))
        asked = Asked(order, direct=Encoded(direct, prompt.order_prefix) if direct else None)
        if spec.asks_once:
            is_turned = prompt.whose_ids[1] in duration
            return cls(asked._replace(duration=order if END_ID in duration else None, is_turned=is_turned), labels)
        return cls(asked._replace(duration=Encoded(duration, prompt.duration_prefix) if duration else None), labels)


@functools.cache
def _labels_by_target(prompt_name: str) -> dict[tuple[int, ...], tuple[int, int, int]]:
    """Returns the relation, distance and duration that each of the prompt's answers stands for."""
    prompt, units = PROMPTS[prompt_name], range(len(UNITS))
    labels = {tuple(prompt.duration_target(unit)): (UNLABELLED, UNLABELLED, unit) for unit in units}
    for relation, distance in itertools.product((0, 1), (None, *units)):
        target = prompt.order_target(before=not relation, distance=distance)
        labels[tuple(target)] = (relation, UNLABELLED if distance is None else distance, UNLABELLED)
    return labels


class GroupLayout(NamedTuple):
    """How one host's share of the batches is cut up.

    Attributes:
        groups: The number of groups in a batch.
        group_size: The most examples in a group.
        steps_dealt: The examples of this many steps are dealt out together, to even out their batches. With 1, each
            batch keeps its own examples.
    """

    groups: int
    group_size: int
    steps_dealt: int = 1


class GroupPacker:
    """Packs one host's share of each batch, in a small shape that holds the samples and any one example.

    Args:
        spec: The model that the questions are for.
        layout: How the batches are cut up.
        lengths: The most tokens in each task feature.
        samples: The examples that each host has in the first steps. All hosts must give the same.
    """

    def __init__(
        self, spec: ModelSpec, layout: GroupLayout, lengths: Mapping[str, int], samples: Iterable[Iterable[TaskExample]]
    ) -> None:
        self._spec, self._layout = spec, layout
        self._pool_size = layout.steps_dealt * layout.groups * layout.group_size
        self._warn_once = functools.cache(logger.warning)

        loads = [Load.asking([self._longest_questions(lengths)], spec)]
        for stream in map(iter, samples):
            while pool := list(itertools.islice(stream, self._pool_size)):
                loads += map(self._load, itertools.chain.from_iterable(self._deal(pool)))
        self._shape = BatchShape.fitting(loads, spec.wording)

    def batches(self, examples: Iterable[TaskExample]) -> Iterator[Features]:
        """Yields this host's examples as batches of features. Those that overflow a group wait for the next deal."""
        stream = iter(examples)
        waiting: list[TaskExample] = []
        while pool := [*waiting, *itertools.islice(stream, self._pool_size - len(waiting))]:
            waiting = []
            for batch in self._deal(pool):
                groups = []
                for group in batch:
                    while (features := self._features(group)) is None:
                        self._warn_once("A batch is longer than the first ones, so some of it waits for a later step.")
                        waiting.append(group.pop())
                    groups.append(features)
                yield {name: np.stack([group[name] for group in groups]) for name in groups[0]}

    def empty_batch(self) -> Features:
        """Returns a batch with no example, which shows the shapes and types of all."""
        return next(self.batches([TaskExample()]))

    def _deal(self, examples: Sequence[TaskExample]) -> list[list[list[TaskExample]]]:
        """Returns the groups of each step. A step's examples do not depend on the number of groups."""

        def tokens_of(example: TaskExample) -> list[int]:
            return self._load([example]).tokens_by_kind()

        batches = dealt(examples, self._layout.steps_dealt, tokens_of)
        return [dealt(batch, self._layout.groups, tokens_of) for batch in batches]

    def _load(self, examples: Sequence[TaskExample]) -> Load:
        return Load.asking([example.asked for example in examples], self._spec)

    def _longest_questions(self, lengths: Mapping[str, int]) -> Asked:
        """Returns stand-ins for the longest questions that one example can have. They differ, so that each counts."""
        prompt = PROMPTS[self._spec.prompt]

        def longest(feature: str, token: int, prefix: tuple[int, ...]) -> Encoded | None:
            return Encoded((token,) * lengths[feature], prefix) if feature in lengths else None

        return Asked(
            longest("inputs", 1, (PAD_ID,) * (1 + lengths["targets"])),
            longest("duration_inputs", 2, prompt.duration_prefix),
            longest("direct_inputs", 3, prompt.order_prefix),
        )

    def _features(self, group: Sequence[TaskExample]) -> Features | None:
        """Returns one group's features, or None if it does not fit the shape."""
        examples = [*group, *[TaskExample()] * (self._layout.group_size - len(group))]
        is_about_end = np.array([bool(each.asked.order and each.asked.duration) for each in examples])
        inputs = packed_inputs(self._load(examples), self._shape, is_about_end, self._spec)
        if inputs is None:
            return None

        # A text has the mean loss of its tokens, and ends at its order slot.
        weights = np.zeros(inputs.order_rows.decoder_tokens.shape, np.float32)
        for example, last_slot in zip(examples, inputs.order_slot, strict=True):
            if example.text_length:
                weights.ravel()[last_slot - example.text_length : last_slot] += 1 / example.text_length

        labels = Labels(*np.array([example.labels for example in examples], np.int32).T)
        is_example = np.array([any(example.asked) for example in examples])
        named: dict[str, Any] = inputs._asdict() | labels._asdict()
        named |= {_TEXT_WEIGHTS: weights, "is_example": is_example}
        for part in ("order_rows", "duration_rows"):
            if rows := named.pop(part):
                named |= {f"{part}_{field}": array for field, array in rows._asdict().items()}
        return {name: array for name, array in named.items() if array is not None}


def is_grouped(batch: Batch) -> bool:
    """Returns whether a batch is a `GroupPacker`'s, and not a feature converter's."""
    return _TEXT_WEIGHTS in batch


def group_losses(network: SymTimeNetwork, params: Params, batch: Batch, dropout_key: Array | None) -> BatchLosses:
    """Returns the losses of a `GroupPacker`'s batch. Dropout is off if `dropout_key` is None."""
    groups = len(batch[_TEXT_WEIGHTS])
    joined = {name: array.reshape(-1, *array.shape[2:]) for name, array in batch.items()}

    def rows(part: str) -> TokenRows | None:
        arrays = [joined.get(f"{part}_{field}") for field in TokenRows._fields]
        return None if arrays[0] is None else TokenRows(*arrays)

    def slots(name: str, rows: TokenRows) -> Array | None:
        """Counts the slots through all groups, where each group has counted its own."""
        first_slots = jnp.arange(groups) * (rows.decoder_tokens.size // groups)
        return (batch[name] + first_slots[:, None]).ravel() if name in batch else None

    order_rows, duration_rows = rows("order_rows"), rows("duration_rows")
    assert order_rows is not None
    inputs = Inputs(
        order_rows,
        duration_rows,
        slots("order_slot", order_rows),
        slots("duration_slot", duration_rows or order_rows),
        joined["is_about_end"],
        direct_slot=slots("direct_slot", order_rows),
        is_turned=joined.get("is_turned"),
    )
    rngs: Any = None if dropout_key is None else {"dropout": dropout_key}
    outputs = network.apply({"params": params}, inputs, whole_vocabulary=True, enable_dropout=bool(rngs), rngs=rngs)
    assert isinstance(outputs, Outputs) and outputs.span_logits is not None

    losses = example_losses(outputs, Labels(joined["relation"], joined["distance"], joined["duration"]))
    next_tokens = jnp.roll(order_rows.decoder_tokens, -1, axis=1)
    text_losses = token_losses(outputs.span_logits, next_tokens) * joined[_TEXT_WEIGHTS]
    return BatchLosses(losses._replace(spans=text_losses.sum(axis=1)), examples=joined["is_example"].sum())
