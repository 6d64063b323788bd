"""Trains the adapter with which `ask` points at events and times, on the questions of `chronologies:train`.

One adapter is trained on each half of the documents, so that `fit_asking` can read the other half with it. The one
that ships starts as the mean of the two, and has one more epoch on all. A half's adapter that is in the `--work` folder
already is not trained again.
"""

import argparse
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
import optax

from benchmarks.asking import half_of, labelled_documents, timelines_of
from benchmarks.pointer_lessons import Lesson, Teacher
from symtime_jax.inference.pointer import ADAPTER, BASE
from symtime_jax.inference.sentence_encoder import default_sentence_encoder
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.hardware import choose_dtype
from symtime_jax.nn.layers import with_kernels_in
from symtime_jax.nn.params import FlatParams, flatten, nest, prefixed
from symtime_jax.nn.pointer import PointerNetwork
from symtime_jax.timeline.ask.shortlist import Shortlister
from symtime_jax.timeline.ask.subjects import subjects_of
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.tokens.passages import EVENT, MOST_PLACES, TIME, MarkedSentence, PassageEncoder
from symtime_jax.training.optimizer import AdamW
from symtime_jax.weights.checkpoints import checksum
from symtime_jax.weights.hub import find_file, open_tensors, save_tensors
from symtime_jax.weights.pretrained import TOKENIZER, load_roberta
from symtime_jax.weights.saved_model import read_weights

_RANK, _BATCH, _WIDTH = 8, 4, 192
_LEARNING_RATE, _HEAD_RATE = 4e-4, 0.15  # The head's is a share of the adapter's.
_WITHHELD_SHARE = 0.08  # Of the lessons, which are given without the event that is meant, and so teach "none".
_SHUFFLE = 1.5  # By about so many ranks a sentence moves, so that each epoch has other passages.

logger = logging.getLogger(__name__)


class Example(NamedTuple):
    """A lesson, what the pointer reads for it, and the half of the documents that it is from."""

    lesson: Lesson
    question: str
    sentences: list[MarkedSentence]
    half: int


def examples_of(timelines: Path) -> Iterator[Example]:
    """Yields the examples of the documents that are not held out. `timelines` is as for `timelines_of`."""
    documents = labelled_documents("train")
    for document, timeline in zip(documents, timelines_of(documents, timelines), strict=True):
        text = ToldText(timeline.story, subjects_of(timeline.entries, timeline.events, timeline.not_happened))
        teacher, shortlister = Teacher(document, text), Shortlister(text, default_sentence_encoder().vectors)
        for lesson in (lesson for question in document["questions"] for lesson in teacher.lessons(question)):
            question, sentences, _ = shortlister.shortlist(lesson.slot)
            if lesson.events is not None or lesson.times is not None:
                yield Example(lesson, question, sentences, half_of(document))


def row_of(example: Example, encoder: PassageEncoder, random: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Returns an example's tokens, its ranges, and which places are right. A kind that has no label has none."""
    events, times = example.lesson.events, example.lesson.times
    ranks = np.arange(len(example.sentences)) + random.normal(0, _SHUFFLE, len(example.sentences))
    sentences = [example.sentences[number] for number in np.argsort(ranks)]
    meant = [each for each in sentences if any(place.sentence == each.number for place in events or ())]
    if meant and random.random() < _WITHHELD_SHARE:
        sentences, events, times = [each for each in sentences if each not in meant], frozenset(), frozenset()
    elif meant:
        sentences = [meant[0], *(each for each in sentences if each is not meant[0])]
    passage = encoder.passage(example.question, sentences, _WIDTH)
    is_right = np.zeros((2, MOST_PLACES), bool)
    for kind, right in ((EVENT, events), (TIME, times)):
        if right is not None:
            marks = [place in right for place in passage.places[kind]]
            is_right[kind, : 1 + len(marks)] = [not any(marks), *marks]
    return passage.tokens, passage.ranges, is_right


def train(examples: Sequence[Example], epochs: int, dtype: str, start: FlatParams | None = None) -> FlatParams:
    """Returns the adapter and the head. With no `start`, the head begins as the base's, which marks an answer."""
    encoder, random = PassageEncoder(find_file(BASE, TOKENIZER)), np.random.default_rng(0)
    architecture, base = load_roberta(BASE)
    rank, learning_rate = (2 * _RANK, _LEARNING_RATE / 2) if start else (_RANK, _LEARNING_RATE)
    network = PointerNetwork(RobertaConfig(architecture, lora_rank=rank, dtype=dtype))
    frozen = jax.device_put(prefixed("encoder", with_kernels_in(dtype, base)))
    tokens, ranges, _ = row_of(examples[0], encoder, random)
    initial = flatten(nn.unbox(jax.jit(network.init)(jax.random.key(0), tokens[None], ranges[None])["params"]))
    params = {path: value for path, value in initial.items() if path not in frozen}
    with open_tensors(BASE) as tensors:
        params["head"] = params["head"].at[-1, :, TIME].set(tensors["qa_outputs.weight"]().T / 2)
    params |= {path: value.astype(np.float32) for path, value in (start or {}).items()}

    order = np.concatenate([random.permutation(len(examples)) for _ in range(epochs)])
    batches = order[: len(order) // _BATCH * _BATCH].reshape(-1, _BATCH)
    slower_head = optax.masked(optax.scale(_HEAD_RATE), {path: path == "head" for path in params})
    optimizer = optax.chain(AdamW(len(batches), learning_rate).transformation(), slower_head)

    def loss(params: FlatParams, frozen: FlatParams, batch: Sequence[jax.Array]) -> tuple[jax.Array, jax.Array]:
        tokens, ranges, is_right = batch
        chances = jax.nn.log_softmax(network.apply({"params": nest(frozen | params)}, tokens, ranges))
        is_known = is_right.any(axis=-1, keepdims=True)
        by_kind = -jax.nn.logsumexp(chances, axis=-1, where=is_right | ~is_known).mean(axis=0)
        return by_kind.sum(), by_kind

    @jax.jit
    def step(params: FlatParams, state: Any, frozen: FlatParams, batch: Sequence[jax.Array]) -> tuple[Any, ...]:
        gradients, by_kind = jax.grad(loss, has_aux=True)(params, frozen, batch)
        updates, state = optimizer.update(gradients, state, params)
        return optax.apply_updates(params, updates), state, by_kind

    state, losses = optimizer.init(params), []
    for numbers in batches:
        rows = [row_of(examples[number], encoder, random) for number in numbers]
        params, state, by_kind = step(params, state, frozen, tuple(map(np.stack, zip(*rows, strict=True))))
        losses.append(np.asarray(by_kind))
        if len(losses) % 50 == 0:
            logger.info("Step %d of %d: events %.2f, times %.2f", len(losses), len(batches), *np.mean(losses[-50:], 0))
    return {path: np.asarray(value, np.float16) for path, value in params.items()}


def mean_of(adapters: Sequence[FlatParams]) -> FlatParams:
    """Returns the adapter that changes each matrix by the mean of what these do. Its rank is the sum of theirs."""
    mean = {"head": np.mean([each["head"] for each in adapters], axis=0)}
    for path in adapters[0]:
        if path.endswith("lora_down"):
            mean[path] = np.concatenate([each[path] for each in adapters], axis=-2)
        elif path.endswith("lora_up"):
            mean[path] = np.concatenate([each[path] for each in adapters], axis=-1) / len(adapters)
    return mean


def _save(path: Path, params: FlatParams) -> None:
    save_tensors(path, params, {"checksum": checksum(params)}, like=Path(__file__))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timelines", type=Path, required=True, help="As for benchmarks.fit_asking.")
    parser.add_argument("--work", type=Path, required=True, help="A folder for the halves' adapters.")
    parser.add_argument("--output", type=Path, default=ADAPTER)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--dtype", default="auto")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    examples, dtype = list(examples_of(arguments.timelines)), choose_dtype(arguments.dtype)
    arguments.work.mkdir(parents=True, exist_ok=True)
    paths = [arguments.work / f"without_{half}.safetensors" for half in (0, 1)]
    for half, path in enumerate(paths):
        if not path.exists():
            others = [each for each in examples if each.half != half]
            _save(path, train(others, arguments.epochs, dtype))
    _save(arguments.output, train(examples, 1, dtype, start=mean_of(list(map(read_weights, paths)))))


if __name__ == "__main__":
    main()
