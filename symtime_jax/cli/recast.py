"""`symtime recast`."""

import json
import logging
from typing import Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.cli.extras import require_extra
from symtime_jax.core.event_pairs import describe_problems
from symtime_jax.data.fields import entailment_row
from symtime_jax.data.pair_corpus import read_corpus

logger = logging.getLogger(__name__)

_DENSE_HELP = "Events that are BEFORE or AFTER may overlap, as in TimeBank-Dense."


def recast(
    corpus: Annotated[str, typer.Argument(help="An English seven-column file, or a folder of TimeML documents.")],
    dense: Annotated[bool | None, typer.Option(help=_DENSE_HELP, show_default="if the corpus has VAGUE")] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Print a corpus's relations as premises and hypotheses in JSON Lines, to fine-tune an encoder on."""
    pairs = read_corpus(corpus, data_dir)
    require_extra("extract", "Recasting")

    from symtime_jax.probing import recast as recasting

    examples, vague, problems = recasting.recast(pairs, dense)
    for line in describe_problems(problems):
        logger.warning("%s", line)
    for example in examples:
        print(json.dumps(entailment_row(example)))
    logger.info("Wrote %d hypotheses, and left out %d vague pairs.", len(examples), vague)
