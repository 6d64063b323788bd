"""Chooses an answer where it is not certain which events are meant: each choice of events votes for its answer."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from symtime_jax.timeline.ask.findings import UNKNOWN, Finding, Findings
from symtime_jax.timeline.ask.other_words import Features, weighed
from symtime_jax.timeline.ask.queries import Need, TimeQuery, Way
from symtime_jax.timeline.ask.subjects import Referent
from symtime_jax.timeline.events import ESTIMATED

OF_TWO = (Way.ORDER, Way.WHICH)  # These have one of two answers.
_FAINT, _TOO_FAINT = 0.4, 0.36  # Likenesses. The date of an event that is too faint is never given.
_NEGLIGIBLE = 0.002
_MOST_FOR_AN_ORDER = 0.95
# The questions that the weights were fitted on have none of these ways, so each borrows from the one most like it.
_FITTED_AS = {Way.WHICH: Way.ORDER, Way.AT_TIME: Way.WHEN, Way.AROUND: Way.WHEN}


class Ballot(NamedTuple):
    """One choice of events for a query, how likely it is, and the answer that it gives."""

    named: tuple[Referent, ...]
    chance: float
    finding: Finding


class Tally(NamedTuple):
    """The outcome for one query.

    Attributes:
        query: The query.
        winner: The likeliest ballot for the answer with the most votes.
        rival: The same for the next answer, if it has half as many votes or more.
        features: What the probability that the winner is right is worked out from.
    """

    query: TimeQuery
    winner: Ballot
    rival: Ballot | None
    features: Features

    @property
    def by_chance(self) -> float:
        """How often the answer would be right if its events were the wrong ones."""
        return 0.5 if self.query.way in OF_TWO else 0.0

    def probability(self, weights: Features) -> float:
        """Returns how likely the winner's answer is to be right."""
        probability = self.by_chance + (1 - self.by_chance) / (1 + math.exp(-weighed(self.features, weights)))
        # An order rests on many pairs of likely events, and a date or an amount is no surer than its own source.
        return min(probability, _MOST_FOR_AN_ORDER if self.query.way in OF_TWO else self.winner.finding.trust)


def tally(query: TimeQuery, candidates: Sequence[Sequence[Referent]], findings: Findings) -> Tally | None:
    """Counts the votes, given the events that each slot may name. Returns None if no choice of them has an answer."""
    votes: dict[str, float] = collections.defaultdict(float)
    likeliest: dict[str, Ballot] = {}
    told = math.prod(sum(each.probability for each in referents) for referents in candidates)
    for named in itertools.product(*candidates):
        chance = math.prod(each.probability for each in named)
        finding = findings.of(query, named) if chance > _NEGLIGIBLE * told else Finding(UNKNOWN)
        if finding.answer == UNKNOWN:
            continue
        if any(
            slot.need == Need.DATE and each.likeness < _TOO_FAINT for slot, each in zip(query.slots, named, strict=True)
        ):
            continue
        votes[finding.answer] += chance * finding.trust
        if finding.answer not in likeliest or chance > likeliest[finding.answer].chance:
            likeliest[finding.answer] = Ballot(named, chance, finding)
    if not any(votes.values()):
        return None

    best, *others = sorted(votes, key=lambda answer: -votes[answer])
    rival = likeliest[others[0]] if others and 2 * votes[others[0]] >= votes[best] else None
    winner = likeliest[best]
    way = _FITTED_AS.get(query.way, query.way)
    features = {
        f"answer/{way}": 1.0,
        f"answer/{way}/votes": _log_odds(votes[best]),
        f"answer/{way}/lead": _log_odds(votes[best] / sum(votes.values())),
        f"answer/{way}/likeness": 4 * min(each.likeness for each in winner.named) - 2,
        f"answer/{way}/unlikeness": 4 * max(0.0, _FAINT - min(each.likeness for each in winner.named)),
        f"answer/{way}/deed": min(each.deed_likeness for each in winner.named),
        f"answer/{way}/dated_entries": findings.dated_share,
        f"answer/{way}/estimated": float(any(each.event.basis == ESTIMATED for each in winner.named)),
        "answer/lone_mention": float(not all(each.subject.is_entry for each in winner.named)),
    }
    return Tally(query, winner, rival, features)


def _log_odds(share: float) -> float:
    return math.log((share + 0.02) / (1.02 - share))
