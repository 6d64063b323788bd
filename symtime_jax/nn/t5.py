"""T5 v1.0 and v1.1, with the call signatures of t5x's own network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np

from symtime_jax.core.errors import require
from symtime_jax.core.prompts import END_ID
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.layers import (
    CrossAttention,
    FeedForward,
    PositionBias,
    RMSNorm,
    SelfAttention,
    Visibility,
    constrain,
    masked,
    parameter,
    stacked,
)

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int

_BEFORE_NORM = "before_norm"  # A collection of its own, so that asking for it keeps no other layer's output.


class _VisibilityByLayer(NamedTuple):
    """Tokens see only their own part in the layers that read apart, and their whole segment above those."""

    bias: Float[Array, "1 H T T"]
    parts: Int[Array, "B T"]
    segments: Int[Array, "B T"]

    def of_layer(self, is_apart: Array) -> Visibility:
        return _within(self.bias, jnp.where(is_apart, self.parts, self.segments))


class _Layer(nn.Module):
    """An encoder layer or, given the encoder's output, a decoder layer. Its `number` counts from 0."""

    config: T5Config
    deterministic: bool
    cudnn: bool

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "B Q D"],
        number: Array,
        visibility: Visibility | _VisibilityByLayer,
        memory: tuple[Array, Array] | None,
    ) -> tuple[Float[Array, "B Q D"], None]:
        def add(x: Array, sublayer: nn.Module, *arguments: Any) -> Array:
            update = sublayer(RMSNorm(self.config, name=f"{sublayer.name}_norm")(x), *arguments)
            update = nn.Dropout(self.config.dropout_rate)(update, self.deterministic)
            return constrain(x + update, "batch", "length", "embed")

        if isinstance(visibility, _VisibilityByLayer):
            visibility = visibility.of_layer(number < self.config.layers_apart)
        x = add(x, SelfAttention(self.config, self.deterministic, self.cudnn, name="self_attention"), visibility)
        if memory is not None:
            x = add(x, CrossAttention(self.config, self.deterministic, name="cross_attention"), *memory)
        x = add(x, FeedForward(self.config, self.deterministic, name="mlp"))
        self.sow("intermediates", "output", x)  # Kept only for a caller who asks.
        return x, None


class _Stack(nn.Module):
    """What the encoder and the decoder share: a run of layers and a final norm."""

    config: T5Config

    def _run(
        self,
        x: Float[Array, "B Q D"],
        depth: int,
        visibility: Visibility | _VisibilityByLayer,
        deterministic: bool,
        memory: tuple[Array, Array] | None = None,
        cudnn: bool = False,
    ) -> Float[Array, "B Q D"]:
        layers = stacked(_Layer, depth, self.config.remat, in_axes=(0, nn.broadcast, nn.broadcast))
        dropout = nn.Dropout(self.config.inner_dropout_rate, deterministic=deterministic)
        numbers = np.arange(depth, dtype=np.int32)
        x, _ = layers(self.config, deterministic, cudnn, name="layers")(dropout(x), numbers, visibility, memory)
        if not self.is_initializing():  # t5x would store it with the weights.
            self.sow(_BEFORE_NORM, "output", x)
        return dropout(RMSNorm(self.config, name="final_norm")(x))


class _Encoder(_Stack):
    @nn.compact
    def __call__(
        self, x: Float[Array, "B T D"], tokens: Int[Array, "B T"], segment_ids: Array | None, deterministic: bool
    ) -> Float[Array, "B T D"]:
        config, length = self.config, x.shape[1]
        segments = _encoder_segments(tokens, segment_ids)
        bias = PositionBias(config, bidirectional=True, name="position_bias")(length)
        # cuDNN has no dropout and needs even lengths. The gradient of a bias for each row is left to XLA.
        has_bias_by_row = segment_ids is not None or config.layers_apart > 0
        can_train_fused = not (has_bias_by_row or config.inner_dropout_rate)
        cudnn = config.cudnn_attention and length % 2 == 0 and (deterministic or can_train_fused)
        bias = bias.astype(config.dtype) if cudnn else bias
        visibility: Visibility | _VisibilityByLayer
        if config.layers_apart:
            visibility = _VisibilityByLayer(bias, _parts(tokens, segments), segments)
        elif cudnn and not has_bias_by_row:
            visibility = Visibility(bias, jnp.maximum(jnp.count_nonzero(segments, axis=1), 1))
        else:
            visibility = _within(bias, segments)
        x = self._run(x, config.architecture.encoder_layers, visibility, deterministic, cudnn=cudnn)
        return jnp.where(segments[..., None] > 0, x, 0)


class _Decoder(_Stack):
    @nn.compact
    def __call__(
        self,
        x: Float[Array, "B S D"],
        segments: Int[Array, "B S"],
        encoded: Float[Array, "B T D"],
        encoder_segments: Int[Array, "B T"],
        deterministic: bool,
    ) -> Float[Array, "B S D"]:
        length = x.shape[1]
        bias = PositionBias(self.config, bidirectional=False, name="position_bias")(length)
        visible = (segments[:, :, None] == segments[:, None, :]) & jnp.tri(length, dtype=bool)
        memory = encoded, masked(0.0, segments[:, :, None] == encoder_segments[:, None, :])
        depth = self.config.architecture.decoder_layers
        return self._run(x, depth, Visibility(masked(bias, visible)), deterministic, memory)


class T5(nn.Module):
    """An encoder-decoder that scores given decoder inputs in one pass.

    Rows are padded on the right with 0. To pack several examples in a row, number them from 1 in the
    segment ids. Positions are relative, so the position arguments that t5x passes are not needed.
    """

    config: T5Config

    def setup(self) -> None:
        """Declares the embeddings, the encoder and the decoder."""
        architecture = self.config.architecture
        axes = {"vocab": architecture.vocabulary_size, "embed": architecture.width}
        self.embedding = parameter(self, "embedding", nn.initializers.normal(1.0), **axes)
        if not architecture.tied_embeddings:
            self.unembedding = parameter(self, "unembedding", nn.initializers.normal(architecture.width**-0.5), **axes)
        self.encoder = _Encoder(self.config)
        self.decoder = _Decoder(self.config)

    def encode(
        self,
        encoder_input_tokens: Int[Array, "B T"],
        encoder_segment_ids: Int[Array, "B T"] | None = None,
        enable_dropout: bool = True,
        states: Float[Array, "B T D"] | None = None,
    ) -> Float[Array, "B T D"]:
        """Returns the encoder's output for each token, with zeros for padding.

        If this encoder holds only the upper layers, pass the lower layers' output as `states`. It takes the place of
        the tokens' embeddings.
        """
        x = self._embed(encoder_input_tokens) if states is None else states.astype(jnp.float32)
        with self.config.precision():
            return self.encoder(x, encoder_input_tokens, encoder_segment_ids, not enable_dropout)

    def decode(
        self,
        encoded: Float[Array, "B T D"],
        encoder_input_tokens: Int[Array, "B T"],
        decoder_input_tokens: Int[Array, "B S"],
        decoder_target_tokens: Int[Array, "B S"] | None = None,
        encoder_segment_ids: Int[Array, "B T"] | None = None,
        decoder_segment_ids: Int[Array, "B S"] | None = None,
        decoder_positions: Int[Array, "B S"] | None = None,
        enable_dropout: bool = True,
        decode: bool = False,
        max_decode_length: int | None = None,
        output_ids: tuple[int, ...] | None = None,
    ) -> Float[Array, "B S V"]:
        """Returns float32 logits at each decoder position, for the whole vocabulary or for `output_ids` alone.

        `encoded` is the result of `encode`. The target tokens, the positions and `max_decode_length` are accepted for
        t5x's sake and ignored, and `decode` must be False.
        """
        require(not decode, "This T5 keeps no decoding cache. Pass the whole decoder input with decode=False.")
        require(
            (encoder_segment_ids is None) == (decoder_segment_ids is None),
            "Packed rows need segment ids for both the encoder and the decoder.",
        )
        architecture = self.config.architecture
        # Causal attention already hides the padding at the end of an unpacked row.
        segments = jnp.ones(decoder_input_tokens.shape, int) if decoder_segment_ids is None else decoder_segment_ids
        encoder_segments = _encoder_segments(encoder_input_tokens, encoder_segment_ids)
        matrix = self.embedding if architecture.tied_embeddings else self.unembedding
        if output_ids is not None:
            matrix = jnp.take(matrix, np.array(output_ids), axis=0, mode="clip")  # The export keeps only these rows.
        with self.config.precision():
            x = self.decoder(self._embed(decoder_input_tokens), segments, encoded, encoder_segments, not enable_dropout)
            logits = jnp.einsum("bsd,vd->bsv", x, matrix.astype(x.dtype), preferred_element_type=jnp.float32)
        return logits * architecture.width**-0.5 if architecture.scale_logits else logits

    def __call__(
        self,
        encoder_input_tokens: Int[Array, "B T"],
        decoder_input_tokens: Int[Array, "B S"],
        decoder_target_tokens: Int[Array, "B S"] | None = None,
        encoder_segment_ids: Int[Array, "B T"] | None = None,
        decoder_segment_ids: Int[Array, "B S"] | None = None,
        encoder_positions: Int[Array, "B T"] | None = None,
        decoder_positions: Int[Array, "B S"] | None = None,
        *,
        enable_dropout: bool = True,
        decode: bool = False,
        output_ids: tuple[int, ...] | None = None,
        encoder_states: Float[Array, "B T D"] | None = None,
    ) -> Float[Array, "B S V"]:
        return self.decode(
            self.encode(encoder_input_tokens, encoder_segment_ids, enable_dropout, encoder_states),
            encoder_input_tokens,
            decoder_input_tokens,
            encoder_segment_ids=encoder_segment_ids,
            decoder_segment_ids=decoder_segment_ids,
            enable_dropout=enable_dropout,
            decode=decode,
            output_ids=output_ids,
        )

    def _embed(self, tokens: Int[Array, "B Q"]) -> Float[Array, "B Q D"]:
        # t5x.eval initialises its model with float32 tokens.
        return self.embedding[tokens.astype(jnp.int32)].astype(jnp.float32)


def encoder_layers(
    t5: T5, params: dict[str, Any], tokens: Int[Array, "B T"], segments: Int[Array, "B T"]
) -> Float[Array, "L B T D"]:
    """Returns each encoder layer's output. The last has been through the final norm, as in transformers."""
    last, kept = t5.apply({"params": params}, tokens, segments, False, method=T5.encode, mutable="intermediates")
    [outputs] = kept["intermediates"]["encoder"]["layers"]["output"]
    return jnp.asarray(outputs).at[-1].set(last)


def raw_encoder_states(
    t5: T5, params: dict[str, Any], tokens: Int[Array, "B T"], segments: Int[Array, "B T"] | None = None
) -> Float[Array, "B T D"]:
    """Returns the last encoder layer's output before the final norm, which further layers can take as their input."""
    _, kept = t5.apply({"params": params}, tokens, segments, False, method=T5.encode, mutable=_BEFORE_NORM)
    [states] = kept[_BEFORE_NORM]["encoder"]["output"]
    return jnp.asarray(states)


def _encoder_segments(tokens: Int[Array, "B T"], segment_ids: Int[Array, "B T"] | None) -> Int[Array, "B T"]:
    return (tokens > 0).astype(jnp.int32) if segment_ids is None else segment_ids


def _parts(tokens: Int[Array, "B T"], segments: Int[Array, "B T"]) -> Int[Array, "B T"]:
    """Numbers the parts of a row, with 0 for padding. A part ends with an end token, or where its segment does."""
    is_end = (tokens == END_ID).astype(jnp.int32)
    ends_before = jnp.cumsum(is_end, axis=1) - is_end
    return jnp.where(segments > 0, segments + ends_before, 0)


def _within(bias: Float[Array, "1 H T T"], groups: Int[Array, "B T"]) -> Visibility:
    """Lets each token attend only to those of its own group."""
    return Visibility(masked(bias, groups[:, :, None] == groups[:, None, :]).astype(bias.dtype))
