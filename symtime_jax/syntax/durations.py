"""How long an event lasts (Zhou et al., section 4.2): "for three days", "took an hour", "all night"."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence

from spacy.tokens import Doc, Token

from symtime_jax.core.examples import DURATION, Fields
from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import Clause, describe
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.sentences import Sentence, surroundings, without
from symtime_jax.times.amounts import AMOUNT, HOURS_IN, UNIT_WORD, hours_of

_SEASON = 3 * HOURS_IN["month"]
# "All day" is the waking part of it.
_WHOLE = {"morning": 4.0, "afternoon": 4.0, "evening": 4.0, "night": 8.0, "day": 12.0, "weekend": 48.0}
_WHOLE |= {unit: HOURS_IN[unit] for unit in ("week", "month", "year")} | {"summer": _SEASON, "winter": _SEASON}
_ALL = rf"(?:all(?: through the| of the| the| that)?|the (?:whole|entire)) (?:{'|'.join(_WHOLE)})\b(?: long)?"
_SPAN = rf"(?:(?:the (?:next|following|last|past|first|final|remaining) (?!\w+s\b))?{AMOUNT}|{_ALL})"

_DURATIVE = r"(?:last|wait|stay|remain|serv|liv|work|rul|reign|continu)(?:e|e?s|ed|ing)?|slept"
_PHRASE = re.compile(
    rf"\b(?:(?P<for>for {_SPAN})"
    rf"|(?:took|take[sn]?|taking|spen[dt]s?|spending) (?:(?:me|him|her|us|them|you|(?-i:[A-Z])\w+) )?"
    rf"(?P<cost>{_SPAN}|the (?:night|day|morning|afternoon|evening|summer|winter)\b)"
    rf"|(?:{_DURATIVE}) (?:there |here )?(?P<bare>{_SPAN})"
    rf"|(?P<all>{_ALL}))"
    # Not a rate, a point in time or a modifier: "two hours a day", "two days later", "three days' pay".
    r"(?!['\w-]| (?:a|an|per|each|every) (?:day|night|week|month|year)| (?:later|earlier|ago|old|off|out)\b)",
    re.IGNORECASE,
)
_CUE = re.compile(
    r"\b(?:for|took|tak|spen|last|wait|stay|remain|serv|liv|work|rul|reign|continu|slept|all |the whole|the entire)"
)
_STAND_IN = "some time"

# With these, "for" measures what follows from the event: one is jailed in a moment, for ten years.
_RESULTATIVE = frozenset(
    "sentence jail ban suspend disqualify elect reelect appoint sign renew extend lease loan lend grant award "  # noqa: SIM905
    "leave go come return move send join retire book hire agree ask call plan schedule pay account allow provide "
    "postpone adjourn sell buy qualify".split()
)
_PROMISING = ("contract", "deal", "lease", "sentence", "ban", "permit", "licence", "license", "plan", "supplies")
_PREDICATE_PARTS = ("acomp", "advmod", "prt", "attr", "oprd", "dobj", "pobj", "prep")
_OPENING_A_CLAUSE = ("before", "after", "until", "till", "when", "while", "since")
_BETWEEN_DATES = re.compile(r"\b(?:from|between) [^,;]*\d{4}|\d{4}[-–]\d")


@dataclasses.dataclass(frozen=True)
class DurationCandidate:
    sentences: Sequence[Sentence]
    index: int
    match: re.Match[str]

    @property
    def needs(self) -> tuple[int, ...]:
        return (self.index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        form, text = self.match.lastgroup or "", self.match.string
        start, end = self.match.span(form)
        phrase = grammar.tokens_in(parsed[self.index], start, end)
        head = grammar.phrase_head(phrase)
        if form == "bare":
            # It belongs to the verb right before it. The parser hangs "(lasted) two days before they left" on "left".
            verb = grammar.tokens_in(parsed[self.index], self.match.start(), start)[0]
            event = _event_of(verb, phrase) if head and not _runs_on(phrase) else None
        else:
            event = (_costly_event if form == "cost" else _lasting_event)(head, phrase) if head else None
        amount = text[start:end].lower().removeprefix("for ")
        # "Took" and "spent" need an object, so theirs is replaced.
        sentence = text[:start] + _STAND_IN + text[end:] if form == "cost" else without(text, [(start, end)])
        earlier, later = surroundings(self.sentences, self.index)
        story = " ".join([*earlier, sentence, *later])
        if amount in story.lower():
            story = sentence
        is_hidden = amount not in story.lower() and not (event and _BETWEEN_DATES.search(event.text))
        if event and is_hidden and (hours := _hours(amount)):
            yield {
                "kind": DURATION,
                "story": story,
                "event": event.text,
                "verb_index": event.verb_index,
                "hours": hours,
            }


def find_durations(sentences: Sequence[Sentence]) -> Iterator[DurationCandidate]:
    for index, sentence in enumerate(sentences):
        lower = sentence.text.lower()
        if sentence.is_parsable and (UNIT_WORD.search(lower) or any(word in lower for word in _WHOLE)):
            position = 0
            for cue in _CUE.finditer(lower):
                if cue.start() >= position and (match := _PHRASE.match(sentence.text, cue.start())):
                    position = match.end()
                    yield DurationCandidate(sentences, index, match)


def _hours(amount: str) -> float:
    if re.fullmatch(rf"{_ALL}|the \w+", amount):
        return _WHOLE[amount.removesuffix(" long").split()[-1]]
    return hours_of(amount)


def _lasting_event(head: Token, phrase: list[Token]) -> Clause | None:
    """The event that the phrase modifies: "she waited for an hour", "it rained all night"."""
    if head.dep_ not in ("prep", "npadvmod", "advmod", "dobj") or _runs_on(phrase):
        return None
    if grammar.word_before(phrase[0]) == "not":
        return None
    verb = head.head
    while verb.dep_ in _PREDICATE_PARTS and not grammar.is_verb(verb):
        if verb.lower_ in _PROMISING or any(
            word.tag_ in ("JJS", "RBS") or word.lower_ == "first" for word in verb.subtree
        ):
            return None  # "A lease for ten years", "the worst storm for ten years".
        verb = verb.head
    if head.lower_ == "for" and grammar.lemma(verb) in _RESULTATIVE and not grammar.is_past_perfect(verb):
        return None
    if verb.i > head.i and grammar.word_after(phrase[-1]) in _OPENING_A_CLAUSE:
        return None  # In "(it rained) all night before the dam broke", it is not the breaking that lasts.
    return _event_of(verb, phrase)


def _event_of(verb: Token, phrase: list[Token]) -> Clause | None:
    """The verb's clause without the phrase, if the text tells it as a fact. In "his last years" there is no verb."""
    return describe(verb, phrase) if grammar.is_verb(verb) and grammar.is_asserted(verb) else None


def _runs_on(phrase: list[Token]) -> bool:
    """The amount is part of a longer noun phrase: "for a second term", "for years of service"."""
    last = phrase[-1]
    return (last.dep_ in ("amod", "compound", "nummod") and last.head.i > last.i) or grammar.word_after(last) == "of"


def _costly_event(head: Token, phrase: list[Token]) -> Clause | None:
    """What the time went on: "it took her an hour to cook", "she spent a week painting", "the trip took an hour"."""
    verb = grammar.governing_verb(head)
    if verb is None or verb.i > head.i or _runs_on(phrase) or grammar.is_negated(verb):
        return None
    if grammar.is_passive(verb):  # "Vows are taken years after that."
        return None
    is_spent = grammar.lemma(verb) == "spend"
    activities = [
        child
        for parent in (verb, head)
        for child in children(parent, "xcomp", "advcl", "acl", "relcl", "ccomp")
        if child.left_edge.i == phrase[-1].i + 1 and (child.tag_ == "VBG" if is_spent else grammar.is_infinitive(child))
    ]
    if activities and (event := _activity(verb, activities[0], phrase)):
        return event
    subject = grammar.subject_of(verb)
    if subject is None or (not is_spent and subject.tag_ not in ("NN", "NNS")):
        return None
    event = describe(verb, phrase)
    if event is None:
        return None
    words = event.text.split()
    if is_spent and len(words) == event.verb_index + 1:
        return None
    words.insert(event.verb_index + 1, _STAND_IN)
    return event._replace(text=" ".join(words))


def _activity(verb: Token, activity: Token, phrase: list[Token]) -> Clause | None:
    """The activity with the one who did it. None for "the bridge took a year to build"."""
    subject = grammar.subject_of(verb)
    named = [verb.nbor()] if phrase[0].i - verb.i == 2 else children(activity, "nsubj", "nsubjpass")
    if named or subject is None or grammar.lemma(verb) == "spend":
        return describe(activity, phrase, doer=next(iter(named), subject))
    if not (children(activity, "dobj") or subject.lower_ in ("i", "he", "she", "we", "they")):
        return None
    event = describe(activity, phrase, doer=subject)
    if event and subject.lower_ == "it":
        return event._replace(text="someone" + event.text[len("it") :])
    return event
