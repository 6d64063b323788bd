"""seqio sources that touch their data only when it is asked for, and that any number of hosts can share out."""

import abc
import contextlib
import functools
import hashlib
import json
import logging
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import filelock
import seqio
import tensorflow as tf
import tensorflow_datasets as tfds

from symtime_jax.core.errors import require
from symtime_jax.core.examples import Example, OrderExample
from symtime_jax.datasets.corpora import open_checked
from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example, parse_query, record_of
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import CheckedFile
from symtime_jax.io.paths import for_tensorflow, is_in_bucket
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY
from symtime_tasks.builders import SymtimeRecords, open_records
from symtime_tasks.settings import TaskSettings

logger = logging.getLogger(__name__)

IS_TRAINING = "is_training"  # Added to each row, since seqio tells no preprocessor the split.
ROW = "row"  # A query's own fields, as JSON.
_MOST_ROWS_IN_MEMORY = 200_000
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_TRAINING_SPLITS = ("train", "full_train")

T = TypeVar("T")


class TaskSource(seqio.DataSource):
    """What all our sources share. A subclass says in `_rows` how to read one shard of a split."""

    @property
    def supports_arbitrary_sharding(self) -> bool:
        """Any number of hosts can share out a split."""
        return True

    def list_shards(self, split: str) -> Sequence[str]:
        """Returns the one stored shard that a split has."""
        return [split]

    def get_dataset(
        self,
        split: str = "train",
        shuffle: bool = True,
        seed: int | None = None,
        shard_info: seqio.ShardInfo | None = None,
        **_: Any,
    ) -> tf.data.Dataset:
        """Returns one shard of a split's rows, each of which says whether it is for training."""
        require(split in self.splits, f"The split is {split!r}. Use one of: {', '.join(self.splits)}.")
        rows = self._rows(split, shuffle, seed, shard_info or seqio.ShardInfo(0, 1))
        if TaskSettings().mix_scored_splits and not shuffle and split not in _TRAINING_SPLITS:
            rows = rows.shuffle(self.num_input_examples(split) + 1, seed=0, reshuffle_each_iteration=False)
        return rows.map(lambda row: {**row, IS_TRAINING: split in _TRAINING_SPLITS})

    @abc.abstractmethod
    def fingerprint(self, split: str) -> str:
        """Returns a short text that changes with the split's examples, but not with the place where they are kept."""

    @abc.abstractmethod
    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset: ...


class BuilderSource(TaskSource):
    """A TFDS dataset that is prepared on first use. seqio's own source would look for it in a public bucket.

    Args:
        builder: The TFDS builder's class.
        config: Returns the name of the builder's config. It is called on use, after gin has read the settings.
        splits: The names of the dataset's splits.
    """

    def __init__(
        self, builder: type[tfds.core.DatasetBuilder], config: Callable[[], str], splits: Iterable[str]
    ) -> None:
        super().__init__(splits)
        self._builder, self._config = builder, config

    def prepared(self) -> tfds.core.DatasetBuilder:
        """Returns the builder, after preparing its dataset in `TaskSettings.tfds_dir` if it is not there yet."""
        folder = for_tensorflow(TaskSettings().tfds_dir or tfds.core.constants.get_default_data_dir())
        # Processes that share a disk take turns, and all but the first find the dataset ready.
        with contextlib.nullcontext() if is_in_bucket(folder) else filelock.FileLock(folder / ".symtime.lock"):
            builder = self._builder(config=self._config(), data_dir=str(folder))
            builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        return builder

    def num_input_examples(self, split: str) -> int:
        """Returns the size of the split, or 0 if the dataset lacks it. This prepares the dataset."""
        return _size(self.prepared(), split)

    def fingerprint(self, split: str) -> str:
        """Returns the names of the dataset and the split, since a benchmark's published files never change."""
        return f"{self._builder.__name__}/{self._config()}/{split}"

    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset:
        builder = self.prepared()
        count = _size(builder, split)
        start, end = (count * index // shard.num_shards for index in (shard.index, shard.index + 1))
        if start == end:
            logger.warning("Shard %d of %s's %s split is empty.", shard.index, builder.info.full_name, split)
            return _in_memory([], builder.info.features.keys())
        config = tfds.ReadConfig(try_autocache=False, skip_prefetch=True)

        def read(first: int, last: int) -> tf.data.Dataset:
            return builder.as_dataset(f"{split}[{first}:{last}]", read_config=config)

        if not shuffle:
            return read(start, end)
        if builder.info.disable_shuffling:  # A benchmark, which is small, and stored in the order of its files.
            return read(start, end).shuffle(end - start, seed=seed)
        # TFDS stores records in a random order, so it is enough to begin at a place that the seed chooses.
        middle = start + int(_place_for(seed) * (end - start))
        rows = read(middle, end).concatenate(read(start, middle)) if middle > start else read(start, end)
        return rows.cache() if end - start <= _MOST_ROWS_IN_MEMORY else rows


class RecordSource(BuilderSource):
    """The extracted records of one `kind`: `order`, `distance`, `duration` or `paragraph`."""

    def __init__(self, kind: str) -> None:
        super().__init__(SymtimeRecords, lambda: kind, ("train", "validation"))
        self._kind = kind

    def num_input_examples(self, split: str) -> int:
        """Returns the size of the split. A kind that has a rate of 0 and no records gives 0, and is not prepared."""
        return 0 if self._is_unwanted() else super().num_input_examples(split)

    def fingerprint(self, split: str) -> str:
        """Returns those names with the checksum of the records."""
        return f"{super().fingerprint(split)}/{open_records().digest}"

    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset:
        return _in_memory([], RECORD_FIELDS) if self._is_unwanted() else super()._rows(split, shuffle, seed, shard)

    def _is_unwanted(self) -> bool:
        """Returns whether this kind has a rate of 0 and no records. A mixture opens even such a task."""
        return TaskSettings().rates.get(self._kind) == 0 and not open_records().counts[self._kind]


class FileSource(TaskSource):
    """A user's files by split, checked row by row and held in memory."""

    def __init__(self, files: Mapping[str, str], skip_invalid: bool) -> None:
        super().__init__(files)
        self._files, self._skip_invalid = files, skip_invalid
        self._read = functools.cache(self._read_now)

    def num_input_examples(self, split: str) -> int:
        """Returns the number of valid rows in the split's file."""
        return len(self._read(split))

    def fingerprint(self, split: str) -> str:
        """Returns a digest of the valid rows in their order, apart from the names of their documents."""
        rows = [row | {"document": ""} for row in self._read(split)]
        return hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()

    def _read_now(self, split: str) -> list[dict[str, str]]:
        return [record_of(example) for _, example in self._checked(split, parse_example)]

    def _checked(self, split: str, parse: Callable[[Mapping[str, Any]], T]) -> CheckedFile[T]:
        return checked_file(self._files[split], parse, self._skip_invalid)

    def _rows(self, split: str, shuffle: bool, seed: int | None, shard: seqio.ShardInfo) -> tf.data.Dataset:
        rows = self._read(split)[shard.index :: shard.num_shards]
        dataset = _in_memory(rows, self._read(split)[0])
        return dataset.shuffle(len(rows) + 1, seed=seed) if shuffle else dataset


class ExampleSource(FileSource):
    """Examples by split that are in memory already."""

    def __init__(self, examples: Mapping[str, Sequence[Example]]) -> None:
        super().__init__(dict.fromkeys(examples, ""), skip_invalid=False)
        self._examples = examples

    def _read_now(self, split: str) -> list[dict[str, str]]:
        return list(map(record_of, self._examples[split]))


class QuerySource(FileSource):
    """Hypotheses to answer, which need no label.

    Each gets a stand-in target that says that it holds, and keeps the fields of its row as JSON under `ROW`.
    """

    def _read_now(self, split: str) -> list[dict[str, str]]:
        spec, queries = TaskSettings().spec, self._checked(split, parse_query)
        queries.check(QuestionEncoder(spec, find_file(spec.base_model, VOCABULARY)).check)
        return [record_of(OrderExample.of(query, True)) | {ROW: json.dumps(row.fields)} for row, query in queries]


def checked_file(name: str, parse: Callable[[Mapping[str, Any]], T], skip_invalid: bool) -> CheckedFile[T]:
    """Finds a file, a corpus or a data set's split under the tasks' settings, and checks its rows with `parse`."""
    return open_checked(find_data(name, TaskSettings().data_dir), parse, skip_invalid)


def _place_for(seed: int | None) -> float:
    """Returns a share from 0 to 1. Seeds in a row get places that lie far apart, so their first rows do not overlap."""
    return random.random() if seed is None else seed * _GOLDEN_RATIO % 1


def _size(builder: tfds.core.DatasetBuilder, split: str) -> int:
    return builder.info.splits[split].num_examples if split in builder.info.splits else 0


def _in_memory(rows: Sequence[Mapping[str, str]], fields: Iterable[str]) -> tf.data.Dataset:
    return tf.data.Dataset.from_tensor_slices(
        {name: tf.constant([row[name] for row in rows], tf.string) for name in fields}
    )
