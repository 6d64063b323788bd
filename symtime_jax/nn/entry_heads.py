"""The small heads that turn a reader's view of a document into the rows of a chronology.

They say how much each mention matters, which two mentions are one event, which of two starts first, and which of the
document's times dates a mention. They are plain functions of arrays, so that JAX trains them and NumPy runs them.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.nn.params import FlatParams
from symtime_jax.nn.values import AnyArray

NO_ROW, MINOR, KEY = IMPORTANCES = range(3)
STANDING_COUNT = 4
GRAIN_COUNT = 4  # A time may date an event to the minute, the day, the month or the year.
_WIDTH, _NARROW = 128, 64
_PAIRS_AT_ONCE = 2048  # NumPy is fastest on what stays in the CPU's cache, and a long text has 300,000 pairs.


class EntryInputs(NamedTuple):
    """A document as the heads take it. It has M mentions, P pairs of them, T times, and K times for each mention.

    Attributes:
        mention_states: [M, 3D]. The reader's states at each main word, over its phrase, and over its sentence.
        mention_facts: [M, ·]. What the parse and the rules say of each mention.
        neighbours: [M, 2]. The numbers of the mentions that are told before it and after it.
        pairs: [P, 2]. The numbers of two mentions, in the order of telling.
        pair_facts: [P, ·]. How the two are alike, and how they lie to each other.
        time_states: [T, 2D]. The reader's states over each time's words, and over its sentence.
        anchors: [M, K]. The numbers of the times that may date each mention.
        anchor_facts: [M, K, ·]. How each of those lies to the mention.
        anchor_grains: [M, K, GRAIN_COUNT]. Whether the time gives a date of that grain. All false for padding.
    """

    mention_states: AnyArray
    mention_facts: AnyArray
    neighbours: AnyArray
    pairs: AnyArray
    pair_facts: AnyArray
    time_states: AnyArray
    anchors: AnyArray
    anchor_facts: AnyArray
    anchor_grains: AnyArray


class EntryLogits(NamedTuple):
    """What the heads say of `EntryInputs`.

    Attributes:
        importance: [M, 3]. Whether a mention tells no row, a minor one or a key one.
        lead: [M]. Whether it is the mention that tells its event best.
        standing: [M, 4]. Whether its event happened, or is planned, alleged or discussed.
        same: [P]. Whether the two mentions are one event.
        before: [P]. Whether the one that is told first starts first.
        anchor: [M, 1 + K * GRAIN_COUNT]. That it has no date, and then that each time at each grain is its date.
    """

    importance: AnyArray
    lead: AnyArray
    standing: AnyArray
    same: AnyArray
    before: AnyArray
    anchor: AnyArray


Dropout = Callable[[AnyArray], AnyArray]


def entry_logits(params: FlatParams, inputs: EntryInputs, dropout: Dropout = lambda x: x) -> EntryLogits:
    """Runs the heads, in NumPy or in JAX according to the arrays that are given."""
    xp = inputs.mention_facts.__array_namespace__()

    def dense(name: str, x: AnyArray) -> AnyArray:
        flat = x.reshape(-1, x.shape[-1]) @ params[f"{name}/matrix"] + params[f"{name}/bias"]
        return flat.reshape(*x.shape[:-1], flat.shape[-1])

    def relu(x: AnyArray) -> AnyArray:
        return xp.maximum(x, 0)

    alone = relu(dense("states", dropout(inputs.mention_states)) + dense("facts", inputs.mention_facts))
    alone = dropout(alone)
    around = alone[inputs.neighbours].reshape(len(alone), 2 * _WIDTH)
    mention = alone + relu(dense("context", xp.concatenate([alone, around], axis=-1)))

    likeness, as_first, as_second = (dense(name, mention) for name in ("likeness", "first", "second"))

    def verdicts_on(rows: slice) -> AnyArray:
        first, second = inputs.pairs[rows, 0], inputs.pairs[rows, 1]
        pair = as_first[first] + as_second[second]
        pair += dense("pair", xp.concatenate([likeness[first] * likeness[second], inputs.pair_facts[rows]], axis=-1))
        return dense("verdicts", relu(dense("pair_hidden", relu(pair))))

    count = max(len(inputs.pairs), 1)
    at_once = _PAIRS_AT_ONCE if xp is np else count
    verdicts = xp.concatenate([verdicts_on(slice(start, start + at_once)) for start in range(0, count, at_once)])

    time = dropout(relu(dense("time", dropout(inputs.time_states))))
    match = dense("asking", mention)[:, None] * dense("answering", time)[inputs.anchors]
    anchor = dense("dated", mention)[:, None] + dense("dating", time)[inputs.anchors]
    anchor += dense("anchor", xp.concatenate([match, inputs.anchor_facts], axis=-1))
    grains = xp.where(inputs.anchor_grains, dense("grains", relu(dense("anchor_hidden", relu(anchor)))), -1e4)
    grains = grains.reshape(len(mention), grains.shape[1] * GRAIN_COUNT)

    return EntryLogits(
        importance=dense("importance", mention),
        lead=dense("lead", mention)[:, 0],
        standing=dense("standing", mention),
        same=verdicts[:, 0],
        before=verdicts[:, 1],
        anchor=xp.concatenate([dense("undated", mention), grains], axis=-1),
    )


def mean_logits(members: Sequence[FlatParams], inputs: EntryInputs) -> EntryLogits:
    """Returns the mean of the logits of several sets of heads."""
    by_member = [entry_logits(params, inputs) for params in members]
    return EntryLogits(*(np.mean(field, axis=0) for field in zip(*by_member, strict=True)))


def initial_params(inputs: EntryInputs, seed: int) -> FlatParams:
    """Returns random parameters for inputs as wide as these."""
    random = np.random.default_rng(seed)
    params = {}
    for name, (fan_in, fan_out) in layer_shapes(inputs).items():
        params[f"{name}/matrix"] = random.normal(0, (2 * fan_in) ** -0.5, (fan_in, fan_out)).astype(np.float32)
        params[f"{name}/bias"] = np.zeros(fan_out, np.float32)
    return params


def layer_shapes(inputs: EntryInputs) -> Mapping[str, tuple[int, int]]:
    """Returns the number of inputs and of outputs of each layer."""
    half = _NARROW // 2
    return {
        "states": (inputs.mention_states.shape[-1], _WIDTH),
        "facts": (inputs.mention_facts.shape[-1], _WIDTH),
        "context": (3 * _WIDTH, _WIDTH),
        "importance": (_WIDTH, len(IMPORTANCES)),
        "lead": (_WIDTH, 1),
        "standing": (_WIDTH, STANDING_COUNT),
        "likeness": (_WIDTH, half),
        "first": (_WIDTH, _NARROW),
        "second": (_WIDTH, _NARROW),
        "pair": (half + inputs.pair_facts.shape[-1], _NARROW),
        "pair_hidden": (_NARROW, half),
        "verdicts": (half, 2),
        "time": (inputs.time_states.shape[-1], _NARROW),
        "asking": (_WIDTH, half),
        "answering": (_NARROW, half),
        "dated": (_WIDTH, _NARROW),
        "dating": (_NARROW, _NARROW),
        "anchor": (half + inputs.anchor_facts.shape[-1], _NARROW),
        "anchor_hidden": (_NARROW, half),
        "grains": (half, GRAIN_COUNT),
        "undated": (_WIDTH, 1),
    }
