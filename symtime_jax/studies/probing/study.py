"""One study: every model and baseline on one corpus."""

import collections
import dataclasses
import functools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from symtime_jax.datasets.event_pairs import Corpus, Problem, Words, describe_problems
from symtime_jax.io.files import cache_folder
from symtime_jax.nn.devices import set_up_compiler
from symtime_jax.studies.probing.features import encoder_features, find_subject, static_features, tokenise, trim_cached
from symtime_jax.studies.probing.probes import Probed, Prober, Task, mcnemar
from symtime_jax.studies.probing.results import ENCODER, SEEN, STATIC, ProbeSettings, Results

logger = logging.getLogger(__name__)


OVERLONG = "overlong sentences"
_NOTABLE_UNKNOWN_SHARE = {ENCODER: 0.01, STATIC: 0.2}


def run_study(
    train: Corpus,
    test: Corpus,
    settings: ProbeSettings = ProbeSettings(),  # noqa: B008
    name: str | None = None,
    on_progress: Callable[[str, int, int], None] = lambda *_: None,
) -> Results:
    """Probes every layer of each model, and each baseline, and returns their scores.

    Args:
        train: The pairs of events that the probes are fitted to.
        test: The pairs that they are scored on.
        settings: What to probe, and how.
        name: What reports call the study. By default it is the name of the folder that the two corpora share.
        on_progress: Called with a description of the current stage, how much of it is done, and its size.
    """
    task = Task.of(train, test, settings.drop_vague)
    problems = _reported(dict.fromkeys([*train.problems, *test.problems, *task.problems()]))
    # All that could be refused comes before the long work.
    loaders = [find_subject(model) for model in settings.models]
    statics = [static_features(Path(path).expanduser(), task.mentions) for path in settings.vectors]
    titles = _short_names([*settings.models, *settings.vectors])
    cache = cache_folder("probing") if settings.cache else None
    set_up_compiler()
    prober = Prober(task, settings, cache)

    def probe(title: str, kind: str, vectors: np.ndarray, unknown_share: float) -> Iterator[Probed]:
        if unknown_share > _NOTABLE_UNKNOWN_SHARE[kind]:
            logger.warning("%s does not know %.0f%% of the text. Is it for this language?", title, 100 * unknown_share)
        for features in settings.features:
            progress = functools.partial(on_progress, f"Probing {title}, {features.replace('_', ' ')}")
            system, right = prober.probe(title, kind, features, vectors, progress)
            yield Probed(dataclasses.replace(system, unknown_share=unknown_share), right)

    probed: list[Probed] = []
    for title, load in zip(titles, loaders, strict=False):
        subject = load()
        tokenised = tokenise(subject, task.mentions)
        problems += _reported(_overlong(task, tokenised.overlong, title, subject.window))
        progress = functools.partial(on_progress, f"Encoding with {title}")
        vectors = encoder_features(subject, tokenised, settings.dtype, cache, progress)
        del subject  # One model's weights at a time.
        probed += probe(title, ENCODER, vectors, tokenised.unknown_share)
    for title, static in zip(titles[len(loaders) :], statics, strict=True):
        probed += probe(title, STATIC, *static)
    probed.append(prober.majority())
    trim_cached(cache)

    train_counts = collections.Counter(pair.label for pair in task.train.pairs)
    test_counts = collections.Counter(pair.label for pair in task.test.pairs)
    return Results(
        name=name or _corpus_name(train, test),
        train=train.name,
        test=test.name,
        settings=settings,
        label_counts={label: (train_counts[label], test_counts[label]) for label in task.labels},
        systems=tuple(each.system for each in probed),
        mcnemar={
            "last_layer": _p_values([right[-1] for _, right in probed]),
            "best_layer": _p_values([right[system.best_on_test - 1] for system, right in probed]),
        },
        problems=tuple(problems),
        seen_counts=dict(zip(SEEN, np.bincount(task.seen_events(), minlength=len(SEEN)).tolist(), strict=True)),
    )


def _reported(problems: Iterable[Problem]) -> list[Problem]:
    problems = list(problems)
    for line in describe_problems(problems):
        logger.warning("%s", line)
    return problems


def _overlong(task: Task, lengths: dict[Words, int], title: str, window: int) -> Iterator[Problem]:
    for pair in task.train.pairs + task.test.pairs:
        tokens = max(lengths.get(mention.sentence, 0) for mention in (pair.first, pair.second))
        if tokens:
            detail = f"a sentence has {tokens:,} tokens, and {title} reads {window}. It is encoded in parts."
            yield Problem(OVERLONG, pair.place, detail)


def _p_values(rights: Sequence[np.ndarray]) -> list[list[float]]:
    return [[mcnemar(first, second) for second in rights] for first in rights]


def _short_names(paths: Sequence[str]) -> list[str]:
    """Returns the last part of each path, or the whole path where two would be alike."""
    short = [Path(path).name for path in paths]
    return [name if name and short.count(name) == 1 else path for name, path in zip(short, paths, strict=True)]


def _corpus_name(train: Corpus, test: Corpus) -> str:
    return Path(os.path.commonpath([Path(corpus.name).resolve() for corpus in (train, test)])).name
