"""The peers on a CPU. Each can stand in the place of the product's runner, and so gets the same distinct questions."""

import copy
import functools
import timeit
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import ctranslate2
import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

from benchmarks.peers import ANSWER_IDS, sorted_batches
from symtime_jax.io.files import cores
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.values import AnswerLogits
from symtime_jax.tokens.packing import Encoded
from symtime_jax.weights.pretrained import read_architecture

T = TypeVar("T")

_EXAMPLES = {"tokens": [[5, 6, 1], [7, 1, 0]], "prefixes": [[0, 5], [0, 5]]}


class Tuning(NamedTuple):
    """How many batches run at once, on how many threads each, and how many questions one holds."""

    workers: int
    threads: int
    batch_size: int


def at_its_best(peer: Callable[[Tuning], T], trial: Callable[[T], object], batch_sizes: Sequence[int]) -> T:
    """Tries a worker on each core against one on all, and then the batch sizes."""

    @functools.cache
    def seconds(tuning: Tuning) -> float:
        return min(timeit.repeat(functools.partial(trial, peer(tuning)), number=1, repeat=2))

    middle = batch_sizes[len(batch_sizes) // 2]
    best = min(Tuning(cores(), 1, middle), Tuning(1, cores(), middle), key=seconds)
    return peer(min((best._replace(batch_size=size) for size in batch_sizes), key=seconds))


def quantised_session(
    folder: Path, network: Callable[[Path], torch.nn.Module], axes: Mapping[str, Mapping[int, str]], threads: int
) -> onnxruntime.InferenceSession:
    """PyTorch's export under the runtime's own dynamic quantisation, as its guide advises for a transformer."""
    exported, quantised = folder / "onnx" / "float32.onnx", folder / "onnx" / "int8.onnx"
    if not quantised.exists():
        exported.parent.mkdir(exist_ok=True)
        example = tuple(torch.tensor(_EXAMPLES[name]) for name in axes)
        model = network(folder).eval()
        torch.onnx.export(model, example, str(exported), input_names=list(axes), dynamic_axes=axes, dynamo=False)
        quantize_dynamic(exported, quantised, ["MatMul"], per_channel=True, reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(quantised, options, ["CPUExecutionProvider"])


class Peer:
    """`folder` holds the model as transformers has it. What a peer makes of that is kept there too."""

    def __init__(self, folder: Path, tuning: Tuning) -> None:
        self.config, self.tuning = T5Config(read_architecture(str(folder))), tuning

    def logits(self, tokens: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        """The nine logits at each position of each row's prefix."""
        raise NotImplementedError

    def answer(self, questions: Sequence[Encoded]) -> AnswerLogits:
        answers = AnswerLogits.of(np.zeros((len(questions), len(ANSWER_IDS)), np.float32))

        def run(batch: list[int]) -> None:
            tokens = np.zeros((len(batch), len(questions[batch[-1]].tokens)), np.int64)
            for row, index in enumerate(batch):
                tokens[row, : len(questions[index].tokens)] = questions[index].tokens
            found = AnswerLogits.of(self.logits(tokens, np.array([questions[i].decoder_prefix for i in batch])))
            answers.order[batch], answers.unit[batch] = found.order[:, 0], found.unit[:, -1]

        with ThreadPoolExecutor(self.tuning.workers) as pool:
            list(pool.map(run, sorted_batches(questions, self.tuning.batch_size)))
        return answers


class _NineLogits(torch.nn.Module):
    """transformers' T5, with its output matrix cut down to the answer tokens."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.t5 = transformers.T5ForConditionalGeneration.from_pretrained(folder)
        self.t5.lm_head = copy.deepcopy(self.t5.lm_head)
        self.t5.lm_head.weight = torch.nn.Parameter(self.t5.lm_head.weight[ANSWER_IDS])

    def forward(self, tokens: torch.Tensor, prefixes: torch.Tensor) -> Any:
        return self.t5(input_ids=tokens, attention_mask=tokens > 0, decoder_input_ids=prefixes, use_cache=False).logits


class Transformers(Peer):
    def __init__(self, folder: Path, tuning: Tuning, dtype: torch.dtype) -> None:
        super().__init__(folder, tuning)
        self._model = _NineLogits(folder).to(dtype).eval()

    @torch.inference_mode()
    def logits(self, tokens: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        torch.set_num_threads(self.tuning.threads)
        return self._model(torch.from_numpy(tokens), torch.from_numpy(prefixes)).float().numpy()


class OnnxRuntime(Peer):
    def __init__(self, folder: Path, tuning: Tuning) -> None:
        super().__init__(folder, tuning)
        axes = {"tokens": {0: "rows", 1: "length"}, "prefixes": {0: "rows", 1: "slots"}}
        self._session = quantised_session(folder, _NineLogits, axes, tuning.threads)

    def logits(self, tokens: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"tokens": tokens, "prefixes": prefixes})[0]


class CTranslate2(Peer):
    """Its scoring gives one token's probability at a position, so the prefix is decoded, for the logits of all."""

    def __init__(self, folder: Path, tuning: Tuning) -> None:
        super().__init__(folder, tuning)
        if not (converted := folder / "ctranslate2").exists():
            ctranslate2.converters.TransformersConverter(str(folder)).convert(str(converted), quantization="int8")
        self._pieces = transformers.AutoTokenizer.from_pretrained(folder).convert_ids_to_tokens
        self._translator = ctranslate2.Translator(
            str(converted), compute_type="int8", inter_threads=tuning.workers, intra_threads=tuning.threads
        )

    def logits(self, tokens: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
        results = self._translator.translate_batch(
            [self._pieces(row[row > 0].tolist()) for row in tokens],
            [self._pieces(prefix[1:].tolist()) for prefix in prefixes],  # It adds the start token itself.
            beam_size=1,
            max_decoding_length=prefixes.shape[1],
            return_logits_vocab=True,
        )
        return np.array([[np.asarray(step).ravel()[ANSWER_IDS] for step in result.logits[0]] for result in results])
