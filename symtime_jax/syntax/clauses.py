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
_ASIDES = ("appos", "parataxis", "intj", "meta", "advcl")
# These tie a clause to its neighbours, and would give the order away.
_CONNECTIVES = frozenset(
    "then later also again first finally eventually subsequently soon afterwards afterward thereafter previously "  # noqa: SIM905
    "earlier already however thus therefore instead still now just only even so shortly immediately".split()
)
_EMPTY_ALONE = ("be", "do", "have", "happen", "occur")  # "She did", "this occurred".
_NEVER_OBJECTS = ("time", "day", "night", "year", "moment", "place", "way", "reason")  # "The day she left".
_LOOSE_END = re.compile(r" (?:in order|of|to|and|as)$")
_AS_SUBJECT = {"me": "I", "him": "he", "her": "she", "us": "we", "them": "they"}


class Clause(NamedTuple):
    """`verb_index` counts the text's space-separated words from 0."""

    text: str
    verb_index: int


def describe(verb: Token, leave_out: Collection[Token] = (), doer: Token | None = None) -> Clause | None:
    """The verb with its subject (or `doer`) and its arguments, or None if they make no readable phrase."""
    hidden = {token.i for token in leave_out} | set(_in_brackets(verb.doc))
    subject = doer or grammar.subject_of(verb)
    if verb.i in hidden or not verb.text.strip("'").replace("-", "").isalpha():
        return None
    if subject is not None:
        words = _phrase(subject, hidden | {verb.i}, is_subject=True)
        if not words or any(word.tag_ in ("WP$", "WDT", "WP") for word in words[:2]):
            return None
        subject_text = _text(words)
    elif _is_command(verb):
        subject_text = "you"
    else:
        return None
    opening = [_AS_SUBJECT.get(subject_text, subject_text), *_verb_group(verb, subject, hidden)]
    head = " ".join(opening)
    text = f"{head} {_predicate(verb, hidden, _COMFORTABLE_WORDS - len(head.split()))}".strip()
    text = _LOOSE_END.sub("", text)
    is_pronoun = subject is None or subject.tag_ in ("PRP", "DT")
    says_nothing = text == head and grammar.lemma(verb) in (_EMPTY_ALONE if is_pronoun else ("be",))
    return None if says_nothing or len(text.split()) > MAX_WORDS else Clause(text, len(head.split()) - 1)


def noun_phrase(noun: Token, leave_out: Collection[Token] = ()) -> str:
    """An event that is told as a noun: "the company's bankruptcy in 2009"."""
    hidden = {token.i for token in leave_out} | set(_in_brackets(noun.doc))
    return _LOOSE_END.sub("", _text(_phrase(noun.head if noun.dep_ == "compound" else noun, hidden, is_subject=True)))


def _is_command(verb: Token) -> bool:
    clauses = [verb, *filter(grammar.is_verb, verb.ancestors)]
    for clause in itertools.takewhile(lambda clause: not children(clause, *grammar.SUBJECTS), clauses):
        if clause.tag_ in ("VB", "VBP") and not grammar.is_infinitive(clause):
            return True
    return False


def _verb_group(verb: Token, subject: Token | None, hidden: set[int]) -> list[str]:
    """The auxiliaries, adverbs and verb, put into a tense if they have none: "being seen" becomes "was seen"."""
    verbs = [*grammar.auxiliaries(verb), verb]
    adverbs = [
        child
        for child in children(verb, "neg", "advmod")
        if (subject or verb).i < child.i < verb.i and child.i not in hidden and child.tag_ == "RB"
        if child.lower_ not in _CONNECTIVES and not list(child.children)
    ]
    words = {token.i: token.norm_ if _is_contracted(token) else token.lower_ for token in (*verbs, *adverbs)}
    group = [words[index] for index in sorted(words) if index <= verb.i]
    if grammar.is_finite(verb) or verbs[0].i > verb.i:
        return group
    tag = _tense_tag(verb, subject)
    if verbs == [verb] and verb.tag_ == "VBN":
        return [_inflect("be", tag, subject), *group]
    group.remove(words[verbs[0].i])
    inflected = _inflect(grammar.lemma(verbs[0]), tag, subject)
    return [*group, inflected] if verbs == [verb] else [inflected, *group]


def _is_contracted(token: Token) -> bool:
    return "'" in token.text or token.lower_ in ("ca", "wo")


def _is_plural(subject: Token | None) -> bool:
    if subject is None or subject.lower_ in ("we", "us", "you", "they", "them", "these", "those", "both", "many"):
        return True
    return subject.tag_ in ("NNS", "NNPS") or bool(children(subject, "conj"))


def _tense_tag(verb: Token, subject: Token | None) -> str:
    if grammar.is_past(verb):
        return "VBD"
    return "VBP" if subject is None or _is_plural(subject) or subject.lower_ in ("i", "me") else "VBZ"


def _inflect(lemma: str, tag: str, subject: Token | None) -> str:
    if lemma == "be" and tag != "VBZ":
        return {"VBD": ("was", "were"), "VBP": ("am", "are")}[tag][_is_plural(subject)]
    return next(iter(lemminflect.getInflection(lemma, tag)), lemma)


def _predicate(verb: Token, hidden: set[int], room: int) -> str:
    """What follows the verb. Adjuncts stop at a comma, or when the phrase has grown long."""
    words: list[Token] = []
    takes_adjuncts = True
    for child in verb.rights:
        phrase = _phrase(child, hidden)
        if child.dep_ == "ccomp" and '"' in verb.doc[verb.i : child.i].text:
            break  # Speech is no part of the event, and seldom parses well.
        if child.dep_ in _COMPLEMENTS and not (words and _follows_comma(child)):
            words += phrase
        elif child.dep_ in _ADJUNCTS and phrase and _belongs_to_event(child):
            takes_adjuncts &= not _follows_comma(child) and (not words or len(words) + len(phrase) <= room)
            words += phrase if takes_adjuncts else []
    if _acts_on_antecedent(verb):
        return f"{_text(_phrase(verb.head, hidden | {verb.i}, is_subject=True))} {_text(words)}"
    return _text(words)


def _acts_on_antecedent(verb: Token) -> bool:
    """As in "the book (that) she wrote"."""
    if verb.dep_ != "relcl" or verb.head.lower_ in _NEVER_OBJECTS or not children(verb, "nsubj"):
        return False
    if objects := children(verb, "dobj"):
        return grammar.is_relative_pronoun(objects[0])
    opens_with_subject = not any(
        word.tag_ in ("WDT", "WP", "WP$", "WRB", "IN") for word in verb.doc[verb.left_edge.i : verb.i]
    )
    return opens_with_subject and not children(verb, "ccomp", "xcomp", "attr", "acomp")


def _belongs_to_event(adjunct: Token) -> bool:
    if adjunct.dep_ == "advcl":
        return grammar.is_infinitive(adjunct)
    return adjunct.lower_ not in _CONNECTIVES | {"before", "after", "following", "until", "despite", "prior"}


def _follows_comma(token: Token) -> bool:
    first = token.left_edge
    return any(token.doc[index].text in (",", ";", ":", "--", "—", "–") for index in (max(first.i - 1, 0), first.i))


def _phrase(head: Token, hidden: set[int], is_subject: bool = False) -> list[Token]:
    """The words under `head`, without asides."""
    if head.i in hidden or head.is_punct or head.is_space:
        return []
    words = [head]
    for child in head.children:
        is_clause = child.dep_ in ("relcl", "acl") or (child.dep_ == "conj" and grammar.is_verb(child))
        is_aside = child.dep_ in _ASIDES and (_follows_comma(child) or child.dep_ != "appos")
        if is_aside or (child.dep_ == "prep" and child.i > head.i and _follows_comma(child)):
            continue
        if not (is_clause and (is_subject or _follows_comma(child) or len(list(child.subtree)) > 10)):
            words += _phrase(child, hidden, is_subject)
    words.sort(key=lambda word: word.i)
    while len(words) > 1 and words[-1].dep_ == "cc" and head.dep_ not in _MODIFIERS:  # Kept in "men's and women's".
        words.pop()
    lost_its_object = len(words) == 1 and (head.dep_ == "agent" or (head.dep_ == "prep" and head.n_rights))
    return [] if lost_its_object else words


def _text(words: list[Token]) -> str:
    """The words as the sentence spaces them, with the hyphens and commas that stood between neighbours."""
    text = ""
    for previous, word in zip([None, *words], words, strict=False):
        if previous is not None:
            between = word.doc[previous.i + 1 : word.i]
            is_inches = between.text == '"' and previous.like_num and not previous.whitespace_
            if is_inches or all(token.is_punct and not (token.is_quote or token.is_bracket) for token in between):
                text += previous.whitespace_ + between.text_with_ws
            elif word.tag_ != "POS":
                text += " "
        text += word.text
    return text


def _in_brackets(sentence: Doc) -> Iterator[int]:
    depth = 0
    for token in sentence:
        depth += token.text in ("(", "[")
        if depth:
            yield token.i
        depth = max(0, depth - (token.text in (")", "]")))
