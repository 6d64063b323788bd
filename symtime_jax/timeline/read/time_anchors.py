"""Finds the event that a time in the text belongs to."""

import bisect
import collections
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from spacy.tokens import Token

from symtime_jax.core.blocks import Kind
from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children
from symtime_jax.syntax.parsed_document import MEETING, ParsedDocument, Place
from symtime_jax.times.forms.parts import EVENT
from symtime_jax.times.in_document import DocumentTimes, TimeMention
from symtime_jax.times.phrases import AT, FROM, NAMED, UNTIL, find_time_phrases

# In "he left after the vote in May", the time dates the noun behind one of these words, and not the verb above.
_OF_ANOTHER_EVENT = frozenset("after before following since despite because during until from for about over".split())  # noqa: SIM905
# These tell how two events are related, so a time beside them dates a noun.
_RELATING = frozenset({"follow", "precede", "arise", "stem", "result", "relate", "concern", "date"})
_PUTTING_OFF = ("postpone", "reschedule", "adjourn", "defer")
_BOOKING = ("schedule", "book", "plan", "set", "list", "arrange", "slate", *_PUTTING_OFF)
_OPENS_CLAUSE = re.compile(r"(?:\b(?:and|but)|;),? $")
_WORDS_TO_AN_ANCHOR = 8
_LETTERS_TO_A_COMPLAINT = 50


def dated_words(parsed: ParsedDocument, times: DocumentTimes) -> Iterator[Place]:
    """Yields the words that the text dates: a verb with a time, or the main word of an item with a stamp.

    Such a word tells an event, whatever else is known of it.
    """
    for mention in times.mentions:
        if mention.phrase.is_habit or mention.is_date_line or mention.is_doubted:
            continue
        if meeting := _meeting_of(parsed, mention):
            yield meeting
        elif is_stamp(parsed, mention):
            if (sentence := _stamped_sentence(parsed, times, mention)) is not None:
                yield sentence, _item_head(parsed, sentence).i
        elif mention.phrase.role == NAMED:
            verb = _verb_before(parsed, mention)
            if verb is not None and grammar.lemma(verb) not in ("be", *_BOOKING) and not grammar.is_negated(verb):
                sentence, _ = parsed.place_of(mention.span[0]) or (0, 0)
                yield sentence, verb.i
        elif mention.phrase.role in (AT, FROM) and (found := _phrase_head(parsed, mention)):
            sentence, word = found
            if _can_be_dated(word.head):
                yield sentence, word.head.i


def _meeting_of(parsed: ParsedDocument, mention: TimeMention) -> Place | None:
    """Finds the word "meeting" in the heading that holds a time."""
    block = parsed.layout.blocks[mention.block]
    word = MEETING.search(parsed.story, block.start, block.end) if block.kind == Kind.HEADING else None
    return parsed.place_of(word.start()) if word else None


def stamped_blocks(parsed: ParsedDocument, times: DocumentTimes, stamp: TimeMention) -> range:
    """Returns the blocks of a stamp's entry: its own or, if it is a clock time that is a heading, those below it."""
    blocks = parsed.layout.blocks
    block = blocks[stamp.block]
    is_bare_heading = block.kind == Kind.HEADING and parsed.place_of(block.end - 1) is None
    is_clock = stamp.phrase.hour is not None and not stamp.phrase.hour_is_rough
    end = stamp.block + 1
    if is_bare_heading and is_clock and stamp.block not in times.date_lines:
        while end < len(blocks) and blocks[end].kind != Kind.HEADING:
            end += 1
    return range(stamp.block, end)


def _stamped_sentence(parsed: ParsedDocument, times: DocumentTimes, stamp: TimeMention) -> int | None:
    """Returns the sentence that a stamp is on: the next in its block or, in a table's row, the longest.

    Below a heading it is the first that has a verb, since a name or a channel may come before it.
    """
    blocks = parsed.layout.blocks
    block, last_block = blocks[stamp.block], blocks[stamped_blocks(parsed, times, stamp)[-1]]
    edges = block.start if block.cells else stamp.offset, last_block.end
    sentences = range(*(bisect.bisect_left(parsed.places, edge, key=lambda place: place[0]) for edge in edges))
    if not sentences:
        return None
    if block.cells:
        return max(sentences, key=lambda sentence: len(parsed.parses[sentence]))
    with_verbs = (each for each in sentences if any(map(grammar.is_verb, parsed.parses[each])))
    return sentences[0] if last_block is block else next(with_verbs, sentences[0])


def _can_be_dated(verb: Token) -> bool:
    """Whether a word is a verb that tells a fact or a plan, and more than a state or a relation."""
    is_fact = grammar.has_tense(verb) and grammar.is_asserted(verb)
    return (is_fact or grammar.is_future(verb)) and grammar.lemma(verb) not in ("be", "have", *_RELATING)


def delayed_words(parsed: ParsedDocument, times: DocumentTimes) -> Iterator[Place]:
    """Yields the verbs that are put off until some time, and so did happen: "she did not leave until May"."""
    for mention in times.mentions:
        if place := delayed_word(parsed, mention):
            yield place


def delayed_word(parsed: ParsedDocument, mention: TimeMention) -> Place | None:
    """Finds the verb that starts at the time behind an "until", if there is one.

    That is "leave" or "left" in "did not leave until May", "it took until May to leave" and "it was not until May that
    she left".
    """
    found = _phrase_head(parsed, mention) if mention.phrase.role == UNTIL else None
    verb = grammar.governing_verb(found[1]) if found else None
    if found is None or verb is None:
        return None
    sentence, word = found
    is_denied = grammar.is_negated(verb) or grammar.word_before(word) == "not"
    has_empty_subject = any(subject.lower_ == "it" for subject in children(verb, "nsubj"))
    if has_empty_subject and grammar.lemma(verb) == ("be" if is_denied else "take"):
        later_verbs = (each for each in verb.subtree if each.i > word.i and grammar.is_verb(each))
        return next(((sentence, each.i) for each in later_verbs), None)
    return (sentence, verb.i) if is_denied else None


def _verb_before(parsed: ParsedDocument, mention: TimeMention) -> Token | None:
    """Finds the verb just before a time with no preposition of its own: "born 2 May", "is scheduled for Monday"."""
    start, end = mention.span
    sentence, place = parsed.place_of(start) or (0, 0)
    doc = parsed.parses[sentence]
    if place > 1 and doc[place - 1].lower_ in ("for", "to"):
        verb = doc[place - 2]
        lemma = grammar.lemma(verb)
        sets_a_date = lemma in _PUTTING_OFF or (lemma in _BOOKING and not grammar.is_past(verb))
        return verb if sets_a_date else None
    follows_past_verb = place > 0 and doc[place - 1].tag_ in ("VBD", "VBN")
    describes_a_noun = re.match(r"'s| \w", parsed.story[end : end + 2])  # As in "won Monday's race".
    return doc[place - 1] if follows_past_verb and not describes_a_noun else None


def _item_head(parsed: ParsedDocument, sentence: int) -> Token:
    """Finds the main word of an item in a list or a log, which is often no whole sentence."""
    doc = parsed.parses[sentence]
    root = doc[:].root
    if grammar.is_verb(root):
        return root
    for word in doc:
        if word.lower_.endswith("ed") and grammar.is_likely_verb(word.lower_):
            return word
    is_plain_word = root.is_alpha and not find_time_phrases(root.text)
    return root if is_plain_word else next((word for word in doc if re.search(r"\w", word.text)), doc[0])


def is_stamp(parsed: ParsedDocument, mention: TimeMention) -> bool:
    """Whether a time is the stamp of an entry: it opens an item, or fills one of the item's cells or brackets."""
    block = parsed.layout.blocks[mention.block]
    start, end = mention.span
    if parsed.place_of(start) is None:  # The parsed sentences leave out the stamps that open them.
        return block.kind != Kind.HEADER
    if mention.opens_entry(parsed.layout) and mention.phrase.has_four_figures and mention.phrase.role == NAMED:
        return True
    if mention.fills_a_cell(parsed.layout):
        return True
    next_mark = parsed.story[end : end + 2].strip()[:1]
    is_set_apart = parsed.story.endswith(("– ", "(", ": "), 0, start) and next_mark in "–)"
    return block.kind == Kind.ITEM and mention.phrase.role == NAMED and (is_set_apart or end == block.end)


def _phrase_head(parsed: ParsedDocument, mention: TimeMention) -> tuple[int, Token] | None:
    """Returns the number of a time's sentence, and the word by which the time hangs in that sentence's parse."""
    start, end = mention.span
    place = parsed.place_of(start)
    if place is None:
        return None
    sentence, first_word = place
    doc = parsed.parses[sentence]
    offset = parsed.places[sentence][0]
    words = grammar.tokens_in(doc, start - offset, end - offset) or [doc[first_word]]
    if words[0].dep_ == "prep":
        return sentence, words[0]
    return sentence, min(words, key=lambda word: (word.is_punct, len(list(word.ancestors))))


class TimeAnchors:
    """Finds the event that each time of a document belongs to.

    Args:
        parsed: The document, with its events.
        is_quoted: Tells whether a character of the story lies in quoted speech.

    Attributes:
        timed: The events that have a time so far. The caller adds to it as it goes through the times.
    """

    def __init__(self, parsed: ParsedDocument, is_quoted: Callable[[int], bool]) -> None:
        self._parsed, self._is_quoted = parsed, is_quoted
        self.timed: set[int] = set()
        self._in_sentence: dict[int, list[int]] = collections.defaultdict(list)
        for number, event in enumerate(parsed.events):
            self._in_sentence[event.sentence].append(number)

    def event_of(self, mention: TimeMention) -> int | None:
        """Returns the number of the event that a time belongs to, or None if it belongs to none.

        The parse decides. Where it leads to no event or to an unlikely one, the order of the words does.
        """
        found = _phrase_head(self._parsed, mention)
        if found is None:
            return None
        if mention.phrase.dates_what_follows:
            return self._event_behind(mention, found[0])
        if meeting := _meeting_of(self._parsed, mention):
            return self._parsed.event_of(meeting[0], self._parsed.parses[meeting[0]][meeting[1]])
        sentence, word = found
        if delayed := delayed_word(self._parsed, mention):
            return self._parsed.event_of(sentence, self._parsed.parses[sentence][delayed[1]])
        if mention.phrase.role == NAMED and word.dep_ not in ("npadvmod", "ROOT") and not self._ends_clause(mention):
            return self._event_of_bare_time(mention, sentence, word)

        events = self._parsed.events
        start = mention.span[0]
        candidates = self._candidates(mention, sentence)
        before = [number for number in candidates.values() if events[number].offset < start]
        after = [number for number in candidates.values() if events[number].offset > start]
        nouns_before = [number for number in before if not grammar.is_verb(events[number].verb)]
        opens_clause = self._opens_clause(sentence, start)
        event, is_denied = self._above(word, candidates, nouns_before, opens_clause)

        # A time that opens a clause belongs to that clause, even if the parse hangs it on an earlier one.
        if opens_clause and not is_denied and (event is None or events[event].offset < start):
            finite = (number for number in after if grammar.is_finite(events[number].verb))
            return next(finite, after[0] if after else event)

        if event is None:
            parser_split_here = word.i > 0 and word.sent.start == word.i
            return before[-1] if before and parser_split_here and not is_denied else None

        # An event has only one start, so a second time goes to an event that is told nearer to it.
        nearer = [number for number in before if number > event]
        if nearer and event in self.timed and mention.phrase.role == AT:
            verbs = (number for number in reversed(nearer) if grammar.is_verb(events[number].verb))
            return next(verbs, nearer[-1])

        # A time inside a quotation does not say when the words were spoken.
        is_reported = events[event].is_saying and self._is_quoted(start)
        return None if is_reported else event

    def _ends_clause(self, mention: TimeMention) -> bool:
        """Whether a day follows a verb's object with no preposition, as in "they raised the tents Oct 18"."""
        start, end = mention.span
        sentence, first_word = self._parsed.place_of(start) or (0, 0)
        if not (mention.phrase.day and mention.phrase.month and first_word):
            return False
        before = self._parsed.parses[sentence][first_word - 1]
        follows_noun = before.tag_ in ("NN", "NNS", "PRP") and not re.fullmatch("dates?|day|deadline", before.lower_)
        return follows_noun and self._parsed.story[end : end + 1] in ".,;"

    def _event_behind(self, mention: TimeMention, sentence: int) -> int | None:
        """Finds the complaint in "a 3-day history of fever"."""
        end = mention.span[1]
        for number in self._in_sentence[sentence]:
            event = self._parsed.events[number]
            if end < event.offset <= end + _LETTERS_TO_A_COMPLAINT:
                return None if grammar.has_tense(event.verb) else number
        return None

    def _event_of_bare_time(self, mention: TimeMention, sentence: int, word: Token) -> int | None:
        """Finds the event of a time with no preposition of its own: "born 2 May 1948", "the 1990 election"."""
        verb = _verb_before(self._parsed, mention)
        if verb is not None:
            # "The trial is scheduled for Monday" dates the trial.
            booked = children(verb, *grammar.SUBJECTS) if grammar.lemma(verb) in _BOOKING else []
            return _first_event(self._parsed.event_of(sentence, each) for each in (*booked, verb))
        head = word.head.head if word.head.lower_ in ("of", "for") else word.head
        return None if grammar.is_verb(head) else self._parsed.event_of(sentence, head)

    def _candidates(self, mention: TimeMention, sentence: int) -> dict[int, int]:
        """Returns the events that a time may belong to, each by the index of its main word in the sentence.

        The event that the time counts from is left out, and so is any inside the time's own words or in an aside
        behind them, as in "On 5 May, two days after the storm hit, the roof fell".
        """
        start, end = mention.span[0], self._end_of_aside(mention, sentence)
        anchor = self.anchor_word(mention)
        candidates = {}
        for number in self._in_sentence[sentence]:
            event = self._parsed.events[number]
            if event.verb != anchor and not start <= event.offset < end:
                candidates[event.verb.i] = number
        return candidates

    def _end_of_aside(self, mention: TimeMention, sentence: int) -> int:
        """Returns where an offset that tells a time again ends with its clause, or else where the time itself ends."""
        start, end = self._parsed.places[sentence]
        time_end = mention.span[1]
        offsets = (each for each in find_time_phrases(self._parsed.story[start:end]) if each.origin == EVENT)
        if any(start + each.start == time_end + len(", ") for each in offsets):
            return max(time_end, self._parsed.story.find(", ", time_end + len(", "), end))
        return time_end

    def _opens_clause(self, sentence: int, character: int) -> bool:
        """Whether a character of the story starts its sentence, or follows "and", "but" or a semicolon."""
        sentence_start = self._parsed.places[sentence][0]
        if character == sentence_start:
            return True
        return bool(_OPENS_CLAUSE.search(self._parsed.story, max(sentence_start, character - 8), character))

    def _above(
        self, word: Token, candidates: Mapping[int, int], nouns_before: Sequence[int], opens_clause: bool
    ) -> tuple[int | None, bool]:
        """Climbs the parse from a time, and returns the event that it modifies and whether it modifies a denial.

        Args:
            word: The word by which the time hangs in the parse.
            candidates: The events that it may belong to, each by the index of its main word.
            nouns_before: The candidates that are told by a noun before the time.
            opens_clause: Whether the time is the first thing in its clause.
        """
        nearest_noun = None  # The first event on the way up that a noun tells.
        for ancestor in word.ancestors:
            event = candidates.get(ancestor.i)
            if not (grammar.is_verb(ancestor) or ancestor.dep_ == "ROOT"):
                if nearest_noun is None:
                    nearest_noun = event
                if nearest_noun is not None and not opens_clause and _is_apart_from_verb(ancestor):
                    return nearest_noun, False
                continue
            if event is None and grammar.is_negated(ancestor):
                return nearest_noun, True
            if grammar.lemma(ancestor) in _RELATING and nouns_before and not opens_clause:
                return nouns_before[-1], False

            # A verb that is no event itself may have one as a part: "the trial took place", "she began to teach".
            parts = children(ancestor, *grammar.SUBJECTS, "xcomp", "dobj", "attr", "acomp")
            event = _first_event([event, nearest_noun, *(candidates.get(part.i) for part in parts)])
            if event is not None:
                return event, False

            # A time does not reach beyond a clause that stands by itself.
            if grammar.is_finite(ancestor) and grammar.is_verb(ancestor) and ancestor.dep_ != "advcl":
                return self._noun_under_be(ancestor, nouns_before), False
        return nearest_noun, False

    def _noun_under_be(self, verb: Token, nouns: Sequence[int]) -> int | None:
        """If the verb is a form of "be", returns the last of the events in `nouns` that lies in its clause."""
        if grammar.lemma(verb) != "be":
            return None
        return next((noun for noun in reversed(nouns) if verb.is_ancestor(self._parsed.events[noun].verb)), None)

    def anchor_word(self, mention: TimeMention) -> Token | None:
        """Returns the word that a time counts from, such as "arrest" in "two days after the arrest", or else None."""
        if mention.phrase.origin != EVENT:
            return None
        place = self._parsed.place_of(mention.span[1] + 1)
        if place is None or self._parsed.places[place[0]][0] > mention.span[0]:  # The time ends its sentence.
            return None
        sentence, first = place
        ahead = self._parsed.parses[sentence][first : first + _WORDS_TO_AN_ANCHOR]
        words = list(itertools.takewhile(lambda word: word.text not in ",;.", ahead))
        event_words = [word for word in words if self._parsed.event_of(sentence, word) is not None]
        if event_words and event_words[0] == words[0]:
            return event_words[0]

        nouns = [word for word in words if word.dep_ == "pobj"]
        for word in event_words:
            if nouns and word.i == nouns[0].i + 1:
                return word  # The parser takes "a storm hit" for a noun and its participle.

        verbs = [word for word in event_words if grammar.is_verb(word) and word.dep_ != "ROOT"]
        choices = verbs[:1] + nouns[:1]
        return min(choices or event_words, key=lambda word: word.i, default=None)


def _is_apart_from_verb(word: Token) -> bool:
    """Whether a time below this word stays with its noun, rather than dating the verb further up."""
    return word.dep_ in (*grammar.SUBJECTS, "conj", "appos") or word.lower_ in _OF_ANOTHER_EVENT


def _first_event(numbers: Iterable[int | None]) -> int | None:
    return next((number for number in numbers if number is not None), None)
