"""A timeline's text as questions see it: its sentences, the events that each tells, and the times that each gives."""

import bisect
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symtime_jax.core.blocks import Span
from symtime_jax.syntax.sentences import sentence_spans
from symtime_jax.timeline.ask.periods import placed_near
from symtime_jax.timeline.ask.subjects import EventSubject, Referent
from symtime_jax.timeline.ask.time_words import TimeWords, time_words_in
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.times.calendar import UNDATED, Grain, Moment
from symtime_jax.tokens.passages import MarkedSentence, PlaceInSentence

_PIECE = re.compile(r"\S(?:.{0,498}\S)?(?= |$)|\S{1,500}")  # A longer sentence would crowd the others out of a passage.


class PlacedMention(NamedTuple):
    """One place where a subject is told: its mention there, and the `place` and the `span` of that one's main word."""

    subject: EventSubject
    mention: TimelineEvent
    place: PlaceInSentence
    span: Span


class ToldText:
    """The sentences of a `story`, with the `subjects` that they tell.

    Attributes:
        sentences: Those of the story, and then one for each event that the user added or renamed.
        tellings: In the order of the sentences. One that tells no event is a subject of its own, a state.
        times: The words of each time or amount, by their place.
        dated_share: The share of the tellings that have a date.
    """

    def __init__(self, story: str, subjects: Sequence[EventSubject]) -> None:
        spans = list(_sentences(story))
        texts = [story[start:end] for start, end in spans]
        told = _mentions_by_sentence(story, spans, subjects)
        placed = {subject for mentions in told for _, subject, _ in mentions}
        for subject in subjects:
            if subject not in placed or (subject.event.corrections and subject.event.text not in story):
                texts.append(subject.event.text)
                told.append([((0, len(subject.event.text)), subject, subject.mentions[0])])

        has_four_figures = _has_four_figure_clocks(subjects)
        self.sentences: list[MarkedSentence] = []
        self.tellings: list[PlacedMention] = []
        self.times: dict[PlaceInSentence, TimeWords] = {}
        for number, (text, mentions) in enumerate(zip(texts, told, strict=True)):
            mentions = sorted(mentions, key=lambda each: each[0]) or [_state(text, spans[number])]
            times = time_words_in(text, has_four_figures)
            self.tellings += [
                PlacedMention(subject, mention, PlaceInSentence(number, position), span)
                for position, (span, subject, mention) in enumerate(mentions)
            ]
            self.times |= {PlaceInSentence(number, position): words for position, words in enumerate(times)}
            marks = tuple(span for span, *_ in mentions), tuple(words.span for words in times)
            self.sentences.append(MarkedSentence(text, number, *marks))

        dated = [(each.place, each.mention.date or each.subject.event.date) for each in self.tellings]
        cited = {
            each.place.sentence: each.mention.citations[0].source for each in self.tellings if each.mention.citations
        }
        self._sources = [next(iter(cited.values()), "")]
        for number in range(1, len(texts)):
            self._sources.append(cited.get(number, self._sources[-1]))
        self._dates = [(place, date) for place, date in dated if date]
        self._days = [(place, date) for place, date in self._dates if Moment.parse(date).grain >= Grain.DAY]
        self.dated_share = len(self._dates) / len(dated)

    def date_before(self, sentence: int) -> str | None:
        """Returns the date of the last dated event that is told before a sentence, in the same source."""
        number = bisect.bisect_left(self._dates, (PlaceInSentence(sentence, 0), ""))
        return self._first_in_source(self._dates[max(number - 1, 0) : number], sentence)

    def date_of(self, place: PlaceInSentence) -> str | None:
        """Returns the date that a phrase stands for. What it leaves out is taken from the events told around it."""
        phrase = self.times[place].phrase
        if phrase is None or phrase.is_habit or phrase.is_vague:
            return None
        if phrase.shift is not None:
            near = self.date_before(place.sentence)
        else:
            dates = self._dates if phrase.month else self._days
            following = bisect.bisect_left(dates, (PlaceInSentence(place.sentence + 1, 0), ""))
            near = self._first_in_source(dates[max(following - 1, 0) : following + 1], place.sentence)
        moment = placed_near(phrase, Moment.parse(near) if near else Moment.stand_in(UNDATED))
        return moment.value if moment else None

    def words_at(self, place: PlaceInSentence) -> str:
        """Returns the words of one of `times`."""
        start, end = self.times[place].span
        return self.sentences[place.sentence].text[start:end]

    def quoting(self, place: PlaceInSentence, opening: str, named: Referent) -> str:
        """Returns a note that quotes one of `times`, and its sentence too unless that is the `named` event's."""
        sentence = "" if named.sentence == place.sentence else f' in "{self.sentences[place.sentence].text}"'
        return f'{opening} "{self.words_at(place)}"{sentence}.'

    def _first_in_source(self, dates: Sequence[tuple[PlaceInSentence, str]], sentence: int) -> str | None:
        source = self._sources[sentence]
        return next((date for place, date in dates if self._sources[place.sentence] == source), None)


_Told = tuple[Span, EventSubject, TimelineEvent]


def _sentences(story: str) -> Iterator[Span]:
    for line in re.finditer(r".+", story):
        for start, end in sentence_spans(line[0]):
            yield from (piece.span() for piece in _PIECE.finditer(story, line.start() + start, line.start() + end))


def _mentions_by_sentence(story: str, sentences: Sequence[Span], subjects: Sequence[EventSubject]) -> list[list[_Told]]:
    starts = [start for start, _ in sentences]
    told: list[list[_Told]] = [[] for _ in sentences]
    for subject in subjects:
        for mention in subject.mentions:
            for start, end in _main_words(story, mention):
                number = bisect.bisect_right(starts, start) - 1
                if number >= 0 and start < sentences[number][1]:
                    span = start - starts[number], min(end, sentences[number][1]) - starts[number]
                    told[number].append((span, subject, mention))
    return told


def _main_words(story: str, mention: TimelineEvent) -> Sequence[Span]:
    """Where a mention's main word stands. One that was merged from several sources may have it in each."""
    word = re.compile(rf"(?<![^\W_]){re.escape(mention.word)}")
    found = [match.span() for span in mention.spans if mention.word and (match := word.search(story, *span))]
    return found[: len(mention.citations) or 1] or mention.spans[:1]


def _state(text: str, span: Span) -> _Told:
    state = TimelineEvent(text.rstrip(". "), False, 0, 0, None, False, 0, (span,))
    return (0, len(text)), EventSubject(state, (state,), is_state=True), state


def _has_four_figure_clocks(subjects: Sequence[EventSubject]) -> bool:
    """Whether some event has its time from a clock that is written as 1405."""
    clocks = ((re.search(r"T(\d\d):(\d\d)", each.event.date or ""), each.sentences) for each in subjects)
    return any(clock and re.search(rf"\b{clock[1]}{clock[2]}\b", sentences) for clock, sentences in clocks)
