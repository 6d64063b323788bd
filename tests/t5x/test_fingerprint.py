"""What tells a resumed run that its data have changed."""

import shutil

import pytest

from tests.helpers import DOCUMENTS, LABELLED
from tests.t5x.jobs import needs_t5x
from tests.tasks.conftest import configure, tfds_dir  # noqa: F401

pytestmark = [needs_t5x, pytest.mark.usefixtures("configure")]


def fingerprint(task, split="train"):
    from t5x import utils

    from symtime_jax.t5x import data

    return data.fingerprint(utils.DatasetConfig(task, None, split, 4, True, 0))


@pytest.mark.parametrize("file", [LABELLED, DOCUMENTS], ids=["questions", "documents"])
def test_a_file_may_move_but_not_change(file, tmp_path):
    from symtime_jax.t5x import data

    def of_file(path):
        return fingerprint((data.task if file == LABELLED else data.reading_task)("unused", train=str(path)))

    moved = shutil.copy(file, tmp_path / f"moved{file.suffix}")
    changed = tmp_path / file.name
    changed.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    assert of_file(file) == of_file(moved) != of_file(changed)


def test_other_records_another_benchmark_and_another_split_differ(configure, records, tmp_path):  # noqa: F811
    found = [fingerprint(task) for task in ("symtime_patterntime_mix", "symtime_tracie_iid", "symtime_matres")]
    found.append(fingerprint("symtime_tracie_iid", "full_train"))

    other = shutil.copytree(records, tmp_path / "records")
    configure(records_dir=str(other))
    assert fingerprint("symtime_patterntime_mix") == found[0]
    stats = other / "stats.json"
    stats.write_text(stats.read_text().replace('"digest": "', '"digest": "0'))
    found.append(fingerprint("symtime_patterntime_mix"))
    assert len(set(found)) == len(found)
