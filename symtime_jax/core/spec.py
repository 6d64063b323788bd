"""`ModelSpec`: the choices that make a model what it is."""

from __future__ import annotations

import dataclasses

from symtime_jax.core.errors import check_types, require
from symtime_jax.core.prompts import ONE_PASS_PROMPT, PROMPTS, Prompt
from symtime_jax.core.rules import find_rule, needs

MIN_WINDOW, MAX_WINDOW = 64, 2048
READ_ONCE = "document"  # The value of `ModelSpec.prompt` for the read-once model, which has no prompt.


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """The choices that training and prediction must agree on.

    Attributes:
        base_model: A T5's name on Hugging Face, or its folder.
        prompt: `question` or `paper`; or `document` for the read-once form, whose encoder is asked no question.
        rule: How end times are worked out: `probabilistic`, `paper`, `direct`, or `blended`, which averages the
            log-odds of `probabilistic` and `direct`. `register_rule` adds others.
        shared: One T5 answers both order and duration questions; otherwise each has its own.
        lora_rank: The adapter's rank, or 0 to train every weight.
        lora_scale: The factor on the adapter's product.
        window: The most tokens in one question; longer stories are shortened. Documents are cut into such windows.
        story_in_duration: Duration questions show the story too.
        one_pass: One question about two events gives their order, their distance and both durations, whichever of
            them is asked about. It needs the `question` prompt. It has no effect on separate T5s, nor under the
            `direct` rule, which uses no duration.
        layers_apart: This many of the encoder's lowest layers read the story and the question each on its own, so that
            one reading of a story serves all of its questions. It needs the `question` prompt.
    """

    base_model: str = "google/flan-t5-base"
    prompt: str = "question"
    rule: str = "probabilistic"
    shared: bool = True
    lora_rank: int = 8
    lora_scale: float = 2.0
    window: int = 512
    story_in_duration: bool = False
    one_pass: bool = False
    layers_apart: int = 0

    def __post_init__(self) -> None:
        check_types(self)
        prompts = (*PROMPTS, READ_ONCE)
        require(self.prompt in prompts, f"The prompt is {self.prompt!r}. Use one of: {', '.join(prompts)}.")
        find_rule(self.rule)
        require(
            not self.reads_once or (self.shared and self.rule == "probabilistic"),
            "The read-once model is one encoder under one rule. Set shared=True and rule='probabilistic'.",
        )
        require(
            not self.one_pass or self.prompt == "question",
            f"The one-pass form needs the prompt 'question', not {self.prompt!r}. Set one_pass=False.",
        )
        require(self.layers_apart >= 0, f"layers_apart is {self.layers_apart}. Use a number of layers, or 0 for none.")
        require(
            not self.layers_apart or self.prompt == "question",
            f"Reading a story apart needs the prompt 'question', not {self.prompt!r}. Set layers_apart=0.",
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
    def asks_once(self) -> bool:
        """Whether `one_pass` is set and has its effect."""
        return self.one_pass and self.shared and self.is_symbolic

    @property
    def wording(self) -> Prompt:
        """The prompt by which the model is asked. The read-once model has none."""
        return ONE_PASS_PROMPT if self.asks_once else PROMPTS[self.prompt]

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
        learnt = self.rule, *find_rule(self.rule).parts
        require(rule in (None, *learnt), f"This model has not learnt the rule {rule!r}. Use {' or '.join(learnt)}.")
        return dataclasses.replace(self, rule=rule or self.rule)
