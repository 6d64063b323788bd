"""A story's events, and the words that belong to each."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.core.sentences import sentence_spans
from symtime_jax.extraction import grammar
from symtime_jax.extraction.events import describe
from symtime_jax.extraction.grammar import children
from symtime_jax.extraction.language import parse
from symtime_jax.extraction.passages import Sentence, Span, split_paragraphs
from symtime_jax.timeline.mending import mend
from symtime_jax.timeline.speech import Speech

_PARAGRAPH = re.compile(r"[^\n]+")
# A short first line with no stop, above a line that starts afresh. It is shown, but tells no event.
_TITLE = re.compile(r"""\s*+[^\r\n]{0,59}[^\s.,;!?"'”’][ \t]*[\r\n]\s*+(?=["'“‘]?[A-Z])""")
_TIME_WORDS = ("before", "after", "while")
_LOOSE_EDGES = ("cc", "mark", "punct")
_LONGEST_VERB_PHRASE, _LONGEST_QUOTED_NAME = 12, 6  # Tokens.


class ToldEvent(NamedTuple):
    """An event in the text. `offset` is that of its verb in the story."""

    text: str
    sentence: int
    verb: Token
    offset: int

    @property
    def is_saying(self) -> bool:
        return self.text.endswith('"')


@dataclasses.dataclass(frozen=True)
class Reading:
    """A parsed story.

    Attributes:
        story: The text, single-spaced, with a blank line between paragraphs.
        sentences: Its sentences.
        places: Where each stands in `story`.
        parses: Each one's parse.
        events: The events, in the order of telling.
        owners: For each sentence's tokens, the number of the event that the token belongs to, or None.
    """

    story: str
    sentences: Sequence[Sentence]
    places: Sequence[Span]
    parses: Sequence[Doc]
    events: Sequence[ToldEvent]
    owners: Sequence[Sequence[int | None]]

    def event_at(self, sentence: int, character: int) -> int | None:
        """The event whose own clause holds a character of a sentence. "She decided to stay a week" took no week."""
        token = next(token for token in self.parses[sentence] if token.idx + len(token.text_with_ws) > character)
        if (event := self.owners[sentence][token.i]) is None:
            return None
        between = itertools.takewhile(lambda head: head.i != self.events[event].verb.i, token.ancestors)
        verbs = filter(grammar.is_verb, between)
        return None if any(grammar.is_finite(verb) or grammar.is_infinitive(verb) for verb in verbs) else event

    def spans_of(self, event: int) -> tuple[Span, ...]:
        """The runs of its words in `story`. No two events share a word."""
        sentence = self.events[event].sentence
        owners, offset = self.owners[sentence], self.places[sentence][0]
        spans = []
        for owner, run in itertools.groupby(self.parses[sentence], key=lambda token: owners[token.i]):
            if owner == event and (words := [word for word in run if word.dep_ not in _LOOSE_EDGES]):
                spans.append((offset + words[0].idx, offset + words[-1].idx + len(words[-1])))
        return tuple(spans)


def read_story(text: str) -> Reading:
    title = _TITLE.match(text)
    heading = "".join(split_paragraphs(title[0])) if title else ""
    story = "\n\n".join(filter(None, [heading, *split_paragraphs(text[title.end() :] if title else text)]))
    sentences, places = [], []
    for number, paragraph in enumerate(_PARAGRAPH.finditer(story, len(heading))):
        for start, end in sentence_spans(paragraph[0]):
            sentences.append(Sentence(paragraph[0][start:end], number))
            places.append((paragraph.start() + start, paragraph.start() + end))
    parses, speech = list(map(mend, parse(sentence.text for sentence in sentences))), Speech(story)
    events: list[ToldEvent] = []
    owners = []
    for number, (doc, (offset, _)) in enumerate(zip(parses, places, strict=True)):
        numbers = {}
        for verb, phrase in _events_in(doc, offset, speech):
            event = ToldEvent(phrase, number, verb, offset + verb.idx)
            if not (events and _retells(event, events[-1])):
                numbers[verb.i] = len(events)
                events.append(event)
        heads = ((head.i for head in (token, *token.ancestors) if head.i in numbers) for token in doc)
        owners.append([numbers.get(next(each, -1)) for each in heads])
    return Reading(story, sentences, places, parses, events, owners)


def _events_in(sentence: Doc, offset: int, speech: Speech) -> Iterator[tuple[Token, str]]:
    """What characters say is not what happens: only the saying is an event."""
    spoken = [token for token in sentence if speech.holds(offset + token.idx)]
    narrated = [token for token in sentence if not speech.holds(offset + token.idx)]
    told = list(filter(_is_told, narrated))
    for verb in narrated:
        if saying := speech.saying(verb, offset):
            yield verb, saying
        elif verb in told:
            others = [other for other in told if other.dep_ == "conj" and verb.is_ancestor(other)]
            if phrase := _phrase(verb, others + (spoken if len(spoken) > _LONGEST_QUOTED_NAME else [])):
                yield verb, phrase


def _retells(event: ToldEvent, last: ToldEvent) -> bool:
    """As in "he waited and waited", and "They ate the vines. After eating, …"."""
    if event.sentence == last.sentence:
        return event.text == last.text
    return not grammar.is_finite(event.verb) and grammar.lemma(event.verb) == grammar.lemma(last.verb)


def _is_told(verb: Token) -> bool:
    """The narrator tells it as a fact. A denial counts, since "she could not sleep" is a step of a story."""
    if not grammar.is_verb(verb) or grammar.is_infinitive(verb):
        return False
    if not grammar.is_finite(verb):
        return grammar.word_before(verb) in _TIME_WORDS
    if grammar.is_modal(verb):
        modal = grammar.auxiliaries(verb)[0].lower_
        if modal != "could" and not (modal == "would" and grammar.is_negated(verb)):
            return False
    return _stands_alone(verb) and not verb.sent.text.endswith("?")


def _stands_alone(verb: Token) -> bool:
    """Its clause is no condition, and no part of another event's words unless it looks back."""
    if any(mark.lower_ in ("if", "unless", "whether") for mark in children(verb, "mark")):
        return False
    if verb.left_edge.lower_ == "what":
        return False
    if verb.dep_ == "conj" and grammar.is_verb(verb.head) and not children(verb, *grammar.SUBJECTS):
        return _stands_alone(verb.head)
    is_set_off = grammar.word_before(verb.left_edge) == ","
    is_part = (verb.dep_ == "ccomp" and verb.i > verb.head.i) or verb.dep_ in ("relcl", "acl", "csubj", "xcomp")
    return not is_part or is_set_off or grammar.is_past_perfect(verb)


def _phrase(verb: Token, leave_out: Sequence[Token]) -> str | None:
    """Where the extractor would give up, a main clause is still shown, in the sentence's own words."""
    if event := describe(verb, leave_out):
        return re.sub(r" (?='[sd] )", "", event.text)
    if verb.dep_ != "ROOT" or not children(verb, *grammar.SUBJECTS):
        return None
    words = verb.doc[max(verb.left_edge.i, verb.i - _LONGEST_VERB_PHRASE) : verb.right_edge.i + 1].text.split()
    return " ".join(words[: 2 * _LONGEST_VERB_PHRASE]).strip(".!,;: ")
