"""T5's vocabulary for seqio, taken from the base model and not from a cloud bucket."""

from typing import Any

import seqio

from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.settings import TaskSettings

_SENTINELS = 100


def t5_vocabulary(base_model: str = "google/flan-t5-base") -> seqio.SentencePieceVocabulary:
    """The vocabulary with its sentinels, which seqio leaves out by default and the paper prompt needs."""
    return seqio.SentencePieceVocabulary(str(find_file(base_model, VOCABULARY)), extra_ids=_SENTINELS)


class TaskVocabulary(seqio.SentencePieceVocabulary):
    """The vocabulary of the settings' base model, whose file is sought only when it is first used."""

    _sentencepiece_model_file: str

    def __init__(self) -> None:
        super().__init__("", extra_ids=_SENTINELS)

    @property
    def sentencepiece_model_file(self) -> str:
        if not self._sentencepiece_model_file:
            self._sentencepiece_model_file = str(find_file(TaskSettings().spec.base_model, VOCABULARY))
        return self._sentencepiece_model_file

    def _model_context(self) -> Any:
        _ = self.sentencepiece_model_file
        return super()._model_context()

    def __eq__(self, other: object) -> bool:
        """By content: t5x compares a task's vocabulary with the model's, and every T5 has a copy of this one."""
        return other is self or (isinstance(other, seqio.SentencePieceVocabulary) and self.sp_model == other.sp_model)
