"""Labelled documents on a CPU, from text to ordered pairs, beside each peer at its best on the same read-once model."""

import argparse
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ctranslate2
import jax
import numpy as np
import torch
import transformers
from ctranslate2.converters.transformers import T5Loader

from benchmarks import ceiling, timing
from benchmarks.cpu_peers import Tuning, at_its_best, quantised_session
from symtime_jax import SymTime
from symtime_jax.datasets.documents import parse_document
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import CheckedFile
from symtime_jax.inference.reader import Reader
from symtime_jax.inference.reader_scores import DocumentScores, score_documents
from symtime_jax.inference.window_runner import WIDTH_STEP
from symtime_jax.io.files import cores
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.hardware import has_bfloat16_instructions, vector_instructions
from symtime_jax.nn.params import nest, under
from symtime_jax.nn.reader import ReaderNetwork
from symtime_jax.nn.values import HEAD, Words
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.weights.pretrained import load_t5, save_t5
from symtime_jax.weights.saved_model import VOCABULARY, SavedModel

EXACT = "symtime, float32"

Encode = Callable[[np.ndarray], np.ndarray]  # From rows of tokens to the encoder's states.


class _Encoder(torch.nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.t5 = transformers.T5EncoderModel.from_pretrained(folder)

    def forward(self, tokens: torch.Tensor) -> Any:
        return self.t5(input_ids=tokens).last_hidden_state


def with_onnxruntime(folder: Path, tuning: Tuning) -> Encode:
    session = quantised_session(folder, _Encoder, {"tokens": {0: "rows", 1: "length"}}, tuning.threads)
    return lambda tokens: session.run(None, {"tokens": tokens})[0]


def with_ctranslate2(folder: Path, tuning: Tuning) -> Encode:
    """Its converter knows only whole T5s, so the encoder is taken out of one."""
    if not (converted := folder / "ctranslate2").exists():
        model = transformers.T5ForConditionalGeneration.from_pretrained(folder)
        spec = ctranslate2.specs.TransformerEncoderModelSpec(T5Loader().get_model_spec(model).encoder)
        spec.register_vocabulary(list(map(str, range(model.config.vocab_size))))
        spec.validate()
        spec.optimize("int8")
        converted.mkdir()
        spec.save(str(converted))
    encoder = ctranslate2.Encoder(
        str(converted), compute_type="int8", inter_threads=tuning.workers, intra_threads=tuning.threads
    )
    return lambda tokens: np.array(encoder.forward_batch(tokens.tolist()).last_hidden_state)


def with_transformers(folder: Path, tuning: Tuning) -> Encode:
    model = _Encoder(folder).to(torch.bfloat16).eval()

    @torch.inference_mode()
    def encode(tokens: np.ndarray) -> np.ndarray:
        torch.set_num_threads(tuning.threads)
        return model(torch.from_numpy(tokens)).float().numpy()

    return encode


class PeerRunner:
    """A peer's encoder under our heads. One window is a large enough batch."""

    def __init__(self, saved: SavedModel, peer: Callable[[Tuning], Encode], tuning: Tuning) -> None:
        self.config, self.tuning, self._encode = T5Config(saved.manifest.architecture), tuning, peer(tuning)
        network = ReaderNetwork(self.config, saved.manifest.spec)
        heads = {"params": {HEAD: nest(under(HEAD, saved.trained_params()))}}
        self._heads = jax.jit(lambda states: network.bind(heads).head.words(states))

    def words(self, windows: Sequence[Sequence[int]]) -> Iterator[Words]:
        with ThreadPoolExecutor(self.tuning.workers) as pool:
            yield from pool.map(self._words, windows)

    def _words(self, window: Sequence[int]) -> Words:
        [states] = self._encode(np.array([window]))
        return jax.device_get(self._heads(np.pad(states, [(0, -len(window) % WIDTH_STEP), (0, 0)])))


def tuned_peers(saved: SavedModel, folder: Path, sample: Sequence[Sequence[int]]) -> dict[str, PeerRunner]:
    if not folder.exists():
        (architecture, base), [(_, encoder)] = load_t5(saved.manifest.base), saved.merged_t5s(saved.trained_params())
        folder.mkdir()
        save_t5(folder, architecture, base | encoder)
        shutil.copyfile(saved.vocabulary(), folder / VOCABULARY)
    peers = {"ctranslate2, int8": with_ctranslate2, "onnxruntime, int8": with_onnxruntime}
    if has_bfloat16_instructions():
        peers["transformers, bfloat16"] = with_transformers
    runners = {name: functools.partial(PeerRunner, saved, functools.partial(p, folder)) for name, p in peers.items()}
    return {name: at_its_best(runner, lambda built: list(built.words(sample)), [1]) for name, runner in runners.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="labelled documents, such as matres_events:test")
    parser.add_argument("--model", default="symtime-reader")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the peers' copies of this model")
    options = parser.parse_args()

    documents = [each for _, each in CheckedFile(find_data(options.file), parse_document)]
    saved = SavedModel.open(options.model)
    spec, architecture, head = saved.manifest.spec, saved.manifest.architecture, under(HEAD, saved.trained_params())
    encoder = DocumentEncoder.for_answering(spec, saved.vocabulary())
    windows = [
        each.tokens for document in documents for each in encoder.windows(encoder.tokenize(document.story).tokens)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        peers = tuned_peers(saved, options.keep or Path(scratch, "model"), windows[: 2 * cores()])
    models = {
        timing.PRODUCT: SymTime.load(options.model, dtype="int8"),
        EXACT: SymTime.load(options.model, dtype="float32"),
        **{name: SymTime.of(Reader(spec, saved.vocabulary(), peer, head)) for name, peer in peers.items()},
    }
    scores: dict[str, DocumentScores] = {}

    def read(name: str) -> None:
        scores[name] = score_documents(models[name], documents)

    systems = {name: functools.partial(read, name) for name in models}
    timing.race(systems, rounds=1)  # Compiles.
    seconds = timing.race(systems, options.rounds)
    highest, tokens = ceiling.int8_operations_a_second(architecture), sum(map(len, windows))
    timing.report(
        seconds,
        cores=cores(),
        vector_instructions=vector_instructions(),
        windows=len(windows),
        tokens=tokens,
        tunings={name: peer.tuning._asdict() for name, peer in peers.items()},
        accuracy={name: each.start and round(each.start, 1) for name, each in scores.items()},
        ceiling_in_giga_operations_a_second=round(highest / 1e9),
        share_of_ceiling=round(
            ceiling.operations(architecture, tokens) / np.median(seconds[timing.PRODUCT]) / highest, 2
        ),
    )


if __name__ == "__main__":
    main()
