"""An English event as a noun phrase, such as "the leaving", for a hypothesis to name it by."""

from collections.abc import Iterable, Sequence

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.core.event_pairs import Mention, Words
from symtime_jax.extraction import grammar
from symtime_jax.extraction.language import BATCH_SIZE, load_parser

_COMPLEMENTS = ("attr", "acomp")
_CONTRACTIONS = {"n't": "not", "n’t": "not"}


def parse_words(sentences: Iterable[Words]) -> dict[Words, Doc]:
    """The corpus's own words are parsed as they stand, so an event's index stays right."""
    parser, distinct = load_parser(), list(dict.fromkeys(sentences))
    documents = (Doc(parser.vocab, [word or " " for word in words]) for words in distinct)
    return dict(zip(distinct, parser.pipe(documents, batch_size=BATCH_SIZE), strict=True))


def event_phrase(event: Mention, sentence: Doc, premise: Sequence[Doc]) -> str:
    """In lower case. A verb that the premise has twice keeps its object, to tell the two apart."""
    head = sentence[event.start : event.stop].root
    if _is_copula(head) and (complements := grammar.children(head, *_COMPLEMENTS)):
        head = complements[0]
    if head.dep_ in _COMPLEMENTS and _is_copula(head.head):
        words = ["being", *_lower([*grammar.children(head.head, "neg"), *_without_clauses(head)])]
    elif head.tag_.startswith("VB"):
        words = _verb_words(head, premise)
    elif head.tag_.startswith("NN"):
        words = _lower([*grammar.children(head, "amod"), head])
    else:
        words = ["being", *_lower([*grammar.children(head, "amod", "neg"), head])]
    return " ".join(["the", *words])


def _verb_words(verb: Token, premise: Sequence[Doc]) -> list[str]:
    lemma = grammar.lemma(verb)
    kept = [verb, *grammar.children(verb, "amod", "neg")]
    alike = sum(word.tag_.startswith("VB") and grammar.lemma(word) == lemma for each in premise for word in each)
    if alike > 1 and (objects := grammar.children(verb, "dobj")) and objects[0].tag_ != "PRP":
        kept += _without_clauses(objects[0])
    gerund = next(iter(lemminflect.getInflection(lemma, "VBG")), verb.lower_)
    return [gerund if word == verb else _lower([word])[0] for word in sorted(set(kept))]


def _is_copula(word: Token) -> bool:
    return word.tag_.startswith("VB") and grammar.lemma(word) == "be"


def _without_clauses(head: Token) -> list[Token]:
    """A phrase up to its first comma or clause, either of which would swallow the rest of the hypothesis."""
    clauses = [word for word in head.subtree if word.dep_ in ("relcl", "acl", "advcl", "ccomp", "xcomp")]
    ends = [word.left_edge.i for word in clauses] + [word.i for word in head.subtree if word.text in (",", ";", ".")]
    end = min((place for place in ends if place > head.i), default=len(head.doc))
    return [word for word in head.subtree if word.i < end]


def _lower(words: Iterable[Token]) -> list[str]:
    return [_CONTRACTIONS.get(word.lower_, word.lower_) for word in sorted(set(words))]
