"""From logical axes to a mesh of (`data`, `model`) devices."""

from __future__ import annotations

from typing import TYPE_CHECKING

import flax.linen as nn
import jax

if TYPE_CHECKING:
    from jaxtyping import Array


def logical_axis_rules(fully_sharded: bool = False) -> tuple[tuple[str, str | None], ...]:
    """Rows are split over `data` and matrices over `model`. Fully sharded weights are split over `data` too.

    An earlier rule wins a mesh axis, so activations give `data` to their rows and keep `embed` whole.
    `heads` names only the small position tables, which stay whole so that any number of heads fits any mesh.
    """
    whole = ("heads", "length", "relpos_buckets", "layers", "stack", "lora_rank")
    return (
        ("batch", "data"),
        ("vocab", "model"),
        ("mlp", "model"),
        ("joined_kv", "model"),
        ("embed", "data" if fully_sharded else None),
        *((axis, None) for axis in whole),
    )


def is_partitioned() -> bool:
    return bool(nn.get_logical_axis_rules())


def constrain(x: Array, *axes: str) -> Array:
    """Lays `x` out by the rules in force. Flax's own function does nothing under the kind of mesh that t5x opens."""
    return jax.lax.with_sharding_constraint(x, nn.logical_to_mesh_axes(axes)) if is_partitioned() else x
