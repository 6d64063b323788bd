"""A vector for every mention at every layer: from an encoder, by way of the disk cache, or from static vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from symtime_jax.core.errors import InputError
from symtime_jax.core.event_pairs import Mention
from symtime_jax.data.word_vectors import read_word_vectors
from symtime_jax.probing.cache import cached
from symtime_jax.probing.encoding import Tokenised, encode
from symtime_jax.probing.subjects import Subject
from symtime_jax.weights.checksum import checksum

if TYPE_CHECKING:
    from jaxtyping import Float


def encoder_features(
    subject: Subject, tokenised: Tokenised, dtype: str, cache: Path | None, on_progress: Callable[[int, int], None]
) -> Float[np.ndarray, "L mentions D"]:
    """The cache goes by the weights and tokens themselves, so a run that trains on is never taken for its past."""
    key = subject.architecture, checksum(subject.params), dtype, tokenised.texts, tokenised.shares
    return cached(cache, key, lambda: encode(subject, tokenised, dtype, on_progress))


def static_features(path: Path, mentions: Sequence[Mention]) -> tuple[Float[np.ndarray, "1 mentions D"], float]:
    """The mean of each mention's known words, as written or else in lower case; and the share of unknown words."""
    words = [word for sentence in {mention.sentence for mention in mentions} for word in sentence]
    stored = read_word_vectors(path, {*words, *map(str.lower, words)})
    known = {word: vector for word in words if (vector := stored.get(word, stored.get(word.lower()))) is not None}
    if not known:
        raise InputError(f"{path} has none of the corpus's words. Give vectors of its language, without tags on them.")
    vectors = np.zeros((1, len(mentions), len(next(iter(known.values())))), np.float32)
    for number, (sentence, start, stop) in enumerate(mentions):
        if found := [known[word] for word in sentence[start:stop] if word in known]:
            vectors[0, number] = np.mean(found, axis=0)
    return vectors, sum(word not in known for word in words) / len(words)
