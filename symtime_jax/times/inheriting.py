"""Which earlier words gave a time the parts that its own phrase lacks."""

import dataclasses

from symtime_jax.core.blocks import Kind, Layout
from symtime_jax.times.calendar import Grain
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import TimePhrase
from symtime_jax.times.resolving import cycle_of

_ALL_PARTS = (Grain.YEAR, Grain.MONTH, Grain.DAY, Grain.MINUTE)
_FINEST_LACKING = {"month": Grain.YEAR, "day": Grain.MONTH, "weekday": Grain.DAY, "hour": Grain.DAY}
_MOST_SOURCES = 5  # Of a longer run of steps such as "the next day", the middle is left out.


def inheriting(mention: TimeMention, earlier: TimeMention | None, layout: Layout) -> TimeMention:
    """Returns a mention that was resolved against `earlier`, with its `takes_from`, `uses_created` and `is_whole`."""
    if mention.moment is None:
        return mention
    if earlier is None or earlier.moment is None or earlier.moment.frame is not mention.moment.frame:
        return dataclasses.replace(mention, is_whole=True)

    lacking = _lacking_parts(mention.phrase)
    sources: list[TimeMention] = []
    for source in (earlier, *reversed(earlier.takes_from)):
        given, moved = _parts_of(source)
        if lacking & (given | moved):
            sources.insert(0, source)
        lacking -= given
    if len(sources) > _MOST_SOURCES:
        del sources[2]

    uses_created = earlier.uses_created and Grain.YEAR in lacking
    is_whole = not uses_created and all(_is_beside(source, mention, layout) for source in sources)
    return dataclasses.replace(mention, takes_from=tuple(sources), uses_created=uses_created, is_whole=is_whole)


def _lacking_parts(phrase: TimePhrase) -> set[Grain]:
    if phrase.shift is None:
        finest = _FINEST_LACKING.get(cycle_of(phrase) or "", Grain.DAY)
    else:
        finest = Grain.DAY if phrase.grain is None else phrase.grain
    return {part for part in _ALL_PARTS if part <= finest}


def _parts_of(mention: TimeMention) -> tuple[set[Grain], set[Grain]]:
    """The parts of a date that a mention's own words give, and those that they only move on, as "a day later" does."""
    if mention.is_corrected:
        return set(_ALL_PARTS), set()
    phrase = mention.phrase
    fields = (phrase.year, phrase.month, phrase.day, phrase.hour)
    given = {part for part, field in zip(_ALL_PARTS, fields, strict=True) if field is not None}
    moved = set()
    if phrase.shift is not None:
        moved.add(Grain.DAY if phrase.grain is None else min(phrase.grain, Grain.MINUTE))
    if phrase.weekday is not None:
        moved.add(Grain.DAY)
    if phrase.years_on:
        moved.add(Grain.YEAR)
    return given, moved


def _is_beside(source: TimeMention, mention: TimeMention, layout: Layout) -> bool:
    """Whether the words of `source` stand in the mention's own sentence, log line or table row."""
    shares_item = source.block == mention.block and layout.blocks[mention.block].kind == Kind.ITEM
    return not source.is_corrected and (shares_item or source.offset == mention.offset)
