"""The earlier home of `core.paths`, which programs may import."""

from symtime_jax.core.paths import absolute, as_path, is_in_bucket

__all__ = ["absolute", "as_path", "is_in_bucket"]
