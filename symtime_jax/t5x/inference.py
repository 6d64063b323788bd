"""What `t5x.infer` reads and writes: the files of `symtime predict`."""

import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import seqio
import tensorflow as tf

from symtime_jax.core.errors import require
from symtime_jax.core.hypotheses import Probabilities
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.fields import answered_row, parse_query
from symtime_jax.io.files import write_text
from symtime_jax.io.paths import for_tensorflow
from symtime_jax.t5x.answers import by_row, is_shortened, judged
from symtime_jax.t5x.data import lengths_that_hold, unused_name
from symtime_jax.t5x.trained import open_run
from symtime_jax.training.reader.batches import ROW_FEATURES
from symtime_jax.weights.checkpoints import checksum
from symtime_tasks import register_queries
from symtime_tasks.reading import TRUNCATED, register_reader_queries
from symtime_tasks.sources import ROW


def task(file: str, spec: ModelSpec, skip_invalid: bool = False) -> str:
    """Registers a file of hypotheses as the `test` split of a task for the model `spec`, and returns its name.

    With `skip_invalid`, rows that cannot be read are left out. Otherwise such a row is an error.
    """
    return _task(file, spec.reads_once, skip_invalid)


def feature_lengths(task: str, spec: ModelSpec) -> dict[str, int]:
    """Reads the task's `test` split, and returns feature lengths that are just long enough for it."""
    rows = seqio.get_mixture_or_task(task).get_dataset(None, "test", shuffle=False)
    if spec.reads_once:  # Its rows are padded already.
        return dict.fromkeys(ROW_FEATURES, len(next(rows.as_numpy_iterator())["inputs"]))
    return lengths_that_hold(rows.as_numpy_iterator(), spec)


def answers_folder(folder: str, task: str, run: str, batch_size: int) -> str:
    """Returns `folder`, after checking that it holds no answers under this task's name from other rows or models.

    t5x goes by the task's name alone, and would keep such answers in the place of new ones.

    Args:
        folder: Where t5x is to write the answers.
        task: The name of the task to answer.
        run: The folder or the checkpoint of the model that answers.
        batch_size: The batch size, which must also be the same as for any answers that are there.
    """
    saved = open_run(run)
    digest = hashlib.sha256()
    digest.update(repr((saved.manifest, checksum(saved.trained_params()), batch_size)).encode())
    for row in seqio.get_mixture_or_task(task).get_dataset(None, "test", shuffle=False).as_numpy_iterator():
        digest.update(row[ROW])
    output = for_tensorflow(folder)
    record = output / f".{task}.source"
    if not (record.exists() and record.read_text() == digest.hexdigest()):
        earlier = [path.name for pattern in (f"{task}-predict*", f"tmp-{task}-*") for path in output.glob(pattern)]
        require(
            not earlier,
            f"{folder} holds answers from another file of this name, or from another model or batch size. "
            f"Choose a new INFER_OUTPUT_DIR, or remove {', '.join(earlier)}.",
        )
        write_text(record, digest.hexdigest())
    return folder


def write_predictions(
    path: str,
    inferences: tuple[Sequence[Any], Mapping[str, Sequence[Any]]],
    task_ds: tf.data.Dataset,
    mode: str,
    vocabulary: seqio.Vocabulary,
    run: str,
) -> None:
    """Writes t5x's answers as the JSON lines of `symtime predict`. It is a `write_fn` for the mode `predict_with_aux`.

    Args:
        path: The file to write.
        inferences: The answers' tokens, and each field of `Probabilities` for every row.
        task_ds: The rows that were answered.
        mode: Unused, but t5x passes it.
        vocabulary: Unused, but t5x passes it.
        run: The folder or the checkpoint of the model that answered.
    """
    _, probabilities = inferences
    with tf.io.gfile.GFile(path, "w") as sink:
        for row, said in zip(task_ds.as_numpy_iterator(), by_row(probabilities), strict=True):
            fields = json.loads(row[ROW])
            query = parse_query(fields)
            if TRUNCATED in row:  # A reader's row, whose first pair is the one that is asked about.
                prediction = judged(run, query, Probabilities(*(pairs[0] for pairs in said)), bool(row[TRUNCATED]))
            else:
                prediction = judged(run, query, said, is_shortened(run, query))
            sink.write(json.dumps(answered_row(fields, prediction)) + "\n")


@functools.cache
def _task(file: str, reads_once: bool, skip_invalid: bool) -> str:
    register = register_reader_queries if reads_once else register_queries
    return str(register(unused_name(file), file, skip_invalid=skip_invalid).name)
