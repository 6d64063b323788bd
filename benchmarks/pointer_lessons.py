"""What the pointer is taught by a labelled question: which events and which times it should point at."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmarks.asking import hours_in
from symtime_jax import InputError
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.chronologies import entry_at
from symtime_jax.timeline.ask.queries import Slot, TimeQuery, Way, amount_slots, read_question
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.times.calendar import Civil, Grain, Moment
from symtime_jax.times.phrases import TimePhrase
from symtime_jax.tokens.passages import PlaceInSentence

Places = (
    frozenset[PlaceInSentence] | None
)  # Any of them is right. If it is empty, "none" is. If it is None, that is not known.


class Lesson(NamedTuple):
    """Some words of a question, and the right `events` and `times` for them, and their date if it is known."""

    slot: Slot
    events: Places
    times: Places
    dates: tuple[str | None, ...] = ()


class Teacher:
    """Finds the labels of a `document` in the `text` of its timeline."""

    def __init__(self, document: Fields, text: ToldText) -> None:
        self._document, self._text = document, text

    def lessons(self, question: Fields) -> Iterator[Lesson]:
        """Yields a lesson for each part of a question whose labels are known."""
        try:
            queries = read_question(question["question"])
        except InputError:
            return
        query, entries = queries[0], question.get("entries")
        if query.way.is_amount and question["type"] in ("how_long", "unanswerable"):
            yield from self._of_amount(question, queries)
        elif query.way == Way.WHEN and question["type"] == "unanswerable":
            yield Lesson(query.slots[0], self._events(entries), frozenset(), (None,))
        elif query.way == Way.WHEN and question["type"] == "when":
            if entries is None:
                dates = [entry["date"] for entry in self._document["entries"]]
                entries = [number for number, date in enumerate(dates) if date == question["answer"]] or [None]
            yield Lesson(
                query.slots[0],
                self._events(entries),
                self._times(entries[0], question["answer"]),
                (question["answer"],),
            )
        elif query.way == Way.ORDER and len(entries or ()) == 2:
            yield from self._of_two(query, entries, question["question"])

    def _of_amount(self, question: Fields, queries: Sequence[TimeQuery]) -> Iterator[Lesson]:
        slot, ends = amount_slots(question["question"], queries)
        hours = hours_in(question["answer"]) if question["type"] == "how_long" else 0
        amounts = {place: words.hours for place, words in self._text.times.items() if words.hours}
        right = frozenset(place for place, amount in amounts.items() if abs(amount - hours) <= hours / 20)
        entries = question.get("entries")
        yield Lesson(slot, self._events(entries), right)
        if ends and len(entries or ()) == 2:
            yield from self._of_two(ends, entries, question["question"])

    def _of_two(self, query: TimeQuery, entries: Sequence[int | None], question: str) -> Iterator[Lesson]:
        """The labels have the two entries in the order in which the question names them."""
        as_named = sorted(query.slots, key=lambda slot: question.find(slot.words[-12:]))
        for slot, number in zip(as_named, entries, strict=True):
            if number is not None:
                date = self._document["entries"][number]["date"]
                yield Lesson(slot, self._events([number]), self._times(number, date), (date,))

    def _events(self, numbers: Sequence[int | None] | None) -> Places:
        """The mentions of these entries or, if the timeline has none, whatever is told in their sentences."""
        if numbers is None or None in numbers:
            return None
        entries = [self._document["entries"][number] for number in numbers]
        tellings = self._text.tellings
        found = [
            each for each in tellings if each.mention.head and entry_at(self._document, each.mention.head[0]) in entries
        ]
        if not found:
            wordings = [self._words(span) for entry in entries for span in entry["mentions"]]
            sentences = {each.number for each in self._text.sentences if any(words in each.text for words in wordings)}
            found = [each for each in tellings if each.place.sentence in sentences]
        return frozenset(each.place for each in found) if found or not entries else None

    def _times(self, number: int | None, date: str | None) -> Places:
        """The phrases that state the finest part of a date, or else those at which the entry is anchored."""
        phrases = {place: words.phrase for place, words in self._text.times.items() if words.phrase}
        found = [place for place, phrase in phrases.items() if date and _states(phrase, Moment.parse(date))]
        if found or number is None:
            return frozenset(found) or None
        anchors = [
            self._words(each["time"])
            for each in self._document["entries"][number]["anchors"]
            if each["relation"] == "at"
        ]
        for place, words in self._text.times.items():
            told = self._text.sentences[place.sentence].text[slice(*words.span)]
            if any(told in anchor or anchor in told for anchor in anchors):
                found.append(place)
        return frozenset(found)

    def _words(self, span: Sequence[int]) -> str:
        return " ".join(self._document["text"][span[0] : span[1]].split())


def _states(phrase: TimePhrase, moment: Moment) -> bool:
    year, month, day, clock = Civil.at(moment.start)
    parts = [(phrase.year, year), (phrase.month, month), (phrase.day, day)]
    if moment.grain >= Grain.MINUTE:
        minutes = None if phrase.hour is None or phrase.hour_is_rough else int(60 * phrase.hour + 0.001) % 720
        parts = [*(parts if moment.frame is None else []), (minutes, clock // 60 % 720)]
    else:
        parts = parts[: max(moment.grain, Grain.YEAR) + 1]
    return parts[-1][0] is not None and all(told in (None, right) for told, right in parts)
