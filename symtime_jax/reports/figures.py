"""The look of every plot, and saving one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from symtime_jax.core.errors import require
from symtime_jax.core.files import atomic

FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


def save_figure(draw: Callable[[], Figure], path: Path) -> None:
    require(path.suffix.lower() in FORMATS, f"A plot cannot be saved as {path.name}. Use {', '.join(FORMATS)}.")
    with matplotlib.rc_context(_STYLE), atomic(path) as draft:
        draw().savefig(draft, dpi=150)
