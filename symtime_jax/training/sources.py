"""From a run's sources to its mixture, with every row checked before any weight is loaded."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import require
from symtime_jax.core.examples import AnyExample, Example
from symtime_jax.core.records import KINDS
from symtime_jax.data.checked_file import CheckedFile, find_data
from symtime_jax.data.encoding import QuestionEncoder
from symtime_jax.data.fields import parse_example
from symtime_jax.data.record_folder import RecordFolder
from symtime_jax.data.rows import TextFile
from symtime_jax.training.config import Source
from symtime_jax.training.mixture import Mixture

logger = logging.getLogger(__name__)


class OpenSource(NamedTuple):
    source: Source
    name: str
    files: list[CheckedFile[Example]]


def open_sources(sources: Sequence[Source], data_dir: str | Path | None, skip_invalid: bool) -> list[OpenSource]:
    opened = []
    for source in (source for source in sources if source.weight):
        file = find_data(source.path, data_dir)
        if source.kind is None:
            require(not file.path.is_dir(), f"{file.name} is a folder. Set Source.kind to one of: {', '.join(KINDS)}.")
            name, files = file.name, [file]
        else:
            shards = RecordFolder(file.path).shards(source.kind)
            name, files = f"{file.name} ({source.kind})", [TextFile(shard, str(shard)) for shard in shards]
        opened.append(OpenSource(source, name, [CheckedFile(each, parse_example, skip_invalid) for each in files]))
    return opened


def load_mixture(opened: Sequence[OpenSource], encoder: QuestionEncoder, seed: int) -> Mixture[Example]:
    shortened: set[Example] = set()

    def check_fit(example: Example) -> None:
        if sum(encoder.encode(question).truncated for question in encoder.questions_of(example) if question):
            shortened.add(example)

    for file in (file for each in opened for file in each.files):
        file.check(check_fit)
    if shortened:
        logger.warning("%d examples have their story shortened to fit %d tokens.", len(shortened), encoder.window)
    examples = [[example for file in each.files for _, example in file] for each in opened]
    return split_sources([each.source for each in opened], [each.name for each in opened], examples, seed)


def split_sources(
    sources: Sequence[Source], names: Sequence[str], examples: Sequence[Sequence[AnyExample]], seed: int
) -> Mixture[AnyExample]:
    mixture = Mixture.split(
        list(map(_short_enough, sources, names, examples)),
        [source.weight for source in sources],
        [source.dev_fraction for source in sources],
        seed,
        [source.unit_balance for source in sources],
    )
    for name, kept in zip(names, mixture.train, strict=True):
        logger.info("%s: %d distinct training examples.", name, len(kept))
    logger.info("Dev: %d examples from %d stories.", len(mixture.dev), len({example.story for example in mixture.dev}))
    return mixture


def _short_enough(source: Source, name: str, examples: Sequence[AnyExample]) -> Sequence[AnyExample]:
    if (limit := source.max_story_characters) is None:
        return examples
    kept = [example for example in examples if len(example.story) <= limit]
    require(bool(kept), f"{name} has no story of up to {limit} characters. Raise max_story_characters.")
    return kept
