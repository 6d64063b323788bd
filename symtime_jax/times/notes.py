"""Warnings about a document's times, for its reader."""

from collections.abc import Iterator, Sequence

from symtime_jax.core.blocks import Layout
from symtime_jax.times.calendar import weekday_at
from symtime_jax.times.conventions import Conventions
from symtime_jax.times.forms.parts import WEEKDAYS
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.zones import UNKNOWN_ZONE


def notes_on(mention: TimeMention, layout: Layout, conventions: Conventions) -> list[str]:
    """Returns a sentence for each thing that is amiss with a resolved mention."""
    return [f'"{mention.words_in(layout)}" {problem}' for problem in _problems(mention, layout, conventions)]


def note_on_missing_year(mentions: Sequence[TimeMention], layout: Layout) -> list[str]:
    """Returns one note, or none, on the times that have a day and a clock time but no year."""
    for mention in mentions:
        if mention.phrase.day and mention.moment and mention.moment.value and mention.moment.day_of_no_year:
            return [
                f'The text gives no year for "{mention.words_in(layout)}". For whole dates, give the document\'s date.'
            ]
    return []


def _problems(mention: TimeMention, layout: Layout, conventions: Conventions) -> Iterator[str]:
    phrase, moment = mention.phrase, mention.moment
    if mention.is_doubted:
        yield "is far from the document's other dates, and is not used. If it is right, give it as a correction."
    elif phrase.is_misread:
        yield "has a letter in place of a figure, and is not used. Give the date as a correction."
    elif phrase.may_swap:
        yield "is ambiguous, and is not used. Say whether the day or the month comes first."
    elif moment is None and phrase.day and phrase.month and not phrase.holiday:
        yield "is no day of the calendar, and is not used."
    elif moment and phrase.year and phrase.day and phrase.weekday not in (None, weekday_at(moment.start)):
        yield f"was a {WEEKDAYS[weekday_at(moment.start)]}. Its date is used."

    if phrase.skips_weekends:
        yield "is counted from Monday to Friday. Public holidays are not skipped."
    if moment and moment.is_season_unknown and conventions.has_several_zones:
        yield "is taken for winter time, since its month is not told. Give the document's date."
    if phrase.hour is not None and phrase.zone is None and (zone := UNKNOWN_ZONE.match(layout.story, mention.span[1])):
        yield f"is followed by {zone[1]}, which is no known zone, and is not used as one."
