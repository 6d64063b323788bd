"""A verb of a parsed sentence as a phrase that can be read alone: "she opened her curtains"."""

import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children

MAX_WORDS = 30
_COMFORTABLE_WORDS = 18

_COMPLEMENTS = ("dobj", "dative", "attr", "acomp", "oprd", "xcomp", "ccomp", "prt", "neg")
_ADJUNCTS = ("prep", "agent", "advmod", "npadvmod", "advcl")
_MODIFIERS = ("nmod", "compound", "poss", "amod")
_ASIDES = ("parataxis", "intj", "meta", "advcl")
_LONGEST_INNER_CLAUSE = 10  # Tokens.
# These tie a clause to its neighbours, and would give the order away.
_CONNECTIVES = frozenset(
    "then later also again first finally eventually subsequently soon afterwards afterward thereafter previously "  # noqa: SIM905
    "earlier already however thus therefore instead still now just only even so shortly immediately".split()
)
_NO_PART_OF_EVENT = _CONNECTIVES | {"before", "after", "following", "until", "despite", "prior"}
_EMPTY_ALONE = ("be", "do", "have", "happen", "occur")  # "She did", "this occurred".
_NEVER_OBJECTS = ("time", "day", "night", "year", "moment", "place", "way", "reason")  # "The day she left".
_LOOSE_END = re.compile(r" (?:in order|of|to|and|as)$")
_AS_SUBJECT = {"me": "I", "him": "he", "her": "she", "us": "we", "them": "they"}


class Clause(NamedTuple):
    """An event as a phrase. `verb_index` is the verb's place among its space-separated words, from 0."""

    text: str
    verb_index: int


def describe(verb: Token, leave_out: Collection[Token] = (), doer: Token | None = None) -> Clause | None:
    """Returns a verb with its subject and its arguments, or None if they make no readable phrase.

    Args:
        verb: A verb of a parsed sentence.
        leave_out: Tokens to drop, with the words that hang on them. Words in brackets are always dropped.
        doer: The subject to use in place of the verb's own.
    """
    hidden = _hidden_words(verb.doc, leave_out)
    is_word = verb.text.strip("'").replace("-", "").isalpha()
    if verb.i in hidden or not is_word:
        return None
    subject = doer or grammar.subject_of(verb)
    subject_text = _subject_text(verb, subject, hidden)
    if subject_text is None:
        return None

    opening = " ".join([subject_text, *_verb_group(verb, subject, hidden)])
    opening_words = len(opening.split())
    predicate = _predicate(verb, hidden, room=_COMFORTABLE_WORDS - opening_words)
    text = _LOOSE_END.sub("", f"{opening} {predicate}".strip())
    if (text == opening and _says_nothing_alone(verb, subject)) or len(text.split()) > MAX_WORDS:
        return None
    return Clause(text, verb_index=opening_words - 1)


def noun_phrase(noun: Token, leave_out: Collection[Token] = ()) -> str:
    """Returns the phrase of an event that is told as a noun: "the company's bankruptcy in 2009".

    The tokens in `leave_out` are dropped, with the words that hang on them.
    """
    head = noun.head if noun.dep_ == "compound" else noun
    words = _phrase(head, _hidden_words(noun.doc, leave_out), is_subject=True)
    return _LOOSE_END.sub("", _text(words))


def _hidden_words(sentence: Doc, leave_out: Collection[Token]) -> set[int]:
    """The numbers of the tokens that no phrase may use."""
    return {token.i for token in leave_out} | set(_in_brackets(sentence))


def _subject_text(verb: Token, subject: Token | None, hidden: set[int]) -> str | None:
    """The words that open the clause, or None if it has no subject that can be read alone."""
    if subject is None:
        return "you" if _is_command(verb) else None
    words = _phrase(subject, hidden | {verb.i}, is_subject=True)
    opens_with_wh_word = any(word.tag_ in ("WP$", "WDT", "WP") for word in words[:2])
    if not words or opens_with_wh_word:
        return None
    text = _text(words)
    return _AS_SUBJECT.get(text, text)


def _says_nothing_alone(verb: Token, subject: Token | None) -> bool:
    """Whether the subject and verb tell of no event if nothing follows them: "she did", "the house was"."""
    is_pronoun = subject is None or subject.tag_ in ("PRP", "DT")
    return grammar.lemma(verb) in (_EMPTY_ALONE if is_pronoun else ("be",))


def _is_command(verb: Token) -> bool:
    """Whether the verb is an imperative, or hangs on one with no subject between them: "Stop and listen"."""
    clauses = [verb, *filter(grammar.is_verb, verb.ancestors)]
    for clause in itertools.takewhile(lambda clause: not children(clause, *grammar.SUBJECTS), clauses):
        if clause.tag_ in ("VB", "VBP") and not grammar.is_infinitive(clause):
            return True
    return False


def _verb_group(verb: Token, subject: Token | None, hidden: set[int]) -> list[str]:
    """The auxiliaries, adverbs and verb, put into a tense if they have none: "being seen" becomes "was seen"."""
    auxiliaries = grammar.auxiliaries(verb)
    first_verb = auxiliaries[0] if auxiliaries else verb
    tokens = [*auxiliaries, verb, *_adverbs_before(verb, subject, hidden)]
    spellings = {token.i: _spelt_out(token) for token in tokens}
    group = [spellings[index] for index in sorted(spellings) if index <= verb.i]
    if grammar.is_finite(verb) or first_verb.i > verb.i:
        return group

    tag = _tense_tag(verb, subject)
    if not auxiliaries and verb.tag_ == "VBN":  # "Seen" becomes "was seen".
        return [_inflect("be", tag, subject), *group]
    group.remove(spellings[first_verb.i])
    inflected = _inflect(grammar.lemma(first_verb), tag, subject)
    return [inflected, *group] if auxiliaries else [*group, inflected]


def _adverbs_before(verb: Token, subject: Token | None, hidden: set[int]) -> Iterator[Token]:
    """The single adverbs between the subject and the verb, such as "never", but for those that give the order away."""
    if subject is None:
        return
    for child in children(verb, "neg", "advmod"):
        is_between = subject.i < child.i < verb.i and child.i not in hidden
        if is_between and child.tag_ == "RB" and child.lower_ not in _CONNECTIVES and not list(child.children):
            yield child


def _spelt_out(token: Token) -> str:
    """A word in lower case and in full: "n't" is "not", and the "wo" of "won't" is "will"."""
    is_contracted = "'" in token.text or token.lower_ in ("ca", "wo")
    return token.norm_ if is_contracted else token.lower_


def _is_plural(subject: Token | None) -> bool:
    if subject is None or subject.lower_ in ("we", "us", "you", "they", "them", "these", "those", "both", "many"):
        return True
    return subject.tag_ in ("NNS", "NNPS") or bool(children(subject, "conj"))


def _tense_tag(verb: Token, subject: Token | None) -> str:
    """The Penn Treebank tag of the form that the verb takes with this subject."""
    if grammar.is_past(verb):
        return "VBD"
    return "VBP" if subject is None or _is_plural(subject) or subject.lower_ in ("i", "me") else "VBZ"


def _inflect(lemma: str, tag: str, subject: Token | None) -> str:
    if lemma == "be" and tag == "VBD":
        return "were" if _is_plural(subject) else "was"
    if lemma == "be" and tag == "VBP":
        return "are" if _is_plural(subject) else "am"
    return next(iter(lemminflect.getInflection(lemma, tag)), lemma)


def _predicate(verb: Token, hidden: set[int], room: int) -> str:
    """The words that follow the verb. Adjuncts stop at a comma, or once there would be more than `room` words."""
    words: list[Token] = []
    takes_adjuncts = True
    for child in verb.rights:
        phrase = _phrase(child, hidden)
        if child.dep_ == "ccomp" and '"' in verb.doc[verb.i : child.i].text:
            break  # Speech is no part of the event, and seldom parses well.
        if child.dep_ in _COMPLEMENTS and not (words and _follows_comma(child)):
            words += phrase
        elif child.dep_ in _ADJUNCTS and phrase and _belongs_to_event(child):
            is_too_long = bool(words) and len(words) + len(phrase) > room
            if is_too_long or _follows_comma(child):
                takes_adjuncts = False
            if takes_adjuncts:
                words += phrase
    if _acts_on_antecedent(verb):
        antecedent = _phrase(verb.head, hidden | {verb.i}, is_subject=True)
        return f"{_text(antecedent)} {_text(words)}"
    return _text(words)


def _acts_on_antecedent(verb: Token) -> bool:
    """Whether the verb's object is the noun that its clause describes, as in "the book (that) she wrote"."""
    if verb.dep_ != "relcl" or verb.head.lower_ in _NEVER_OBJECTS or not children(verb, "nsubj"):
        return False
    if objects := children(verb, "dobj"):
        return grammar.is_relative_pronoun(objects[0])
    before_verb = verb.doc[verb.left_edge.i : verb.i]
    opens_with_subject = not any(word.tag_ in ("WDT", "WP", "WP$", "WRB", "IN") for word in before_verb)
    return opens_with_subject and not children(verb, "ccomp", "xcomp", "attr", "acomp")


def _belongs_to_event(adjunct: Token) -> bool:
    if adjunct.dep_ == "advcl":
        return grammar.is_infinitive(adjunct)
    return adjunct.lower_ not in _NO_PART_OF_EVENT


def _follows_comma(token: Token) -> bool:
    """Whether a comma or a like pause opens the token's phrase, or stands right before it."""
    first = token.left_edge
    return any(token.doc[index].text in (",", ";", ":", "--", "—", "–") for index in (max(first.i - 1, 0), first.i))


def _phrase(head: Token, hidden: set[int], is_subject: bool = False) -> list[Token]:
    """The words under `head`, without asides."""
    if head.i in hidden or head.is_punct or head.is_space:
        return []
    words = [head]
    for child in head.children:
        if not _is_left_out(child, head, is_subject):
            words += _phrase(child, hidden, is_subject)
    words.sort(key=lambda word: word.i)
    while len(words) > 1 and words[-1].dep_ == "cc" and head.dep_ not in _MODIFIERS:  # Kept in "men's and women's".
        words.pop()
    lost_its_object = len(words) == 1 and (head.dep_ == "agent" or (head.dep_ == "prep" and head.n_rights))
    return [] if lost_its_object else words


def _is_left_out(child: Token, head: Token, is_subject: bool) -> bool:
    """Whether a child of `head` opens an aside, or a clause that would make the phrase hard to read."""
    if child.dep_ == "appos" or (child.dep_ == "prep" and child.i > head.i):
        return _follows_comma(child)
    if child.dep_ in _ASIDES:
        return True
    is_clause = child.dep_ in ("relcl", "acl") or (child.dep_ == "conj" and grammar.is_verb(child))
    return is_clause and (is_subject or _follows_comma(child) or len(list(child.subtree)) > _LONGEST_INNER_CLAUSE)


def _text(words: list[Token]) -> str:
    """The words as the sentence spaces them, with the hyphens and commas that stood between neighbours."""
    if not words:
        return ""
    text = words[0].text
    for previous, word in itertools.pairwise(words):
        text += _separator(previous, word) + word.text
    return text


def _separator(previous: Token, word: Token) -> str:
    """What to write between two words of a phrase, which need not be neighbours in the sentence."""
    between = word.doc[previous.i + 1 : word.i]
    is_inches = between.text == '"' and previous.like_num and not previous.whitespace_
    if is_inches or all(token.is_punct and not (token.is_quote or token.is_bracket) for token in between):
        return previous.whitespace_ + between.text_with_ws
    return "" if word.tag_ == "POS" else " "


def _in_brackets(sentence: Doc) -> Iterator[int]:
    """Yields the numbers of the tokens in brackets, and of the brackets themselves."""
    depth = 0
    for token in sentence:
        if token.text in ("(", "["):
            depth += 1
        if depth:
            yield token.i
            if token.text in (")", "]"):
                depth -= 1
