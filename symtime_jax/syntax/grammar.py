"""A verb in a dependency parse: its subject, its tense, and whether it tells of something that happened."""

import functools

import lemminflect
from spacy.tokens import Doc, Token

SUBJECTS = ("nsubj", "nsubjpass", "expl", "csubj", "csubjpass")
_FINITE = ("VBD", "VBZ", "VBP", "MD")
_NEGATIVE_WORDS = frozenset({"no", "none", "nobody", "nothing", "neither", "nor", "hardly", "scarcely"})


def children(token: Token, *relations: str) -> list[Token]:
    """Returns the token's children that have one of these dependency labels, such as "nsubj", in order."""
    return [child for child in token.children if child.dep_ in relations]


def word_before(token: Token) -> str:
    """Returns the token before this one in lower case, or "" at the start of the sentence."""
    return token.nbor(-1).lower_ if token.i else ""


def word_after(token: Token) -> str:
    """Returns the token after this one in lower case, or "" at the end of the sentence."""
    return token.nbor().lower_ if token.i + 1 < len(token.doc) else ""


def is_verb(token: Token) -> bool:
    """Whether a token is a main verb: no auxiliary, and no participle that serves as an adjective or preposition."""
    is_tagged = token.tag_.startswith("VB") and token.dep_ not in ("aux", "auxpass", "amod", "compound", "prep")
    is_in_title = token.is_title and token.i > 0 and word_before(token) not in ('"', "'", ":", ".", "(")
    return is_tagged and not is_in_title and _can_be_verb(token.lower_)


@functools.lru_cache(maxsize=20_000)
def _can_be_verb(word: str) -> bool:
    """The tagger makes verbs of names and nouns. The dictionary overrules it, but for a regular ending."""
    return word.endswith(("ed", "ing")) or word.startswith("'") or bool(lemminflect.getAllLemmas(word, "VERB"))


@functools.lru_cache(maxsize=20_000)
def is_likely_verb(word: str) -> bool:
    """Guesses with no parse whether a word is a verb.

    A word that is also a noun counts only when it is inflected, as "left" and "starts" are.
    """
    lemmas = lemminflect.getAllLemmas(word)
    return "VERB" in lemmas and ("NOUN" not in lemmas or lemmas["VERB"][0] != word)


def is_relative_pronoun(token: Token) -> bool:
    """Whether a token is a word such as "who" or "which", or the "that" of "the book that she wrote"."""
    return token.tag_ in ("WDT", "WP") or (token.lower_ == "that" and token.head.dep_ == "relcl")


def lemma(verb: Token) -> str:
    """Returns the dictionary form of a token that is read as a verb: "go" for "went"."""
    return _lemma(verb.lower_)


@functools.lru_cache(maxsize=20_000)
def _lemma(word: str) -> str:
    contracted = {"'s": "be", "'m": "be", "'re": "be", "'ve": "have", "'d": "have"}
    return contracted.get(word) or next(iter(lemminflect.getLemma(word, "VERB")), word)


def governing_verb(token: Token) -> Token | None:
    """Returns the nearest main verb above a token in the parse, if any."""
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
    if (stray := stray_subject(verb)) is not None:
        return stray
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
    hangs_on_be = lemma(governor) == "be" and verb.dep_ in ("pcomp", "advcl")
    hangs_on_passive = verb.dep_ == "pcomp" and is_passive(governor) and not is_passive(verb)
    is_pronoun_or_name = subject.tag_ in ("PRP", "NNP", "NNPS")
    return None if (hangs_on_be or hangs_on_passive) and not is_pronoun_or_name else subject


def stray_subject(verb: Token) -> Token | None:
    """Returns the subject of a second clause if the parser has joined it to a noun of the first.

    In "he woke after 6 hours and antibiotics were stopped", the only "and" is taken to join hours and antibiotics.
    """
    if verb.dep_ != "conj" or children(verb, *SUBJECTS) or not is_finite(verb):
        return None
    start = verb.left_edge.i
    if start == 0 or any(word.i < verb.i for word in children(verb.head, "cc") if word.i > verb.head.i):
        return None
    last_word = verb.doc[start - 1]
    for noun in (last_word, *last_word.ancestors):
        is_joined_noun = noun.dep_ == "conj" and noun.tag_.startswith(("NN", "PRP"))
        if is_joined_noun and noun.right_edge == last_word and word_before(noun.left_edge) in ("and", "but"):
            return noun if noun.i > verb.head.i else None
    return None


def _antecedent(verb: Token) -> Token | None:
    """The noun that the verb's clause describes. In "a treaty with Spain, which…" the parser cannot tell."""
    noun = verb.head
    opener = verb.left_edge
    may_reach_further_back = word_before(opener) == "," or noun.head.head.tag_.startswith("NN")
    is_in_doubt = noun.dep_ == "pobj" and opener.lower_ not in ("who", "that") and may_reach_further_back
    return noun if verb.dep_ in ("relcl", "acl") and not is_verb(noun) and not is_in_doubt else None


def is_passive(verb: Token) -> bool:
    """Whether a verb is in the passive, as in "was seen" or "seen by Ann"."""
    return any(auxiliary.dep_ == "auxpass" for auxiliary in auxiliaries(verb)) or bool(children(verb, "agent"))


def auxiliaries(verb: Token) -> list[Token]:
    """The verb's auxiliaries, with those that it shares: "he *was* caught and tried"."""
    own = [child for child in children(verb, "aux", "auxpass") if child.tag_ != "TO"]
    if own or verb.dep_ != "conj" or verb.tag_ != verb.head.tag_ or verb.tag_ in _FINITE or children(verb, *SUBJECTS):
        return own
    shared = auxiliaries(verb.head)
    return [] if is_passive(verb.head) and children(verb, "dobj") else shared


def is_finite(verb: Token) -> bool:
    """Whether a verb or its first auxiliary has a tense, as "left" and "has left" do and "leaving" does not."""
    first = next(iter(auxiliaries(verb)), verb)
    if first.tag_ == "VBN" and first == verb:  # The tagger often takes a past tense for a participle.
        return bool(children(verb, "nsubj", "dobj")) or verb.dep_ == "conj"
    return first.tag_ in _FINITE or (first.tag_ == "VB" and bool(children(verb, "nsubj")) and not is_infinitive(verb))


def has_tense(word: Token) -> bool:
    """Whether any word is a verb, and a finite one."""
    return is_verb(word) and is_finite(word)


def is_infinitive(verb: Token) -> bool:
    """Whether a verb has a "to", of its own or shared, as both verbs in "to eat and drink" do."""
    if verb.dep_ == "conj" and verb.tag_ == verb.head.tag_ == "VB" and not children(verb, "aux"):
        return is_infinitive(verb.head)
    return any(child.tag_ == "TO" for child in children(verb, "aux"))


def is_past(verb: Token) -> bool:
    """Whether a verb is in the past. One with no tense takes that of the nearest verb above it that has one."""
    for candidate in (verb, *filter(is_verb, verb.ancestors)):
        if is_finite(candidate):
            first = next(iter(auxiliaries(candidate)), candidate)
            return first.tag_ in ("VBD", "VBN") or first.lower_ in ("would", "could", "had")
    return verb.tag_ != "VB"


def is_past_perfect(verb: Token) -> bool:
    """Whether a verb has the auxiliary "had", as in "had left"."""
    return any(auxiliary.lower_ in ("had", "'d") for auxiliary in auxiliaries(verb)) and verb.tag_ != "VB"


def is_negated(verb: Token) -> bool:
    """Whether a verb is denied, by "not" or "never" or by an argument such as "nobody". "Not only" is no denial."""
    if any(word_after(child) != "only" for child in children(verb, "neg")):
        return True
    if verb.dep_ == "conj" and any(word.lower_ in ("or", "nor") for word in children(verb.head, "cc")):
        return is_negated(verb.head)
    arguments = children(verb, *SUBJECTS, "dobj", "attr", "advmod")
    return any(word.lower_ in _NEGATIVE_WORDS for argument in arguments for word in (argument, *argument.lefts))


def is_modal(verb: Token) -> bool:
    """Whether a verb has a modal auxiliary, such as "could", "must" or "will"."""
    return any(word.tag_ == "MD" for word in auxiliaries(verb))


def is_future(verb: Token) -> bool:
    """Whether a verb has the auxiliary "will" or "shall"."""
    return any(word.norm_ in ("will", "shall") for word in auxiliaries(verb))


def is_asserted(verb: Token) -> bool:
    """Whether the text says that this happened, so that it is no denial, plan, condition or question."""
    is_possibility = is_modal(verb) and auxiliaries(verb)[0].lower_ != "would"  # "He would die in 1950" is history.
    is_condition = any(mark.lower_ in ("if", "unless", "whether") for mark in children(verb, "mark"))
    is_question = verb.sent.text.rstrip("\"'").endswith("?")
    return not (is_negated(verb) or is_infinitive(verb) or is_possibility or is_condition or is_question)
