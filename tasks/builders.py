"""TFDS builders for extracted records, TRACIE and MATRES. Their examples are rows that `symtime train` reads too."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tensorflow_datasets as tfds
from etils import epath

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Query
from symtime_jax.core.paths import as_path
from symtime_jax.core.records import KINDS
from symtime_jax.core.sampling import is_held_out
from symtime_jax.data import matres
from symtime_jax.data.checked_file import CheckedFile
from symtime_jax.data.fields import RECORD_FIELDS, parse_example, parse_labelled_query, record_of
from symtime_jax.data.record_folder import RecordFolder
from symtime_jax.data.rows import TextFile
from symtime_tasks import published
from symtime_tasks.settings import TaskSettings

RECORDS_DEV_FRACTION = 0.02
BENCHMARK_DEV_FRACTION = 0.1
_HYPOTHESIS_FIELDS = ("document", "story", "event_a", "comparator", "relation", "event_b", "label")

Row = dict[str, str]
Rows = Iterator[tuple[int, Row]]


def open_records(records_dir: str | None = None) -> RecordFolder:
    """The folder of records: at the path itself or, failing that, in the data folder."""
    settings = TaskSettings()
    name = records_dir or settings.records_dir
    path = as_path(name)
    return RecordFolder(path if path.exists() else published.in_data_folder(name, settings.data_dir) or path)


class _Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")

    def _describe(self, fields: Sequence[str], **details: Any) -> tfds.core.DatasetInfo:
        features = tfds.features.FeaturesDict({name: tfds.features.Text() for name in fields})
        return tfds.core.DatasetInfo(builder=self, description=self.__doc__, features=features, **details)

    def _generate_examples(self, rows: Iterable[Row]) -> Rows:
        return enumerate(rows)

    def _with_dev(self, rows: Sequence[Row], group: str) -> dict[str, Rows]:
        """Neither benchmark has a dev set, so whole stories or documents of the training set are held out."""
        return {
            "train": self._generate_examples(r for r in rows if not is_held_out(r[group], BENCHMARK_DEV_FRACTION)),
            "validation": self._generate_examples(r for r in rows if is_held_out(r[group], BENCHMARK_DEV_FRACTION)),
            "full_train": self._generate_examples(rows),
        }


class SymtimeRecords(_Builder):
    """The records of `symtime extract`, split by document."""

    BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=kind) for kind in KINDS]  # noqa: RUF012

    def __init__(self, *, records_dir: str | None = None, data_dir: str | None = None, **kwargs: Any) -> None:
        self.records = open_records(records_dir)
        # Each extraction has a folder of its own, so that new records never meet an old dataset.
        root = epath.Path(data_dir or tfds.core.constants.get_default_data_dir())
        super().__init__(data_dir=root / f"symtime_{self.records.digest[:16]}", **kwargs)

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(RECORD_FIELDS)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Rows]:
        # TFDS refuses an empty split, and a small corpus may have no held-out document.
        held_out = {"train": False, "validation": True}
        return {
            split: self._generate_examples(self._rows(held))
            for split, held in held_out.items()
            if any(self._rows(held))
        }

    def _rows(self, held_out: bool) -> Iterator[Row]:
        for shard in self.records.shards(self.builder_config.name):
            with shard.open("rb") as lines:
                for number, line in enumerate(lines, 1):
                    try:
                        record = json.loads(line)
                        if is_held_out(record["document"], RECORDS_DEV_FRACTION) == held_out:
                            yield record_of(parse_example(record))
                    except (ValueError, KeyError, TypeError) as error:
                        raise InputError(
                            f"{shard}, line {number} is damaged ({error}). Copy or extract it again."
                        ) from error


class SymtimeTracie(_Builder):
    """TRACIE (Zhou et al. 2021): hypotheses about the starts and ends of implicit events."""

    BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=name) for name in ("iid", "uniform_prior")]  # noqa: RUF012

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(_HYPOTHESIS_FIELDS, homepage="https://github.com/allenai/tracie", disable_shuffling=True)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Rows]:
        def rows(name: str) -> list[Row]:
            path = published.TRACIE[name].fetch(dl_manager, TaskSettings().data_dir)
            return [_row("", *labelled) for _, labelled in CheckedFile(TextFile(path, str(path)), parse_labelled_query)]

        return self._with_dev(rows(self.builder_config.name), "story") | {"test": self._generate_examples(rows("test"))}


class SymtimeMatres(_Builder):
    """The before and after pairs of MATRES (Ning et al. 2018) and of its contrast set (Gardner et al. 2020)."""

    BUILDER_CONFIGS = [tfds.core.BuilderConfig(name=context) for context in matres.CONTEXTS]  # noqa: RUF012

    def _info(self) -> tfds.core.DatasetInfo:
        return self._describe(
            _HYPOTHESIS_FIELDS, homepage="https://github.com/qiangning/MATRES", disable_shuffling=True
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Rows]:
        data_dir = TaskSettings().data_dir
        documents = published.TEMPEVAL3.documents(published.TEMPEVAL3.fetch(dl_manager, data_dir))
        rows = {
            name: self._rows(matres.read_matres(file.fetch(dl_manager, data_dir), documents).pairs)
            for name, file in published.MATRES.items()
        }
        tests = {"test": rows["platinum"]} | {
            name: self._rows(matres.read_contrast_set(file.fetch(dl_manager, data_dir)))
            for name, file in published.CONTRAST.items()
        }
        training = self._with_dev(rows["timebank"] + rows["aquaint"], "document")
        return training | {split: self._generate_examples(test) for split, test in tests.items()}

    def _rows(self, pairs: Iterable[matres.MatresPair]) -> list[Row]:
        examples = ((pair.document, pair.example(self.builder_config.name)) for pair in pairs)
        return [_row(document, example.query, example.before) for document, example in examples if example]


def _row(document: str, query: Query, holds: bool) -> Row:
    label = "entailment" if holds else "contradiction"
    return {"document": document, "story": query.story, **vars(query.hypothesis), "label": label}
