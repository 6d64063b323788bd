"""Words in a form that their tenses and their nouns share: "sold" and "sells", or "delivered" and "delivery"."""

import functools

import lemminflect

from symtime_jax.text.words import content_words, stem

_LETTERS = 6
# Nouns that no ending leads to from their verbs.
_VERBS = {"death": "die", "birth": "bear", "born": "bear", "sale": "sell", "loss": "lose", "theft": "steal"}
_VERBS |= {"flight": "fly", "wedding": "marry", "marriage": "marry", "admission": "admit", "explosion": "explode"}
_VERBS |= {"decision": "decide", "invasion": "invade", "receipt": "receive", "application": "apply", "gone": "go"}


def can_be(word: str, kind: str) -> bool:
    """`kind` is `VERB` or `NOUN`."""
    return kind in lemminflect.getAllLemmas(word)


def roots(text: str) -> set[str]:
    return set(map(root, content_words(text)))


@functools.lru_cache(maxsize=20_000)
def root(word: str) -> str:
    lemmas = lemminflect.getAllLemmas(word := word.lower())
    lemma = _VERBS.get(word) or next((lemmas[kind][0] for kind in ("VERB", "NOUN") if kind in lemmas), word)
    return word if word.isdigit() else stem(stem(_VERBS.get(lemma, lemma)))[:_LETTERS]
