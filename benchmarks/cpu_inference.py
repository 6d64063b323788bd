"""TRACIE's questions on a CPU, beside transformers and CTranslate2, all in float32 on the same weights."""

import argparse
import functools
import os
import tempfile
from pathlib import Path

import numpy as np
import transformers

from benchmarks import peers, timing
from benchmarks.questions import tracie_questions
from symtime_jax.model.scorer import T5Runner
from symtime_jax.store.pretrained import load_t5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="TRACIE's test file")
    parser.add_argument("--base-model", default="google/flan-t5-base")
    parser.add_argument("--every", type=int, default=20, help="take every n-th story")
    parser.add_argument("--batch-size", type=int, default=16, help="the peers' batch size")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    questions = tracie_questions(options.file, options.base_model, options.every)
    runner = T5Runner(*load_t5(options.base_model), peers.PROMPT, "float32")
    model = transformers.T5ForConditionalGeneration.from_pretrained(options.base_model).eval()
    cores = os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch) / "model"
        translators = {
            "ctranslate2, one worker": peers.CTranslate2(options.base_model, converted, workers=1, threads=cores),
            "ctranslate2, a worker a core": peers.CTranslate2(options.base_model, converted, workers=cores, threads=1),
        }
    sample = questions[: 2 * options.batch_size]
    ours = runner.answer(questions).unit[: len(sample)]
    difference = np.abs(ours - peers.transformers_unit_logits(model, sample, options.batch_size)).max()
    systems = {
        timing.PRODUCT: lambda: runner.answer(questions),
        "transformers": lambda: peers.transformers_unit_logits(model, questions, options.batch_size),
    }
    for name, translator in translators.items():
        translator.score(sample, options.batch_size)
        systems[name] = functools.partial(translator.score, questions, options.batch_size)
    timing.report(
        timing.race(systems, options.rounds),
        cores=cores,
        questions=len(questions),
        tokens=sum(len(question.tokens) for question in questions),
        tokens_with_our_padding=sum(rows.encoder_tokens.size for rows, _ in runner.batches(questions)),
        largest_logit_difference_from_transformers=float(difference),
    )


if __name__ == "__main__":
    main()
