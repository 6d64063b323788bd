"""Probing beside the plain way: transformers on every pair's sentences, and then scikit-learn on each layer.

Both sides start from the files and a model's name, in float32, with nothing cached but the download. With
--encode-only they stop at the features of the events and their sentences.
"""

import argparse
import resource
from collections.abc import Sequence

import jax
import numpy as np
import torch
import transformers
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from benchmarks import timing
from symtime_jax.core.examples import DEFAULT_ENCODER
from symtime_jax.datasets.event_pairs import EventPair, read_corpus
from symtime_jax.io.files import cores
from symtime_jax.studies.probing.features import encode, find_subject, tokenise
from symtime_jax.studies.probing.probes import Task
from symtime_jax.studies.probing.results import EVENTS, ProbeSettings
from symtime_jax.studies.probing.study import run_study

PEER = "transformers and scikit-learn"


def plain_features(name: str, pairs: Sequence[EventPair], with_sentences: bool) -> np.ndarray:
    """[pairs, parts, layers, width]. Two events of one sentence take one pass."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    model = transformers.AutoModel.from_pretrained(name).eval()
    features = []
    for pair in pairs:
        passes, events, sentences = {}, [], []
        for words, start, stop in (pair.first, pair.second):
            if words not in passes:
                inputs = tokenizer(list(words), is_split_into_words=True, return_tensors="pt")
                with torch.inference_mode():
                    states = torch.cat(model(**inputs, output_hidden_states=True).hidden_states[1:]).numpy()
                passes[words] = states, np.array(inputs.word_ids(), float)
            states, word_ids = passes[words]
            events.append(states[:, (start <= word_ids) & (word_ids < stop)].mean(axis=1))
            sentences.append(states[:, ~np.isnan(word_ids)].mean(axis=1))
        features.append(np.stack(events + sentences if with_sentences else events))
    return np.stack(features)


def plain_probe(name: str, files: Sequence[str]) -> list[float]:
    train, test = (read_corpus(file).pairs for file in files)
    features = plain_features(name, train + test, with_sentences=False)
    scores = []
    for layer in range(features.shape[2]):
        rows = features[:, :, layer].reshape(len(features), -1)
        scaler = MinMaxScaler().fit(rows[: len(train)])
        svm = LinearSVC(dual=False).fit(scaler.transform(rows[: len(train)]), [pair.label for pair in train])
        scores.append(svm.score(scaler.transform(rows[len(train) :]), [pair.label for pair in test]))
    return scores


def our_probe(name: str, files: Sequence[str]) -> list[float]:
    settings = ProbeSettings([name], features=[EVENTS], folds=0, control=False, cache=False)
    return run_study(*map(read_corpus, files), settings).micro_f1[EVENTS]


def our_features(name: str, files: Sequence[str]) -> np.ndarray:
    task, subject = Task.of(*map(read_corpus, files), drop_vague=False), find_subject(name)()
    vectors = encode(subject, tokenise(subject, task.mentions), "float32")
    return vectors.swapaxes(0, 1)[np.concatenate([task.train.parts, task.test.parts])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, metavar="FILE", help="the training and the test file")
    parser.add_argument("--model", default=DEFAULT_ENCODER)
    parser.add_argument("--encode-only", action="store_true")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    name, files = options.model, options.files
    pairs = [pair for file in files for pair in read_corpus(file).pairs]
    outputs, peaks = {}, []

    def ours() -> None:
        jax.clear_caches()  # Every round compiles, as a new process would.
        outputs[timing.PRODUCT] = (our_features if options.encode_only else our_probe)(name, files)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)

    def theirs() -> None:
        outputs[PEER] = plain_features(name, pairs, True) if options.encode_only else plain_probe(name, files)

    jax.config.update("jax_enable_compilation_cache", False)
    seconds = timing.race({timing.PRODUCT: ours, PEER: theirs}, options.rounds)
    timing.report(
        seconds,
        cores=cores(),
        pairs=len(pairs),
        largest_difference=float(np.abs(np.subtract(outputs[timing.PRODUCT], outputs[PEER])).max()),
        our_peak_gigabytes=round(peaks[0] * 1024 / 1e9, 2),
    )


if __name__ == "__main__":
    main()
