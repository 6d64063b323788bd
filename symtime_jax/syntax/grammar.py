"""A verb in a dependency parse: its subject, its tense, and whether it tells of something that happened."""

import functools

import lemminflect
from spacy.tokens import Doc, Token

SUBJECTS = ("nsubj", "nsubjpass", "expl", "csubj", "csubjpass")
_FINITE = ("VBD", "VBZ", "VBP", "MD")
_NEGATIVE_WORDS = frozenset({"no", "none", "nobody", "nothing", "neither", "nor", "hardly", "scarcely"})


def children(token: Token, *relations: str) -> list[Token]:
    return [child for child in token.children if child.dep_ in relations]


def word_before(token: Token) -> str:
    return token.nbor(-1).lower_ if token.i else ""


def word_after(token: Token) -> str:
    return token.nbor().lower_ if token.i + 1 < len(token.doc) else ""


def is_verb(token: Token) -> bool:
    """A main verb: neither an auxiliary, nor a participle that serves as an adjective or a preposition."""
    is_tagged = token.tag_.startswith("VB") and token.dep_ not in ("aux", "auxpass", "amod", "compound", "prep")
    is_in_title = token.is_title and token.i > 0 and word_before(token) not in ('"', "'", ":", ".", "(")
    return is_tagged and not is_in_title and _can_be_verb(token.lower_)


@functools.lru_cache(maxsize=20_000)
def _can_be_verb(word: str) -> bool:
    """The tagger makes verbs of names and nouns. The dictionary overrules it, but for a regular ending."""
    return word.endswith(("ed", "ing")) or word.startswith("'") or bool(lemminflect.getAllLemmas(word, "VERB"))


@functools.lru_cache(maxsize=20_000)
def is_likely_verb(word: str) -> bool:
    """A guess with no parse. A word that is also a noun counts only when inflected, as "left" and "starts" are."""
    lemmas = lemminflect.getAllLemmas(word)
    return "VERB" in lemmas and ("NOUN" not in lemmas or lemmas["VERB"][0] != word)


def is_relative_pronoun(token: Token) -> bool:
    return token.tag_ in ("WDT", "WP") or (token.lower_ == "that" and token.head.dep_ == "relcl")


def lemma(verb: Token) -> str:
    return _lemma(verb.lower_)


@functools.lru_cache(maxsize=20_000)
def _lemma(word: str) -> str:
    contracted = {"'s": "be", "'m": "be", "'re": "be", "'ve": "have", "'d": "have"}
    return contracted.get(word) or next(iter(lemminflect.getLemma(word, "VERB")), word)


def governing_verb(token: Token) -> Token | None:
    return next(filter(is_verb, token.ancestors), None)


def tokens_in(sentence: Doc, start: int, end: int) -> list[Token]:
    """The tokens that lie within a span of characters."""
    return [token for token in sentence if start <= token.idx < end]


def phrase_head(tokens: list[Token]) -> Token | None:
    """The token by which a phrase hangs in its sentence, or None if the parser made it part of a longer one."""
    inside = {token.i for token in tokens}
    heads = [token for token in tokens if token.head.i not in inside and not token.is_punct]
    if not heads or any(head.dep_ in ("nummod", "amod", "compound", "nmod", "det", "poss") for head in heads):
        return None
    return heads[-1] if heads[0].dep_ == "advmod" else heads[0]


def subject_of(verb: Token) -> Token | None:
    """The head of the verb's subject, which may stand in another clause: "after *leaving*, she slept"."""
    if own := children(verb, *SUBJECTS):
        if is_relative_pronoun(own[0]):
            return _antecedent(verb)
        # Two subjects are one that the parser cut in half, unless the first is a heading or an aside.
        is_whole = len(own) == 1 or word_before(own[-1].left_edge) in (",", ":")
        return own[-1] if is_whole and not own[-1].dep_.startswith("csubj") else None
    if verb.dep_ in ("acl", "relcl") and not is_verb(verb.head):
        if verb.tag_ != "VB":
            return _antecedent(verb)
        if verb.head.dep_ != "dobj":  # In "she had time to read", she reads.
            return None
    governor = governing_verb(verb)
    if governor is None or (verb.dep_ != "conj" and verb.tag_ in _FINITE and not is_infinitive(verb)):
        return None
    if verb.dep_ == "xcomp" and (objects := children(governor, "dobj")):
        return objects[0]
    subject = subject_of(governor)
    if subject is None or subject.dep_ == "expl":
        return None
    # "The goal was scored after coming on": what is acted on is seldom the one who acts.
    dangles = lemma(governor) == "be" and verb.dep_ in ("pcomp", "advcl")
    dangles |= verb.dep_ == "pcomp" and is_passive(governor) and not is_passive(verb)
    return None if dangles and subject.tag_ not in ("PRP", "NNP", "NNPS") else subject


def _antecedent(verb: Token) -> Token | None:
    """The noun that the verb's clause describes. In "a treaty with Spain, which…" the parser cannot tell."""
    noun = verb.head
    opener = verb.left_edge
    is_in_doubt = noun.dep_ == "pobj" and opener.lower_ not in ("who", "that")
    is_in_doubt &= word_before(opener) == "," or noun.head.head.tag_.startswith("NN")
    return noun if verb.dep_ in ("relcl", "acl") and not is_verb(noun) and not is_in_doubt else None


def is_passive(verb: Token) -> bool:
    return any(auxiliary.dep_ == "auxpass" for auxiliary in auxiliaries(verb)) or bool(children(verb, "agent"))


def auxiliaries(verb: Token) -> list[Token]:
    """The verb's auxiliaries, with those that it shares: "he *was* caught and tried"."""
    own = [child for child in children(verb, "aux", "auxpass") if child.tag_ != "TO"]
    if own or verb.dep_ != "conj" or verb.tag_ != verb.head.tag_ or verb.tag_ in _FINITE or children(verb, *SUBJECTS):
        return own
    shared = auxiliaries(verb.head)
    return [] if is_passive(verb.head) and children(verb, "dobj") else shared


def is_finite(verb: Token) -> bool:
    first = next(iter(auxiliaries(verb)), verb)
    if first.tag_ == "VBN" and first == verb:  # The tagger often takes a past tense for a participle.
        return bool(children(verb, "nsubj", "dobj")) or verb.dep_ == "conj"
    return first.tag_ in _FINITE or (first.tag_ == "VB" and bool(children(verb, "nsubj")) and not is_infinitive(verb))


def is_infinitive(verb: Token) -> bool:
    if verb.dep_ == "conj" and verb.tag_ == verb.head.tag_ == "VB" and not children(verb, "aux"):
        return is_infinitive(verb.head)
    return any(child.tag_ == "TO" for child in children(verb, "aux"))


def is_past(verb: Token) -> bool:
    """The tense of the verb or, if it has none, of the nearest verb above it that has one."""
    for candidate in (verb, *filter(is_verb, verb.ancestors)):
        if is_finite(candidate):
            first = next(iter(auxiliaries(candidate)), candidate)
            return first.tag_ in ("VBD", "VBN") or first.lower_ in ("would", "could", "had")
    return verb.tag_ != "VB"


def is_past_perfect(verb: Token) -> bool:
    return any(auxiliary.lower_ in ("had", "'d") for auxiliary in auxiliaries(verb)) and verb.tag_ != "VB"


def is_negated(verb: Token) -> bool:
    if any(word_after(child) != "only" for child in children(verb, "neg")):
        return True
    if verb.dep_ == "conj" and any(word.lower_ in ("or", "nor") for word in children(verb.head, "cc")):
        return is_negated(verb.head)
    arguments = children(verb, *SUBJECTS, "dobj", "attr", "advmod")
    return any(word.lower_ in _NEGATIVE_WORDS for argument in arguments for word in (argument, *argument.lefts))


def is_modal(verb: Token) -> bool:
    return any(word.tag_ == "MD" for word in auxiliaries(verb))


def is_future(verb: Token) -> bool:
    return any(word.norm_ in ("will", "shall") for word in auxiliaries(verb))


def is_asserted(verb: Token) -> bool:
    """The text says that this happened: it is no denial, plan, condition or question."""
    is_possibility = is_modal(verb) and auxiliaries(verb)[0].lower_ != "would"  # "He would die in 1950" is history.
    is_condition = any(mark.lower_ in ("if", "unless", "whether") for mark in children(verb, "mark"))
    is_question = verb.sent.text.rstrip("\"'").endswith("?")
    return not (is_negated(verb) or is_infinitive(verb) or is_possibility or is_condition or is_question)
