"""The peers, each given the product's own distinct questions, sorted by length and batched."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from symtime_jax.core.prompts import PROMPTS
from symtime_jax.nn.config import Architecture
from symtime_jax.tokens.packing import Encoded

PROMPT = "question"
ANSWER_IDS = list(PROMPTS[PROMPT].answer_ids)


def random_transformers_t5(architecture: Architecture, device: str) -> Any:
    config = transformers.T5Config(
        d_model=architecture.width,
        d_ff=architecture.mlp_width,
        d_kv=architecture.head_width,
        num_heads=architecture.heads,
        num_layers=architecture.encoder_layers,
        num_decoder_layers=architecture.decoder_layers,
        feed_forward_proj=architecture.activation,
        dropout_rate=0.0,
    )
    with torch.device(device):
        return transformers.T5ForConditionalGeneration(config)


def sorted_batches(questions: Sequence[Encoded], size: int) -> Iterator[list[int]]:
    """Indices of questions of one kind and of like length."""
    order = sorted(range(len(questions)), key=lambda i: (len(questions[i].decoder_prefix), len(questions[i].tokens)))
    for _, kind in itertools.groupby(order, key=lambda index: len(questions[index].decoder_prefix)):
        while batch := list(itertools.islice(kind, size)):
            yield batch


@torch.inference_mode()
def transformers_unit_logits(model: Any, questions: Sequence[Encoded], batch_size: int) -> np.ndarray:
    """The seven unit logits at each question's last position. A batch is padded only to its longest row."""
    results = []
    for batch in sorted_batches(questions, batch_size):
        tokens = np.zeros((len(batch), len(questions[batch[-1]].tokens)), np.int64)
        for row, index in enumerate(batch):
            tokens[row, : len(questions[index].tokens)] = questions[index].tokens
        inputs = torch.from_numpy(tokens).to(model.device)
        prefixes = torch.tensor([questions[index].decoder_prefix for index in batch], device=model.device)
        logits = model(input_ids=inputs, attention_mask=inputs > 0, decoder_input_ids=prefixes, use_cache=False).logits
        results.append((batch, logits[:, -1, ANSWER_IDS[2:]]))
    answers = np.empty((len(questions), len(ANSWER_IDS) - 2), np.float32)
    for batch, logits in results:
        answers[batch] = logits.float().cpu().numpy()
    return answers
