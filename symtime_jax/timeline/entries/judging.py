"""What goes into the heads of a chronology for one source, and the probabilities that come out."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from symtime_jax.nn.entry_heads import KEY, MINOR, EntryInputs, EntryLogits
from symtime_jax.timeline.entries.anchor_features import Anchors
from symtime_jax.timeline.entries.mention_features import mention_facts, mention_states
from symtime_jax.timeline.entries.mentions import Mentions, WordStates
from symtime_jax.timeline.entries.pair_features import pair_facts, pairs_to_compare

if TYPE_CHECKING:
    from symtime_jax.inference.reader import ReadText


class Judgement(NamedTuple):
    """The probabilities that the heads give. The fields are those of `EntryLogits`, and `pairs` of `EntryInputs`."""

    key: np.ndarray
    minor: np.ndarray
    lead: np.ndarray
    standing: np.ndarray
    pairs: np.ndarray
    same: np.ndarray
    before: np.ndarray
    anchor: np.ndarray

    @classmethod
    def of(cls, logits: EntryLogits, pairs: np.ndarray) -> "Judgement":
        """Turns the heads' logits into probabilities."""
        importance = softmax(logits.importance, axis=-1)
        return cls(
            key=importance[:, KEY],
            minor=importance[:, MINOR],
            lead=expit(logits.lead),
            standing=softmax(logits.standing, axis=-1),
            pairs=pairs,
            same=expit(logits.same),
            before=expit(logits.before),
            anchor=softmax(logits.anchor, axis=-1),
        )


def entry_inputs(mentions: Mentions, anchors: Anchors, read: "ReadText") -> EntryInputs:
    """Returns all that the heads are told of a source, which `read` is a reader's view of."""
    word_states = WordStates(read)
    states = mention_states(mentions, word_states)
    pairs = pairs_to_compare(mentions)
    numbers = np.arange(len(mentions))
    return EntryInputs(
        mention_states=states,
        mention_facts=mention_facts(mentions, read),
        neighbours=np.stack([numbers - 1, numbers + 1], axis=-1).clip(0, len(mentions) - 1),
        pairs=pairs,
        pair_facts=pair_facts(mentions, pairs, states),
        time_states=anchors.states(word_states),
        anchors=np.where(anchors.numbers < 0, len(anchors.times), anchors.numbers),
        anchor_facts=anchors.facts(),
        anchor_grains=anchors.grains(),
    )
