"""Speed, as ratios against peers in one run. See docs/results.md."""

import symtime_jax.int8  # noqa: F401  It turns ONNX Runtime's telemetry off, for the peers too.
