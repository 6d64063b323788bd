"""Gives the likeliest answer to a question in other words than the text's, or says why there is none."""

import math
from collections.abc import Callable, Sequence

from symtime_jax.core.hypotheses import Hypothesis, Prediction
from symtime_jax.timeline.ask.amount_votes import are_close
from symtime_jax.timeline.ask.findings import NO, UNKNOWN, YES, Finding, Findings
from symtime_jax.timeline.ask.order_votes import pairs_of
from symtime_jax.timeline.ask.other_words import OtherWords
from symtime_jax.timeline.ask.own_words import event_words, plain_words
from symtime_jax.timeline.ask.phases import ENDING, asks_for_start, tells_end_of
from symtime_jax.timeline.ask.queries import Slot, TimeQuery, Way, amount_slots
from symtime_jax.timeline.ask.replies import LEAST_PROBABLE, LEAST_PROBABLE_OF_TWO, reply_if_likely, reply_of
from symtime_jax.timeline.ask.subjects import Referent
from symtime_jax.timeline.ask.voting import WeighedAnswers, outcome
from symtime_jax.timeline.events import Conflict, Reply
from symtime_jax.times.amounts import hours_of

_LEAST_PROBABLE_AMOUNT = 0.3  # An amount has more rivals than a date, since either end may be in doubt.
# The scorers were fitted beside pointers that had learnt less, and the one that ships is surer than those.
_DISCOUNT = 0.94
_MOST_FOR_IMPLICIT = 0.8
_UNTOLD, _SURELY_UNTOLD = 0.5, 0.7  # From the second on, an order is left to the model for implicit events.
_ONLY_THE_END = "No entry was found for its start. This tells its end:"

Judge = Callable[[Hypothesis], Prediction]


class LikelyAnswers:
    """Replies from what `weighing` makes of a question, with a timeline's `findings` and `conflicts`."""

    def __init__(self, weighing: OtherWords, findings: Findings, conflicts: Sequence[Conflict]) -> None:
        self._weighing, self._findings, self._conflicts = weighing, findings, conflicts

    def answer(self, question: str, queries: Sequence[TimeQuery], judge: Judge) -> Reply:
        """Answers a question, given its readings. `judge` is called only to order an event that is not told."""
        query = queries[0]
        if query.way.is_amount:
            return self._amount(question, queries)
        likeliest = [(slot, each) for slot in query.slots for each in self._weighing.events(slot).referents[:1]]
        for slot, each in likeliest:
            if asks_for_start(slot.words) and tells_end_of(each.event, slot.words):
                return reply_of(Finding(UNKNOWN, note=_ONLY_THE_END), 0.0, [each], self._conflicts)
        if any(each.event.corrections for _, each in likeliest):  # Nothing may outvote the user.
            return self._of_the_likeliest(query)
        if query.way == Way.WHEN:
            dates = self._weighing.dates(query.slots[0], query.option)
            return self._chosen(outcome(dates, self._weighing.scorers["date"])) or self._declined(query)
        if query.way in (Way.ORDER, Way.WHICH):
            return self._order(query, judge)
        return self._of_the_likeliest(query)

    def _amount(self, question: str, queries: Sequence[TimeQuery]) -> Reply:
        amounts = self._weighing.amounts(question, queries)
        answers, unanswerable = outcome(amounts, self._weighing.scorers["amount"])
        if answers:
            best = answers[0][0]
            close = [pair for pair in answers if are_close(hours_of(pair[0].answer), hours_of(best.answer))]
            answers = [(best, sum(chance for _, chance in close)), *(pair for pair in answers if pair not in close)]
        whole, ends = amount_slots(question, queries)
        lacks_an_end = ends is not None and any(self._weighing.events(each).untold >= _UNTOLD for each in ends.slots)
        rests_on_both = bool(answers) and len(answers[0][0].named) > 1
        reply = self._chosen(WeighedAnswers(answers, unanswerable), _LEAST_PROBABLE_AMOUNT)
        if reply and not (lacks_an_end and rests_on_both):
            return reply
        return self._declined(queries[0], None if queries[0].way == Way.APART else [whole])

    def _chosen(self, weighed: WeighedAnswers, least: float = LEAST_PROBABLE) -> Reply | None:
        """Returns the reply for the likeliest answer, or None if that is not likely enough."""
        if not weighed.answers or weighed.answers[0][1] < max(least, weighed.unanswerable):
            return None
        (vote, probability), *others = weighed.answers
        if _any_denied(vote.named):
            return None
        rivals = [other.answer for other, chance in others if 2 * chance >= probability]
        finding = Finding(vote.answer, note=vote.note).noting(f"It may also be {rivals[0]}." if rivals else "")
        return reply_of(finding, _DISCOUNT * probability, vote.named, self._conflicts)

    def _order(self, query: TimeQuery, judge: Judge) -> Reply:
        first, second = map(self._weighing.dated, query.slots)
        told = [found.referents[0] if found.untold < _SURELY_UNTOLD else None for found, _ in (first, second)]
        if not all(told):
            is_for_the_model = query.way == Way.ORDER and not _any_denied(list(filter(None, told)))
            return _estimated_order(query, told, judge) if is_for_the_model else self._declined(query)
        pairs = pairs_of(first, second)
        if not pairs or _any_denied(pairs[0][0]) or not self._findings.can_order(*pairs[0][0]):
            return self._declined(query)

        relation = {"first": "before", "last": "after"}.get(query.option, query.option)
        order = TimeQuery(Way.ORDER, query.slots, relation)
        yes, no = self._weighing.scorers["order"].probabilities(self._weighing.order(order))
        answer = YES if yes > no else NO
        likely = [named for named, chance in pairs if 2 * chance >= pairs[0][1]]
        agreeing = [named for named in likely if self._findings.of(order, named).answer == answer]
        named = (agreeing or likely)[0]
        finding = Finding(answer, note="" if agreeing else "The timeline does not show this. It is an estimate.")
        if query.way == Way.WHICH:
            finding = finding._replace(answer=event_words(query.slots[answer == NO].words))
        probability = 0.5 + (2 * _DISCOUNT - 1) * (max(yes, no) - 0.5)
        return reply_if_likely(query, finding, probability, named, self._conflicts)

    def _of_the_likeliest(self, query: TimeQuery) -> Reply:
        """Answers from the likeliest event for each slot."""
        found = list(map(self._weighing.events, query.slots))
        if any(each.untold >= _UNTOLD for each in found):
            return self._declined(query)
        named = [each.referents[0] for each in found]
        finding = self._findings.of(query, named)
        probability = finding.trust * math.prod(each.probability for each in named)
        return reply_if_likely(query, finding, probability, named, self._conflicts)

    def _declined(self, query: TimeQuery, searched: Sequence[Slot] | None = None) -> Reply:
        """Says why there is no answer: an event is not told, or it lacks what is asked for, or it is in doubt.

        `searched` has the slots by which the events were looked for, if those were not the query's own.
        """
        found = list(map(self._weighing.events, searched or query.slots))
        untold = [slot.words for slot, each in zip(query.slots, found, strict=True) if each.untold >= _UNTOLD]
        missing = _quoted(list(dict.fromkeys(untold)))
        if any(each.untold >= _SURELY_UNTOLD for each in found):
            return Reply(UNKNOWN, 0.0, f"No event in the text fits {missing}.")
        likeliest = [each.referents[0] for each in found]
        if untold:
            note = f"No event in the text clearly fits {missing}. This comes nearest:"
            return reply_of(Finding(UNKNOWN, note=note), 0.0, likeliest, self._conflicts)
        finding = self._findings.of(query, likeliest)
        note = finding.note if finding.answer == UNKNOWN else "No answer is likely enough."
        return reply_of(Finding(UNKNOWN, note=f"{note} This fits best:"), 0.0, likeliest, self._conflicts)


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
    if probability < LEAST_PROBABLE_OF_TWO:
        return Reply(UNKNOWN, probability, reason)
    events = tuple(each.event for each in told if each)
    return Reply(YES if holds > 0.5 else NO, probability, reason, events)


def _any_denied(named: Sequence[Referent]) -> bool:
    return any(each.subject.is_denied for each in named)


def _quoted(phrases: Sequence[str]) -> str:
    return " or ".join(f'"{plain_words(phrase)}"' for phrase in phrases)
