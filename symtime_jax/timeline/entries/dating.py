"""Choosing an event's date from what the heads say of its mentions, and saying how far the text vouches for it."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from symtime_jax.timeline.entries.anchor_features import GRAINS, Anchors
from symtime_jax.timeline.entries.mentions import Mentions
from symtime_jax.timeline.event_graph import EventDate, Rank
from symtime_jax.times.calendar import plain_value

# These were chosen on documents that the heads had not learnt from.
LIKELY_ENOUGH = 0.27  # An estimate that is less likely than this is not given.
SHAKY, SAFER = 0.45, 0.6  # An estimate below the first gives way to its day, month or year if that reaches the second.
WORDING_BONUS = 0.5  # What the date that a mention's own words give it has over any other.
# The rules' date counts as stated or derived only if the heads give no more than this to dates that contradict it.
# Otherwise it is an estimate. One that may not be meant for the event, as a heading's may not, must also be likely.
MOST_AGAINST_STATED, MOST_AGAINST_DERIVED, MOST_AGAINST_A_HINT, SURE_OF_A_HINT = 0.25, 0.12, 0.04, 0.85


class DateChooser:
    """Dates groups of mentions.

    Args:
        mentions, anchors: A source's mentions, and the times that may date them.
        probabilities: The `anchor` of a `Judgement`.
        merits: How well each mention stands for its event.
    """

    def __init__(self, mentions: Mentions, anchors: Anchors, probabilities: np.ndarray, merits: np.ndarray) -> None:
        self._mentions, self._anchors, self._probabilities, self._merits = mentions, anchors, probabilities, merits

    def date_of(self, numbers: Sequence[int]) -> EventDate | None:
        """Returns the likeliest date of the event that these mentions tell, or None if none is likely enough."""
        chances, choices = self._chances(numbers)
        by_rules = self._dates_by_rules(numbers)
        worded = {value for value, date in by_rules.items() if value and _is_worded(date)}
        scores = {value: chances.get(value, 0) + WORDING_BONUS * (value in worded) for value in (*chances, *worded)}
        value = max(sorted(scores), key=scores.__getitem__, default=None)
        if value is None:
            return None
        # A summary gives an event's day, and the log below it the minute.
        finer = sorted(each for each in worded if each.startswith(value))
        value = max(finer, key=lambda each: (len(each), scores[each]), default=value)
        if value not in worded and _holds(value, chances) < SHAKY:
            wider = (value[:length] for length in map(len, ("2019-06-05", "2019-06", "2019")))
            value = next((each for each in wider if each in choices and _holds(each, chances) >= SAFER), value)
        probability = _holds(value, chances)
        # A day is not contradicted by its month.
        coarser = sum(chance for other, chance in chances.items() if other != value and value.startswith(other))
        against = sum(chances.values()) - probability - coarser
        if probability < LIKELY_ENOUGH and value not in worded:
            return None

        date = by_rules.get(value)
        if date is None:
            return dataclasses.replace(self._anchors.date(*choices[value]), probability=probability)
        if value in worded:
            is_sure = against <= (MOST_AGAINST_DERIVED if date.chain else MOST_AGAINST_STATED)
        else:
            is_sure = against <= MOST_AGAINST_A_HINT and probability >= SURE_OF_A_HINT
        statement = date.statement._replace(rank=Rank.WORDS if is_sure else Rank.HINT)
        return dataclasses.replace(date, statement=statement, is_estimate=not is_sure, probability=probability)

    def _chances(self, numbers: Sequence[int]) -> tuple[dict[str, float], dict[str, tuple[int, int]]]:
        """Returns the probability of each date, and the time and the grain that most likely give it.

        A mention that seems to have no date has little say, as a later mention of an event seldom repeats its date.
        """
        rows = self._probabilities[list(numbers)]
        weights = self._merits[list(numbers)] * (1.05 - rows[:, 0]) * (0.05 + rows.max(axis=1)) + 1e-9
        shares = (weights / weights.sum())[:, None] * rows[:, 1:]
        chances: dict[str, float] = collections.defaultdict(float)
        choices: dict[str, tuple[int, int]] = {}
        for flat in np.argsort(-shares, axis=None)[: np.count_nonzero(shares > 1e-4)].tolist():
            row, column = divmod(flat, shares.shape[1])
            candidate, grain = divmod(column, len(GRAINS))
            index = self._anchors.numbers[numbers[row], candidate]
            value = self._anchors.times[index].values[grain]
            assert value is not None, "The heads give no probability to a grain that a time lacks."
            chances[value] += float(shares[row, column])
            choices.setdefault(value, (index, grain))
        return chances, choices

    def _dates_by_rules(self, numbers: Sequence[int]) -> dict[str, EventDate]:
        """Returns the dates that the wording gives these mentions, by value. Of two alike, the plainer is kept."""
        dates = self._mentions.stated.dates
        own = sorted((dates[number] for number in numbers if number in dates), key=_indirectness, reverse=True)
        return {plain_value(date.moment.value): date for date in own}


def _holds(value: str, chances: Mapping[str, float]) -> float:
    """Returns the probability that a date is true. A month is true if the event is on any of its days."""
    return min(1.0, sum(chance for other, chance in chances.items() if other.startswith(value)))


def _is_worded(date: EventDate) -> bool:
    """Whether words that are surely about the event give its date, as "on 5 May" or "two days after the arrest" do."""
    return date.statement.rank == Rank.WORDS or date.is_counted


def _indirectness(date: EventDate) -> tuple[bool, int]:
    return not _is_worded(date), len(date.chain)
