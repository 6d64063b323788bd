"""What a SymTime model is, apart from its weights."""

import dataclasses

from symtime_jax.core.errors import require
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.settings import check_types

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
TRANSFORMER, BILSTM = ENTAILMENT_NETWORKS = ("transformer", "bilstm")
RULES = ("paper", "probabilistic", "direct", "blended")
RULES_WITH_TIES = ("probabilistic", "blended")
MIN_WINDOW, MAX_WINDOW = 64, 2048


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """The choices that training and prediction must agree on.

    Attributes:
        base_model: A T5's name on Hugging Face, or its folder.
        prompt: `question` or `paper`.
        rule: How end times are worked out: `probabilistic`, `paper`, `direct`, or `blended`, which averages the
            log-odds of `probabilistic` and `direct`.
        shared: One T5 answers both order and duration questions; otherwise each has its own.
        lora_rank: The adapter's rank, or 0 to train every weight.
        lora_scale: The factor on the adapter's product.
        window: The most tokens in one question; longer stories are shortened.
        story_in_duration: Duration questions show the story too.
    """

    base_model: str = "google/flan-t5-base"
    prompt: str = "question"
    rule: str = "probabilistic"
    shared: bool = True
    lora_rank: int = 8
    lora_scale: float = 2.0
    window: int = 512
    story_in_duration: bool = False

    def __post_init__(self) -> None:
        check_types(self)
        require(self.prompt in PROMPTS, f"The prompt is {self.prompt!r}. Use one of: {', '.join(PROMPTS)}.")
        require(self.rule in RULES, f"The rule is {self.rule!r}. Use one of: {', '.join(RULES)}.")
        require(self.lora_rank >= 0, f"lora_rank is {self.lora_rank}. Use a positive rank, or 0 for no adapter.")
        require(
            MIN_WINDOW <= self.window <= MAX_WINDOW and self.window % 2 == 0,
            f"The window is {self.window} tokens. Use an even number from {MIN_WINDOW} to {MAX_WINDOW}.",
        )

    @property
    def is_symbolic(self) -> bool:
        return self.rule != "direct"

    @property
    def is_blended(self) -> bool:
        return self.rule == "blended"

    def answering_by(self, rule: str | None) -> "ModelSpec":
        """The same model under one of the rules that it has learnt, or under its own."""
        learnt = (self.rule, "probabilistic", "direct") if self.is_blended else (self.rule,)
        require(rule in (None, *learnt), f"This model has not learnt the rule {rule!r}. Use {' or '.join(learnt)}.")
        return dataclasses.replace(self, rule=rule or self.rule)
