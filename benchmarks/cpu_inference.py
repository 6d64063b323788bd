"""TRACIE's hypotheses on a CPU, from text to answers, beside each peer at its best.

A peer is the plain script that a user would write: it asks each pair one way, and each duration without its story.
It gets weights that were trained for such questions, which the one-pass default goes on from, and which are as large.
`speedup_on_the_same_questions` leaves the one-pass form's gain out, and compares the runtimes alone.
"""

import argparse
import dataclasses
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from benchmarks import ceiling, timing
from benchmarks.cpu_peers import CTranslate2, OnnxRuntime, Peer, Transformers, at_its_best
from symtime_jax import Prediction, SymTime
from symtime_jax.core.hypotheses import Query
from symtime_jax.datasets.fields import parse_labelled_query
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import CheckedFile
from symtime_jax.inference.question_scorer import QuestionScorer
from symtime_jax.int8.runners import Int8T5Runner
from symtime_jax.io.files import cores
from symtime_jax.nn.hardware import has_bfloat16_instructions, vector_instructions
from symtime_jax.nn.params import under
from symtime_jax.nn.values import HEAD, ORDER_MODEL
from symtime_jax.tokens.packing import Encoded
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.saved_model import SavedModel
from symtime_jax.weights.transformers_folder import export_to_transformers

EXACT, KERNELS = "symtime, float32", "symtime, the peers' questions"
_BATCH_SIZES = (4, 8, 16)


def tuned_peers(saved: SavedModel, folder: Path, sample: Sequence[Encoded]) -> dict[str, Peer]:
    if not folder.exists():
        export_to_transformers(saved, folder)
    peers = {
        "ctranslate2, int8": functools.partial(CTranslate2, folder),
        "onnxruntime, int8": functools.partial(OnnxRuntime, folder),
    }
    if has_bfloat16_instructions():
        peers["transformers, bfloat16"] = functools.partial(Transformers, folder, dtype=torch.bfloat16)
    return {name: at_its_best(peer, lambda built: built.answer(sample), _BATCH_SIZES) for name, peer in peers.items()}


def distinct_questions(encoder: QuestionEncoder, queries: Sequence[Query]) -> list[Encoded]:
    asked = (question for story, claim in queries for question in encoder.questions(story, claim.comparison))
    return [encoder.encode(question) for question in dict.fromkeys(asked) if question]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="labelled hypotheses, such as tracie:test")
    parser.add_argument("--model", default="symtime-base")
    parser.add_argument("--peers-model", default="symtime-base-v2", help="one of the same size, with a single T5")
    parser.add_argument("--every", type=int, default=20, help="take every n-th story")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the peers' copies of their model")
    options = parser.parse_args()

    labelled = [each for _, each in CheckedFile(find_data(options.file), parse_labelled_query)]
    stories = set(list(dict.fromkeys(query.story for query, _ in labelled))[:: options.every])
    queries, truths = zip(*(each for each in labelled if each[0].story in stories), strict=True)
    saved = SavedModel.open(options.peers_model)
    manifest, head = saved.manifest, under(HEAD, saved.trained_params())
    plain = dataclasses.replace(manifest.spec, story_in_duration=False, one_pass=False, layers_apart=0)
    encoder = QuestionEncoder(plain, saved.vocabulary())
    questions = distinct_questions(encoder, queries)
    with tempfile.TemporaryDirectory() as scratch:
        peers = tuned_peers(saved, options.keep or Path(scratch, "model"), questions[: 16 * cores()])
    models = {
        timing.PRODUCT: SymTime.load(options.model, dtype="int8"),
        EXACT: SymTime.load(options.model, dtype="float32"),
    }
    for name, runner in {KERNELS: Int8T5Runner(saved, saved.trained_params()), **peers}.items():
        models[name] = SymTime(QuestionScorer(encoder, {ORDER_MODEL: runner}, head), (), manifest.temperature)
    answers: dict[str, list[Prediction]] = {}
    computed = {}

    def answer(name: str, asked: Sequence[Query] = queries) -> None:
        models[name].forget()
        before = models[name].questions_computed
        answers[name] = list(models[name].predict_stream(asked, model_only=True))
        computed[name] = models[name].questions_computed - before

    for name in models:
        answer(name, queries[: 2 * len(queries) // len(stories)])  # Enough to compile every shape.
    seconds = timing.race({name: functools.partial(answer, name) for name in models}, options.rounds)
    holds = {name: np.array([each.holds for each in found]) for name, found in answers.items()}
    highest = ceiling.int8_operations_a_second(manifest.architecture)
    operations = sum(ceiling.operations(manifest.architecture, len(q.tokens), len(q.decoder_prefix)) for q in questions)
    timing.report(
        seconds,
        cores=cores(),
        vector_instructions=vector_instructions(),
        hypotheses=len(queries),
        tokens=sum(len(question.tokens) for question in questions),
        questions=computed,
        tunings={name: peer.tuning._asdict() for name, peer in peers.items()},
        accuracy={name: round(100 * np.mean(said == truths), 1) for name, said in holds.items()},
        answers_as_in_float32={name: round(100 * np.mean(said == holds[EXACT]), 1) for name, said in holds.items()},
        ceiling_in_giga_operations_a_second=round(highest / 1e9),
        share_of_ceiling=round(operations / np.median(seconds[KERNELS]) / highest, 2),
        speedup_on_the_same_questions=timing.speedups(seconds, KERNELS),
    )


if __name__ == "__main__":
    main()
