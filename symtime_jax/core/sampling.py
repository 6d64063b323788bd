"""How examples are split, balanced and varied. The built-in trainer and the seqio tasks both follow this."""

import dataclasses
import hashlib
from collections.abc import Sequence

from symtime_jax.core.errors import require
from symtime_jax.core.examples import AnyExample, OrderExample, ParagraphExample


def is_held_out(document: str, fraction: float) -> bool:
    """Decided by the name alone, so a document stays in its split whatever else the corpus holds."""
    return _draw_for(document) < fraction


def check_unit_balance(balance: float) -> None:
    require(0 <= balance <= 1, f"unit_balance is {balance}. Use a number from 0 (as they occur) to 1 (all equal).")


def check_swap_rate(rate: float) -> None:
    require(0 <= rate <= 1, f"swap_rate is {rate}. Use a share from 0 to 1.")


def unit_shares(counts: Sequence[int], balance: float) -> list[float]:
    """How often each unit is drawn: in proportion to its count to the power of 1 − `balance`."""
    weights = [count ** (1 - balance) if count else 0.0 for count in counts]
    return [weight / sum(weights) for weight in weights]


def for_training(example: AnyExample, draw: float, swap_rate: float) -> AnyExample:
    """The example as one pass shows it, given a uniform random `draw`.

    Questions always ask "before", so swapping the events makes half of them negative, and hides the order of telling.
    """
    if isinstance(example, ParagraphExample):
        return dataclasses.replace(example, seed=int(draw * 2**31))
    return example.swapped() if isinstance(example, OrderExample) and draw < swap_rate else example


def for_scoring(example: AnyExample) -> AnyExample:
    """Half of the extracted pairs are swapped, always the same ones: as found, nearly all distances are "before"."""
    return for_training(example, _draw_for(example.story), 0.5) if example.document else example


def _draw_for(text: str) -> float:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48
