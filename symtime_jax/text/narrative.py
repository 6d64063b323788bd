"""A story's events, with the words that belong to each. Of dialogue, only the saying is an event."""

import bisect
import dataclasses
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.text import grammar
from symtime_jax.text.clauses import describe
from symtime_jax.text.grammar import children
from symtime_jax.text.sentences import Sentence, Span, parse, sentence_spans, split_paragraphs

_QUOTATION = re.compile(
    r"""
    "[^"\n]+(?:(?<!\s)"|"(?!\w)|$)
    | "[^"\n.!?]+[.!?]  # Never closed, since the next mark opens another.
    | (?<![\w.,!?])'(?=\w)[^\n]{1,1000}?[.,!?]'(?!\w)  # Only after punctuation is this no apostrophe.
    | (?:(?<=said:[ ])|(?<=asked:[ ]))\w[^\n".!?]*[.!?]  # With no marks at all.
    """,
    re.MULTILINE | re.VERBOSE,
)
_SAYING = frozenset(
    "say ask answer reply shout cry call whisper yell scream tell exclaim think wonder add sing beg laugh sigh "  # noqa: SIM905
    "explain mutter respond suggest agree continue promise warn complain announce roar".split()
)
_NAME_TAGS = ("DT", "PRP", "JJ", "NN", "POS", "HYPH")
_MAX_GAP = 40  # Characters between the verb and the words that it reports.
_SHOWN = 60

_PARAGRAPH = re.compile(r"[^\n]+")
# A short first line with no stop, above a line that starts afresh. It is shown, but tells no event.
_TITLE = re.compile(r"""\s*+[^\r\n]{0,59}[^\s.,;!?"'”’][ \t]*[\r\n]\s*+(?=["'“‘]?[A-Z])""")
_TIME_WORDS = ("before", "after", "while")
_LOOSE_EDGES = ("cc", "mark", "punct")
_LONGEST_VERB_PHRASE, _LONGEST_QUOTED_NAME = 12, 6  # Tokens.

_STATES = ("be", "have", "live", "know", "feel", "want", "love", "like", "own", "become", "start", "begin")
_NEXT_STEP_WORDS = ("after", "when", "once", "until", "till")


class Speech:
    def __init__(self, story: str) -> None:
        self._story, self._quotations = story, list(_QUOTATION.finditer(story))

    def holds(self, character: int) -> bool:
        place = self._next_after(character)
        return bool(place) and character < self._quotations[place - 1].end()

    def saying(self, verb: Token, offset: int) -> str | None:
        """For `"Run!" cried Ann`, the phrase `Ann cried "Run!"`. `offset` is that of the verb's sentence."""
        if not verb.is_lower or grammar.lemma(verb) not in _SAYING or not verb.lower_.endswith(("d", "s", "t", "ng")):
            return None
        if verb.lower_.endswith("ing") or grammar.word_before(verb) in ("to", "a", "the", "not"):
            return None
        if (words := self._reported(offset + verb.idx)) is None or not (speaker := self._speaker(verb, offset)):
            return None
        said = f"never {verb.text}" if grammar.word_before(verb) == "never" else verb.text
        return f'{speaker} {said} "{textwrap.shorten(words, _SHOWN, placeholder="…")}"'

    def _next_after(self, character: int) -> int:
        return bisect.bisect_right(self._quotations, character, key=lambda quotation: quotation.start())

    def _reported(self, verb: int) -> str | None:
        """The quotation next to the verb, with no stop between them. Of two, the later unless a comma leads on."""
        place, found = self._next_after(verb), None
        for quotation in self._quotations[max(0, place - 1) : place + 1]:
            is_earlier, words = quotation.start() < verb, quotation[0].strip("\"' ")
            gap = self._story[quotation.end() : verb] if is_earlier else self._story[verb : quotation.start()]
            is_beside = len(gap) <= _MAX_GAP and not re.search(r"(?<![A-Z]\w)(?<!Mrs)[.!?]|\n", gap)
            if is_beside and not (is_earlier and words.endswith(".")):
                found = words.strip(", ")
                if words.endswith(","):
                    break
        return found

    def _speaker(self, verb: Token, offset: int) -> str:
        """The parser seldom finds a subject that follows its verb, so there the next noun phrase is taken."""
        if not self.holds(offset + verb.idx - 2):
            subject = grammar.subject_of(verb)
            if subject is None:
                return ""
            words = verb.doc[subject.left_edge.i : subject.i + 1]
            return "".join(word.text_with_ws for word in words if not self.holds(offset + word.idx)).strip()
        end = verb.i + 1
        while end < len(verb.doc) and _is_in_name(verb.doc[end]):
            end += 1
        return verb.doc[verb.i + 1 : end].text


def _is_in_name(word: Token) -> bool:
    joins_names = word.lower_ == "and" and word.doc[word.i + 1 : word.i + 2].text.istitle()
    return word.tag_.startswith(_NAME_TAGS) or word.is_title or joins_names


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


def looks_back(verb: Token) -> bool:
    """It is a flashback. "After they had gone, …" is none: it tells the story's next step."""
    return grammar.is_past_perfect(verb) and verb.left_edge.lower_ not in _NEXT_STEP_WORDS
