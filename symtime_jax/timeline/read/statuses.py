"""Which words of a document tell events, and whether each happened, is planned or did not happen."""

from typing import TYPE_CHECKING

from spacy.tokens import Token

from symtime_jax.core.labelled_documents import HAPPENED, NO_EVENT, NOT_HAPPENED, PLANNED, STATUSES
from symtime_jax.syntax import grammar
from symtime_jax.syntax.parsed_document import ParsedDocument, Place
from symtime_jax.timeline.read.time_anchors import dated_words, delayed_words
from symtime_jax.times.in_document import DocumentTimes

if TYPE_CHECKING:
    from symtime_jax.inference.reader import ReadText

# A missed event costs more than a slight one, so a low probability of being an event is enough.
_LIKELY_EVENT = 0.05
_LIKELY_DENIAL = 0.6  # The share of an event's probability above which it counts as denied.


def find_statuses(parsed: ParsedDocument, times: DocumentTimes, read: "ReadText | None") -> dict[Place, str]:
    """Finds the main word of each event, and whether the event happened, is planned or did not happen.

    Each step overrides those before it. With a reader, the parse adds no states or denials of its own.
    """
    parses = parsed.parses
    statuses: dict[Place, str] = {}
    for sentence, word in parsed.clause_heads():
        if read is None or _is_deed(parses[sentence][word]):
            statuses[sentence, word] = HAPPENED
    statuses |= dict.fromkeys(dated_words(parsed, times), HAPPENED)
    if read is not None:
        statuses |= _reader_statuses(parsed, read)

    for sentence, word in statuses:
        token = parses[sentence][word]
        if _is_denied(token, needs_plain_negation=read is not None):
            statuses[sentence, word] = NOT_HAPPENED
        elif grammar.is_future(token):
            statuses[sentence, word] = PLANNED
    return statuses | dict.fromkeys(delayed_words(parsed, times), HAPPENED)


def _reader_statuses(parsed: ParsedDocument, read: "ReadText") -> dict[Place, str]:
    """Returns the status of each word that the reader takes for an event."""
    statuses: dict[Place, str] = {}
    for (start, _), row in zip(read.text.words, read.statuses(), strict=True):
        probabilities = dict(zip(STATUSES, row, strict=True))
        event_probability = 1 - probabilities[NO_EVENT]
        place = parsed.place_of(start) if event_probability >= _LIKELY_EVENT else None
        if place is None:
            continue
        if probabilities[NOT_HAPPENED] > _LIKELY_DENIAL * event_probability:
            statuses[place] = NOT_HAPPENED
        elif probabilities[PLANNED] > probabilities[HAPPENED]:
            statuses[place] = PLANNED
        else:
            statuses[place] = HAPPENED
    return statuses


def _is_deed(verb: Token) -> bool:
    """Whether a verb tells of something done, rather than of a state or a denial."""
    return grammar.lemma(verb) not in ("be", "have") and not grammar.is_negated(verb)


def _is_denied(word: Token, needs_plain_negation: bool) -> bool:
    """Whether the grammar denies the event at a word. A plain negation is a "not" or a "never" on the verb itself."""
    is_subject_of_occurring = word.dep_ in grammar.SUBJECTS and _only_occurs(word.head)
    verb = word.head if is_subject_of_occurring else word
    if not (grammar.is_verb(verb) and grammar.is_negated(verb)):
        return False
    return not needs_plain_negation or bool(grammar.children(verb, "neg"))


def _only_occurs(verb: Token) -> bool:
    """Whether a verb says only that its subject occurs, so that denying the verb denies the subject.

    Examples are "the failover never triggered" and "the trial did not take place".
    """
    complements = grammar.children(verb, "dobj", "acomp", "attr", "xcomp", "ccomp")
    if any(each.lower_ != "place" for each in complements):
        return False
    return not grammar.is_passive(verb) or grammar.lemma(verb) in ("hold", "perform", "do")
