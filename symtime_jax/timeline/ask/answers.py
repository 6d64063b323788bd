"""Answers a plain question from a timeline, or declines.

A question in the text's own words is settled by the matcher. For any other, a sentence encoder finds the events.
"""

import functools
import itertools
import re
from collections.abc import Callable, Sequence

import numpy as np

from symtime_jax.core.hypotheses import Hypothesis, Prediction
from symtime_jax.matching.matcher import Closeness, several_fit
from symtime_jax.timeline.ask.findings import NO, UNKNOWN, YES, Finding, Findings
from symtime_jax.timeline.ask.likeness import Encode
from symtime_jax.timeline.ask.other_words import Features, OtherWords, shipped_weights
from symtime_jax.timeline.ask.own_words import Fitting, OwnWords, event_words, plain_words
from symtime_jax.timeline.ask.phases import ENDING
from symtime_jax.timeline.ask.queries import TimeQuery, Way, read_question
from symtime_jax.timeline.ask.replies import reply_of
from symtime_jax.timeline.ask.subjects import EventSubject, Referent
from symtime_jax.timeline.ask.voting import OF_TWO, Tally, tally
from symtime_jax.timeline.events import Conflict, Reply, TimelineEntry
from symtime_jax.timeline.naming import name_of

# An answer that is less likely than this is not given. Chance alone gives a yes or a no one half.
_LEAST_PROBABLE, _LEAST_PROBABLE_OF_TWO = 0.35, 0.55
_UNTOLD_BELOW = 0.27  # If no event's likeness reaches this, the one that is meant is not told.
_CLEARLY_LIKER = 0.1
_MOST_FOR_IMPLICIT = 0.8
_MOST_COMBINATIONS = 25

Judge = Callable[[Hypothesis], Prediction]


class QuestionAnswerer:
    """Answers plain questions from the parts of a timeline.

    Args:
        story, conflicts: As in a `Timeline`.
        subjects: Its entries and its other events, as `subjects_of` gives them.
        encode: Gives a sentence encoder's vectors. By default that is loaded when a question first needs it.
        weights: Those of `other_words` and `voting`. By default they are the package's.
    """

    def __init__(
        self,
        story: str,
        subjects: Sequence[EventSubject],
        conflicts: Sequence[Conflict],
        encode: Encode | None = None,
        weights: Features | None = None,
    ) -> None:
        self._story, self._subjects, self._conflicts = story, subjects, conflicts
        self._encode = encode or _encode_by_default
        self.weights = shipped_weights() if weights is None else weights
        entries = [each.event for each in subjects if isinstance(each.event, TimelineEntry)]
        mentions = [mention for each in subjects if not (each.is_denied or each.is_state) for mention in each.mentions]
        self.findings = Findings(entries, sorted(mentions, key=lambda event: event.start))
        self._own_words = OwnWords(subjects)

    @functools.cached_property
    def other_words(self) -> OtherWords:
        """The search by meaning. Making it encodes the whole text."""
        return OtherWords(self._story, self._subjects, self._encode)

    def answer(self, question: str, judge: Judge) -> Reply:
        """Answers a question. Raises `InputError` if it asks nothing about time.

        `judge` gives a model's prediction for a hypothesis. It is called only to order an event that is not told.
        """
        queries = read_question(question)
        return self.in_own_words(queries) or self._in_other_words(queries, judge)

    def in_own_words(self, queries: Sequence[TimeQuery]) -> Reply | None:
        """Returns the reply if the matcher alone settles the question, and otherwise None."""
        fitted = [(query, [self._own_words.find(slot) for slot in query.slots]) for query in queries]
        fitted = [(query, fittings) for query, fittings in fitted if all(each.referents for each in fittings)]
        fitted.sort(key=lambda pair: -min((each.closeness for each in pair[1]), default=0))
        for query, fittings in fitted:
            reply = self._agreed(query, fittings)
            fits_wholly = all(each.closeness == Closeness.PART for each in fittings)
            is_lone_mention = any(_is_lone_mention(each.referents[0].subject) for each in fittings)
            # Words that fit less well, or a passing mention, may yet mean another entry that has the answer.
            if reply.answer != UNKNOWN or (fits_wholly and not is_lone_mention and len(queries) == 1):
                return reply
        return None

    def tallies(self, queries: Sequence[TimeQuery]) -> list[Tally]:
        """Returns the outcome of each query that has an answer, with the events found by their meaning."""
        counted = (tally(query, self._candidates(query), self.findings) for query in queries)
        return [each for each in counted if each]

    def _agreed(self, query: TimeQuery, fittings: Sequence[Fitting]) -> Reply:
        """Answers for each choice of the events that fit. Those that give an answer must give the same one."""
        every_choice = itertools.product(*(each.referents for each in fittings))
        choices = list(itertools.islice(every_choice, _MOST_COMBINATIONS + 1))
        found = [(self.findings.of(query, named), named) for named in choices]
        answered = [pair for pair in found if pair[0].answer != UNKNOWN]
        finding, named = max(answered or found, key=lambda pair: (len(pair[0].answer), -pair[0].trust))

        unclear = [(slot, each.referents) for slot, each in zip(query.slots, fittings, strict=True)]
        unclear = [(slot, referents) for slot, referents in unclear if len(referents) > 1]
        several = " ".join(
            several_fit(event_words(slot.words), [name_of(each.event) for each in referents])
            for slot, referents in unclear
        )
        # A day agrees with its month, and a clock time with its day.
        agree = all(re.match(rf"{re.escape(each.answer)}(?:$|[-T:+])", finding.answer) for each, _ in answered)
        if len(choices) > _MOST_COMBINATIONS or not agree:
            events = tuple(each.event for _, referents in unclear for each in referents)
            return Reply(UNKNOWN, 0.0, several, events)
        probability = min([finding.trust, *(each.probability for each in named)])
        return self._reply(query, _noted(finding, several), probability, named)

    def _in_other_words(self, queries: Sequence[TimeQuery], judge: Judge) -> Reply:
        best = max(self.tallies(queries), key=lambda each: each.probability(self.weights), default=None)
        query = best.query if best else queries[0]
        told = list(map(_likeliest, self._candidates(query)))
        likeliest = [each for each in told if each]
        if len(likeliest) < len(told) and query.way == Way.ORDER and not _any_denied(likeliest):
            return _estimated_order(query, told, judge)

        are_told = len(likeliest) == len(told) and not _any_denied(likeliest)
        if best and are_told and best.probability(self.weights) >= _least_probable(query):
            note = ""
            if best.rival and query.way not in OF_TWO:
                others = " and ".join(name_of(each.event) for each in best.rival.named)
                note = f"The question may also mean {others}."
            finding = _noted(best.winner.finding, note)
            return self._reply(query, finding, best.probability(self.weights), best.winner.named)
        if len(likeliest) < len(told):
            untold = dict.fromkeys(slot.words for slot, each in zip(query.slots, told, strict=True) if not each)
            return Reply(UNKNOWN, 0.0, f"No event in the text fits {_quoted(list(untold))}.")
        finding = self.findings.of(query, likeliest)
        note = finding.note if finding.answer == UNKNOWN else "It is not sure enough which events are meant."
        return reply_of(Finding(UNKNOWN, note=f"{note} This fits best:"), 0.0, likeliest, self._conflicts)

    def _candidates(self, query: TimeQuery) -> list[list[Referent]]:
        return [self.other_words.find(slot, self.weights) for slot in query.slots]

    def _reply(self, query: TimeQuery, finding: Finding, probability: float, named: Sequence[Referent]) -> Reply:
        if finding.answer != UNKNOWN and probability < _least_probable(query) and not finding.listed:
            finding = Finding(UNKNOWN, note=f"The text does not settle it. The likeliest answer is {finding.answer}.")
        return reply_of(finding, probability, named, self._conflicts)


def _encode_by_default(texts: Sequence[str]) -> np.ndarray:
    from symtime_jax.inference.sentence_encoder import default_sentence_encoder  # It brings JAX.

    return default_sentence_encoder().vectors(texts)


def _estimated_order(query: TimeQuery, told: Sequence[Referent | None], judge: Judge) -> Reply:
    """Asks the model for the order of two events, of which at least one is not told in the text."""
    phrases, are_ends = [], []
    for slot, referent in zip(query.slots, told, strict=True):
        phrases.append(referent.mention.text if referent else event_words(slot.words))
        are_ends.append(referent.is_end if referent else bool(ENDING.search(slot.words)))

    def is_before(one: int, comparator: str) -> float:
        return judge(Hypothesis(phrases[one], comparator, "before", phrases[1 - one])).probability

    if query.option == "during":
        holds = max(0.0, 1 - is_before(0, "ends") - is_before(1, "ends"))
    else:
        before = 1 - is_before(1, "ends") if are_ends[1] else is_before(0, "ends" if are_ends[0] else "starts")
        holds = before if query.option == "before" else 1 - before
    untold = _quoted([slot.words for slot, referent in zip(query.slots, told, strict=True) if not referent])
    reason = f"The text does not tell {untold}, so it is treated as implicit. The model estimates its place."
    probability = min(max(holds, 1 - holds), _MOST_FOR_IMPLICIT)
    if probability < _LEAST_PROBABLE_OF_TWO:
        return Reply(UNKNOWN, probability, reason)
    events = tuple(each.event for each in told if each)
    return Reply(YES if holds > 0.5 else NO, probability, reason, events)


def _likeliest(candidates: Sequence[Referent]) -> Referent | None:
    """Returns the first of the candidates, or a denied one that is clearly liker, or None if none is like enough."""
    likest = max(candidates, key=lambda each: each.likeness, default=None)
    if likest is None or likest.likeness < _UNTOLD_BELOW:
        return None
    first = next((each for each in candidates if not each.subject.is_denied), likest)
    return likest if likest.subject.is_denied and likest.likeness > first.likeness + _CLEARLY_LIKER else first


def _least_probable(query: TimeQuery) -> float:
    return _LEAST_PROBABLE_OF_TWO if query.way in OF_TWO else _LEAST_PROBABLE


def _is_lone_mention(subject: EventSubject) -> bool:
    return not (subject.is_entry or subject.is_denied)


def _any_denied(named: Sequence[Referent]) -> bool:
    return any(each.subject.is_denied for each in named)


def _noted(finding: Finding, note: str) -> Finding:
    return finding._replace(note=f"{finding.note} {note}".strip())


def _quoted(phrases: Sequence[str]) -> str:
    return " or ".join(f'"{plain_words(phrase)}"' for phrase in phrases)
