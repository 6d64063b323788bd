"""A timeline's entries as a table in the terminal."""

import sys
from collections.abc import Sequence

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from symtime_jax.cli.console import plain
from symtime_jax.timeline.events import AXIS_NOTE, DERIVED, ESTIMATED, TimelineEntry
from symtime_jax.timeline.export.presentation import DATE_KEY, Presentation, PresentedRow
from symtime_jax.timeline.result import Timeline

_BAR_KEY = "█ stated   ▓ derived   ▒ estimated   ░ in doubt   + implicit"
_WIDTH_FOR_BARS = 110  # A narrower terminal has room for bars only if it needs none for dates.
_WIDEST_DATE = 22


def print_chronology(timeline: Timeline, is_every_mention: bool) -> None:
    """Prints a row for each entry. Dates and sources have columns only if there is something to tell in them."""
    console, shown = Console(file=sys.stdout, highlight=False), Presentation(timeline)
    has_dates = any(entry.date for entry in timeline.entries)
    has_bars = not has_dates or console.width >= _WIDTH_FOR_BARS
    has_sources = len(shown.sources) > 1
    places = [row.cited(has_sources) for row in shown.rows]
    length = max(entry.end for entry in timeline.entries)

    table = Table(box=None, expand=True, pad_edge=False)
    columns: list[Sequence[RenderableType]] = []
    if has_dates:
        table.add_column("When", min_width=10, max_width=_WIDEST_DATE, overflow="fold")
        columns.append(list(map(_when_cell, shown.rows)))
    table.add_column("Event", ratio=4, overflow="fold")
    columns.append(list(map(_event_cell, shown.rows)))
    if has_bars:
        table.add_column("Earlier → later", ratio=1 if has_dates else 3, min_width=15)
        table.add_column("Lasts", no_wrap=True)
        columns.append([_Bar(entry, length) for entry in timeline.entries])
        columns.append([entry.duration or "" for entry in timeline.entries])
    if any(places):
        table.add_column("Source", max_width=_WIDEST_DATE, overflow="fold")
        columns.append(list(map(plain, places)))
    for cells in zip(*columns, strict=True):
        table.add_row(*cells)

    notes = [DATE_KEY] if has_dates else []
    if has_bars:
        notes += [_BAR_KEY, AXIS_NOTE]
    if left_out := 0 if is_every_mention else len(timeline.events) - len(timeline.entries):
        notes.append(f"--all shows {left_out:,} more {'mention' if left_out == 1 else 'mentions'} of events.")
    if timeline.title:
        console.print(plain(shown.title, "bold"), end="\n\n")
    console.print(table, Text("\n" + "\n".join(notes), "dim"))


def _when_cell(row: PresentedRow) -> Text:
    if not row.event.date:
        return plain(row.date_remarks, "dim")
    return plain(row.when) + plain(f" ({row.date_remarks})" if row.date_remarks else "", "dim")


def _event_cell(row: PresentedRow) -> Text:
    label = f"{row.label} (corrected)" if row.event.corrections else row.label
    return plain(f"+ {label}", "italic yellow") if row.event.implicit else plain(label)


class _Bar:
    """An entry's bar on an axis of the given `length`, drawn at whatever width the table gives it."""

    def __init__(self, entry: TimelineEntry, length: float) -> None:
        self._entry, self._length = entry, length

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        entry, width = self._entry, options.max_width
        start, end = (int(width * point / self._length) for point in (entry.start, entry.end))
        shade = "░" if entry.doubtful else {DERIVED: "▓", ESTIMATED: "▒"}.get(entry.basis, "█")
        yield Text(" " * start + shade * max(1, end - start), "yellow" if entry.implicit else "blue", no_wrap=True)
