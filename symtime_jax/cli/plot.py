"""`symtime plot`."""

from pathlib import Path
from typing import Annotated

import typer

from symtime_jax.cli import options
from symtime_jax.cli.extras import require_extra


def plot(
    studies: Annotated[list[Path], typer.Argument(help="Folders that `symtime probe` wrote.")],
    output: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.", callback=options.on_this_machine)],
) -> None:
    """Draw probing studies side by side, with a panel for each."""
    require_extra("probe", "Plotting")

    from symtime_jax.probing.plot import save_plot
    from symtime_jax.probing.results import Results

    save_plot([Results.read(folder) for folder in studies], output)
    print(output)
