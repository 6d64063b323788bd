"""`symtime convert`."""

import json
import logging
from typing import Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.data import matres
from symtime_jax.data.checked_file import find_data

logger = logging.getLogger(__name__)


def convert(
    file: Annotated[str, typer.Argument(help="A MATRES file, or an XML file of its contrast set.")],
    timeml: Annotated[str, typer.Option(help="The folder of MATRES's TimeML documents.")] = "tempeval3",
    context: Annotated[str, typer.Option(help="sentences: the verbs' own. document: others too.")] = "sentences",
    max_words: Annotated[int, typer.Option(min=1, help="A document is shortened to this.")] = matres.MAX_WORDS,
    seed: Annotated[int, typer.Option(help="Chooses the sentences of a shortened document.")] = 0,
    data_dir: options.DataDir = None,
) -> None:
    """Print MATRES's before and after pairs as JSON Lines, for `evaluate` and `train`."""
    path = find_data(file, data_dir).path
    if path.suffix.lower() == ".xml":
        pairs = matres.read_contrast_set(path)
    else:
        pairs = matres.read_matres(path, find_data(timeml, data_dir).path).pairs
    written = 0
    for pair in pairs:
        if example := pair.example(context, max_words, seed):
            label = "entailment" if example.before else "contradiction"
            print(
                json.dumps(
                    {
                        "document": pair.document,
                        "story": example.story,
                        **vars(example.query.hypothesis),
                        "label": label,
                    }
                )
            )
            written += 1
    logger.info("Wrote %d pairs, and left out %d that are equal or vague.", written, len(pairs) - written)
