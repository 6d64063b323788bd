"""Where work is kept on disk that could be done again."""

import logging
import os
from pathlib import Path

logger = logging.getLogger(__name__)

CACHE_VARIABLE = "SYMTIME_CACHE_DIR"


def cache_folder(name: str) -> Path | None:
    """One folder of the cache, or None, with a warning, if it cannot be made."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "symtime"
    folder = Path(os.environ.get(CACHE_VARIABLE) or default) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        logger.warning("Nothing can be cached in %s (%s). Set %s.", folder, error.strerror, CACHE_VARIABLE)
        return None
    return folder
