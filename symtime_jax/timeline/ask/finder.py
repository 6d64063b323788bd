"""Finds the events that a question names in words of its own, and the times that the text gives for them.

The pointer reads the likest sentences. A scorer joins its verdict to the likeness of the words, and to what the
timeline knows of each event. One further option stands for an event that the text does not tell.
"""

import collections
import dataclasses
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from symtime_jax.timeline.ask import phases
from symtime_jax.timeline.ask.agreement import Agreement, roots_of
from symtime_jax.timeline.ask.likeness import Encode
from symtime_jax.timeline.ask.queries import Need, Slot
from symtime_jax.timeline.ask.scoring import Features, OptionScorer, log_odds
from symtime_jax.timeline.ask.shortlist import Shortlister
from symtime_jax.timeline.ask.subjects import EventSubject, Referent
from symtime_jax.timeline.ask.told_text import PlacedMention, ToldText
from symtime_jax.timeline.events import ALLEGED, DISCUSSED, PLANNED
from symtime_jax.tokens.passages import MarkedSentence, PlaceInSentence, Pointing

_MOST_OPTIONS, _MOST_REFERENTS = 16, 6
_NEGLIGIBLE = 0.005
_FOR_LIKENESS = 3  # Beside one event that it is sure of, the pointer hardly tells the others apart.
_FIRST_TIME = re.compile(r"(?i)\b(?:first|initial|original|earliest)")
_LATER_TIME = re.compile(r"(?i)\b(?:second|third|last|final\w*|again|latest|next|re-?admi\w+|back)\b")
_TO_COME = re.compile(r"(?i)^(?:will|is|are|does|do|must)\b|\b(?:due|next|deadline|planned|scheduled|expected)\b")
_OF_THE_LIKEST = ("text", "sentence", "words_in_sentence", "worst_word", "deed_in_sentence", "main_word")
_EVIDENCE = (
    *_OF_THE_LIKEST,
    *("odds", "chance_of_its_times", "same_words_in_sentence", "deed_as_main_word", "text_in_words"),
    *("lacks_a_word", "is_no_fact", "is_entry", "has_date"),
)

Point = Callable[[str, Sequence[MarkedSentence]], Pointing]


class Reading(NamedTuple):
    """What the models make of a slot, before a scorer weighs it.

    Attributes:
        tellings: Those that the slot may name.
        options: The features of each, and last those of an event that is not told.
        times: The probability that each time is the one that is asked for.
    """

    tellings: list[PlacedMention]
    options: list[Features]
    times: dict[PlaceInSentence, float]


class Found(NamedTuple):
    """What a slot names.

    Attributes:
        referents: The events, the likeliest first.
        untold: The probability that it is none of them.
        timed: The same events if only those with a clock time count, as a log's lines have and its summary has not.
        sentences: The probability that each sentence tells it.
        times: As in a `Reading`.
        evidence: How well the likeliest event fits.
    """

    referents: list[Referent]
    untold: float
    timed: list[Referent]
    sentences: dict[int, float]
    times: dict[PlaceInSentence, float]
    evidence: Features

    def told_in(self, sentence: int) -> Referent:
        """Returns the likeliest event that a sentence tells, or else the likeliest of all."""
        return next((each for each in self.referents if each.sentence == sentence), self.referents[0])


class Finder:
    """Finds events in a `text`, with a sentence encoder that can `encode` and a pointer that can `point`."""

    def __init__(self, text: ToldText, encode: Encode, point: Point) -> None:
        self._text, self._point = text, point
        self._shortlister = Shortlister(text, encode)
        self._numbers = {telling.place: number for number, telling in enumerate(text.tellings)}
        self._story_roots = frozenset().union(*(roots_of(each.text) for each in text.sentences))
        self._readings: dict[Slot, Reading] = {}

    def find(self, slot: Slot, scorer: OptionScorer) -> Found:
        """Returns what a slot names, as the `scorer` of events weighs it."""
        tellings, options, times = self.read(slot)
        *chances, untold = scorer.probabilities(options)
        by_subject: dict[EventSubject, Referent] = {}
        sentences: dict[int, float] = collections.defaultdict(float)
        for telling, chance in sorted(zip(tellings, chances, strict=True), key=lambda pair: -pair[1]):
            known = by_subject.get(telling.subject) or _referent(slot, telling)
            by_subject[telling.subject] = dataclasses.replace(known, probability=known.probability + chance)
            sentences[telling.place.sentence] += chance
        ranked = sorted(by_subject.values(), key=lambda each: -each.probability)
        referents = ranked[:1] + [each for each in ranked[1:_MOST_REFERENTS] if each.probability > _NEGLIGIBLE]
        timed = [each for each in ranked if "T" in (each.date or "") and not each.subject.is_denied][:_MOST_REFERENTS]
        total = sum(each.probability for each in timed) + 1e-9
        timed = [dataclasses.replace(each, probability=each.probability / total) for each in timed]

        best = options[int(np.argmax(chances))] if chances else {}
        evidence = {name: best.get(name, 0.0) for name in _EVIDENCE}
        evidence |= {"untold": log_odds(untold), "timeless": log_odds(1 - sum(times.values()))}
        evidence["likeliest"] = referents[0].probability if referents else 0.0
        return Found(referents, untold, timed, sentences, times, evidence)

    def read(self, slot: Slot) -> Reading:
        """Runs the models for a slot, or recalls what they gave."""
        if slot not in self._readings:
            self._readings[slot] = self._read(slot)
        return self._readings[slot]

    def _read(self, slot: Slot) -> Reading:
        question, sentences, likeness = self._shortlister.shortlist(slot)
        pointing = self._point(question, sentences)
        chances, times = _chances(pointing.events), _chances(pointing.times)
        likes = likeness["text"] + likeness["words_in_sentence"]
        promise = {place: odds + _FOR_LIKENESS * likes[self._numbers[place]] for place, odds in pointing.events.items()}
        ranked = [
            self._text.tellings[self._numbers[place]] for place in sorted(promise, key=lambda each: -promise[each])
        ]
        agreement = Agreement(slot.words, self._story_roots, self._shortlister.index.word_likeness)
        referents = {_referent(slot, telling): telling for telling in ranked[:_MOST_OPTIONS]}
        tellings = [referents[each] for each in (referents if slot.need.is_amount else agreement.allowed(referents))]

        options = []
        for telling in tellings:
            place, start = telling.place, telling.subject.mentions[0].start
            features = {name: float(values[self._numbers[place]]) for name, values in likeness.items()}
            features |= {
                "odds": pointing.events[place] / 5,
                "chance": log_odds(chances[place]),
                "chance_of_subject": sum(chances[each.place] for each in tellings if each.subject is telling.subject),
                "chance_of_sentence": sum(chances[each] for each in chances if each.sentence == place.sentence),
                "chance_of_its_times": sum(times[each] for each in times if each.sentence == place.sentence),
                "lacks_a_word": not roots_of(telling.subject.sentences).issuperset(
                    {*agreement.names, *agreement.numbers}
                ),
            }
            share_earlier = sum(chances[each.place] for each in tellings if each.subject.mentions[0].start < start)
            options.append(features | _of_event(slot, telling, share_earlier))
        untold = {f"untold/{name}": max((each[name] for each in options), default=0) for name in _OF_THE_LIKEST}
        untold |= {"untold": 1, "untold/chance": log_odds(1 - sum(chances[each.place] for each in tellings))}
        untold["untold/timeless"] = log_odds(1 - sum(times.values()))
        # "Ann phoned Bo on 5 May" does not say when Bo phoned Ann, so its time is ruled out with its event.
        likeliest_in = {telling.place.sentence: telling for telling in reversed(referents.values())}
        ruled_out = {sentence for sentence, telling in likeliest_in.items() if telling not in tellings}
        likely_times = {
            place: chance for place, chance in times.items() if chance > _NEGLIGIBLE and place.sentence not in ruled_out
        }
        return Reading(tellings, [*options, untold], likely_times)


def _chances(log_odds_of: Mapping[PlaceInSentence, float]) -> dict[PlaceInSentence, float]:
    total = np.logaddexp.reduce([0.0, *log_odds_of.values()])
    return {place: math.exp(odds - total) for place, odds in log_odds_of.items()}


def _referent(slot: Slot, telling: PlacedMention) -> Referent:
    """The words are about an event's end if they ask for that, and it is not itself the ending of something."""
    if slot.need == Need.END:
        is_end = bool(telling.subject.event.until)
    else:
        is_end = bool(phases.ENDING.search(slot.words)) and not phases.closes(telling.mention.text)
    return Referent(telling.subject, telling.mention, is_end, 0.0, telling.place.sentence)


def _of_event(slot: Slot, telling: PlacedMention, share_earlier: float) -> dict[str, float]:
    """The features that come from the timeline. `share_earlier` is the pointer's probability of earlier events."""
    subject, event = telling.subject, telling.subject.event
    return {
        "is_entry": subject.is_entry,
        "is_lead": subject.is_entry and telling.mention is subject.mentions[0],
        "is_denied": subject.is_denied,
        "is_state": subject.is_state,
        "is_planned": event.status == PLANNED,
        "is_planned_as_asked": event.status == PLANNED and bool(_TO_COME.search(slot.words)),
        "is_no_fact": event.status in (ALLEGED, DISCUSSED),
        "has_date": bool(event.date),
        "has_clock": "T" in (event.date or ""),
        "follows_likes": share_earlier,
        "follows_likes_but_asked_first": share_earlier
        * (slot.need == Need.START or bool(_FIRST_TIME.search(slot.words))),
        "follows_likes_as_asked": share_earlier * (slot.need == Need.END or bool(_LATER_TIME.search(slot.words))),
        "opens_as_asked": phases.opens(event.text) and (slot.need == Need.START or phases.opens(slot.words)),
        "closes_as_asked": phases.closes(event.text) and (slot.need == Need.END or phases.closes(slot.words)),
    }
