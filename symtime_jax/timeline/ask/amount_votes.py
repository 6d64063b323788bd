"""The amounts that may answer "how long": those that the text states, and those between two dates."""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence

from symtime_jax.timeline.ask.amounts import stated_hours
from symtime_jax.timeline.ask.finder import Found
from symtime_jax.timeline.ask.findings import Findings
from symtime_jax.timeline.ask.queries import Slot, TimeQuery, Way
from symtime_jax.timeline.ask.scoring import Features
from symtime_jax.timeline.ask.time_words import time_words_in
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.timeline.ask.voting import Poll, Vote, WeighedAnswers, poll
from symtime_jax.times.amounts import HOURS_IN, amount_of, hours_of
from symtime_jax.times.calendar import Grain, Moment

_MOST_DATES = 4
_NEGLIGIBLE = 0.002

End = tuple[Found, WeighedAnswers]  # The events at one end of a stretch of time, and their dates.


class AmountVotes:
    """Gathers the votes for amounts in a `text`, whose timeline gives `findings`."""

    def __init__(self, text: ToldText, findings: Findings) -> None:
        self._text, self._findings = text, findings

    def poll(self, slot: Slot, found: Found, query: TimeQuery | None, ends: Sequence[End]) -> Poll:
        """Returns the amounts for a question.

        Args:
            slot, found: The whole question, and what was found for it.
            query, ends: The reading of its two ends, and what was found for each. There may be none.
        """
        is_span = query is not None and query.way == Way.SPAN
        votes = [*self._pointed(found, "pointed"), *self._of_events(found, is_span)]
        of_all = {**found.evidence, "is_span": is_span}
        if query:
            (first, _), (second, _) = ends
            votes += [*self._pointed(first, "pointed first"), *self._pointed(second, "pointed second")]
            votes += [*self._between_dates(query, ends), *self._between_offsets(first, second)]
            votes += self._between_clocks(first, second, is_span)
            for name in ("untold", "likeliest", "timeless", "deed_in_sentence", "worst_word"):
                values = first.evidence[name], second.evidence[name]
                of_all |= {f"least {name}": min(values), f"most {name}": max(values)}
        votes = [vote for vote in votes if vote.answer and vote.weight > _NEGLIGIBLE]
        return poll(votes, str, functools.partial(_of_amount, votes, slot.words), of_all)

    def _pointed(self, found: Found, route: str) -> Iterator[Vote]:
        for place, chance in found.times.items() if found.referents else ():
            if hours := self._text.times[place].hours:
                named = found.told_in(place.sentence)
                note = self._text.quoting(place, "The text says", named)
                yield Vote(amount_of(hours), route, chance, (named,), note)
                beside = chance * found.sentences.get(place.sentence, 0)
                yield Vote(amount_of(hours), f"{route} beside", beside, (named,), note)

    def _of_events(self, found: Found, is_span: bool) -> Iterator[Vote]:
        for named in (each for each in found.referents if not each.subject.is_denied):
            event, chance = named.event, named.probability
            route = "length" if is_span else "length for a gap"
            if event.hours:
                yield Vote(amount_of(event.hours), route, chance, (named,))
            if hours := abs(self._findings.hours_apart(event.date, event.until)):
                yield Vote(amount_of(hours), f"dated {route}", chance, (named,))
                if is_span and event.date and Moment.parse(event.date).grain == Grain.DAY:
                    yield Vote(amount_of(hours + 24), "both days", chance, (named,), "That counts both days.")
            stated, is_own = stated_hours(named.telling, is_offset=not is_span)
            if stated:
                yield Vote(amount_of(stated), "own words" if is_own else "own sentence", chance, (named,))

    def _between_dates(self, query: TimeQuery, ends: Sequence[End]) -> Iterator[Vote]:
        likely = (dates.answers[:_MOST_DATES] for _, dates in ends)
        for (first, one_chance), (second, other_chance) in itertools.product(*likely):
            hours = self._findings.hours_apart(first.answer, second.answer)
            if not hours or (hours < 0 and query.option == "ordered"):
                continue
            notes = [f"{each.answer}: {each.note}" for each in (first, second) if each.note]
            grains = [min(Moment.parse(each.answer).grain, Grain.MINUTE) for each in (first, second)]
            route = query.way.value if abs(hours) >= 5 * min(grains).hours else "few units"
            if grains[0] != grains[1] and route == "few units":
                route, notes = "rough", [*notes, "It is rough, since one date is coarser than the other."]
            named = first.named + second.named
            yield Vote(amount_of(abs(hours)), route, one_chance * other_chance, named, "\n".join(notes))

    def _between_clocks(self, first: Found, second: Found, is_span: bool) -> Iterator[Vote]:
        """The votes if the ends are the likeliest events with a clock time."""
        share = max(sum(each.probability for each in end.referents if each.event.date) for end in (first, second))
        for named in itertools.product(first.timed, second.timed):
            if (hours := self._findings.hours_apart(named[0].date, named[1].date)) > 0:
                chance = share * named[0].probability * named[1].probability
                yield Vote(amount_of(hours), "span of clocks" if is_span else "clocks", chance, named)

    def _between_offsets(self, first: Found, second: Found) -> Iterator[Vote]:
        """Both may count from one event, as "on day 3" and "on day 10" do."""
        pairs = (
            itertools.product(first.times.items(), second.times.items()) if first.referents and second.referents else ()
        )
        for (one, one_chance), (other, other_chance) in pairs:
            earlier, later = self._text.times[one].hours, self._text.times[other].hours
            if earlier and later and earlier != later:
                note = f'That is from "{self._text.words_at(one)}" to "{self._text.words_at(other)}".'
                named = first.told_in(one.sentence), second.told_in(other.sentence)
                route = "offsets" if earlier < later else "offsets back"
                yield Vote(amount_of(abs(later - earlier)), route, one_chance * other_chance, named, note)


def are_close(hours: float, other: float) -> bool:
    """Whether two amounts are near enough to be one answer."""
    return abs(hours - other) <= other / 20


def _of_amount(votes: Sequence[Vote], question: str, amount: str) -> Features:
    """How an amount suits the unit that is asked for, and the other amounts."""
    hours = hours_of(amount)
    unit = re.search(rf"(?i)how many (?:\w+ )?({'|'.join(HOURS_IN)})s", question)
    units = math.log10(hours / HOURS_IN[unit[1].lower()]) if unit else 1
    return {
        "is_under_a_unit": units < 0,
        "is_many_units": max(units - 2, 0),
        "size": math.log10(hours) / 4,
        "is_in_question": any(each.hours == hours for each in time_words_in(question)),
        "near": sum(vote.weight for vote in votes if vote.answer != amount and are_close(hours_of(vote.answer), hours)),
    }
