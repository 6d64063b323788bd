"""Opening a vocabulary file, with a clear error if it is damaged."""

from pathlib import Path
from typing import Any

from symtime_jax.core.errors import ModelError


def load_sentencepiece(vocabulary: Path) -> Any:
    """Returns the SentencePiece processor in this file, or raises `ModelError` if the file cannot be read."""
    import sentencepiece  # The benchmarks pack rows on hosts that have little but JAX.

    try:
        return sentencepiece.SentencePieceProcessor(model_file=str(vocabulary))
    except (OSError, RuntimeError) as error:
        raise damaged_vocabulary(vocabulary) from error


def damaged_vocabulary(vocabulary: Path) -> ModelError:
    """Returns the error to raise for a vocabulary file that cannot be read."""
    return ModelError(f"The vocabulary {vocabulary} is damaged. Download or copy it again.")
