"""`symtime timeline`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from symtime_jax.cli import options
from symtime_jax.cli.console import plain, stderr
from symtime_jax.cli.options import ChosenModel, opened
from symtime_jax.core.errors import InputError, require, require_extra
from symtime_jax.datasets.rows import NOT_UTF8, TextFile
from symtime_jax.timeline.bars import AXIS_NOTE, TimelineEvent
from symtime_jax.timeline.result import MAX_CHARACTERS, Timeline, check_output

_SURE, _DOUBTFUL = "█", "░"


def timeline(
    story_file: Annotated[str, typer.Argument(help="A story as plain UTF-8 text; - is standard input.")],
    event: Annotated[
        list[str] | None, typer.Option(help="An event that the story only implies. May be repeated.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="Also save it, as .html, .svg or .png.", callback=options.on_this_machine)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the bars.")] = False,
    model: options.Model = options.DEFAULT_MODEL,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Show what happened when in a story."""
    with opened(story_file, data_dir) as file:
        story = _read_story(file)
        if output:
            check_output(output)
            is_input = output.exists() and output.samefile(file.path)
            require(not is_input, f"{output} is the story's file. Choose another --output.")
    require_extra("timeline", "A timeline")

    from symtime_jax.timeline.building import Draft

    draft = Draft(story, event or [])
    with stderr.status("Placing the events"):
        result = draft.finish(ChosenModel(model, dtype, both_ways=False).load())
    # Printed first, so that a file that cannot be written loses nothing.
    print(json.dumps(result.as_record())) if as_json else _print_bars(result)
    if output:
        result.save(output)


def _read_story(file: TextFile) -> str:
    story = ""
    for number, line in file.lines():
        if NOT_UTF8.search(line):
            raise file.error(number, "this is not UTF-8 text. Save the story as plain text in UTF-8.")
        if len(story := story + line) > MAX_CHARACTERS:
            raise InputError(
                f"{file.name} is past the limit of {MAX_CHARACTERS:,} characters. Give it a part at a time."
            )
    if not story.strip():
        raise InputError(f"{file.name} is empty. Put a story in it.")
    return story


class _Bar:
    """Drawn at whatever width the table gives it."""

    def __init__(self, event: TimelineEvent, length: float) -> None:
        self._event, self._length = event, length

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        event, width = self._event, options.max_width
        start, end = (int(width * point / self._length) for point in (event.start, event.end))
        bar = (_DOUBTFUL if event.doubtful else _SURE) * max(1, end - start)
        yield Text(" " * start + bar, "yellow" if event.implicit else "blue", no_wrap=True)


def _print_bars(result: Timeline) -> None:
    table = Table(box=None, expand=True, pad_edge=False)
    table.add_column("Event", ratio=1, overflow="fold")
    table.add_column("Earlier → later", ratio=1)
    table.add_column("Lasts", no_wrap=True)
    for event in result.events:
        name = plain(f"+ {event.title}", "italic yellow") if event.implicit else plain(event.title)
        table.add_row(name, _Bar(event, result.length), event.duration)
    key = Text(f"\n+ implicit   {_DOUBTFUL} order in doubt\n{AXIS_NOTE}", "dim")
    Console(file=sys.stdout, highlight=False).print(table, key)
