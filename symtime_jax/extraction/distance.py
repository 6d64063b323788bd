"""How far apart two events start, from the times that the text gives them (Zhou et al., section 3.1).

Parsing is slow, so the work has two stages. `find_distances` finds candidates in plain text. Each candidate then
`needs` a few sentences parsed, and its `confirm` yields a record if the parses bear it out.
"""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.core.examples import DISTANCE, Fields
from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import Clause, describe
from symtime_jax.syntax.sentences import Sentence, without
from symtime_jax.times.calendar import Grain, Moment
from symtime_jax.times.phrases import TimePhrase, find_time_phrases
from symtime_jax.times.resolving import hours_between, place, shift_in_hours
from symtime_jax.times.tense import PAST_PERFECT

_MAX_SENTENCES_APART = 4
_MAX_PARTNERS = 4
# The most characters in a sentence whose date is a bare year: if the year opens it, and if it does not.
_MAX_AFTER_OPENING_YEAR, _MAX_AROUND_YEAR = 180, 90
# A date under one of these prepositions belongs to the noun: "she left after the vote on the 10th".
_OF_ANOTHER_TIME = frozenset({"after", "before", "until", "since", "following", "during", "for", "despite"})
# A state that holds at a date need not start then.
_STATES = frozenset(
    {"be", "have", "seem", "remain", "know", "continue", "stand", "consist", "include", "live", "exist"}
)


class TimedMention(NamedTuple):
    """A time phrase that may date an event.

    Attributes:
        sentence: The index of its sentence.
        mention: The phrase.
        moment: The time that it names, or None if that cannot be told.
        looks_back: The sentence seems to be in the past perfect. This is a guess, which the parse must bear out.
    """

    sentence: int
    mention: TimePhrase
    moment: Moment | None
    looks_back: bool


@dataclasses.dataclass(frozen=True)
class _DatedPair:
    """Two events that each have a time, with the `hours` from the first to the second."""

    story: str
    first: TimedMention
    second: TimedMention
    hours: float

    @property
    def needs(self) -> tuple[int, ...]:
        return self.first.sentence, self.second.sentence

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        first, second = dated_verb(self.first, parsed), dated_verb(self.second, parsed)
        if first is not None and second is not None:
            yield from _records(self.story, first, second, self.hours)


@dataclasses.dataclass(frozen=True)
class _Step:
    """An event with a relative time, such as "two days later".

    Attributes:
        sentences: All the document's sentences.
        dated: The earlier time that it counts from. If None, it counts from whatever the narrative told last.
        step: The relative time.
        hours: How much later the event is. Negative if it is earlier.
    """

    sentences: Sequence[Sentence]
    dated: TimedMention | None
    step: TimedMention
    hours: float

    @property
    def needs(self) -> tuple[int, ...]:
        index = self.step.sentence
        if self.dated is not None:
            return self.dated.sentence, index
        follows_narration = index > 0 and _is_narration(self.sentences[index - 1])
        return (index - 1, index) if follows_narration else (index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        second = dated_verb(self.step, parsed)
        if second is None:
            return
        index, first = self._origin(second, parsed)
        if first is None:
            return
        if story := _story(self.sentences, index, self.dated, self.step):
            yield from _records(story, first, second, self.hours)

    def _origin(self, verb: Token, parsed: Mapping[int, Doc]) -> tuple[int, Token | None]:
        """The event that the step at `verb` counts from: its sentence's index, and its verb or None if it has none."""
        index = self.step.sentence
        if self.dated is not None and self.dated.sentence == index:
            return index, dated_verb(self.dated, parsed)
        governor = grammar.governing_verb(verb)
        if governor is not None and governor.i < verb.i:
            # "She left, and came back an hour later" counts from its own first clause.
            continues_it = verb.dep_ in ("conj", "advcl") and _is_narrated(governor)
            return index, (governor if continues_it else None)
        if ";" in verb.doc[: verb.i].text:  # It may count from the clause before, which the parse does not join to it.
            return index, None
        if self.dated is not None:
            return self.dated.sentence, dated_verb(self.dated, parsed)
        if index - 1 not in self.needs:
            return index, None
        last = _last_main_verb(parsed[index - 1])
        return index - 1, (last if _is_narrated(last) else None)


DistanceCandidate = _DatedPair | _Step


def find_distances(sentences: Sequence[Sentence]) -> Iterator[DistanceCandidate]:
    """Yields the candidates in a document's sentences, which pair each timed event with the few just before it."""
    recent: collections.deque[TimedMention] = collections.deque(maxlen=_MAX_PARTNERS)
    for timed in timed_events(sentences):
        near = [earlier for earlier in recent if _are_near(sentences, earlier, timed)]
        if timed.mention.shift is not None:
            dated = near[-1] if near and _is_counted_from(near[-1], timed) else None
            if hours := shift_in_hours(timed.mention, dated.moment if dated else None):
                yield _Step(sentences, dated, timed, hours)
        else:
            yield from _dated_pairs(sentences, near, timed)
        recent.append(timed)


def _dated_pairs(
    sentences: Sequence[Sentence], near: Sequence[TimedMention], timed: TimedMention
) -> Iterator[_DatedPair]:
    """Pairs `timed` with each of the `near` times before it, if there is a gap between them and both can be hidden."""
    if not (timed.moment and _is_worth_parsing(timed, sentences[timed.sentence])):
        return
    for earlier in near:
        if not (earlier.moment and _is_worth_parsing(earlier, sentences[earlier.sentence])):
            continue
        hours = hours_between(earlier.moment, timed.moment)
        if not hours:
            continue
        if story := _story(sentences, earlier.sentence, earlier, timed):
            yield _DatedPair(story, earlier, timed, hours)


def timed_events(sentences: Sequence[Sentence]) -> Iterator[TimedMention]:
    """Yields the time phrases that may date an event, in order, each with the moment that it names.

    A phrase inherits what it leaves out, such as the year, from the one before, whether or not that dated an event.
    """
    moment: Moment | None = None
    last_index = 0  # The sentence of the phrase before.
    for index, (text, paragraph) in enumerate(sentences):
        for mention in find_time_phrases(text):
            if mention.origin:  # "Last May" needs the document's date, and "two days before the trial" another event's.
                continue
            is_far = paragraph - sentences[last_index].paragraph > 1 and index - last_index > _MAX_SENTENCES_APART
            previous = None if is_far else moment
            looks_back = bool(PAST_PERFECT.search(text))
            moment = place(mention, previous, looks_back)
            last_index = index
            if mention.dates_event and sentences[index].is_parsable:
                yield TimedMention(index, mention, None if moment is previous else moment, looks_back)


def _are_near(sentences: Sequence[Sentence], first: TimedMention, second: TimedMention) -> bool:
    if second.sentence - first.sentence > _MAX_SENTENCES_APART:
        return False
    passage = sentences[first.sentence : second.sentence + 1]
    # A story gives each step a paragraph, but an article's next paragraph may be about something else.
    is_everyday = second.mention.year is None and second.mention.month is None
    return (is_everyday or passage[0].paragraph == passage[-1].paragraph) and all(s.is_parsable for s in passage)


def _is_counted_from(dated: TimedMention, step: TimedMention) -> bool:
    """Whether a relative time counts from the earlier time `dated`.

    A step of more than a day counts from the last date that is fine enough, and a shorter one from the last sentence.
    """
    hours = abs(step.mention.shift or 0)
    sentences_apart = step.sentence - dated.sentence
    if sentences_apart == 0:
        return True
    if sentences_apart > 1 and hours <= Grain.DAY.hours:
        return False
    if dated.moment:
        return hours >= dated.moment.grain.hours
    return sentences_apart == 1


def _is_worth_parsing(timed: TimedMention, sentence: Sentence) -> bool:
    """Bare years are most of an encyclopedia's dates and teach the least, so only short sentences give theirs."""
    if timed.moment is None:
        return False
    limit = _MAX_AFTER_OPENING_YEAR if timed.mention.start == 0 else _MAX_AROUND_YEAR
    return timed.moment.grain > Grain.YEAR or len(sentence.text) <= limit


def _is_narration(sentence: Sentence) -> bool:
    return sentence.is_parsable and '"' not in sentence.text and not sentence.text.endswith("'")


def _last_main_verb(parse: Doc) -> Token:
    """The root of the last sentence, or the last verb that is conjoined with it."""
    root = list(parse.sents)[-1].root
    return max((root, *root.conjuncts), key=lambda token: token.i)


def dated_verb(timed: TimedMention, parsed: Mapping[int, Doc]) -> Token | None:
    """Returns the verb whose event starts at this time, or None if the parse shows no such verb.

    Args:
        timed: A phrase from `timed_events`.
        parsed: Parses by their sentences' indices, with that of the phrase's sentence among them.
    """
    mention = timed.mention
    verb = _word_dated_by(mention, parsed[timed.sentence])
    if verb is None or not _is_event(verb):
        return None
    inherits_direction = mention.year is None and mention.shift is None
    if inherits_direction:
        if grammar.is_past_perfect(verb) != timed.looks_back:  # The moment rests on a wrong guess of the tense.
            return None
        # With no date, the present tense tells of habits: "the shop opens at nine".
        if mention.day is None and not grammar.is_past(verb):
            return None
    return verb


def _word_dated_by(mention: TimePhrase, sentence: Doc) -> Token | None:
    head = grammar.phrase_head(grammar.tokens_in(sentence, mention.start, mention.end))
    if head is not None and head.dep_ in ("prep", "npadvmod", "advmod"):
        return _modified(head, ends_sentence=mention.end >= len(sentence.text) - 1)
    if mention.start == 0 and mention.shift is None:
        # With no comma after it, the parser joins an opening date to the subject.
        return sentence[0].sent.root
    return None


def _modified(phrase: Token, ends_sentence: bool) -> Token:
    """The word that a time phrase modifies.

    The parser often hangs a final date on the nearest noun, as in "she wrote a review of the trip on the 10th", so such
    a date is passed up to the verb.
    """
    word = phrase.head
    while ends_sentence and word.dep_ in ("dobj", "pobj", "prep") and word.lower_ not in _OF_ANOTHER_TIME:
        word = word.head
    return word


def _is_event(verb: Token) -> bool:
    is_plan = verb.dep_ == "ccomp" and grammar.is_modal(verb)  # "They said that it would open in May."
    return grammar.is_verb(verb) and grammar.is_asserted(verb) and not is_plan and grammar.lemma(verb) not in _STATES


def _is_narrated(verb: Token) -> bool:
    """Whether the verb tells a step of the narrative, from which a relative time can count."""
    return _is_event(verb) and grammar.is_past(verb) and not grammar.is_past_perfect(verb)


def _story(sentences: Sequence[Sentence], start: int, first: TimedMention | None, second: TimedMention) -> str | None:
    """The sentences from `start` to the second event without their times, or None if those cannot be hidden."""
    texts = [_without_times(sentence.text) for sentence in sentences[start : second.sentence + 1]]
    mentions = [timed.mention for timed in (first, second) if timed is not None]
    if any(_shows(text, mention) for text in texts for mention in mentions):
        return None
    return " ".join(texts)


def _without_times(sentence: str) -> str:
    return without(sentence, _time_spans(sentence))


def _records(story: str, first: Token, second: Token, hours: float) -> Iterator[Fields]:
    """Yields the pair's record, if both verbs make readable events that differ."""
    event_a, event_b = _clause_without_times(first), _clause_without_times(second)
    if event_a and event_b and event_a.text != event_b.text:
        yield {
            "kind": DISTANCE,
            "story": story,
            "event_a": event_a.text,
            "event_b": event_b.text,
            "relation": "before" if hours > 0 else "after",
            "hours": abs(hours),
        }


def _clause_without_times(verb: Token) -> Clause | None:
    time_words: list[Token] = []
    for start, end in _time_spans(verb.doc.text):
        time_words += grammar.tokens_in(verb.doc, start, end)
    return describe(verb, time_words)


def _time_spans(sentence: str) -> list[tuple[int, int]]:
    return [(mention.start, mention.end) for mention in find_time_phrases(sentence) if mention.dates_event]


def _shows(text: str, mention: TimePhrase) -> bool:
    """Whether the year or the day that gave a label is still in `text` in other words, as in "the 1990 season"."""
    if mention.year and str(mention.year) in text:
        return True
    if not mention.day or str(mention.day) not in text:
        return False
    return any((left.month, left.day) == (mention.month, mention.day) for left in find_time_phrases(text))
