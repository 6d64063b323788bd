"""The network of a t5x job."""

from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture, T5Config, choose_dtype
from symtime_jax.nn.network import SymTimeNetwork


def build(
    spec: ModelSpec,
    architecture: Architecture,
    dtype: str = "auto",
    dropout_rate: float = 0.0,
    inner_dropout_rate: float = 0.0,
    remat: bool = False,
    cudnn_attention: bool = False,
) -> SymTimeNetwork:
    """The options are those of `T5Config`. cuDNN is off unless asked for, as it is untried on a mesh."""
    config = T5Config(
        architecture,
        lora_rank=spec.lora_rank,
        lora_scale=spec.lora_scale,
        dtype=choose_dtype(dtype),
        dropout_rate=dropout_rate,
        inner_dropout_rate=inner_dropout_rate,
        remat=remat,
        cudnn_attention=cudnn_attention,
    )
    return SymTimeNetwork(config, spec)
