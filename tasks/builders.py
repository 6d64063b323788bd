"""TFDS builders for extracted records, TRACIE and MATRES. Their examples are rows that `symtime train` reads too."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from etils import epath

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import KINDS, is_held_out, small_corpus_dev
from symtime_jax.datasets.downloads import data_folders, locate
from symtime_jax.datasets.fields import RECORD_FIELDS, parse_example, record_of
from symtime_jax.datasets.records import RecordFolder
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.io.paths import as_path
from symtime_tasks.settings import TaskSettings

RECORDS_DEV_FRACTION = 0.02
_HYPOTHESIS_FIELDS = ("document", "story", "event_a", "comparator", "relation", "event_b", "label")

Row = dict[str, str]
Rows = Iterator[tuple[int, Row]]


def open_records(records_dir: str | None = None) -> RecordFolder:
    """Opens the folder of extracted records, which by default is `TaskSettings.records_dir`.

    It is looked for at the path itself, and then in the data folder.
    """
    settings = TaskSettings()
    name = records_dir or settings.records_dir
    return RecordFolder(locate(name, settings.data_dir) or as_path(name))


class _Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")

    def _describe(self, fields: Sequence[str], **details: Any) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict({name: tfds.features.Text() for name in fields})
        return tfds.core.DatasetInfo(builder=self, description=self.__doc__, features=features, **details)

    def _generate_examples(self, rows: Iterable[Row]) -> Rows:
        return enumerate(rows)


class SymtimeRecords(_Builder):
    """The records of `symtime extract`, split by document. `small_corpus_dev` says how a small corpus is split."""

    VERSION = tfds.core.Version("1.1.0")
    BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=kind) for kind in KINDS]  # noqa: RUF012

    def __init__(self, *, records_dir: str | None = None, data_dir: str | None = None, **kwargs: Any) -> None:
        self.records = open_records(records_dir)
        # Each extraction has a folder of its own, so that new records never meet an old dataset.
        root = epath.Path(data_dir or tfds.core.constants.get_default_data_dir())
        super().__init__(data_dir=root / f"symtime_{self.records.digest[:16]}", **kwargs)

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(RECORD_FIELDS)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Rows]:
        kind = self.builder_config.name
        small_devs = {each: self._small_dev(each) for each in KINDS if self.records.counts[each]}
        held = {name for names in small_devs.values() for name in names or ()}

        def is_dev(row: Row) -> bool:
            is_in_dev_document = small_devs[kind] is None and is_held_out(row["document"], RECORDS_DEV_FRACTION)
            return is_in_dev_document or row["document"] in held or row["story"] in held

        def rows(dev: bool) -> Iterator[Row]:
            return (row for row in self._rows(kind) if is_dev(row) == dev)

        # TFDS refuses an empty split, and a kind of record with one story has nothing to hold out.
        splits = {"train": False, "validation": True}
        return {split: self._generate_examples(rows(dev)) for split, dev in splits.items() if any(rows(dev))}

    def _small_dev(self, kind: str) -> set[str] | None:
        return small_corpus_dev(((row["document"], row["story"]) for row in self._rows(kind)), RECORDS_DEV_FRACTION)

    def _rows(self, kind: str) -> Iterator[Row]:
        for shard in self.records.shards(kind):
            with shard.open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    try:
                        yield record_of(parse_example(json.loads(line)))
                    except (ValueError, KeyError, TypeError) as error:
                        raise InputError(
                            f"{shard}, line {number} is damaged ({error}). Copy or extract it again."
                        ) from error


class _Benchmark(_Builder, skip_registration=True):  # type: ignore[call-arg]
    """The splits of the registry's data sets. Files that the data folder lacks are fetched into the cache."""

    VERSION = tfds.core.Version("2.0.0")
    data_sets: ClassVar[dict[str, str]]  # By the name of the builder's config.

    def _info(self) -> tfds.core.DatasetInfo:
        source = DATA_SETS[self.data_sets[self.builder_config.name]].source
        return self._describe(_HYPOTHESIS_FIELDS, homepage=f"https://{source}", disable_shuffling=True)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Rows]:
        return self._splits(self.data_sets[self.builder_config.name])

    def _splits(self, name: str, prefix: str = "") -> dict[str, Rows]:
        data_set, data_dir = DATA_SETS[name], TaskSettings().data_dir
        data_set.get(data_dir, into=data_folders(data_dir)[-1])
        return {prefix + split: self._generate_examples(data_set.rows(split, data_dir)) for split in data_set.splits}


class SymtimeTracie(_Benchmark):
    """TRACIE (Zhou et al. 2021): hypotheses about the starts and ends of implicit events."""

    data_sets: ClassVar = {"iid": "tracie", "uniform_prior": "tracie_uniform_prior"}
    BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=name) for name in data_sets]  # noqa: RUF012


class SymtimeMatres(_Benchmark):
    """The before and after pairs of MATRES (Ning et al. 2018) and of its contrast set (Gardner et al. 2020)."""

    data_sets: ClassVar = {"sentences": "matres", "document": "matres_document"}
    BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=name) for name in data_sets]  # noqa: RUF012

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Rows]:
        return super()._split_generators(dl_manager) | self._splits("matres_contrast", "contrast_")
