"""A parsed document and its events, with the words that belong to each."""

import bisect
import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.core.blocks import Block, Kind, Layout, Span
from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import describe, noun_phrase
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.sentences import Sentence
from symtime_jax.syntax.speech import Speech
from symtime_jax.syntax.words import clause_around
from symtime_jax.times.phrases import find_time_phrases

_AFTER_STAMP = re.compile(
    r"[\])]?(?P<mark>:| ?[–—-])?,? (?:\[?(?:DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL)\]?:? )?(?=\S)"
)
_LOOSE = re.compile(r" (?='[sd] )|(?: (?:of|the|next|last|that))+$")
_TIME_WORDS = ("before", "after", "while")
_LOOSE_EDGES = ("cc", "mark", "punct")
_LONGEST_QUOTED_NAME, _LONGEST_ENTRY = 6, 12  # Tokens.

_STATES = ("be", "have", "live", "know", "feel", "want", "love", "like", "own", "become", "start", "begin")

Place = tuple[int, int]  # The numbers of a sentence, and of a token in it.


class ToldEvent(NamedTuple):
    """An event in the text. `verb` is its main word, which may be a noun, and `offset` is that word's in the story."""

    text: str
    sentence: int
    verb: Token
    offset: int

    @property
    def is_saying(self) -> bool:
        return self.text.endswith('"')


@dataclasses.dataclass(frozen=True)
class ParsedDocument:
    """A parsed document.

    Attributes:
        layout: Its text and its blocks.
        sentences: Those that may tell events, without the stamps that open them. A `paragraph` is a block's number.
        places: Where each stands in the story.
        parses: Each one's parse.
        events: The events, in the order of telling.
        owners: For each sentence's tokens, the number of the event that the token belongs to, or None.
    """

    layout: Layout
    sentences: Sequence[Sentence]
    places: Sequence[Span]
    parses: Sequence[Doc]
    events: Sequence[ToldEvent] = ()
    owners: Sequence[Sequence[int | None]] = ()

    @property
    def story(self) -> str:
        return self.layout.story

    def place_of(self, character: int) -> Place | None:
        """The token at a character of the story, if that is in one of the sentences."""
        sentence = bisect.bisect_right(self.places, character, key=lambda place: place[0]) - 1
        if sentence < 0 or character >= self.places[sentence][1]:
            return None
        inside = character - self.places[sentence][0]
        return sentence, bisect.bisect_right(self.parses[sentence], inside, key=lambda token: token.idx) - 1

    def event_of(self, sentence: int, token: Token) -> int | None:
        """The event whose main word the token is."""
        event = self.owners[sentence][token.i]
        return event if event is not None and self.events[event].verb.i == token.i else None

    def event_at(self, sentence: int, character: int) -> int | None:
        """The event whose own clause holds a character of a sentence. "She decided to stay a week" took no week."""
        token = next(token for token in self.parses[sentence] if token.idx + len(token.text_with_ws) > character)
        if (event := self.owners[sentence][token.i]) is None:
            return None
        between = itertools.takewhile(lambda head: head.i != self.events[event].verb.i, token.ancestors)
        verbs = filter(grammar.is_verb, between if token.i != self.events[event].verb.i else ())
        return None if any(grammar.is_finite(verb) or grammar.is_infinitive(verb) for verb in verbs) else event

    def spans_of(self, event: int) -> tuple[Span, ...]:
        """The runs of its words in `story`. No two events share a word."""
        _, sentence, head, _ = self.events[event]
        owners, offset = self.owners[sentence], self.places[sentence][0]
        spans = []
        for owner, run in itertools.groupby(self.parses[sentence], key=lambda token: owners[token.i]):
            if owner == event and (words := [word for word in run if word.dep_ not in _LOOSE_EDGES or word == head]):
                spans.append((offset + words[0].idx, offset + words[-1].idx + len(words[-1])))
        return tuple(spans)

    def clause_heads(self) -> Iterator[Place]:
        """The verbs that the narrator tells as facts, by the parse alone. Of dialogue, only the saying is one."""
        speech = Speech(self.story)
        for number, (doc, (offset, _)) in enumerate(zip(self.parses, self.places, strict=True)):
            for verb in (token for token in doc if not speech.holds(offset + token.idx)):
                is_whole = _is_told(verb) and (describe(verb) or children(verb, *grammar.SUBJECTS))
                if is_whole or speech.saying(verb, offset):
                    yield number, verb.i

    def with_events(self, heads: Collection[Place]) -> "ParsedDocument":
        speech, events, owners = Speech(self.story), list[ToldEvent](), []
        for number, (doc, (offset, _)) in enumerate(zip(self.parses, self.places, strict=True)):
            chosen, numbers = [token for token in doc if (number, token.i) in heads], {}
            spoken = [token for token in doc if speech.holds(offset + token.idx)]
            for head in chosen:
                hidden = [other for other in chosen if other.dep_ == "conj" and head.is_ancestor(other)]
                hidden += spoken if len(spoken) > _LONGEST_QUOTED_NAME and head not in spoken else []
                is_entry = len(chosen) == 1 and not grammar.is_verb(head) and len(doc) <= _LONGEST_ENTRY
                text = doc.text.rstrip(".") if is_entry else speech.saying(head, offset) or _phrase(head, hidden)
                event = ToldEvent(text, number, head, offset + head.idx)
                if not (events and _retells(event, events[-1])):
                    numbers[head.i] = len(events)
                    events.append(event)
            above = ((head.i for head in (token, *token.ancestors) if head.i in numbers) for token in doc)
            owners.append([numbers.get(next(each, -1)) for each in above])
        return dataclasses.replace(self, events=events, owners=owners)


def parse_document(layout: Layout, silent_blocks: Collection[int] = ()) -> ParsedDocument:
    sentences, places = [], []
    for number, block in enumerate(layout.blocks):
        for start, end in () if number in silent_blocks else _telling(layout.story, block):
            sentences.append(Sentence(layout.story[start:end], number))
            places.append((start, end))
    return ParsedDocument(layout, sentences, places, list(map(mend, parse(sentence.text for sentence in sentences))))


def _telling(story: str, block: Block) -> Iterator[Span]:
    """A heading tells an event only behind a stamp, as in "1990: the merger"."""
    for start, end in block.sentences:
        sentence, done, skipped = story[start:end], 0, 0
        for phrase in find_time_phrases(sentence):
            if re.search(r"\w", re.sub(r"\bto\b", "", sentence[done : phrase.words[0]])):
                break
            gap = _AFTER_STAMP.match(sentence, done := phrase.words[1])
            opens_item = block.kind == Kind.ITEM and start == block.start and phrase.shift is phrase.direction is None
            if gap and (gap["mark"] or opens_item):
                skipped = gap.end()
        if block.kind in (Kind.PROSE, Kind.ITEM) or (block.kind == Kind.HEADING and skipped > done):
            yield start + skipped, end


def _retells(event: ToldEvent, last: ToldEvent) -> bool:
    """As in "he waited and waited", and "They ate the vines. After eating, …"."""
    if event.sentence == last.sentence:
        return event.text == last.text and event.verb.lower_ == last.verb.lower_
    is_participle = event.verb.tag_ == "VBG" and not grammar.is_finite(event.verb)
    return is_participle and grammar.lemma(event.verb) == grammar.lemma(last.verb)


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


def _phrase(head: Token, leave_out: Sequence[Token]) -> str:
    """A clause that reads alone or, where the parse gives none, the sentence's own words around the event."""
    is_verb, is_noun = grammar.is_verb(head), head.tag_.startswith("NN") or head.dep_ in ("dobj", "pobj", "nsubj")
    text = (event := describe(head, leave_out)) and event.text if is_verb else noun_phrase(head, leave_out)
    if text and not grammar.is_infinitive(head) and text.count("(") == text.count(")") and (is_verb or is_noun):
        return _LOOSE.sub("", text)
    sentence = head.doc.text
    words = [match.span() for match in re.finditer(r"\S+", sentence)]
    place = next(place for place, (_, end) in enumerate(words) if end > head.idx)
    first, last = clause_around([sentence[start:end] for start, end in words], place)
    pauses = [n for n in range(first, last) if sentence[words[n][1] - 1] in ",;:."]
    first = max((n + 1 for n in pauses if n < place), default=first)
    last = min((n for n in pauses if n >= place), default=last)
    return _LOOSE.sub("", sentence[words[first][0] : words[last][1]].strip(".!,;:– "))


def mend(sentence: Doc) -> Doc:
    """Two slips that the parser makes in short sentences. Extraction can skip those, but a timeline needs each step."""
    root = sentence[:].root
    # In "It was raining", the subject is hung on "was".
    for auxiliary in children(root, "aux"):
        for subject in children(auxiliary, *grammar.SUBJECTS):
            subject.head = root
    # "The phone rang" is read as one noun.
    if root.tag_ == "NN" and (nouns := children(root, "compound")) and _is_past_form(root):
        for word in children(root, "det", "poss", "amod", "compound"):
            if word.i < nouns[-1].i:
                word.head = nouns[-1]
        root.tag_, nouns[-1].dep_ = "VBD", "nsubj"
    return sentence


def _is_past_form(word: Token) -> bool:
    return word.text in lemminflect.getAllInflections(grammar.lemma(word), "VERB").get("VBD", ())


def goes_on(verb: Token) -> bool:
    """It tells of a state, the start of one, or something in progress, so the next event need not end it."""
    return grammar.lemma(verb) in _STATES or (verb.tag_ == "VBG" and grammar.is_finite(verb))
