"""Whether a phrase such as "on Tuesday" lies near the document's date, or goes on from the time last told."""

from symtime_jax.times.calendar import DAY, Grain, Moment
from symtime_jax.times.forms.parts import EVENT
from symtime_jax.times.mentions import TimeMention
from symtime_jax.times.phrases import UNTIL
from symtime_jax.times.recent import SURELY_ELSEWHEN
from symtime_jax.times.resolving import cycle_of, place
from symtime_jax.times.tense import FUTURE

_ABOUT_A_YEAR = 4 * SURELY_ELSEWHEN


def counts_from_today(
    mention: TimeMention, earlier: TimeMention | None, today: Moment, tense: int, is_topical: bool
) -> bool:
    """Whether a mention is to be placed near `today`, and not after `earlier`.

    `tense` is the direction of its verb, and `is_topical` says that the document tells of the days around its date.
    """
    phrase, cycle = mention.phrase, cycle_of(mention.phrase)
    if earlier is None:
        return phrase.origin != EVENT and not phrase.shift
    if earlier.moment is None:
        return False

    is_relative = phrase.shift is not None or phrase.direction is not None or phrase.years_on is not None
    ends_a_range = phrase.role == UNTIL and earlier.offset == mention.offset
    if is_relative or ends_a_range or cycle == "hour":
        return False

    age_of_earlier = today.start - earlier.moment.start
    if tense == FUTURE and age_of_earlier > _ABOUT_A_YEAR:
        return True
    if earlier.is_topical or abs(age_of_earlier) < 7 * DAY:
        return cycle != "day"  # "The 25th" is in the month last spoken of.
    if not is_topical:
        return False
    return tense == FUTURE or not _goes_on_from(mention, earlier.moment, earlier.block)


def _goes_on_from(mention: TimeMention, previous: Moment, previous_block: int) -> bool:
    """Whether a date continues a story, as in "On 12 June 2018 she signed. She moved in on 1 August"."""
    phrase = mention.phrase
    if previous.grain < Grain.MONTH or cycle_of(phrase) == "weekday":
        return False
    if previous_block != mention.block and not phrase.day:
        return False
    onward = place(phrase, previous, mention.looks_back, may_step_back=True)
    # A story steps further forward than back.
    return onward is not None and -0.5 * SURELY_ELSEWHEN <= onward.start - previous.start <= 1.5 * SURELY_ELSEWHEN
