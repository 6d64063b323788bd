"""A Flax network on a CPU's eight-bit instructions, which XLA does not reach and ONNX Runtime does."""

import os

# The runtime reports to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
