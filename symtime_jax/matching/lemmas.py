"""Words in a form that their tenses, their nouns and their synonyms share: "sold", "sells" and "sale"."""

import functools

import lemminflect

from symtime_jax.syntax.words import content_words

# What a noun's ending stands for in its verb.
_ENDINGS = (
    *(("ication", "y"), ("ization", "ize"), ("isation", "ise"), ("ation", "ate"), ("ation", "e"), ("ation", "")),
    *(("ssion", "t"), ("sion", "de"), ("sion", "d"), ("ion", ""), ("ion", "e"), ("ment", ""), ("al", ""), ("al", "e")),
    *(("ure", ""), ("ure", "e"), ("ance", ""), ("ery", "er"), ("up", ""), ("off", ""), ("out", ""), ("down", "")),
)
_SHORTEST_VERB = 3
# The words of a line commonly tell one event. The first is the root of them all.
_KIN = """
die death
bear birth born
marry marriage wed wedding
sell sale
buy purchase acquire acquisition
lose loss
steal theft burglary rob robbery
fly flight
found establish
build construct erect
resign quit
hire recruit
dismiss sack
admit hospitalise hospitalize
hit strike
crash collide
break breakdown
besiege siege
attack assault
arrest detain
sue lawsuit
find discover locate spot
repair fix mend
inspect examine
call phone telephone ring
tell inform notify
leave depart
arrive reach
move relocate emigrate
shut close
start begin commence
win victory
receive receipt
complain complaint
diagnose diagnosis
operate surgery
publish publication
speak speech
flee escape
police officer
"""
_LEADERS = {word: line.split()[0] for line in _KIN.strip().splitlines() for word in line.split()}


@functools.lru_cache(maxsize=20_000)
def can_be(word: str, kind: str) -> bool:
    """Whether the dictionary has a word as this part of speech: "VERB", "NOUN", "ADJ" or "ADV"."""
    return kind in lemminflect.getAllLemmas(word)


def roots(text: str) -> set[str]:
    """Returns the `root` of each word of a text that is no function word."""
    return set(map(root, content_words(text)))


@functools.lru_cache(maxsize=20_000)
def root(word: str) -> str:
    """Returns the form that a word shares with its tenses, nouns and synonyms: "sell" for "sold" and for "sale"."""
    word = word.lower()
    lemmas = lemminflect.getAllLemmas(word)
    guessed = lemminflect.getLemma(word, "VERB") if word.endswith(("ed", "ing")) else (word.removesuffix("s"),)
    lemma = next(iter(lemmas.get("VERB") or lemmas.get("NOUN") or guessed), word)
    if lemma not in _LEADERS and "VERB" not in lemmas:
        lemma = _verb_of(lemma)
    return _LEADERS.get(lemma, lemma)


def _verb_of(noun: str) -> str:
    """The verb that a noun is made from, as "arrival" is from "arrive", or else the noun itself."""
    for noun_ending, verb_ending in _ENDINGS:
        if noun[_SHORTEST_VERB:].endswith(noun_ending):
            verb = noun.removesuffix(noun_ending) + verb_ending
            if can_be(verb, "VERB"):
                return verb
    return noun
