"""The settings of a run."""

import dataclasses
from collections.abc import Sequence

from symtime_jax.core.errors import check_dtype, check_types, require
from symtime_jax.core.examples import (
    DEFAULT_ENCODER,
    ENTAILMENT_NETWORKS,
    KINDS,
    TRANSFORMER,
    check_swap_rate,
    check_unit_balance,
)
from symtime_jax.core.spec import ModelSpec
from symtime_jax.training.optimizer import AdamW
from symtime_jax.training.origin import Origin, inherited_spec

_AS_ITS_START = ModelSpec()  # It is told from a user's equal one by its identity.


@dataclasses.dataclass(frozen=True)
class Source:
    """One file, or one kind of extracted record, in the training mixture.

    Attributes:
        path: A file or a folder of records, in the current folder or the data folder; or a data set's name.
        weight: Its share of the examples, relative to the other sources. At 0 it is not read.
        dev_fraction: The share of its stories, or of its records' documents, held out to choose the best step.
            At any share above 0, a data set that is given by its name holds out its own `validation` split.
        kind: Which records to take from a folder: `order`, `distance`, `duration` or `paragraph`.
        unit_balance: From 0, which draws units as often as they occur, to 1, which draws all equally often.
        max_story_characters: Leaves out the examples with a longer story. Short ones train faster.
    """

    path: str
    weight: float = 1.0
    dev_fraction: float = 0.0
    kind: str | None = None
    unit_balance: float = 0.0
    max_story_characters: int | None = None

    def __post_init__(self) -> None:
        check_types(self)
        require(self.weight >= 0, f"The weight of {self.path} is {self.weight}. Use a positive number, or 0.")
        require(0 <= self.dev_fraction < 1, f"dev_fraction is {self.dev_fraction}. Use a share from 0 to below 1.")
        require(self.kind in (None, *KINDS), f"The kind is {self.kind!r}. Use one of: {', '.join(KINDS)}.")
        check_unit_balance(self.unit_balance)


@dataclasses.dataclass(frozen=True)
class RunConfig:
    """What a run trains on, and how, whatever its network.

    Attributes:
        model_dir: The run's folder.
        sources: The mixture.
        steps: The most optimiser steps. At 0 the run only stores the weights that it starts from.
        batch_size: Examples a step, over all devices.
        learning_rate: See `AdamW`.
        warmup_fraction: See `AdamW`.
        weight_decay: See `AdamW`.
        clip_norm: See `AdamW`.
        dropout_rate: See `T5Config`.
        inner_dropout_rate: See `T5Config`.
        dtype: `float32`, `bfloat16` or `auto`, for the matrix products. Trained weights are float32.
        remat: See `T5Config`.
        seed: Fixes the dev split, the order of examples, the initial adapter and dropout.
        eval_period: Steps between scorings on dev.
        min_steps: No earlier step is chosen as the best; a small dev set can flatter a half-trained model.
        patience: Stop after this many scorings in a row below the best, or never if None.
        checkpoint_period: Steps between checkpoints.
    """

    model_dir: str
    sources: Sequence[Source]
    steps: int
    _: dataclasses.KW_ONLY
    batch_size: int = 16
    learning_rate: float = AdamW.learning_rate
    warmup_fraction: float = AdamW.warmup_fraction
    weight_decay: float = AdamW.weight_decay
    clip_norm: float = AdamW.clip_norm
    dropout_rate: float = 0.1
    inner_dropout_rate: float = 0.0
    dtype: str = "auto"
    remat: bool = False
    seed: int = 0
    eval_period: int = 50
    min_steps: int = 0
    patience: int | None = 5
    checkpoint_period: int = 50

    def __post_init__(self) -> None:
        check_types(self)
        require(bool(self.model_dir), "model_dir is empty. Name a folder for the run.")
        is_list = isinstance(self.sources, list | tuple) and all(isinstance(item, Source) for item in self.sources)
        require(is_list and bool(self.sources), "There is nothing to train on. Set sources to a list like [@Source()].")
        require(any(source.weight for source in self.sources), "Every source has a weight of 0. Raise one.")
        self._require_not_negative("steps", "seed", "min_steps")
        self.optimizer()
        for name in ("batch_size", "eval_period", "checkpoint_period"):
            require(getattr(self, name) > 0, f"{name} is {getattr(self, name)}. Use a positive number.")
        for name in ("dropout_rate", "inner_dropout_rate"):
            require(0 <= getattr(self, name) < 1, f"{name} is {getattr(self, name)}. Use a share from 0 to below 1.")
        require(self.patience is None or self.patience > 0, f"patience is {self.patience}. Use 1 or more, or None.")
        if self.dtype != "auto":
            check_dtype(self.dtype)

    def optimizer(self) -> AdamW:
        return AdamW(max(self.steps, 1), self.learning_rate, self.warmup_fraction, self.weight_decay, self.clip_norm)

    def _require_not_negative(self, *names: str) -> None:
        for name in names:
            require(getattr(self, name) >= 0, f"{name} is {getattr(self, name)}. Use 0 or more.")


@dataclasses.dataclass(frozen=True)
class TrainConfig(RunConfig):
    """A run that trains a SymTime model. `RunConfig` has the other settings.

    Attributes:
        model: The model to train. By default it has the settings of `init_from`, or else those of `ModelSpec()`.
        init_from: See `Origin`.
        duration_init_from: See `Origin`.
        unit_loss_weight: The weight of distance and duration losses beside the relation's.
        swap_rate: How often the two events of a start hypothesis trade places.
        frozen_share: See `AdamW`. Those layers read each question only once, and so a step is much faster.
        frozen_int8: Run those layers in eight bits, on the CPU. It needs the `fast` extra.
    """

    model: ModelSpec = _AS_ITS_START
    init_from: str | None = None
    _: dataclasses.KW_ONLY
    duration_init_from: str | None = None
    unit_loss_weight: float = 1.0
    swap_rate: float = 0.5
    frozen_share: float = AdamW.frozen_share
    frozen_int8: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is _AS_ITS_START:
            object.__setattr__(self, "model", inherited_spec(self.init_from, self.model_dir) or ModelSpec())
        require(isinstance(self.model, ModelSpec), f"model is {self.model!r}. Set it to @ModelSpec().")
        self.origin()
        self._require_not_negative("unit_loss_weight")
        check_swap_rate(self.swap_rate)
        require(
            bool(self.model.lora_rank) or not self.frozen_share,
            "Without an adapter the embeddings train too, and no layer is frozen. Set TrainConfig.frozen_share=0.",
        )

    def optimizer(self) -> AdamW:
        return dataclasses.replace(super().optimizer(), frozen_share=self.frozen_share)

    def origin(self) -> Origin:
        return Origin(self.model, self.init_from, self.duration_init_from, self.seed)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EncoderTrainConfig(RunConfig):
    """A run that teaches entailment to an encoder. `RunConfig` has the other settings.

    Attributes:
        base_model: A RoBERTa's or an XLM-R's name on Hugging Face, or its folder.
        lora_rank: The adapter's rank, or 0 to train every weight.
        lora_scale: The factor on the adapter's product.
        network: `transformer`, or `bilstm`, which takes only its word vectors from the base and leaves them frozen.
    """

    base_model: str = DEFAULT_ENCODER
    lora_rank: int = ModelSpec.lora_rank
    lora_scale: float = ModelSpec.lora_scale
    network: str = TRANSFORMER

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_not_negative("lora_rank")
        require(
            self.network in ENTAILMENT_NETWORKS,
            f"The network is {self.network!r}. Use one of: {', '.join(ENTAILMENT_NETWORKS)}.",
        )
        require(
            not any(source.kind or source.unit_balance for source in self.sources),
            "An encoder learns from premises and hypotheses, not from records. Unset Source.kind and unit_balance.",
        )
