"""How a verb sits in a story's time: as a step, as a background, or as a glance back."""

from spacy.tokens import Token

from symtime_jax.extraction import grammar

_STATES = ("be", "have", "live", "know", "feel", "want", "love", "like", "own", "become", "start", "begin")
_NEXT_STEP_WORDS = ("after", "when", "once", "until", "till")


def goes_on(verb: Token) -> bool:
    """It tells of a state, the start of one, or something in progress, so the next event need not end it."""
    return grammar.lemma(verb) in _STATES or (verb.tag_ == "VBG" and grammar.is_finite(verb))


def looks_back(verb: Token) -> bool:
    """It is a flashback. "After they had gone, …" is none: it tells the story's next step."""
    return grammar.is_past_perfect(verb) and verb.left_edge.lower_ not in _NEXT_STEP_WORDS
