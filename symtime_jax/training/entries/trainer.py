"""`train_entries`: giving a reader the heads of a chronology, learnt from labelled documents."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import optimize
from scipy.special import log_softmax, logsumexp

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.examples import Fields
from symtime_jax.inference.predictor import SymTime
from symtime_jax.io.files import check_is_new
from symtime_jax.io.paths import as_path
from symtime_jax.nn.entry_heads import entry_logits
from symtime_jax.nn.params import FlatParams
from symtime_jax.timeline.building import load_model
from symtime_jax.timeline.entries.anchor_features import Anchors
from symtime_jax.timeline.entries.judging import entry_inputs
from symtime_jax.timeline.read.source import NoEventError, SourceDocument
from symtime_jax.training.entries.examples import EntryExample, entry_targets
from symtime_jax.training.entries.fitting import HeadSettings, fit_heads
from symtime_jax.weights.entry_heads import write_entry_heads
from symtime_jax.weights.saved_model import SavedModel

logger = logging.getLogger(__name__)

FOLDS = 5
_TEMPERATURES = (0.5, 5.0)


def train_entries(
    model: str,
    documents: Sequence[Fields],
    output: str | Path,
    dtype: str = "auto",
    on_progress: Callable[[], object] = lambda: None,
) -> None:
    """Writes a copy of a reader, with heads that were trained on these documents.

    There are `FOLDS` sets of heads, whose logits are averaged. Each learns from all but one fold of the documents, and
    its dates are calibrated on that fold.

    Args:
        model: The reader's name or folder.
        documents: Rows that `parse_chronology` has checked.
        output: The folder to create.
        dtype: As for `SymTime.load`.
        on_progress: Called after each document is read, and after each set of heads is trained.
    """
    saved = SavedModel.open(model)
    require(saved.manifest.spec.reads_once, f"{model} reads no documents. Use a reader, such as symtime-reader.")
    check_is_new(as_path(output))
    examples = []
    for example in read_examples(load_model(model, dtype), documents):
        examples += [example] if example else []
        on_progress()
    if len(examples) < FOLDS:
        raise InputError(f"Only {len(examples)} of the documents tell any event. Give {FOLDS} or more.")

    members = []
    for fold in range(FOLDS):
        members.append(fit_without(fold, examples, HeadSettings()))
        on_progress()
    saved.export(output)
    write_entry_heads(as_path(output), members)


def fit_without(fold: int, examples: Sequence[EntryExample], settings: HeadSettings) -> FlatParams:
    """Trains one set of heads on the examples outside a fold, and calibrates its dates on those inside."""
    params = fit_heads([each for n, each in enumerate(examples) if n % FOLDS != fold], settings, seed=fold)
    temperature = _anchor_temperature(params, examples[fold::FOLDS])
    logger.info("The dates of fold %d are calibrated with a temperature of %.2f.", fold, temperature)
    return {path: x / temperature if path.startswith(("grains/", "undated/")) else x for path, x in params.items()}


def read_examples(reader: SymTime, documents: Sequence[Fields]) -> Iterator[EntryExample | None]:
    """Yields each document as an example, or None if it tells no event."""
    for document in documents:
        try:
            source = SourceDocument(document["text"], created=document.get("created"))
            source.read_with(reader)
        except NoEventError:
            yield None
            continue
        assert source.read is not None
        mentions = source.mentions()
        anchors = Anchors(mentions)
        inputs = entry_inputs(mentions, anchors, source.read)
        yield EntryExample(inputs, entry_targets(document, mentions, anchors, inputs.pairs))


def _anchor_temperature(params: FlatParams, held_out: Sequence[EntryExample]) -> float:
    """Returns the temperature at which the right dates of these documents are likeliest."""
    logits = np.concatenate([entry_logits(params, each.inputs).anchor for each in held_out])
    is_right = np.concatenate([each.targets.anchor for each in held_out])
    is_labelled = is_right.any(axis=-1)
    if not is_labelled.any():
        return 1.0

    def loss(temperature: float) -> float:
        scaled = log_softmax(logits[is_labelled] / temperature, axis=-1)
        return -float(logsumexp(np.where(is_right[is_labelled], scaled, -np.inf), axis=-1).mean())

    return float(optimize.minimize_scalar(loss, bounds=_TEMPERATURES, method="bounded").x)
