"""Years that lie far from the rest of their document, and so may be a serial number, a count or a slip of the pen."""

import re
from collections.abc import Sequence

from symtime_jax.core.blocks import Layout, Span
from symtime_jax.times.mentions import TOLD_OF_LONG_AGO, TimeMention
from symtime_jax.times.phrases import AT, FROM, UNTIL

_LONGEST_LIFE = 120  # Years. A longer gap between a document's years parts them into eras.
_YEARS_OF_A_HISTORY = 3  # An era with so many different years is believed, however they are written.
_DATES_TO_OUTWEIGH_ONE = 2
_LEADS_TO_A_YEAR = re.compile(r"\b(?:in|since|during|circa|c\.) $", re.I)


def doubted_spans(layout: Layout, mentions: Sequence[TimeMention], given_year: int | None) -> set[Span]:
    """Returns the span of each mention whose year is more than a lifetime from those that the document plainly tells.

    Args:
        layout: The document.
        mentions: All of its mentions, in order. They need not be resolved.
        given_year: The year in which it was written, if the user gave its date.
    """
    eras = _eras(mentions)
    believed = [era for era in eras if _is_believed(layout, era, given_year)]
    if not believed and given_year is None:
        return set()
    doubted = [era for era in eras if era not in believed]
    if len(believed) == 2:
        smaller, larger = sorted(believed, key=len)
        is_outweighed = len(smaller) == 1 and len(larger) >= _DATES_TO_OUTWEIGH_ONE
        if is_outweighed and _may_be_a_slip(layout, smaller[0], larger):
            doubted.append(smaller)
    return {mention.span for era in doubted for mention in era} | _placeholders(mentions)


def _placeholders(mentions: Sequence[TimeMention]) -> set[Span]:
    """The first of January 1970, which programs write for no date, in a document that tells of no year near it."""
    zeros = [
        each
        for each in mentions
        if each.phrase.role != AT and (each.phrase.year, each.phrase.month, each.phrase.day) == (1970, 1, 1)
    ]
    others = {_year(each) for each in mentions if each.phrase.year and not each.phrase.lacks_century} - {1970}
    return {each.span for each in zeros} if others and min(others) >= 2000 else set()


def _year(mention: TimeMention) -> int:
    return mention.phrase.year or 0


def _eras(mentions: Sequence[TimeMention]) -> list[list[TimeMention]]:
    """Groups the mentions that state a whole year, so that the groups are more than a lifetime apart."""
    with_years = [each for each in mentions if each.phrase.year is not None and not each.phrase.lacks_century]
    eras: list[list[TimeMention]] = []
    for mention in sorted(with_years, key=_year):
        if not eras or _year(mention) - _year(eras[-1][-1]) > _LONGEST_LIFE:
            eras.append([])
        eras[-1].append(mention)
    return eras


def _is_believed(layout: Layout, era: Sequence[TimeMention], given_year: int | None) -> bool:
    years = set(map(_year, era))
    is_near_writing = given_year is not None and any(abs(given_year - year) <= _LONGEST_LIFE for year in years)
    return is_near_writing or len(years) >= _YEARS_OF_A_HISTORY or any(_is_plainly_a_date(layout, each) for each in era)


def _is_plainly_a_date(layout: Layout, mention: TimeMention) -> bool:
    """Whether a year is more than a bare number: it has a month or an era, follows "in", or is one end of a range."""
    words = mention.words_in(layout)
    start = mention.offset + mention.phrase.words[0]
    if not words.isdigit() or mention.phrase.role in (FROM, UNTIL):
        return True
    follows_preposition = _LEADS_TO_A_YEAR.search(layout.story, max(0, start - 8), start)
    return bool(follows_preposition or TOLD_OF_LONG_AGO.search(layout.story, max(mention.offset, start - 24), start))


def _may_be_a_slip(layout: Layout, mention: TimeMention, others: Sequence[TimeMention]) -> bool:
    """Whether a lone far date has another's year with a figure changed or lost, as 1021 or 202 for 2021."""
    if TOLD_OF_LONG_AGO.search(mention.sentence_in(layout)):
        return False
    figures = str(_year(mention))
    for other in {str(_year(each)) for each in others}:
        if mention.phrase.lacks_era and other[:-1] == figures:
            return True
        if len(other) == len(figures) and sum(a != b for a, b in zip(figures, other, strict=True)) == 1:
            return True
    return False
