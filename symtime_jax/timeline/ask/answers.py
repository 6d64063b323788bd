"""Answers a plain question from a timeline, or declines.

A question in the text's own words is settled by the matcher.
For any other, models find the events and weigh the answers.
"""

import functools
import itertools
import re
from collections.abc import Sequence

from symtime_jax.matching.matcher import Closeness, several_fit
from symtime_jax.timeline.ask.finder import Finder
from symtime_jax.timeline.ask.findings import UNKNOWN, Findings
from symtime_jax.timeline.ask.likely_answers import Judge, LikelyAnswers
from symtime_jax.timeline.ask.other_words import OtherWords
from symtime_jax.timeline.ask.own_words import Fitting, OwnWords, event_words
from symtime_jax.timeline.ask.queries import TimeQuery, read_question
from symtime_jax.timeline.ask.replies import reply_if_likely
from symtime_jax.timeline.ask.scoring import shipped_scorers
from symtime_jax.timeline.ask.subjects import EventSubject
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.timeline.events import Conflict, Reply, TimelineEntry
from symtime_jax.timeline.naming import name_of

_MOST_COMBINATIONS = 25


class QuestionAnswerer:
    """Answers plain questions from the parts of a timeline.

    Args:
        story, conflicts: As in a `Timeline`.
        subjects: Its entries and its other events, as `subjects_of` gives them.
        dtype: That of the models that find events, as for `SymTime.load`.
    """

    def __init__(
        self, story: str, subjects: Sequence[EventSubject], conflicts: Sequence[Conflict], dtype: str = "auto"
    ) -> None:
        self.text, self._conflicts, self._dtype = ToldText(story, subjects), conflicts, dtype
        entries = [each.event for each in subjects if isinstance(each.event, TimelineEntry)]
        mentions = [mention for each in subjects if not each.is_denied for mention in each.mentions]
        self.findings = Findings(self.text, entries, sorted(mentions, key=lambda event: event.start))
        with_amounts = {place.sentence for place, words in self.text.times.items() if words.hours}
        states = [
            each.subject for each in self.text.tellings if each.subject.is_state and each.place.sentence in with_amounts
        ]
        self._own_words = OwnWords([*subjects, *states])

    @functools.cached_property
    def other_words(self) -> OtherWords:
        """The search by meaning. Making it loads the models, and encodes the whole text."""
        from symtime_jax.inference.pointer import default_pointer
        from symtime_jax.inference.sentence_encoder import default_sentence_encoder

        pointer = default_pointer(self._dtype)
        finder = Finder(self.text, default_sentence_encoder(pointer.dtype).vectors, pointer.point)
        return OtherWords(self.text, self.findings, finder, shipped_scorers())

    def answer(self, question: str, judge: Judge) -> Reply:
        """Answers a question. Raises `InputError` if it asks nothing about time.

        `judge` gives a model's prediction for a hypothesis. It is called only to order an event that is not told.
        """
        queries = read_question(question)
        if reply := self.in_own_words(queries):
            return reply
        return LikelyAnswers(self.other_words, self.findings, self._conflicts).answer(question, queries, judge)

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
        return reply_if_likely(query, finding.noting(several), probability, named, self._conflicts)


def _is_lone_mention(subject: EventSubject) -> bool:
    return not (subject.is_entry or subject.is_denied)
