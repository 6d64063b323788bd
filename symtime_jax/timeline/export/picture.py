"""A timeline as a picture that is as wide as an A4 sheet and, with up to thirty entries, no taller."""

import functools
import itertools
import logging
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path

from symtime_jax.core.errors import require
from symtime_jax.io.reports import COLOURS, NOT_XML, save_figure
from symtime_jax.timeline.events import CORRECTED, DERIVED, ESTIMATED, STATED, Chronology
from symtime_jax.timeline.export.presentation import Presentation, PresentedRow, place_in
from symtime_jax.timeline.export.scale import Scale, scale_of

logger = logging.getLogger(__name__)

MAX_PICTURED_EVENTS = 1_200
ENTRIES_ON_A_SHEET = 30
# Lengths are in points, from the top left corner.
_WIDTH, _SHEET_HEIGHT, _MARGIN = 595, 841, 24
_COLUMNS = {"Date": (_MARGIN, 92), "Event": (122, 272), "Source": (400, 44)}  # The left edge and the width.
_CHART_LEFT, _CHART_WIDTH = 452, 112
_TITLE_SIZE, _NOTE_SIZE, _TICK_SIZE = 12, 6.5, 6
_AXIS_HEIGHT, _LEGEND_HEIGHT, _ROW_PADDING = 28, 19, 3
_MOST_SOURCE_LINES = 6
_LINE_SPACING = 1.12
# The sizes of type and the most lines in a cell that are tried in turn, until the rows fit on the sheet.
_FITS = ((9, 8), (8, 8), (7, 8), (6.5, 6), (6.5, 4), (6.5, 3), (6, 3), (6, 2))
_LONG_FIT = (8, 4)  # For a picture that is longer than a sheet in any case.
_THINNEST_BAR, _BAR_HEIGHT = 0.03, 6
_GREY = "0.35"
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "text.hinting": "no_hinting"}  # Hinting would widen the lines.


class _SetRow(NamedTuple):
    """The lines of a row's cells. The remarks on the date are set under it."""

    date: list[str]
    remarks: list[str]
    event: list[str]
    source: list[str]

    def height(self, size: float) -> float:
        lines = max(len(self.date) + len(self.remarks), len(self.event), len(self.source))
        return lines * size * _LINE_SPACING + _ROW_PADDING


def save_picture(timeline: Chronology, path: Path) -> None:
    """Draws a timeline as SVG or PNG, by the ending of `path`. Raises `ConfigError` if it has too many entries."""
    count = len(timeline.entries)
    require(count <= MAX_PICTURED_EVENTS, f"A picture holds {MAX_PICTURED_EVENTS:,} entries, not {count:,}. Use .html.")
    with warnings.catch_warnings(record=True) as caught, matplotlib.rc_context(_STYLE):
        warnings.simplefilter("always")
        save_figure(lambda: _draw(timeline), path)
    if path.suffix.lower() == ".png" and any("missing from" in str(each.message) for each in caught):
        logger.warning("The picture's font lacks some of the characters, and shows boxes. Use .svg or .html.")


def _draw(timeline: Chronology) -> Figure:
    shown, scale = Presentation(timeline), scale_of(timeline.entries)
    title = _wrapped(shown.title, (_WIDTH - 2 * _MARGIN) * 0.85, _TITLE_SIZE, 2)  # Bold type is wider.
    top = _MARGIN + len(title) * _TITLE_SIZE * _LINE_SPACING + _AXIS_HEIGHT
    notes = [scale.note, *_wrapped(_key_to_sources(shown), _WIDTH - 2 * _MARGIN, _NOTE_SIZE, _MOST_SOURCE_LINES)]
    foot_height = _LEGEND_HEIGHT + len(notes) * _NOTE_SIZE * _LINE_SPACING + _MARGIN / 2
    size, rows = _set_rows(shown, _SHEET_HEIGHT - top - foot_height)
    heights = [row.height(size) for row in rows]
    spare = min(max(_SHEET_HEIGHT - top - foot_height - sum(heights), 0) / len(rows), _ROW_PADDING * 2)
    edges = list(itertools.accumulate((height + spare for height in heights), initial=top))
    height = edges[-1] + foot_height

    figure = Figure((_WIDTH / 72, height / 72))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(height, 0))
    sheet.set_axis_off()
    _write(sheet, _MARGIN, _MARGIN, title, _TITLE_SIZE, weight="bold")
    for name, (left, _) in _COLUMNS.items():
        if name != "Source" or any(row.source for row in rows):
            heading = "Page" if name == "Source" and len(shown.sources) == 1 else name
            _write(sheet, left, top - 11, [heading], 7.5, weight="bold")
    for row, edge in zip(rows, edges, strict=False):
        _write_row(sheet, row, edge + (_ROW_PADDING + spare) / 2, size)
    sheet.hlines(edges, _MARGIN, _WIDTH - _MARGIN, ["0.2"] + ["0.88"] * len(rows), lw=0.5)
    _draw_chart(sheet, shown.rows, scale, edges)
    _draw_legend(sheet, shown.rows, edges[-1])
    _write(sheet, _MARGIN, edges[-1] + _LEGEND_HEIGHT, notes, _NOTE_SIZE, color=_GREY)
    return figure


def _source_marks(shown: Presentation) -> dict[str, str]:
    """Returns what stands for each source in the rows: its number or, if it is the only one, nothing."""
    sources = sorted({source for row in shown.rows for source in row.pages})
    return {source: f"[{number}]" if len(sources) > 1 else "" for number, source in enumerate(sources, 1)}


def _key_to_sources(shown: Presentation) -> str:
    marked = [f"{mark or 'Source:'} {source}" for source, mark in _source_marks(shown).items() if source]
    return "  ".join(marked)


def _set_rows(shown: Presentation, room: float) -> tuple[float, list[_SetRow]]:
    """Returns the largest size of type at which the rows fit in this height, and the rows as set in it."""
    fits = _FITS if len(shown.rows) <= ENTRIES_ON_A_SHEET else (_LONG_FIT,)
    marks = _source_marks(shown)
    for size, most_lines in fits:
        rows = [_set_row(row, size, most_lines, marks) for row in shown.rows]
        if sum(row.height(size) for row in rows) <= room:
            break
    return size, rows


def _set_row(row: PresentedRow, size: float, most_lines: int, marks: Mapping[str, str]) -> _SetRow:
    places = (f"{marks[source]} {place_in('', pages)}".strip() for source, pages in row.pages.items())
    date_width, event_width, source_width = (width for _, width in _COLUMNS.values())
    # The bar shows the limits of an undated entry.
    remarks = _wrapped(row.date_remarks if row.event.date else row.doubt, date_width, size, max(1, most_lines - 2))
    return _SetRow(
        date=_wrapped(row.when, date_width, size, most_lines - len(remarks)),
        remarks=remarks,
        event=_wrapped(row.label, event_width, size, most_lines),
        source=_wrapped(" ".join(places), source_width, size, min(most_lines, 3)),
    )


def _wrapped(text: str, width: float, size: float, most_lines: int) -> list[str]:
    """Breaks a text into lines that are no wider than `width` in type of this size."""
    text = NOT_XML.sub(" ", text)
    ems = _ems(text)
    characters = int(len(text) * width / (size * ems)) if ems else 2
    while True:
        lines = textwrap.wrap(text, max(characters, 2), max_lines=most_lines, placeholder="…")
        if characters <= 2 or all(size * _ems(line) <= width for line in lines):
            return lines
        characters -= 1


def _ems(text: str) -> float:
    return sum(map(_advance, text))


@functools.cache
def _advance(character: str) -> float:
    """The width of a character, as a share of the size of its type."""
    font = FontProperties(size=100)
    with warnings.catch_warnings(action="ignore"):  # One that the font lacks is warned of when it is drawn.
        between_bars, bars = (
            text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{character}|", "||")
        )
    return (between_bars - bars) / 100


def _write(sheet: Axes, left: float, top: float, lines: Sequence[str], size: float, **style: Any) -> None:
    for number, line in enumerate(lines):
        sheet.text(left, top + size * (number * _LINE_SPACING + 0.85), line, size=size, **style)


def _write_row(sheet: Axes, row: _SetRow, top: float, size: float) -> None:
    date_left, event_left, source_left = (left for left, _ in _COLUMNS.values())
    _write(sheet, date_left, top, row.date, size)
    _write(sheet, date_left, top + len(row.date) * size * _LINE_SPACING, row.remarks, size, style="italic", color=_GREY)
    _write(sheet, event_left, top, row.event, size)
    _write(sheet, source_left, top, row.source, size, color=_GREY)


def _draw_chart(sheet: Axes, rows: Sequence[PresentedRow], scale: Scale, edges: Sequence[float]) -> None:
    def across(place: float) -> float:
        return _CHART_LEFT + place * _CHART_WIDTH

    for place, label in scale.ticks:
        sheet.vlines(across(place), edges[0], edges[-1], "0.88", lw=0.5)
        sheet.text(across(place), edges[0] - 3, label, size=_TICK_SIZE, ha="center", va="bottom", color=_GREY)
    for place in scale.folds:
        sheet.text(across(place), edges[-1], "≈", size=_TICK_SIZE, ha="center", va="top", color=_GREY)
    middles = [(upper + lower) / 2 for upper, lower in itertools.pairwise(edges)]
    lows, highs = [across(bar.low) for bar in scale.bars], [across(bar.high) for bar in scale.bars]
    sheet.hlines(middles, lows, highs, "0.7", lw=0.8)
    for row, bar, middle in zip(rows, scale.bars, middles, strict=True):
        width = max(bar.right - bar.left, _THINNEST_BAR) * _CHART_WIDTH
        sheet.barh(middle, width, _BAR_HEIGHT, across(bar.left), zorder=3, **_look(row))


def _draw_legend(sheet: Axes, rows: Sequence[PresentedRow], top: float) -> None:
    looks = {"In doubt" if row.doubt else row.event.basis.title(): _look(row) for row in rows}
    handles = [Patch(label=name, **look) for name, look in looks.items()]
    place: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (_MARGIN, top + 5),
        "bbox_transform": sheet.transData,
    }
    sheet.legend(handles=handles, ncols=len(handles), frameon=False, fontsize=_NOTE_SIZE, borderaxespad=0, **place)


def _look(row: PresentedRow) -> dict[str, Any]:
    colour = COLOURS[2 if row.event.basis == CORRECTED else 0]
    if row.doubt:
        return {"edgecolor": COLOURS[1], "facecolor": "white", "hatch": "///////", "linewidth": 0.7}
    fills = {STATED: colour, CORRECTED: colour, DERIVED: COLOURS[5], ESTIMATED: "white"}
    return {"edgecolor": colour, "facecolor": fills[row.event.basis], "linewidth": 0.7}
