"""Hypotheses that a story settles in one of two plain forms, whose precision is measured. The model gets all others.

    joined: "Ann left before Bo came."
    dated:  "Ann left in 2001. In May 1999, Bo came."

A form is made of whole sentences and of clauses with one verb, and a hypothesis must name each clause whole.
`python -m benchmarks.stated_precision` counts how often each form is right.
"""

import functools
import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from symtime_jax.core.hypotheses import Hypothesis, as_typed
from symtime_jax.documents.layout import lay_out
from symtime_jax.syntax.sentences import without
from symtime_jax.syntax.words import content_words, tag_words
from symtime_jax.times.calendar import Moment
from symtime_jax.times.phrases import AT, find_time_phrases
from symtime_jax.times.resolving import place

if TYPE_CHECKING:
    from symtime_jax.matching.matcher import Matcher

logger = logging.getLogger(__name__)

JOINED, DATED = "joined", "dated"
# For each form, the pairs that it ordered rightly, and all those that it ordered.
MEASURED = {JOINED: (111, 113), DATED: (140, 142)}

_CLAUSE = r"[^,;:\"()]+"
_JOINING = (
    re.compile(rf"(?P<cue>Before|After) (?P<inner>{_CLAUSE}), (?P<main>{_CLAUSE})\."),
    re.compile(rf"(?P<main>{_CLAUSE}) (?P<cue>before|after) (?P<inner>{_CLAUSE})\."),
)
# The shape of a plain clause, by a letter for each word: determiner, adjective, noun, pronoun, "was", past verb,
# particle and preposition. Any other word, such as "not", "and", "would" or a second verb, has no letter.
_LETTERS = {"DT": "d", "PRP$": "d", "JJ": "j", "CD": "n", "POS": "n", "PRP": "p", "VBD": "v", "VBN": "v", "TO": "i"}
_LETTERS |= dict.fromkeys(("NN", "NNS", "NNP", "NNPS"), "n")
_LETTERS |= dict.fromkeys(("was", "were"), "w") | dict.fromkeys(("up", "down", "out", "off", "back", "home"), "r")
_LETTERS |= dict.fromkeys(("of", "in", "on", "at", "for", "from", "with", "into", "by", "against"), "i")
_LETTERS |= {"her": "h"}
_THING = "(?:[dh]?[jn]*n|p|h)"
_PLAIN_CLAUSE = re.compile(rf"{_THING}w?vr?{_THING}?r?(?P<phrases>(?:i{_THING})*)")
# These tell what went on at a time, and not what began then.
_STATES = frozenset(
    "be have live reside know believe feel want need love like hate own hold belong remain stay keep continue "  # noqa: SIM905
    "work serve teach study run rule lead employ use".split()
)


class FormClause(NamedTuple):
    """A clause of a sentence in one of the two forms.

    Attributes:
        text: Its words, without any date.
        span: Its start and end in the story as that was given.
        sentence: Its sentence.
        date: Its date, in the dated form.
        is_date_last: The date ends the sentence, where it might belong to a noun: "a book about the war in 1914".
        comes_first: In the joined form, whether it starts before the other clause of its sentence.
    """

    text: str
    span: tuple[int, int]
    sentence: str
    date: Moment | None = None
    is_date_last: bool = False
    comes_first: bool | None = None


class StatedOrder(NamedTuple):
    """The order of two starts, as a story states it.

    Attributes:
        is_before: Whether the first event starts before the second.
        form: How the story says so: `JOINED` or `DATED`.
        sentences: The sentences that say so.
    """

    is_before: bool
    form: str
    sentences: tuple[str, ...]

    @property
    def precision(self) -> float:
        """How often its form is right, counting one more right pair and one more wrong one (Laplace's rule)."""
        right, ordered = MEASURED[self.form]
        return (right + 1) / (ordered + 2)

    @property
    def reason(self) -> str:
        """The sentences, as a prediction quotes them."""
        return "stated: " + " and ".join(f'"{sentence.removesuffix(".")}"' for sentence in self.sentences)


def stated_order(story: str, hypothesis: Hypothesis) -> StatedOrder | None:
    """Returns the order in which a hypothesis's two events start, or None unless the story states it in either form."""
    events, clauses = (hypothesis.event_a, hypothesis.event_b), clauses_of(story)
    # Most hypotheses name no such clause, and should not wait for the dictionaries to load.
    if not all(any(_is_nearly(event, clause) for clause in clauses) for event in events):
        return None
    first, second = (_named_clause(event, story) for event in events)
    return order_of(first, second) if first and second else None


def order_of(first: FormClause, second: FormClause) -> StatedOrder | None:
    """Returns whether the first of two plain clauses starts before the second, or None if their form does not tell."""
    if first.comes_first is not None and first.sentence == second.sentence and first != second:
        return StatedOrder(first.comes_first, JOINED, (first.sentence,))
    if not (first.date and second.date):
        return None
    start, end = first.date.bounds(second.date.zone)
    other_start, other_end = second.date.bounds()
    if end < other_start or other_end < start:
        return StatedOrder(end < other_start, DATED, (first.sentence, second.sentence))
    return None


@functools.lru_cache(maxsize=4)
def clauses_of(story: str) -> list[FormClause]:
    """Returns the clauses of the sentences that are laid out as one of the forms. Not all of them need be plain."""
    layout = lay_out(story)
    clauses = []
    for block in layout.blocks:
        for start, end in block.sentences:
            sentence = as_typed(layout.story[start:end])
            for clause in list(_joined_clauses(sentence)) or _dated_clauses(sentence):
                clause_start, clause_end = clause.span
                span_in_input = layout.in_input(start + clause_start, start + clause_end)
                clauses.append(clause._replace(span=span_in_input))
    return clauses


def plain_verb(clause: FormClause, story: str) -> str | None:
    """Returns the clause's verb, or None unless every clause of its sentence is plain."""
    is_plain = all(_verb_of(each) for each in clauses_of(story) if each.sentence == clause.sentence)
    return _verb_of(clause) if is_plain else None


def _joined_clauses(sentence: str) -> Iterator[FormClause]:
    """Yields the two clauses of a sentence in the joined form, and nothing for any other sentence."""
    for form in _JOINING:
        if match := form.fullmatch(sentence):
            is_main_first = match["cue"].lower() == "before"
            yield FormClause(match["main"], match.span("main"), sentence, comes_first=is_main_first)
            yield FormClause(match["inner"], match.span("inner"), sentence, comes_first=not is_main_first)
            return


def _dated_clauses(sentence: str) -> Iterator[FormClause]:
    """Yields the clause of a sentence that opens or closes with its one date, and nothing for any other sentence.

    The date must have its own year, so that nothing is inherited or guessed.
    """
    phrases = find_time_phrases(sentence)
    if len(phrases) != 1 or not sentence.endswith("."):
        return
    [phrase] = phrases
    is_whole = phrase.year is not None and not (phrase.lacks_century or phrase.may_swap or phrase.hour_is_ambiguous)
    if not (is_whole and phrase.role == AT):
        return
    date = place(phrase, None)
    if not date:
        return
    if phrase.start == 0:
        after_date = sentence[phrase.end :].lstrip(", ")
        start, end = len(sentence) - len(after_date), len(sentence) - 1
        yield FormClause(sentence[start:end], (start, end), sentence, date)
    elif phrase.end >= len(sentence) - 1:
        text = sentence[: phrase.start].rstrip()
        yield FormClause(text, (0, len(text)), sentence, date, is_date_last=True)


def _verb_of(clause: FormClause) -> str | None:
    """Returns the verb of a plain clause. It is None for any other clause, and for a state or a denial."""
    from symtime_jax.matching.wording import read_wording, root_of, split_words  # Its dictionary is slow to import.

    words = split_words(clause.text)
    letters = (
        _LETTERS.get(word.lower()) or _LETTERS.get(tag, "?") for word, tag in zip(words, tag_words(words), strict=True)
    )
    shape = "".join(letters)
    match = _PLAIN_CLAUSE.fullmatch(shape)
    if not (match and re.fullmatch(_CLAUSE, clause.text)) or (clause.is_date_last and match["phrases"]):
        return None
    verb = words[shape.index("v")]
    return None if root_of(verb) in _STATES or read_wording(clause.text, "").is_denied else verb


def _is_nearly(event: str, clause: FormClause) -> bool:
    """Returns whether their words are the same but for one, which may be the verb in another tense."""
    timeless = without(event, [(phrase.start, phrase.end) for phrase in find_time_phrases(event)])
    ours, theirs = set(content_words(timeless)), set(content_words(clause.text))
    return len(ours - theirs) <= 1 and len(theirs - ours) <= 1


def _named_clause(event: str, story: str) -> FormClause | None:
    """Returns the one plain clause that an event's words name whole, unless another sentence may tell it too."""
    from symtime_jax.matching.matcher import Candidate, Closeness, Matcher, several_fit

    verbs = {clause: plain_verb(clause, story) for clause in clauses_of(story) if _is_nearly(event, clause)}
    clauses = [clause for clause, verb in verbs.items() if verb]
    matcher = Matcher(Candidate(clause.text, verbs[clause] or "", date=clause.date) for clause in clauses)
    named = [clause for number, clause in enumerate(clauses) if matcher.closeness(event, number) == Closeness.WHOLE]
    if len(named) > 1:
        logger.warning("%s The model answers.", several_fit(event, [f'"{clause.sentence}"' for clause in named]))
    if len(named) != 1:
        return None
    telling = _sentences_of(story).match(event)
    return named[0] if len(telling.numbers) <= 1 else None


@functools.lru_cache(maxsize=4)
def _sentences_of(story: str) -> "Matcher":
    from symtime_jax.matching.matcher import Candidate, Matcher

    layout = lay_out(story)
    return Matcher(Candidate(layout.story[start:end]) for block in layout.blocks for start, end in block.sentences)
