"""What gin sets for the tasks, read only when a dataset is asked for; and the vocabulary that follows from it."""

import dataclasses
from typing import Any

import gin
import seqio

from symtime_gin_configs import add_packaged_files
from symtime_jax.core.errors import check_types, require
from symtime_jax.core.examples import DISTANCE, ORDER, PARAGRAPH, check_swap_rate, check_unit_balance
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.matres import CONTEXTS
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY

_SENTINELS = 100


# So that `include 'data/seqio_tasks.gin'` works from any folder.
add_packaged_files()


@gin.configurable(module="symtime")
@dataclasses.dataclass(frozen=True)
class TaskSettings:
    """The settings of all the seqio tasks. Set them with gin, as in `TaskSettings.prompt = 'paper'`.

    Attributes:
        records_dir: The output folder of `symtime extract`, in the current folder, the data folder or a bucket.
        data_dir: The data folder, by default `$SYMTIME_DATA_DIR`. Benchmarks that are not there are fetched.
        tfds_dir: Where prepared datasets are kept. By default they go in TFDS's own folder.
        base_model: The T5 whose vocabulary tokenises the text.
        prompt: How questions are put: `question` asks in plain words, and `paper` uses Zhou et al.'s format.
        story_in_duration: Whether a duration question shows the story as well as the event.
        swap_rate: How often the two events of a start hypothesis trade places in training.
        unit_balance: How far to even out the units among distance and duration records. At 0 each unit is drawn as
            often as it occurs, and at 1 all are drawn equally often.
        before_after_rate: The weight of the task `symtime_before_after` in `symtime_patterntime_mix`.
        distance_rate: The weight of the task `symtime_distance` in that mixture.
        mlm_rate: The weight of the span corruption task, `symtime_mlm`, in that mixture. It suits a plain T5, and
            not Flan-T5.
        matres_context: The story of a MATRES pair: its own `sentences`, or its `document`.
        model: The model that the questions are for. It overrides `base_model`, `prompt` and `story_in_duration`.
            Under a symbolic rule, the tasks have the feature `duration_inputs` too, and under the blended one
            `direct_inputs`.
        mix_scored_splits: Whether to read each validation or test split in one fixed random order, so that its first
            rows are a fair sample. TRACIE's files have all their starts before their ends.
    """

    records_dir: str = "records"
    data_dir: str | None = None
    tfds_dir: str | None = None
    base_model: str = ModelSpec.base_model
    prompt: str = ModelSpec.prompt
    story_in_duration: bool = ModelSpec.story_in_duration
    swap_rate: float = 0.5
    unit_balance: float = 0.5
    before_after_rate: float = 3.0
    distance_rate: float = 4.0
    mlm_rate: float = 0.0
    matres_context: str = "sentences"
    model: ModelSpec | None = None
    mix_scored_splits: bool = False

    def __post_init__(self) -> None:
        check_types(self)
        check_unit_balance(self.unit_balance)
        rates = self.rates.values()
        require(min(rates) >= 0 and sum(rates) > 0, f"The rates are {list(rates)}. Use 0 or more, with one above 0.")
        check_swap_rate(self.swap_rate)
        require(
            self.matres_context in CONTEXTS, f"matres_context is {self.matres_context!r}. Use {' or '.join(CONTEXTS)}."
        )

    @property
    def rates(self) -> dict[str, float]:
        """The weights of the tasks in `symtime_patterntime_mix`, by their kind of record."""
        return {ORDER: self.before_after_rate, DISTANCE: self.distance_rate, PARAGRAPH: self.mlm_rate}

    @property
    def spec(self) -> ModelSpec:
        """The model that the questions are for. If `model` is not set, it is one that asks about ends directly."""
        return self.model or ModelSpec(self.base_model, self.prompt, "direct", story_in_duration=self.story_in_duration)


def t5_vocabulary(base_model: str = "google/flan-t5-base") -> seqio.SentencePieceVocabulary:
    """Returns a T5's vocabulary with its sentinels, which seqio leaves out by default and the paper prompt needs."""
    return seqio.SentencePieceVocabulary(str(find_file(base_model, VOCABULARY)), extra_ids=_SENTINELS)


class TaskVocabulary(seqio.SentencePieceVocabulary):
    """The vocabulary of the settings' base model, whose file is sought only when it is first used."""

    _sentencepiece_model_file: str

    def __init__(self) -> None:
        super().__init__("", extra_ids=_SENTINELS)

    @property
    def sentencepiece_model_file(self) -> str:
        """The path of the vocabulary file, which is found on first use and may then be downloaded."""
        if not self._sentencepiece_model_file:
            self._sentencepiece_model_file = str(find_file(TaskSettings().spec.base_model, VOCABULARY))
        return self._sentencepiece_model_file

    def _model_context(self) -> Any:
        _ = self.sentencepiece_model_file  # Finds the file before seqio loads it.
        return super()._model_context()

    def __eq__(self, other: object) -> bool:
        """Compares by content, since t5x checks a task's vocabulary against the model's copy of the same file."""
        return other is self or (isinstance(other, seqio.SentencePieceVocabulary) and self.sp_model == other.sp_model)
