"""What gin sets for the tasks. It is read when a dataset is asked for, not when the task is registered."""

import dataclasses

import gin

from symtime_jax.core.errors import require
from symtime_jax.core.records import DISTANCE, ORDER, PARAGRAPH
from symtime_jax.core.sampling import check_swap_rate, check_unit_balance
from symtime_jax.core.settings import check_types
from symtime_jax.core.spec import ModelSpec
from symtime_jax.data.matres import CONTEXTS
from symtime_jax.training.gin_files import add_packaged_files

# So that `include 'data/seqio_tasks.gin'` works from any folder.
add_packaged_files()


@gin.configurable(module="symtime")
@dataclasses.dataclass(frozen=True)
class TaskSettings:
    """Set with gin, as in `TaskSettings.prompt = 'paper'`.

    Attributes:
        records_dir: The output of `symtime extract`, in the current folder, the data folder or a bucket.
        data_dir: The data folder. Default: $SYMTIME_DATA_DIR. Benchmarks that are not there are downloaded.
        tfds_dir: Where prepared datasets are kept. Default: TFDS's own folder.
        base_model: The T5 whose vocabulary file is used.
        prompt: `question` or `paper`.
        story_in_duration: Duration questions show the story too.
        swap_rate: How often the two events of a start hypothesis trade places in training.
        unit_balance: From 0, which draws units as often as they occur, to 1, which draws all equally often.
        before_after_rate: The weight of `symtime_before_after` in the mixture.
        distance_rate: That of `symtime_distance`.
        mlm_rate: That of `symtime_mlm`.
        matres_context: `sentences` or `document`.
        model: The model that the questions are for. It overrides `base_model`, `prompt` and `story_in_duration`.
            Under a symbolic rule, the tasks have the feature `duration_inputs` too, and under the blended one
            `direct_inputs`.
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
    mlm_rate: float = 1.0
    matres_context: str = "sentences"
    model: ModelSpec | None = None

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
        return {ORDER: self.before_after_rate, DISTANCE: self.distance_rate, PARAGRAPH: self.mlm_rate}

    @property
    def spec(self) -> ModelSpec:
        """Without a model, an example is one question, and ends are asked about directly."""
        return self.model or ModelSpec(self.base_model, self.prompt, "direct", story_in_duration=self.story_in_duration)
