"""Running a Flax network on a CPU's eight-bit instructions, which ONNX Runtime can use and XLA cannot.

`translation.py` exports a network to ONNX, `programs.py` caches and runs the export, and `runners.py` feeds it text.
"""

import os

# The runtime reports to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
