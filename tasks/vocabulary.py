"""T5's vocabulary for seqio, taken from the base model and not from a cloud bucket."""

import seqio

from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY

_SENTINELS = 100


def t5_vocabulary(base_model: str = "google/flan-t5-base") -> seqio.SentencePieceVocabulary:
    """The vocabulary with its sentinels, which seqio leaves out by default and the paper prompt needs."""
    return seqio.SentencePieceVocabulary(str(find_file(base_model, VOCABULARY)), extra_ids=_SENTINELS)
