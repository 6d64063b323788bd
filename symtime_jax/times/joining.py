"""Joining the neighbouring parts of one time, such as "5 May" and "10:00"."""

import re
from collections.abc import Iterator

from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import EVENT, PARTS_OF_DAY, Part, Stated, find_parts, in_part_of_day
from symtime_jax.times.zones import ZONE_NAME, read_zone

_GLUE = re.compile(r",? ?(?:(?:at|on|of|in|around|about|[-–@]) )?(?:about |around |approximately )?", re.IGNORECASE)
# The fields of a time that its parts can fill, from the coarsest. "part" is the part of the day.
_SLOTS = ("year", "month", "day", "weekday", "clock", "part")
_SLOTS_FILLED_BY_SHIFT = {Grain.YEAR: _SLOTS[:1], Grain.MONTH: _SLOTS[:2], Grain.DAY: _SLOTS[:3]}
_TIME_OF_DAY = frozenset({"clock", "part"})
_TRAILING_ZONE = re.compile(rf",? \(?({ZONE_NAME})\)?", re.IGNORECASE)


def whole_times(text: str, has_four_figures: bool) -> Iterator[Part]:
    """Yields the times of a sentence, each made of one or more parts. `has_four_figures` is as for `find_parts`."""
    for part in _joined(text, has_four_figures):
        if not part.fields.get("is_fragment"):
            yield _with_trailing_zone(part, text)


def _joined(text: str, has_four_figures: bool) -> Iterator[Part]:
    """The parts of times in a text, with neighbours joined where they make one time: "5 May" and "10:00"."""
    pending: Part | None = None
    for part in find_parts(text, has_four_figures):
        # A form may match more than the words of the time itself.
        part = part._replace(end=part.fields.pop("words_end", part.end))
        if pending is None:
            pending = part
            continue
        fields = _together(pending.fields, part.fields) if _are_adjacent(pending, part, text) else None
        if fields:
            pending = Part(pending.start, part.end, fields)
        else:
            yield pending
            pending = part
    if pending is not None:
        yield pending


def _are_adjacent(first: Part, second: Part, text: str) -> bool:
    """Whether nothing stands between two parts but a comma or a word such as "at"."""
    glue = _GLUE.fullmatch(text, first.end, second.start)
    if glue is None:
        return False
    # In "06:40 The morning shift came", "The morning" opens a noun phrase.
    opens_noun_phrase = glue[0] == " " and "is_fragment" in second.fields and text[second.start] in "Tt"
    return not opens_noun_phrase


def _with_trailing_zone(part: Part, text: str) -> Part:
    """A zone may stand behind the day, as in "10:00 on 3 May PDT"."""
    zone = _TRAILING_ZONE.match(text, part.end)
    if zone is None or "hour" not in part.fields or "zone" in part.fields:
        return part
    return Part(part.start, zone.end(), part.fields | {"zone": read_zone(zone[1])})


def _slots(fields: Stated) -> set[str]:
    """The slots that a part fills. No other part of the same time may fill them."""
    slots: set[str] = {name for name in ("year", "month", "day", "weekday") if name in fields}
    if "hour" in fields:
        slots.add("part" if fields.get("hour_is_rough") else "clock")
    if fields.get("is_season"):
        slots.add("month")
    if "shift" in fields:
        slots.update(_SLOTS_FILLED_BY_SHIFT.get(fields["grain"], _SLOTS))
    if fields.get("direction") == 0 and "part" in slots:  # "That evening" tells the day too.
        slots.add("day")
    return slots


def _together(first: Stated, second: Stated) -> Stated | None:
    """The fields of the one time that two neighbouring parts make, or None if they are two times."""
    first_slots, second_slots = _slots(first), _slots(second)
    if ("shift" in first and "shift" in second) or not _slots_fit(first_slots, second_slots):
        return None
    if any(each.get("is_misread") or each.get("is_deadline") or each.get("is_step") for each in (first, second)):
        return None
    if first.get("origin") == EVENT and "weekday" in first and not second_slots <= _TIME_OF_DAY:
        return None  # "The Friday before Easter" counts from Easter.
    slots, fields = first_slots | second_slots, first | second
    if "weekday" in slots and "shift" in fields and not fields.get("is_week") and abs(fields["shift"]) > 24:
        return None  # "On Friday, three days later" is two times.
    if fields.get("origin") == EVENT and "shift" in second and not first_slots <= _TIME_OF_DAY:
        return None  # So is "On Friday, a day after the storm".

    if "shift" in fields and fields["grain"] == Grain.YEAR:  # "In May of that year".
        if "month" not in first_slots or fields.get("is_vague"):
            return None
        fields["years_on"] = round(fields.pop("shift") / fields.pop("grain").hours)
    elif "year" in first_slots and "month" not in first_slots and "shift" not in first:
        return None  # Nothing joins on behind a bare year.

    if "clock" in slots and "part" in slots:
        clock, part_of_day = (first, second) if "clock" in first_slots else (second, first)
        hour = _hour_in(clock, part_of_day, has_day="day" in slots or "weekday" in slots)
        fields.update(hour=hour, hour_is_rough=False, hour_is_ambiguous=False)
    if not (first.get("is_fragment") and second.get("is_fragment")):
        fields.pop("is_fragment", None)
    return fields


def _slots_fit(first: set[str], second: set[str]) -> bool:
    """Whether two parts fill different slots, and leave no gap as an hour and a month with no day would."""
    if first & second:
        return False
    for one, other in ((first, second), (second, first)):
        if one <= _TIME_OF_DAY and not other & {"day", "weekday", "clock", "part"}:
            return False
    both = first | second
    is_weekday_of_no_day = "weekday" in both and "day" not in both and ("month" in both or "year" in both)
    return not is_weekday_of_no_day


def _hour_in(clock: Stated, part_of_day: Stated, has_day: bool) -> float:
    """The hour of a clock time in a part of the day. Two o'clock on Friday night is hour 26 of Friday."""
    hour = clock["hour"]
    if clock.get("hour_is_ambiguous"):
        hour = in_part_of_day(hour, part_of_day["hour"])
    is_past_midnight = has_day and part_of_day["hour"] == PARTS_OF_DAY["night"] and hour < 6
    return hour + 24 if is_past_midnight else hour
