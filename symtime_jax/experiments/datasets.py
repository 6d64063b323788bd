"""Each setting's training rows and test set, from the published files in the data folder."""

import dataclasses
import functools
import random
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.examples import OrderExample, Query
from symtime_jax.data.checked_file import CheckedFile, find_data
from symtime_jax.data.fields import parse_labelled_query, record_of
from symtime_jax.data.matres import MatresPair, read_contrast_set, read_matres
from symtime_jax.experiments.easy_hard import Labelled, split_easy_hard

_TRACIE_TRAIN = {
    "iid": "tracie/iid/tracie_train.txt",
    "uniform_prior": "tracie/uniform-prior/tracie_train_uniform_prior.txt",
}
_TRACIE_TEST = "tracie/iid/tracie_test.txt"
_PERTURBED = "matres_contrast/Platinum_subset_perturbed.xml"
_FEW_EXAMPLES = 1200


class TestItem(NamedTuple):
    """`text` is the story or, in MATRES, the document: what the bootstrap draws whole."""

    query: Query
    holds: bool
    text: str


class Datasets:
    """No set depends on a run's seed."""

    def __init__(self, data_dir: str | Path | None) -> None:
        self._data_dir = data_dir
        self._matres = functools.cache(self._read_matres)

    def training_rows(self, setting: str) -> list[dict[str, str]]:
        """Rows for `symtime train`."""
        if setting.startswith("matres"):
            examples = _examples([*self._matres("timebank"), *self._matres("aquaint")], setting)
            if setting == "matres_1200":
                examples = random.Random(0).sample(examples, min(_FEW_EXAMPLES, len(examples)))
            return [record_of(example) for example in examples]
        labelled = self._easy_hard[0] if setting == "easy_hard" else self._tracie(_TRACIE_TRAIN[setting])
        return [
            {"story": story, "hypothesis": str(hypothesis), "label": str(holds)}
            for (story, hypothesis), holds in labelled
        ]

    def test_set(self, setting: str) -> list[TestItem]:
        if setting.startswith("matres"):
            is_perturbed = setting == "matres_perturbed"
            pairs = read_contrast_set(self._path(_PERTURBED)) if is_perturbed else self._matres("platinum")
            return [TestItem(each.query, each.before, each.document) for each in _examples(pairs, setting)]
        labelled = self._easy_hard[1] if setting == "easy_hard" else self._tracie(_TRACIE_TEST)
        return [TestItem(query, holds, query.story) for query, holds in labelled]

    @functools.cached_property
    def _easy_hard(self) -> tuple[list[Labelled], list[Labelled]]:
        return split_easy_hard(self._tracie(_TRACIE_TRAIN["iid"]) + self._tracie(_TRACIE_TEST))

    def _tracie(self, name: str) -> list[Labelled]:
        return [labelled for _, labelled in CheckedFile(find_data(name, self._data_dir), parse_labelled_query)]

    def _read_matres(self, part: str) -> list[MatresPair]:
        return read_matres(self._path(f"matres/{part}.txt"), self._path("tempeval3")).pairs

    def _path(self, name: str) -> Path:
        return find_data(name, self._data_dir).path


def _examples(pairs: Iterable[MatresPair], setting: str) -> list[OrderExample]:
    context = "document" if setting == "matres_document" else "sentences"
    examples = ((pair.example(context), pair.document) for pair in pairs)
    return [dataclasses.replace(example, document=document) for example, document in examples if example]
