"""The whole TRACIE test set in bfloat16, beside compiled transformers: random weights and tokens, real lengths."""

import json
from pathlib import Path

import jax
import numpy as np
import torch

from benchmarks import peers, random_models, timing
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference.t5_runner import T5Runner
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.t5 import T5
from symtime_jax.tokens.packing import Encoded

LENGTHS = Path(__file__).with_name("tracie_lengths.json")


def random_questions() -> list[Encoded]:
    random, prompt = np.random.default_rng(0), PROMPTS[peers.PROMPT]
    counts = json.loads(LENGTHS.read_text(encoding="utf-8"))
    return [
        Encoded(random.integers(2, 32000, int(length)).tolist(), prefix)
        for kind, prefix in (("order", prompt.order_prefix), ("duration", prompt.duration_prefix))
        for length, count in counts[kind].items()
        for _ in range(count)
    ]


def main() -> None:
    parser = random_models.argument_parser(__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every n-th question")
    parser.add_argument("--batch-size", type=int, default=256, help="the peer's batch size")
    options = parser.parse_args()

    architecture, device = random_models.ARCHITECTURES[options.size], random_models.torch_device()
    questions = random_questions()[:: options.every]
    tokens = np.ones((1, 2), np.int32)
    params = random_models.random_params(T5(T5Config(architecture)), tokens, tokens)
    runner = T5Runner(architecture, params, ModelSpec(prompt=peers.PROMPT), "bfloat16")
    model = peers.random_transformers_t5(architecture, device).to(torch.bfloat16).eval()
    if not options.no_compile:
        model.encoder.compile(dynamic=True)
    systems = {
        timing.PRODUCT: lambda: runner.answer(questions),
        "transformers": lambda: peers.transformers_unit_logits(model, questions, options.batch_size),
    }
    timing.race(systems, rounds=1)  # Compiles.
    timing.report(
        timing.race(systems, options.rounds),
        device=jax.devices()[0].device_kind,
        size=options.size,
        peer_compiled=not options.no_compile,
        questions=len(questions),
        tokens=sum(len(question.tokens) for question in questions),
        tokens_with_our_padding=sum(rows.encoder_tokens.size for rows, _ in runner.batches(questions)),
    )


if __name__ == "__main__":
    main()
