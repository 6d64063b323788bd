"""How far apart two events start, from the times that the text gives them (Zhou et al., section 3.1)."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.core.examples import DISTANCE, Fields
from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import describe
from symtime_jax.syntax.sentences import Sentence, without
from symtime_jax.times.calendar import Grain, Moment
from symtime_jax.times.phrases import TimePhrase, find_time_phrases
from symtime_jax.times.resolving import hours_between, place, shift_in_hours
from symtime_jax.times.tense import PAST_PERFECT

_MAX_SENTENCES_APART = 4
_MAX_PARTNERS = 4
_MAX_AFTER_OPENING_YEAR, _MAX_AROUND_YEAR = 180, 90  # Characters in the sentence.
_OF_ANOTHER_TIME = frozenset({"after", "before", "until", "since", "following", "during", "for", "despite"})
# A state that holds at a date need not start then.
_STATES = frozenset(
    {"be", "have", "seem", "remain", "know", "continue", "stand", "consist", "include", "live", "exist"}
)


class _Timed(NamedTuple):
    """A mention in its sentence. `looks_back` is a guess from the words, which the parse must bear out."""

    sentence: int
    mention: TimePhrase
    moment: Moment | None
    looks_back: bool


@dataclasses.dataclass(frozen=True)
class _DatedPair:
    """Two events that each have a time."""

    story: str
    first: _Timed
    second: _Timed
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
    """An event "two days later" than `dated` or, without that, than whatever the narrative told last."""

    sentences: Sequence[Sentence]
    dated: _Timed | None
    step: _Timed
    hours: float

    @property
    def needs(self) -> tuple[int, ...]:
        index = self.step.sentence
        if self.dated is not None:
            return self.dated.sentence, index
        return (index - 1, index) if index and _is_narration(self.sentences[index - 1]) else (index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        if (second := dated_verb(self.step, parsed)) is not None:
            index, first = self._origin(second, parsed)
            if first is not None and (story := _story(self.sentences, index, self.dated, self.step)):
                yield from _records(story, first, second, self.hours)

    def _origin(self, verb: Token, parsed: Mapping[int, Doc]) -> tuple[int, Token | None]:
        index = self.step.sentence
        if self.dated is not None and self.dated.sentence == index:
            return index, dated_verb(self.dated, parsed)
        governor = grammar.governing_verb(verb)
        if governor is not None and governor.i < verb.i:
            # "She left, and came back an hour later" counts from its own first clause.
            return index, governor if verb.dep_ in ("conj", "advcl") and _is_narrated(governor) else None
        if ";" in verb.doc[: verb.i].text:
            return index, None
        if self.dated is not None:
            return self.dated.sentence, dated_verb(self.dated, parsed)
        if index - 1 not in self.needs:
            return index, None
        root = list(parsed[index - 1].sents)[-1].root
        last = max((root, *root.conjuncts), key=lambda token: token.i)
        return index - 1, last if _is_narrated(last) else None


DistanceCandidate = _DatedPair | _Step


def find_distances(sentences: Sequence[Sentence]) -> Iterator[DistanceCandidate]:
    """Each dated event with the few dated events before it."""
    recent: collections.deque[_Timed] = collections.deque(maxlen=_MAX_PARTNERS)
    for timed in timed_events(sentences):
        near = [earlier for earlier in recent if _are_near(sentences, earlier, timed)]
        if timed.mention.shift is not None:
            dated = near[-1] if near and _is_counted_from(near[-1], timed) else None
            if hours := shift_in_hours(timed.mention, dated.moment if dated else None):
                yield _Step(sentences, dated, timed, hours)
        elif timed.moment and _is_worth_parsing(timed, sentences[timed.sentence]):
            for earlier in (each for each in near if _is_worth_parsing(each, sentences[each.sentence])):
                gap = hours_between(earlier.moment, timed.moment) if earlier.moment else None
                if gap and (story := _story(sentences, earlier.sentence, earlier, timed)):
                    yield _DatedPair(story, earlier, timed, gap)
        recent.append(timed)


def timed_events(sentences: Sequence[Sentence]) -> Iterator[_Timed]:
    """The mentions that may date an event. Each inherits from the one before, whether or not that dated one."""
    moment: Moment | None = None
    last_index = 0
    for index, (text, paragraph) in enumerate(sentences):
        # "Last May" needs the document's date, and "two days before the trial" another event's.
        for mention in (phrase for phrase in find_time_phrases(text) if not phrase.origin):
            if paragraph - sentences[last_index].paragraph > 1 and index - last_index > _MAX_SENTENCES_APART:
                moment = None
            looks_back = bool(PAST_PERFECT.search(text))
            previous, moment, last_index = moment, place(mention, moment, looks_back), index
            if mention.dates_event and sentences[index].is_parsable:
                yield _Timed(index, mention, None if moment is previous else moment, looks_back)


def _are_near(sentences: Sequence[Sentence], first: _Timed, second: _Timed) -> bool:
    if second.sentence - first.sentence > _MAX_SENTENCES_APART:
        return False
    passage = sentences[first.sentence : second.sentence + 1]
    # A story gives each step a paragraph, but an article's next paragraph may be about something else.
    is_everyday = second.mention.year is None and second.mention.month is None
    return (is_everyday or passage[0].paragraph == passage[-1].paragraph) and all(s.is_parsable for s in passage)


def _is_counted_from(dated: _Timed, step: _Timed) -> bool:
    """A step of days or more counts from the last date that is fine enough; a shorter one from the last sentence."""
    hours = abs(step.mention.shift or 0)
    if dated.sentence == step.sentence:
        return True
    if step.sentence - dated.sentence > 1 and hours <= Grain.DAY.hours:
        return False
    return hours >= dated.moment.grain.hours if dated.moment else step.sentence - dated.sentence == 1


def _is_worth_parsing(timed: _Timed, sentence: Sentence) -> bool:
    """Bare years are most of an encyclopedia's dates and teach the least, so only short sentences give theirs."""
    if timed.moment is None:
        return False
    limit = _MAX_AFTER_OPENING_YEAR if timed.mention.start == 0 else _MAX_AROUND_YEAR
    return timed.moment.grain > Grain.YEAR or len(sentence.text) <= limit


def _is_narration(sentence: Sentence) -> bool:
    return sentence.is_parsable and '"' not in sentence.text and not sentence.text.endswith("'")


def dated_verb(timed: _Timed, parsed: Mapping[int, Doc]) -> Token | None:
    mention, sentence = timed.mention, parsed[timed.sentence]
    head = grammar.phrase_head(grammar.tokens_in(sentence, mention.start, mention.end))
    if head is not None and head.dep_ in ("prep", "npadvmod", "advmod"):
        verb = _modified(head, ends_sentence=mention.end >= len(sentence.text) - 1)
    elif (
        mention.start == 0 and mention.shift is None
    ):  # With no comma after it, the parser joins a date to the subject.
        verb = sentence[0].sent.root
    else:
        return None
    inherits_direction = mention.year is None and mention.shift is None
    if not _is_event(verb) or (inherits_direction and grammar.is_past_perfect(verb) != timed.looks_back):
        return None
    # With no date, the present tense tells of habits: "the shop opens at nine".
    return None if inherits_direction and mention.day is None and not grammar.is_past(verb) else verb


def _modified(phrase: Token, ends_sentence: bool) -> Token:
    """The parser often hangs a final date on the nearest noun: "she wrote a review of the trip on the 10th"."""
    word = phrase.head
    while ends_sentence and word.dep_ in ("dobj", "pobj", "prep") and word.lower_ not in _OF_ANOTHER_TIME:
        word = word.head
    return word


def _is_event(verb: Token) -> bool:
    is_plan = verb.dep_ == "ccomp" and grammar.is_modal(verb)  # "They said that it would open in May."
    return grammar.is_verb(verb) and grammar.is_asserted(verb) and not is_plan and grammar.lemma(verb) not in _STATES


def _is_narrated(verb: Token) -> bool:
    """A step of the narrative, from which a relative time can count."""
    return _is_event(verb) and grammar.is_past(verb) and not grammar.is_past_perfect(verb)


def _story(sentences: Sequence[Sentence], start: int, first: _Timed | None, second: _Timed) -> str | None:
    """The sentences from `start` to the second event without their times, or None if those cannot be hidden."""
    texts = [_without_times(sentence.text) for sentence in sentences[start : second.sentence + 1]]
    mentions = [timed.mention for timed in (first, second) if timed is not None]
    return None if any(_shows(text, mention) for text in texts for mention in mentions) else " ".join(texts)


def _without_times(sentence: str) -> str:
    return without(sentence, _time_spans(sentence))


def _records(story: str, first: Token, second: Token, hours: float) -> Iterator[Fields]:
    event_a, event_b = (
        describe(verb, [token for span in _time_spans(verb.doc.text) for token in grammar.tokens_in(verb.doc, *span)])
        for verb in (first, second)
    )
    if event_a and event_b and event_a.text != event_b.text:
        yield {
            "kind": DISTANCE,
            "story": story,
            "event_a": event_a.text,
            "event_b": event_b.text,
            "relation": "before" if hours > 0 else "after",
            "hours": abs(hours),
        }


def _time_spans(sentence: str) -> list[tuple[int, int]]:
    return [(mention.start, mention.end) for mention in find_time_phrases(sentence) if mention.dates_event]


def _shows(text: str, mention: TimePhrase) -> bool:
    """The year or the day that gave a label is still there in other words, as in "the 1990 season"."""
    if mention.year and str(mention.year) in text:
        return True
    if not mention.day or str(mention.day) not in text:
        return False
    return any((left.month, left.day) == (mention.month, mention.day) for left in find_time_phrases(text))
