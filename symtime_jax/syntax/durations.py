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
    """A phrase that looks like a duration, found without a parse. `confirm` checks it against one.

    Attributes:
        sentences: All the sentences of the text.
        index: The number of the sentence that holds the phrase.
        match: The phrase in that sentence.
    """

    sentences: Sequence[Sentence]
    index: int
    match: re.Match[str]

    @property
    def needs(self) -> tuple[int, ...]:
        """The numbers of the sentences whose parses `confirm` needs."""
        return (self.index,)

    def confirm(self, parsed: Mapping[int, Doc]) -> Iterator[Fields]:
        """Yields one example of a duration if the phrase tells how long an event lasts, and else nothing.

        The example's story has the phrase taken out. `parsed` holds the parses of the sentences in `needs`, by number.
        """
        form = self.match.lastgroup or ""
        event = self._event(parsed[self.index], form)
        if event is None or _BETWEEN_DATES.search(event.text):
            return
        amount = self.match[form].lower().removeprefix("for ")
        story = self._story_without(amount, form)
        if amount in story.lower():  # The story would give the answer away.
            return
        hours = _hours(amount)
        if hours:
            yield {
                "kind": DURATION,
                "story": story,
                "event": event.text,
                "verb_index": event.verb_index,
                "hours": hours,
            }

    def _event(self, sentence: Doc, form: str) -> Clause | None:
        """The event that the phrase measures. `form` names the group of `_PHRASE` that matched."""
        start, end = self.match.span(form)
        phrase = grammar.tokens_in(sentence, start, end)
        head = grammar.phrase_head(phrase)
        if not head:
            return None
        if form == "bare":
            # It belongs to the verb right before it. The parser hangs "(lasted) two days before they left" on "left".
            verb = grammar.tokens_in(sentence, self.match.start(), start)[0]
            return None if _runs_on(phrase) else _event_of(verb, phrase)
        return _costly_event(head, phrase) if form == "cost" else _lasting_event(head, phrase)

    def _story_without(self, amount: str, form: str) -> str:
        """The sentence without the phrase, among its neighbours unless they repeat the amount."""
        text = self.match.string
        start, end = self.match.span(form)
        # "Took" and "spent" need an object, so theirs is replaced.
        sentence = text[:start] + _STAND_IN + text[end:] if form == "cost" else without(text, [(start, end)])
        earlier, later = surroundings(self.sentences, self.index)
        story = " ".join([*earlier, sentence, *later])
        return sentence if amount in story.lower() else story


def find_durations(sentences: Sequence[Sentence]) -> Iterator[DurationCandidate]:
    """Yields the phrases that may tell how long an event lasts. It goes by the words alone, and parses nothing."""
    for index, sentence in enumerate(sentences):
        lower = sentence.text.lower()
        if not sentence.is_parsable or not (UNIT_WORD.search(lower) or any(word in lower for word in _WHOLE)):
            continue
        last_end = 0
        for cue in _CUE.finditer(lower):
            match = _PHRASE.match(sentence.text, cue.start()) if cue.start() >= last_end else None
            if match:
                last_end = match.end()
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
        is_superlative = any(word.tag_ in ("JJS", "RBS") or word.lower_ == "first" for word in verb.subtree)
        if verb.lower_ in _PROMISING or is_superlative:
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
    """Whether the amount is part of a longer noun phrase: "for a second term", "for years of service"."""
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
    activity = _verb_behind(phrase, (verb, head), is_spent)
    event = _activity(verb, activity, phrase) if activity is not None else None
    if event:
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


def _verb_behind(phrase: list[Token], parents: Sequence[Token], is_spent: bool) -> Token | None:
    """The verb of the clause right behind the amount: "spent a week *painting*", "took an hour to *cook*"."""
    for parent in parents:
        for child in children(parent, "xcomp", "advcl", "acl", "relcl", "ccomp"):
            has_the_form = child.tag_ == "VBG" if is_spent else grammar.is_infinitive(child)
            if has_the_form and child.left_edge.i == phrase[-1].i + 1:
                return child
    return None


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
