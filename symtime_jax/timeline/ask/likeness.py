"""How like a question's words each event is, by the vectors of a sentence encoder."""

import collections
import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from symtime_jax.matching.lemmas import can_be
from symtime_jax.matching.wording import root_of, split_words
from symtime_jax.syntax.words import FUNCTION_WORDS
from symtime_jax.timeline.ask.told_text import ToldText

Encode = Callable[[Sequence[str]], np.ndarray]  # Gives a vector of length 1 for each text.
_UNRELATED = 0.25  # Any two words are about this alike.
_BEFORE_A_NOUN = frozenset({"the", "a", "an", "his", "her", "its", "their", "'s", "of"})
_SAME = 0.999
_CALLS_KEPT = 5_000
_PARTICLES = frozenset({"up", "down", "out", "off", "back", "home", "last", "second"})
_NOT_TELLING = FUNCTION_WORDS | {
    "'s",
    "would",
    "could",
    "first",
    "get",
    "got",
    "somebody",
    "someone",
    "anybody",
    "anyone",
}


class _Bags:
    """Lists of words, as numbers into one vocabulary in which 0 is a word that is like no other."""

    def __init__(self, texts: Sequence[str], numbers: dict[str, int]) -> None:
        bags = [[0, *(numbers[word] for word in telling_words(text))] for text in texts]
        self._words = np.concatenate(bags)
        self._sizes = np.array(list(map(len, bags)))
        self._starts = np.cumsum(self._sizes) - self._sizes

    def best(self, likeness: np.ndarray) -> np.ndarray:
        """Given each asked word's likeness to the vocabulary, returns that to the likest word of each bag."""
        return np.maximum.reduceat(likeness[:, self._words], self._starts, axis=1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Given a value for each word of the vocabulary, returns their mean in each bag."""
        return np.add.reduceat(values[self._words], self._starts) / np.maximum(self._sizes - 1, 1)


class LikenessIndex:
    """The vectors of a text's tellings, of its sentences, and of each word of those."""

    def __init__(self, text: ToldText, encode: Encode) -> None:
        # In eight bits, the texts that are encoded together change each other's last digits. So the same ones always
        # are, and no answer depends on the questions before it.
        self._vectors = functools.lru_cache(maxsize=_CALLS_KEPT)(lambda *texts: encode(texts))
        texts = [each.mention.text for each in text.tellings]
        sentences = [text.sentences[each.place.sentence].text for each in text.tellings]
        main_words = [each.mention.word for each in text.tellings]

        all_words = (word for text in dict.fromkeys(texts + sentences + main_words) for word in telling_words(text))
        vocabulary = list(dict.fromkeys(all_words))
        self._numbers = {word: number for number, word in enumerate(vocabulary, 1)}
        self._by_root: dict[str, list[int]] = collections.defaultdict(list)
        for word, number in self._numbers.items():
            self._by_root[root_of(word)].append(number)
        self._in_texts, self._in_sentences, self._in_main_words = (
            _Bags(each, self._numbers) for each in (texts, sentences, main_words)
        )
        self._sentence_count = len(set(sentences))
        self._frequency = collections.Counter(
            root for sentence in set(sentences) for root in set(map(root_of, telling_words(sentence)))
        )

        distinct = list(dict.fromkeys(texts + sentences + vocabulary))
        vectors = dict(zip(distinct, encode(distinct), strict=True))
        self._text_vectors, self._sentence_vectors = (
            np.array([vectors[text] for text in each]) for each in (texts, sentences)
        )
        self._word_vectors = np.array([np.zeros_like(self._text_vectors[0]), *(vectors[word] for word in vocabulary)])

    def word_likeness(self, word: str, text: str) -> float:
        """Returns how like a word is to the likest word in one of the subjects' texts or sentences, from 0 to 1."""
        numbers = [self._numbers.get(each, 0) for each in telling_words(text)]
        likeness = self._to_vocabulary([word.lower()], self._vectors(word.lower()))
        return float(likeness[0, [0, *numbers]].max())

    def compare(self, words: str) -> dict[str, np.ndarray]:
        """Returns how like some words each telling is, by each of several measures."""
        asked = telling_words(words) or [words.lower()]
        vectors = self._vectors(words, *asked)
        phrase = vectors[0]
        likeness = np.maximum(self._to_vocabulary(asked, vectors[1:]) - _UNRELATED, 0) / (1 - _UNRELATED)
        in_text = self._in_texts.best(likeness)
        in_sentence = np.maximum(in_text, self._in_sentences.best(likeness))
        rarity = np.array([self._rarity(word) for word in asked])
        shares = rarity / rarity.sum()
        # A word that the text has nothing like tells its events apart less than one that it has.
        reach = in_sentence.max(axis=1)
        verbs = deeds_of(words)
        deeds = [number for number, word in enumerate(asked) if word in verbs] or list(range(len(asked)))
        as_main_word = self._in_main_words.best(likeness)
        return {
            "text": self._text_vectors @ phrase,
            "sentence": self._sentence_vectors @ phrase,
            "words_in_text": shares @ in_text,
            "words_in_sentence": shares @ in_sentence,
            "same_words_in_sentence": shares @ (in_sentence > _SAME),
            "words_within_reach": (shares * reach) @ in_sentence / (shares @ reach**2 + 0.05),
            "worst_word": in_sentence.min(axis=0),
            "main_word": (as_main_word * (rarity / rarity.max())[:, None]).max(axis=0),
            "deed_as_main_word": as_main_word[deeds].max(axis=0),
            "all_but_deed_in_text": (np.delete(in_text, deeds, axis=0) > _SAME).all(axis=0) & (len(deeds) < len(asked)),
            "deed_in_sentence": in_sentence[deeds].max(axis=0),
            "text_in_words": self._in_texts.mean(likeness.max(axis=0)),
        }

    def _to_vocabulary(self, asked: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """The likeness of each asked word to each word of the vocabulary. Words with one root are wholly alike."""
        likeness: np.ndarray = vectors @ self._word_vectors.T
        for row, word in zip(likeness, asked, strict=True):
            row[self._by_root.get(root_of(word), [])] = 1
        return likeness

    def _rarity(self, word: str) -> float:
        return math.log(1 + (self._sentence_count + 1) / (self._frequency[root_of(word)] + 1))


def deeds_of(words: str) -> list[str]:
    """Returns those of some words that may be their verb, in lower case. It needs no parser."""
    tokens = split_words(words)
    deeds = []
    for previous, word in zip(["", *tokens], tokens, strict=False):
        is_verb_form = word.islower() and (can_be(word, "VERB") or word.endswith("ed"))
        if is_verb_form and word not in _NOT_TELLING | _PARTICLES and previous.lower() not in _BEFORE_A_NOUN:
            deeds.append(word)
    return deeds


def telling_words(text: str) -> list[str]:
    """Returns the words of a text in lower case, without function words."""
    return [word for word in split_words(text.lower()) if word not in _NOT_TELLING]
