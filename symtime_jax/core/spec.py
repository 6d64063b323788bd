"""`ModelSpec`: the choices that make a model what it is, and the questions that each rule needs."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from symtime_jax.core.errors import check_types, require
from symtime_jax.core.prompts import PROMPTS

RULES = ("paper", "probabilistic", "direct", "blended")


class Needs(NamedTuple):
    """The questions that the model is asked about one pair of events.

    Attributes:
        comparator: Whether the order question is about A's start (`starts`) or its end (`ends`).
        duration: A second question asks how long A lasts.
        direct: A further order question asks about A's end directly.
    """

    comparator: str = "starts"
    duration: bool = False
    direct: bool = False


def needs(rule: str, with_end: bool = True) -> Needs:
    """Returns the questions that a rule needs for one pair. Without `with_end`, only the two starts are compared."""
    if not with_end:
        return Needs()
    if rule == "direct":
        return Needs("ends")
    return Needs(duration=True, direct=rule == "blended")


def check_rule(rule: str) -> None:
    """Raises `ConfigError` unless `rule` is one of `RULES`."""
    require(rule in RULES, f"The rule is {rule!r}. Use one of: {', '.join(RULES)}.")


def learnt_with(rule: str) -> tuple[str, ...]:
    """Returns the rules by which a model can answer if it was trained under `rule`."""
    return (rule, "probabilistic", "direct") if rule == "blended" else (rule,)


MIN_WINDOW, MAX_WINDOW = 64, 2048
READ_ONCE = "document"  # The value of `ModelSpec.prompt` for the read-once model, which has no prompt.


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """The choices that training and prediction must agree on.

    Attributes:
        base_model: A T5's name on Hugging Face, or its folder.
        prompt: `question` or `paper`; or `document` for the read-once form, whose encoder is asked no question.
        rule: How end times are worked out: `probabilistic`, `paper`, `direct`, or `blended`, which averages the
            log-odds of `probabilistic` and `direct`.
        shared: One T5 answers both order and duration questions; otherwise each has its own.
        lora_rank: The adapter's rank, or 0 to train every weight.
        lora_scale: The factor on the adapter's product.
        window: The most tokens in one question; longer stories are shortened. Documents are cut into such windows.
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
        prompts = (*PROMPTS, READ_ONCE)
        require(self.prompt in prompts, f"The prompt is {self.prompt!r}. Use one of: {', '.join(prompts)}.")
        check_rule(self.rule)
        require(
            not self.reads_once or (self.shared and self.rule == "probabilistic"),
            "The read-once model is one encoder under one rule. Set shared=True and rule='probabilistic'.",
        )
        require(self.lora_rank >= 0, f"lora_rank is {self.lora_rank}. Use a positive rank, or 0 for no adapter.")
        require(
            MIN_WINDOW <= self.window <= MAX_WINDOW and self.window % 2 == 0,
            f"The window is {self.window} tokens. Use an even number from {MIN_WINDOW} to {MAX_WINDOW}.",
        )

    @property
    def reads_once(self) -> bool:
        """Whether the model reads a whole document once, where the others are asked about each pair."""
        return self.prompt == READ_ONCE

    @property
    def is_symbolic(self) -> bool:
        """Whether an end is worked out from a start, a distance and a duration."""
        return needs(self.rule).duration

    @property
    def is_blended(self) -> bool:
        """Whether the symbolic answer about an end is averaged with a direct one."""
        return needs(self.rule).direct

    def answering_by(self, rule: str | None) -> "ModelSpec":
        """Returns the spec with `rule`, which the model must have learnt. None keeps its own rule."""
        learnt = learnt_with(self.rule)
        require(rule in (None, *learnt), f"This model has not learnt the rule {rule!r}. Use {' or '.join(learnt)}.")
        return dataclasses.replace(self, rule=rule or self.rule)
