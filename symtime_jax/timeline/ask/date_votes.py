"""The dates that may answer "when": the timeline's own for the events that are meant, and those told beside them."""

import functools
from collections.abc import Iterator, Sequence

from symtime_jax.timeline.ask import phases
from symtime_jax.timeline.ask.finder import Found
from symtime_jax.timeline.ask.findings import at_grain, trust_in_date
from symtime_jax.timeline.ask.periods import placed_near, stated_deadline
from symtime_jax.timeline.ask.queries import Need, Slot
from symtime_jax.timeline.ask.scoring import Features
from symtime_jax.timeline.ask.subjects import Referent
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.timeline.ask.voting import Poll, Vote, poll
from symtime_jax.timeline.events import CORRECTED, ESTIMATED
from symtime_jax.times.calendar import Grain, Moment, plain_value
from symtime_jax.times.phrases import AFTER, BEFORE, BY, UNTIL
from symtime_jax.tokens.passages import PlaceInSentence

_LIKELY_SENTENCE = 0.05


class DateVotes:
    """Gathers the votes for dates in a `text`."""

    def __init__(self, text: ToldText) -> None:
        self._text = text

    def poll(self, slot: Slot, found: Found, option: str | None) -> Poll:
        """Returns the dates for a slot. `option` is that of `Way.WHEN`, or None if the date is only a step."""
        votes = [vote for each in found.referents for vote in self._of_event(each, slot, option)]
        if found.referents and found.referents[0].event.basis != CORRECTED:  # The user's word is the last.
            votes += self._of_words(found, _asks_for_end(slot, option))
        votes = [vote._replace(answer=date) for vote in votes if (date := at_grain(vote.answer, option or ""))]
        of_all = {
            **found.evidence,
            "dated_share": self._text.dated_share,
            "is_a_step": option is None,
            "asks_for_day": option == "day",
            "asks_for_time": option == "time",
            "asks_for_end": _asks_for_end(slot, option),
        }
        return poll(votes, plain_value, functools.partial(_of_date, votes, found.referents), of_all)

    def _of_event(self, named: Referent, slot: Slot, option: str | None) -> Iterator[Vote]:
        event, chance = named.event, named.probability

        def vote(date: str | None, route: str, note: str = "", share: float = 1.0) -> list[Vote]:
            return [Vote(date, route, chance * share, (named,), note)] if date else []

        if named.subject.is_denied:
            return
        asks_for_end = _asks_for_end(slot, option)
        yield from vote(event.until, "end as asked" if asks_for_end else "end")
        if option == "by":
            yield from vote(stated_deadline(event), "end as asked")
        if named.is_end:
            yield from vote(event.date, "start for an end", "The timeline has only this one date for it.")
        elif event.date:
            kind = "mention" if not named.subject.is_entry else "estimate" if event.basis == ESTIMATED else "entry"
            yield from vote(event.date, kind) + vote(event.date, "trusted", share=trust_in_date(event))
        if event.basis == CORRECTED:
            return
        if event.date and not option and (wider := _wider(event.date)):
            yield from vote(wider, "wider", "The finer date is doubtful.", share=1 - trust_in_date(event))
        for mention in named.subject.mentions if named.subject.is_entry else ():
            note = f'The date is that of the mention "{mention.text}".'
            if mention is named.mention:
                yield from vote(mention.date, "own mention", note)
            else:
                yield from vote(mention.date, "other mention", note, share=1 / len(named.subject.mentions))
        if not event.date:
            yield from vote(
                event.earliest, "earliest", "It has no date of its own. That is the earliest that it can be."
            )
            yield from vote(event.latest, "latest", "It has no date of its own. That is the latest that it can be.")

    def _of_words(self, found: Found, asks_for_end: bool) -> Iterator[Vote]:
        """The votes of the phrases that the pointer chose, and of those in or before the likely sentences."""
        likeliest = found.referents[0]
        sentences = {number: chance for number, chance in found.sentences.items() if chance > _LIKELY_SENTENCE}
        for number, chance in sentences.items():
            if before := self._text.date_before(number):
                named = found.told_in(number)
                yield Vote(
                    before, "told before", chance, (named,), "That is the last date that the text gives before it."
                )
        beside = [
            PlaceInSentence(each, position)
            for each in sentences
            for position in range(len(self._text.sentences[each].times))
        ]
        for place in dict.fromkeys([*found.times, *beside]):
            phrase, named = self._text.times[place].phrase, found.told_in(place.sentence)
            if phrase is None:
                continue
            pointed, is_told_there = found.times.get(place, 0.0), sentences.get(place.sentence, 0.0)
            note = self._text.quoting(place, "The date is from", named)
            is_limit = phrase.role in (AFTER, BEFORE) or (phrase.role in (BY, UNTIL) and not asks_for_end)
            kind = "shift" if phrase.shift is not None else "limit" if is_limit else "phrase"
            if date := self._text.date_of(place):
                yield Vote(date, f"pointed {kind}", pointed, (named,), note)
                yield Vote(date, "pointed beside", pointed * is_told_there, (named,), note)
                count = len(self._text.sentences[place.sentence].times)
                yield Vote(date, f"{kind} beside", is_told_there / count, (named,), note)
            near = likeliest.event.date or likeliest.event.earliest or likeliest.event.latest
            if near and phrase.shift is None and (moment := placed_near(phrase, Moment.parse(near))) and moment.value:
                yield Vote(moment.value, "pointed near the event", pointed, (likeliest,), note)


def _asks_for_end(slot: Slot, option: str | None) -> bool:
    return slot.need == Need.END or option == "by" or bool(phases.ENDING.search(slot.words))


def _wider(date: str) -> str | None:
    """The day of a clock time, the month of a day, or the year of a month."""
    return date.partition("T")[0] if "T" in date else date.rpartition("-")[0]


def _of_date(votes: Sequence[Vote], referents: Sequence[Referent], date: str) -> Features:
    """How fine a date is, and how it lies to the other dates and to the limits of the events."""
    plain, moment = plain_value(date), Moment.parse(date)
    others = [(plain_value(vote.answer), vote) for vote in votes if plain_value(vote.answer) != plain]
    finer = [vote for other, vote in others if other.startswith(plain)]
    return {
        f"grain {min(moment.grain, Grain.MINUTE)}": 1,
        "has_no_day": moment.frame is not None,
        "finer": sum(vote.weight for vote in finer) / 4,
        "finer_pointed": sum(vote.weight for vote in finer if vote.route == "pointed phrase"),
        "coarser": sum(vote.weight for other, vote in others if plain.startswith(other)) / 4,
        "is_out_of_limits": sum(each.probability for each in referents if _is_outside(moment, each)),
    }


def _is_outside(moment: Moment, named: Referent) -> bool:
    first, last = moment.bounds()
    earliest, latest = (Moment.parse(each) if each else None for each in (named.event.earliest, named.event.latest))
    return bool(earliest and last < earliest.bounds()[0]) or bool(latest and latest.bounds()[1] < first)
