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

# The default of `TrainConfig.model`. It is compared with `is`, so that a user's own `ModelSpec()` counts as a choice.
_NOT_CHOSEN = ModelSpec()


@dataclasses.dataclass(frozen=True)
class Source:
    """One data set, file or kind of extracted record in the training mixture.

    Attributes:
        path: The name of a data set, or the path of a file or a folder of records. A path is looked for in the
            current folder and in the data folder.
        weight: How often this source's examples are drawn, relative to the other sources. At 0 it is not read.
        dev_fraction: The share of the stories (for records, of the documents) that is held out as the dev set, which
            chooses the best step. If all the documents would fall on one side, a tenth is held out. For a data set
            that is given by name, any share above 0 holds out that data set's own `validation` split.
        kind: Which records to take from a folder: `order`, `distance`, `duration` or `paragraph`.
        unit_balance: How far to even out the units of distance and duration. At 0 each unit is drawn as often as it
            occurs, and at 1 all are drawn equally often.
        max_story_characters: Examples with a longer story are left out. Short stories train faster.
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
    """The settings that every training run has, whatever its network.

    Attributes:
        model_dir: The folder that the run writes to. If it holds a checkpoint of the same run, training resumes.
        sources: The data to train on, mixed by their weights.
        steps: The most optimiser steps to take. At 0 the run only stores the weights that it starts from.
        batch_size: The number of examples in a step, over all devices. A read-once model counts rows of windows.
        learning_rate: The peak learning rate. The rate rises linearly to it, and then falls linearly to 0 at `steps`.
        warmup_fraction: The share of `steps` during which the learning rate rises.
        weight_decay: How strongly AdamW pulls the trained weights towards 0. At 0 there is no decay.
        clip_norm: A gradient whose global norm is larger than this is scaled down to it.
        dropout_rate: The dropout on what each sublayer adds to the residual stream.
        inner_dropout_rate: The dropout on embeddings and attention weights, and on a T5's hidden units and final norm.
        dtype: The type of the matrix products: `float32`, `bfloat16`, or `auto` for bfloat16 on a TPU or a recent GPU
            and float32 elsewhere. Trained weights are always float32.
        remat: Whether to recompute each layer in the backward pass, which saves memory and costs time.
        seed: The seed of the dev split, the order of examples, the initial adapter and dropout.
        eval_period: The number of steps between scorings on the dev set. The last step is scored too.
        min_steps: No earlier step is chosen as the best, since a small dev set can flatter a half-trained model.
        patience: The run stops early after this many dev scores in a row below the best. With None it never does.
        checkpoint_period: The number of steps between checkpoints. The last step is saved too.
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
        self.optimizer()  # Building it checks its settings.
        for name in ("batch_size", "eval_period", "checkpoint_period"):
            require(getattr(self, name) > 0, f"{name} is {getattr(self, name)}. Use a positive number.")
        for name in ("dropout_rate", "inner_dropout_rate"):
            require(0 <= getattr(self, name) < 1, f"{name} is {getattr(self, name)}. Use a share from 0 to below 1.")
        require(self.patience is None or self.patience > 0, f"patience is {self.patience}. Use 1 or more, or None.")
        if self.dtype != "auto":
            check_dtype(self.dtype)

    def optimizer(self) -> AdamW:
        """Returns the run's optimiser, or raises `ConfigError` if one of its settings is out of range."""
        return AdamW(max(self.steps, 1), self.learning_rate, self.warmup_fraction, self.weight_decay, self.clip_norm)

    def _require_not_negative(self, *names: str) -> None:
        for name in names:
            require(getattr(self, name) >= 0, f"{name} is {getattr(self, name)}. Use 0 or more.")


@dataclasses.dataclass(frozen=True)
class TrainConfig(RunConfig):
    """The settings of a run that trains a SymTime model, in addition to those of `RunConfig`.

    Attributes:
        model: The model to train. By default it has the settings of `init_from`, or else those of `ModelSpec()`.
        init_from: A trained model to start from, in place of the base T5 alone. A model with separate order and
            duration T5s can start from a shared one. The reverse is not possible.
        duration_init_from: A trained model that only the duration T5 starts from. It needs `ModelSpec.shared=False`.
        unit_loss_weight: The weight of the distance and duration losses. The before-or-after loss has a weight of 1.
        swap_rate: How often the two events of a start hypothesis trade places, with the label reversed to match.
        frozen_share: The share of the encoder's layers, from the lowest up, that is not trained. Those layers read
            each question only once, so a step is much faster. It needs an adapter (`ModelSpec.lora_rank` above 0).
        frozen_int8: Whether to run the frozen layers in eight bits, on the CPU. It needs the `fast` extra.
        teacher: A trained model to learn from, beside the labels. It is asked about each training example, and its
            probabilities for the order, the distance and the duration are the targets.
        teacher_share: The part of each example's loss that is measured against the teacher. The labels have the rest.
        new_pair_rate: How often an example's second event is replaced by another of its story. Such a pair has no
            label, and is learnt from the teacher alone.
    """

    model: ModelSpec = _NOT_CHOSEN
    init_from: str | None = None
    _: dataclasses.KW_ONLY
    duration_init_from: str | None = None
    unit_loss_weight: float = 1.0
    swap_rate: float = 0.5
    frozen_share: float = AdamW.frozen_share
    frozen_int8: bool = False
    teacher: str | None = None
    teacher_share: float = 0.5
    new_pair_rate: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model is _NOT_CHOSEN:
            object.__setattr__(self, "model", inherited_spec(self.init_from, self.model_dir) or ModelSpec())
        require(isinstance(self.model, ModelSpec), f"model is {self.model!r}. Set it to @ModelSpec().")
        self.origin()  # Building it checks its settings.
        self._require_not_negative("unit_loss_weight")
        check_swap_rate(self.swap_rate)
        require(0 <= self.teacher_share <= 1, f"teacher_share is {self.teacher_share}. Use a share from 0 to 1.")
        require(0 <= self.new_pair_rate <= 1, f"new_pair_rate is {self.new_pair_rate}. Use a share from 0 to 1.")
        require(
            self.teacher is not None or not self.new_pair_rate,
            "New pairs have no labels, so they need a teacher. Set TrainConfig.teacher, or new_pair_rate=0.",
        )
        require(
            self.teacher is None or not self.model.reads_once,
            "A read-once model takes no teacher. Unset TrainConfig.teacher, and train on what `symtime teach` writes.",
        )
        require(
            bool(self.model.lora_rank) or not self.frozen_share,
            "Without an adapter the embeddings train too, and no layer is frozen. Set TrainConfig.frozen_share=0.",
        )

    def optimizer(self) -> AdamW:
        """Returns the run's optimiser, which leaves the frozen layers unchanged."""
        return dataclasses.replace(super().optimizer(), frozen_share=self.frozen_share)

    def origin(self) -> Origin:
        """Returns the description of where the run's first weights come from."""
        return Origin(self.model, self.init_from, self.duration_init_from, self.seed)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EncoderTrainConfig(RunConfig):
    """The settings of a run that teaches entailment to an encoder, in addition to those of `RunConfig`.

    Attributes:
        base_model: The RoBERTa or XLM-R to start from, as a name on Hugging Face or a folder.
        lora_rank: The rank of the LoRA adapter, or 0 to train every weight.
        lora_scale: The factor by which the adapter's output is multiplied.
        network: `transformer` trains the base model. `bilstm` trains a BiLSTM on the base's frozen word vectors.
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
