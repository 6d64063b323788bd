"""A step of full fine-tuning beside transformers: bfloat16 products, float32 weights, clipping, AdamW, no dropout."""

from collections.abc import Callable

import jax
import numpy as np
import torch

from benchmarks import peers, random_models, timing
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.nn.config import Architecture
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.values import UNLABELLED, Inputs, Labels, TokenRows
from symtime_jax.training.config import Source, TrainConfig
from symtime_jax.training.steps import Stepper, build_network


def our_step(architecture: Architecture, rows: TokenRows, relations: np.ndarray) -> Callable[[], float]:
    spec = ModelSpec(prompt=peers.PROMPT, rule="direct", lora_rank=0)
    config = TrainConfig("unused", [Source("unused")], steps=1000, model=spec, dtype="bfloat16", dropout_rate=0.0)
    network = build_network(architecture, config)
    stepper = Stepper(network, {}, config)
    state = stepper.initial_state(random_models.random_params(network, SymTimeNetwork.smallest_inputs()))
    count, length = rows.decoder_tokens.shape
    slots, unlabelled = np.arange(1, count + 1) * length - 1, np.full(count, UNLABELLED)
    inputs, labels = Inputs(rows, None, slots, slots, np.zeros(count, bool)), Labels(relations, unlabelled, unlabelled)

    def step() -> float:
        nonlocal state
        state, metrics = jax.block_until_ready(stepper.train(state, inputs, labels, 0))
        return float(metrics["loss"])

    return step


def transformers_step(
    architecture: Architecture, rows: TokenRows, relations: np.ndarray, compiled: bool
) -> Callable[[], float]:
    device = random_models.torch_device()
    model = peers.random_transformers_t5(architecture, device).train()
    if compiled:
        # Block by block, so that one compilation serves them all. The whole encoder's backward pass takes minutes.
        for block in model.encoder.block:
            block.compile()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4, weight_decay=0.0, fused=True)

    def step() -> float:
        tokens, prefixes, labels = (torch.from_numpy(array).long().to(device) for array in (*rows[:2], relations))
        with torch.autocast(device, torch.bfloat16):
            logits = model(tokens, attention_mask=tokens > 0, decoder_input_ids=prefixes, use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(logits[:, 0, peers.ANSWER_IDS[:2]].float(), labels)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()  # Waits for everything queued before it.

    return step


def main() -> None:
    parser = random_models.argument_parser(__doc__)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--length", type=int, default=256)
    options = parser.parse_args()

    random, architecture = np.random.default_rng(0), random_models.ARCHITECTURES[options.size]
    prefixes = np.tile(PROMPTS[peers.PROMPT].order_prefix, (options.batch_size, 1))
    rows = TokenRows(random.integers(2, 32000, (options.batch_size, options.length)), prefixes)
    relations = random.integers(0, 2, options.batch_size)
    systems = {
        timing.PRODUCT: our_step(architecture, rows, relations),
        "transformers": transformers_step(architecture, rows, relations, not options.no_compile),
    }
    timing.race(systems, rounds=2)  # Compiles, and creates the optimisers' state.
    timing.report(
        timing.race(systems, options.rounds),
        device=jax.devices()[0].device_kind,
        size=options.size,
        peer_compiled=not options.no_compile,
        batch=[options.batch_size, options.length],
    )


if __name__ == "__main__":
    main()
