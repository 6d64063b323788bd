import jax
import numpy as np
import pytest
import seqio

from symtime_jax import ConfigError
from symtime_jax.core.labelled_documents import as_documents
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.documents import parse_document
from symtime_jax.tokens.windows import DocumentEncoder
from symtime_jax.training.reader.batches import as_arrays, from_features, labelled_windows, packed
from symtime_tasks import register_documents
from tests.helpers import DOCUMENTS, json_lines


def test_a_task_has_the_rows_of_the_built_in_trainer(vocabulary):
    task, encoder = register_documents("own_documents", {"train": str(DOCUMENTS)}), DocumentEncoder(vocabulary, 512)
    documents = as_documents(map(parse_document, json_lines(DOCUMENTS)))
    expected = as_arrays(packed([each for one in documents for each in labelled_windows(one, encoder)], 512), 512)
    batch = next(task.get_dataset(None, shuffle=False).batch(9).as_numpy_iterator())
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-6), from_features(batch), expected)
    with pytest.raises(ConfigError, match="cannot be cut"):
        task.get_dataset({"inputs": 100})


def test_the_mixture_draws_windows_as_the_recipe_does(corpora, configure):
    configure(data_dir=str(corpora))
    mixture = seqio.get_mixture_or_task("symtime_reader_mix")
    windows = {task.name: mixture.get_rate(task) / task.source.rows_a_window("train") for task in mixture.tasks}
    assert windows["symtime_reader_passages"] / windows["symtime_reader_litbank"] == pytest.approx(36 / 10)


def test_each_pass_over_a_task_has_every_row_in_an_order_that_the_seed_fixes(configure):
    configure(model=ModelSpec("google/flan-t5-small", prompt="document", window=64))
    task = register_documents("shuffled_documents", {"train": str(DOCUMENTS)})

    def two_passes():
        rows = task.get_dataset(None, shuffle=True, seed=1, num_epochs=2).as_numpy_iterator()
        return [row["inputs"].tolist() for row in rows]

    rows, count = two_passes(), task.num_input_examples("train")
    assert rows == two_passes()
    assert rows[:count] != rows[count:] and sorted(rows[:count]) == sorted(rows[count:])
