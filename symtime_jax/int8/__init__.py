"""A Flax network on a CPU's eight-bit instructions, which XLA does not reach and ONNX Runtime does."""
