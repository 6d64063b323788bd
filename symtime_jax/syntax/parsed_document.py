"""A parsed document and its events, with the words that belong to each."""

import bisect
import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.core.blocks import Block, Kind, Layout, Span
from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import describe, noun_phrase
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.repairs import mend
from symtime_jax.syntax.sentences import Sentence, without
from symtime_jax.syntax.speech import Speech
from symtime_jax.syntax.words import clause_around
from symtime_jax.times.phrases import find_time_phrases

_AFTER_STAMP = re.compile(
    r"[\])]?(?P<mark>:| ?[–—-])?,? (?:\[?(?:DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL)\]?:? )?(?=\S)"
)
_LOOSE = re.compile(r" (?='[sd] )|(?: (?:of|the|next|last|that))+$")
MEETING = re.compile(r"\bmeeting\b", re.IGNORECASE)
_TIME_WORDS = ("before", "after", "while")
_LOOSE_EDGES = ("cc", "mark", "punct")
_LONGEST_QUOTED_NAME, _LONGEST_ENTRY = 6, 12  # Tokens.

# These verbs tell of a state, or of the start of one.
_STATES = ("be", "have", "live", "know", "feel", "want", "love", "like", "own", "become", "start", "begin")

Place = tuple[int, int]  # The numbers of a sentence, and of a token in it.


class ToldEvent(NamedTuple):
    """An event that the text tells.

    Attributes:
        text: A phrase for the event that can be read alone.
        sentence: The number of its sentence.
        verb: Its main word, which may be a noun.
        offset: Where that word starts in the story.
    """

    text: str
    sentence: int
    verb: Token
    offset: int

    @property
    def is_saying(self) -> bool:
        """Whether the event is that someone says something, so that its text ends with a quotation."""
        return self.text.endswith('"')


@dataclasses.dataclass(frozen=True)
class ParsedDocument:
    """A document's sentences, to which `with_parses` and then `with_events` add what their names say.

    Attributes:
        layout: The document's text and blocks.
        sentences: The sentences that may tell events, without the stamps that open them. The `paragraph` of each is
            the number of its block.
        places: Where each sentence starts and ends in the story.
        parses: The parse of each sentence.
        events: The events, in the order of telling.
        owners: For each token of each sentence, the number of the event that it belongs to, or None.
    """

    layout: Layout
    sentences: Sequence[Sentence]
    places: Sequence[Span]
    parses: Sequence[Doc] = ()
    events: Sequence[ToldEvent] = ()
    owners: Sequence[Sequence[int | None]] = ()

    @property
    def story(self) -> str:
        """The document's text as it is laid out. All places count its characters."""
        return self.layout.story

    def with_parses(self) -> "ParsedDocument":
        """Returns a copy with a parse of each sentence."""
        parses = [mend(doc) for doc in parse(sentence.text for sentence in self.sentences)]
        return dataclasses.replace(self, parses=parses)

    def place_of(self, character: int) -> Place | None:
        """The token at a character of the story, if that is in one of the sentences."""
        sentence = bisect.bisect_right(self.places, character, key=lambda place: place[0]) - 1
        if sentence < 0 or character >= self.places[sentence][1]:
            return None
        inside = character - self.places[sentence][0]
        return sentence, bisect.bisect_right(self.parses[sentence], inside, key=lambda token: token.idx) - 1

    def event_of(self, sentence: int, token: Token) -> int | None:
        """Returns the number of the event whose main word this token of a sentence is, if any."""
        event = self.owners[sentence][token.i]
        return event if event is not None and self.events[event].verb.i == token.i else None

    def event_at(self, sentence: int, character: int) -> int | None:
        """Returns the number of the event whose own clause holds a character of a sentence, if any.

        A clause inside the event's does not count: in "She decided to stay a week", the deciding took no week.
        """
        token = next(token for token in self.parses[sentence] if token.idx + len(token.text_with_ws) > character)
        event = self.owners[sentence][token.i]
        if event is None:
            return None
        main_word = self.events[event].verb
        if token.i == main_word.i:
            return event
        for ancestor in token.ancestors:
            if ancestor.i == main_word.i:
                break
            if grammar.is_verb(ancestor) and (grammar.is_finite(ancestor) or grammar.is_infinitive(ancestor)):
                return None
        return event

    def spans_of(self, event: int) -> tuple[Span, ...]:
        """Returns the span in `story` of each run of an event's words. No two events share a word."""
        _, sentence, head, _ = self.events[event]
        owners, offset = self.owners[sentence], self.places[sentence][0]
        spans = []
        for owner, run in itertools.groupby(self.parses[sentence], key=lambda token: owners[token.i]):
            if owner != event:
                continue
            words = [word for word in run if word.dep_ not in _LOOSE_EDGES or word == head]
            if words:
                spans.append((offset + words[0].idx, offset + words[-1].idx + len(words[-1])))
        return tuple(spans)

    def clause_heads(self) -> Iterator[Place]:
        """Yields the place of each verb that the narrator tells as a fact, judged by the parse alone.

        In dialogue the verb of saying counts, and the verbs inside the quotation do not.
        """
        speech = Speech(self.story)
        for number, (doc, (offset, _)) in enumerate(zip(self.parses, self.places, strict=True)):
            for verb in (token for token in doc if not speech.holds(offset + token.idx)):
                is_whole = _is_told(verb) and (describe(verb) or children(verb, *grammar.SUBJECTS))
                if is_whole or speech.saying(verb, offset):
                    yield number, verb.i

    def with_events(self, heads: Collection[Place]) -> "ParsedDocument":
        """Returns a copy with an event for each main word in `heads`, except those that retell the event before."""
        speech = Speech(self.story)
        events: list[ToldEvent] = []
        owners = []
        for number, (doc, (offset, _)) in enumerate(zip(self.parses, self.places, strict=True)):
            main_words = [token for token in doc if (number, token.i) in heads]
            quoted = [token for token in doc if speech.holds(offset + token.idx)]
            event_by_token: dict[int, int] = {}
            for head in main_words:
                if len(main_words) == 1 and _is_entry(head):
                    text = doc.text.rstrip(".")
                else:
                    text = speech.saying(head, offset) or _phrase(head, _words_of_others(head, main_words, quoted))
                event = ToldEvent(text, number, head, offset + head.idx)
                if events and _retells(event, events[-1]):
                    continue
                event_by_token[head.i] = len(events)
                events.append(event)
            owners.append([_owner(token, event_by_token) for token in doc])
        return dataclasses.replace(self, events=events, owners=owners)


def find_sentences(layout: Layout, silent_blocks: Collection[int] = ()) -> ParsedDocument:
    """Returns a document with the sentences that may tell events, which are not parsed yet.

    `silent_blocks` has the numbers of blocks to skip.
    """
    sentences, places = [], []
    for number, block in enumerate(layout.blocks):
        if number in silent_blocks:
            continue
        for start, end in _telling_spans(layout.story, block):
            sentences.append(Sentence(layout.story[start:end], number))
            places.append((start, end))
    return ParsedDocument(layout, sentences, places)


def _telling_spans(story: str, block: Block) -> Iterator[Span]:
    """Yields the sentences of a block that may tell events, each without the stamp that opens it."""
    for start, end in block.sentences:
        if block.cells and _is_time_or_number(story[start:end]):
            continue
        opens_item = block.kind == Kind.ITEM and start == block.start
        times_end, stamp_end = _opening_stamp(story[start:end], opens_item)
        # A heading tells an event only right behind a stamp, as in "1990: the merger".
        is_stamped_heading = block.kind == Kind.HEADING and stamp_end > times_end
        if block.kind in (Kind.PROSE, Kind.ITEM) or is_stamped_heading:
            yield start + stamp_end, end
        elif block.kind == Kind.HEADING and _names_a_meeting(story[start:end]):
            yield start, end


def _names_a_meeting(heading: str) -> bool:
    """Whether a heading is such as "Board meeting, 5 May 2021", which is often all that tells of the meeting itself."""
    return bool(MEETING.search(heading)) and any(phrase.day for phrase in find_time_phrases(heading))


def _is_time_or_number(cell: str) -> bool:
    rest = without(cell, [(phrase.start, phrase.end) for phrase in find_time_phrases(cell)])
    return not re.search(r"[^\W\d]{2}", re.sub(r"\b(?:to|and|until)\b", "", rest))


def _opening_stamp(sentence: str, opens_item: bool) -> tuple[int, int]:
    """Where the times that open a sentence end, and where the text behind its stamp starts. Each is 0 if it has none.

    A time is a stamp if a colon or a dash follows it, or if it opens an item and is not relative.
    """
    times_end = stamp_end = 0
    for phrase in find_time_phrases(sentence):
        skipped = sentence[times_end : phrase.words[0]]
        if re.search(r"\w", re.sub(r"\bto\b", "", skipped)):  # Only the "to" of a range may stand between the times.
            break
        times_end = phrase.words[1]
        gap = _AFTER_STAMP.match(sentence, times_end)
        is_relative = phrase.shift is not None or phrase.direction is not None
        if gap and (gap["mark"] or (opens_item and not is_relative)):
            stamp_end = gap.end()
    return times_end, stamp_end


def _is_entry(head: Token) -> bool:
    """Whether the main word is no verb and its sentence is short, as in a log's "Disk failure on db-2"."""
    return not grammar.is_verb(head) and len(head.doc) <= _LONGEST_ENTRY


def _words_of_others(head: Token, main_words: Sequence[Token], quoted: Sequence[Token]) -> list[Token]:
    """The words to leave out of an event's phrase: the events that "and" joins to it, and any long quotation."""
    words = [other for other in main_words if other.dep_ == "conj" and head.is_ancestor(other)]
    if len(quoted) > _LONGEST_QUOTED_NAME and head not in quoted:
        words += quoted
    return words


def _owner(token: Token, event_by_token: Mapping[int, int]) -> int | None:
    """The event of the nearest main word at or above a token in the parse."""
    for word in (token, *token.ancestors):
        if word.i in event_by_token:
            return event_by_token[word.i]
    return None


def _retells(event: ToldEvent, last: ToldEvent) -> bool:
    """Whether an event only repeats the last, as in "he waited and waited" or "They ate. After eating, …"."""
    if event.sentence == last.sentence:
        return event.text == last.text and event.verb.lower_ == last.verb.lower_
    is_participle = event.verb.tag_ == "VBG" and not grammar.is_finite(event.verb)
    return is_participle and grammar.lemma(event.verb) == grammar.lemma(last.verb)


def _is_told(verb: Token) -> bool:
    """Whether the narrator tells a verb as a fact. A denial counts: "she could not sleep" is a step of a story."""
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
    """Whether a verb's clause is no condition, and no part of another event's words unless it looks back."""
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
    text = _phrase_by_parse(head, leave_out)
    if not text or grammar.is_infinitive(head) or text.count("(") != text.count(")"):
        text = _words_around(head)
    return _LOOSE.sub("", text)


def _phrase_by_parse(head: Token, leave_out: Sequence[Token]) -> str:
    """The clause of a verb or the phrase of a noun, or "" if the parse gives neither."""
    if grammar.is_verb(head):
        clause = describe(head, leave_out)
        return clause.text if clause else ""
    is_noun = head.tag_.startswith("NN") or head.dep_ in ("dobj", "pobj", "nsubj")
    return noun_phrase(head, leave_out) if is_noun else ""


def _words_around(head: Token) -> str:
    """The few words on each side of a main word, up to the nearest punctuation."""
    sentence = head.doc.text
    spans = [match.span() for match in re.finditer(r"\S+", sentence)]
    words = [sentence[start:end] for start, end in spans]
    main = next(index for index, (_, end) in enumerate(spans) if end > head.idx)
    first, last = clause_around(words, main)
    pauses = [index for index in range(first, last) if words[index][-1] in ",;:."]
    first = max((pause + 1 for pause in pauses if pause < main), default=first)
    last = min((pause for pause in pauses if pause >= main), default=last)
    return sentence[spans[first][0] : spans[last][1]].strip(".!,;:– ")


def goes_on(verb: Token) -> bool:
    """Whether a verb tells of a state, its start, or something in progress, so the next event need not end it."""
    return grammar.lemma(verb) in _STATES or (verb.tag_ == "VBG" and grammar.is_finite(verb))
