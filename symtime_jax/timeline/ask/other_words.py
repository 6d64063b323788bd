"""Finds the events that a question names in words of its own, with a probability for each.

A linear model weighs an event's likeness to the words, and whether it has what the answer needs. One further choice
stands for an event that the text does not tell. `python -m benchmarks.fit_asking` fits the weights.
"""

import dataclasses
import functools
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from symtime_jax.timeline.ask import phases
from symtime_jax.timeline.ask.agreement import Agreement, roots_of
from symtime_jax.timeline.ask.amounts import stated_hours
from symtime_jax.timeline.ask.likeness import Encode, LikenessIndex
from symtime_jax.timeline.ask.own_words import plain_words
from symtime_jax.timeline.ask.queries import Need, Slot, calendar_phrases
from symtime_jax.timeline.ask.rewording import rewordings
from symtime_jax.timeline.ask.subjects import EventSubject, Referent, sentence_of
from symtime_jax.timeline.events import ALLEGED, DISCUSSED, ESTIMATED, PLANNED, TimelineEvent

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_SHORTLIST = 16
_LIKE_DEED, _FEW_WORDS = 0.3, 8
_LATER_TIME = re.compile(r"(?i)\b(?:second|third|last|final|again|latest|next|re-?admi\w+)\b")
_TO_COME = re.compile(r"(?i)^(?:will|is|are|does|do|must)\b|\b(?:due|next|deadline|planned|scheduled|expected)\b")

Features = Mapping[str, float]


class Choice(NamedTuple):
    """An event that a slot may name, with the features that are weighed. With no referent, it is one not told."""

    referent: Referent | None
    features: Features


@functools.cache
def shipped_weights() -> dict[str, float]:
    """Returns the weight of each feature, by its name."""
    return dict(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))


def weighed(features: Features, weights: Features) -> float:
    """Returns the sum of the features, each times its weight."""
    return sum(weights.get(name, 0.0) * value for name, value in features.items())


class OtherWords:
    """Compares words with the `subjects` of a `story`, by the vectors that `encode` gives."""

    def __init__(self, story: str, subjects: Sequence[EventSubject], encode: Encode) -> None:
        self._subjects = subjects
        self._index = LikenessIndex(subjects, encode)
        self._story_roots = roots_of(" ".join([story, *(each.event.text for each in subjects)]))
        self._is_dated = np.array([bool(each.event.date) for each in subjects])
        self._is_entry = np.array([each.is_entry for each in subjects])
        self._places = np.array([each.mentions[0].start for each in subjects])
        self._choices: dict[Slot, list[Choice]] = {}

    def find(self, slot: Slot, weights: Features) -> list[Referent]:
        """Returns the events that a slot may name, the likeliest first. Their probabilities add up to less than 1."""
        choices = self.choices(slot)
        scores = np.array([weighed(choice.features, weights) for choice in choices])
        chances = np.exp(scores - scores.max())
        found = [
            dataclasses.replace(referent, probability=float(chance))
            for (referent, _), chance in zip(choices, chances / chances.sum(), strict=True)
            if referent
        ]
        return sorted(found, key=lambda each: -each.probability)

    def choices(self, slot: Slot) -> list[Choice]:
        """Returns the likest events that do not disagree with a slot's words, and last the choice of none."""
        if slot not in self._choices:
            self._choices[slot] = [*self._events_for(slot), Choice(None, {"untold": 1, f"{slot.need}/untold": 1})]
        return self._choices[slot]

    def _events_for(self, slot: Slot) -> list[Choice]:
        measures, tellings = self._index.compare(rewordings(plain_words(slot.words), slot.need))
        rough = measures["text"] + measures["sentence"] + measures["words_in_text"] + measures["words_in_sentence"]
        promise = rough + 0.2 * self._is_entry + 0.4 * self._has_what_is_needed(slot.need, tellings)
        shortlist: dict[Referent, int] = {}
        for number in np.argsort(-promise).tolist():
            subject, telling = self._subjects[number], tellings[number]
            if len(shortlist) < _SHORTLIST and (slot.need.is_amount or not subject.is_state):
                likeness, deed_likeness = float(rough[number]) / 4, float(measures["deed_in_sentence"][number])
                referent = Referent(subject, telling, _is_about_the_end(slot, telling), 0.0, likeness, deed_likeness)
                shortlist[referent] = number

        agreement = Agreement(slot.words, self._story_roots, self._index.word_likeness)
        shares = np.exp(4 * (rough - rough.max()))
        choices = []
        for referent in agreement.allowed(shortlist):
            number = shortlist[referent]
            features = {name: float(values[number]) for name, values in measures.items()}
            if slot.need == Need.DATE and _differs_only_in_deed(referent.telling, features):
                continue
            share_earlier = float(shares[self._places < self._places[number]].sum() / shares.sum())
            features["behind_the_likest"] = float(rough.max() - rough[number])
            features |= _of_wording(slot, referent.subject, agreement, share_earlier)
            by_need = _of_need(slot.need, referent) | {"likeness": referent.likeness, "follows_likes": share_earlier}
            choices.append(Choice(referent, features | {f"{slot.need}/{name}": by_need[name] for name in by_need}))
        return choices

    def _has_what_is_needed(self, need: Need, tellings: Sequence[TimelineEvent]) -> np.ndarray:
        if need.is_amount:
            return np.array([stated_hours(each, need == Need.OFFSET)[0] is not None for each in tellings])
        if need in (Need.START, Need.END):
            is_in_phase = phases.opens if need == Need.START else phases.closes
            return self._is_dated * (1 + np.array([is_in_phase(each.event.text) for each in self._subjects]))
        return self._is_dated * (need == Need.DATE) / 2


def _differs_only_in_deed(telling: TimelineEvent, measures: Features) -> bool:
    """Whether a short clause is like the words only in who or what it is about, as "Rosa left" is like "Rosa won"."""
    has_other_deed = measures["deed_as_main_word"] < _LIKE_DEED and measures["deed_in_sentence"] < 1
    return has_other_deed and bool(measures["all_but_deed_in_text"]) and len(telling.text.split()) <= _FEW_WORDS


def _is_about_the_end(slot: Slot, telling: TimelineEvent) -> bool:
    """Whether the words ask for the end of this event, and it is not itself the ending of something."""
    if slot.need == Need.END:
        return bool(telling.until)
    return bool(phases.ENDING.search(slot.words)) and not phases.closes(telling.text)


def _of_wording(slot: Slot, subject: EventSubject, agreement: Agreement, share_earlier: float) -> dict[str, float]:
    """The features that are no likeness. `share_earlier` is how much of the likeness goes to earlier events."""
    told = roots_of(subject.sentences)
    is_planned = subject.event.status == PLANNED
    return {
        "is_entry": subject.is_entry,
        "is_denied": subject.is_denied,
        "mentions": math.log(len(subject.mentions)),
        "lacks_a_name": not told.issuperset(agreement.names),
        "lacks_a_number": bool(agreement.numbers - told),
        "is_planned": is_planned,
        "is_planned_as_asked": is_planned and bool(_TO_COME.search(slot.words)),
        "is_no_fact": subject.event.status in (ALLEGED, DISCUSSED),
        "follows_likes_but_asked_first": share_earlier * bool(re.search(r"(?i)\b(?:first|initial)", slot.words)),
        "follows_likes_as_asked": (share_earlier - 0.5) * bool(_LATER_TIME.search(slot.words)),
        "opens_as_asked": phases.opens(slot.words) and phases.opens(subject.event.text),
        "closes_as_asked": phases.closes(slot.words) and phases.closes(subject.event.text),
    }


def _of_need(need: Need, referent: Referent) -> dict[str, float]:
    """The features that tell whether an event has what the answer needs."""
    event, date = referent.event, referent.date or ""
    if need == Need.PLACE:
        return {"is_entry": referent.subject.is_entry}
    if need.is_amount:
        hours, is_own = stated_hours(referent.telling, need == Need.OFFSET)
        return {"has_amount": bool(hours), "has_own_amount": is_own, "has_length": bool(event.hours or event.until)}
    features = {
        "has_date": bool(date),
        "has_day": len(date) >= len("2000-01-01"),
        "has_clock": "T" in date,
        "has_firm_date": bool(date) and event.basis != ESTIMATED,
        "has_own_time": bool(date) and bool(calendar_phrases(sentence_of(referent.telling))),
    }
    if need != Need.DATE:
        features |= {"opens": phases.opens(event.text), "closes": phases.closes(event.text)}
        features |= {"main_word_opens": phases.opens(event.word), "main_word_closes": phases.closes(event.word)}
    return dict(features)
