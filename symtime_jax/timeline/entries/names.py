"""The people and organisations in a row, including the one whom its "he" or "she" stands for."""

import re
from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, Token

from symtime_jax.matching.lemmas import can_be
from symtime_jax.syntax import grammar
from symtime_jax.syntax.parsed_document import ParsedDocument
from symtime_jax.syntax.parser import named_parties

_PRONOUNS = ("he", "she")
_SENTENCES_TO_A_NAME = 6
_LONGEST_COMMON_NAME = 6  # Letters.
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "prof", "sir", "judge", "officer"})


class Names:
    """Finds the names in the labels of a document's rows. `sentences` has the numbers of those that have rows."""

    def __init__(self, parsed: ParsedDocument, sentences: Iterable[int]) -> None:
        self._parses = parsed.parses
        rowed = [parsed.parses[number] for number in sorted(set(sentences))]
        people, organisations = named_parties(rowed)
        people |= {_name_at(subject) for doc in rowed for subject in _subjects(doc) if _is_personal_name(subject)}
        found = set(map(_bare, people | organisations))
        # A word that the text also has in lower case only opened a sentence.
        common = set(re.findall(r"\b[a-z]+\b", parsed.story))
        heads = {word.text for doc in parsed.parses for word in doc if not _only_describes(word)}
        names = {name for name in found if _looks_like_a_name(name) and name.lower() not in common}
        names = {name for name in names if name.split()[-1] in heads and not _is_long_common_word(name.lower())}
        names = {name for name in names if not _is_jargon(name, parsed.story)}
        self._in_full = _full_forms(names.intersection(map(_bare, people)))
        longest_first = "|".join(map(re.escape, sorted(names, key=lambda name: (-len(name), name))))
        self._pattern = re.compile(rf"(?<!\w)(?:{longest_first or '(?!)'})(?!\w)")

    def of(self, label: str, sentence: int, word: Token) -> tuple[str, ...]:
        """Returns the names in a label, each in the fullest form that the document has. `word` is its main word."""
        names = self._pattern.findall(label)
        subject = grammar.subject_of(word) if grammar.is_verb(word) else None
        if subject is not None and subject.lower_ in _PRONOUNS:
            names = [*self._antecedent(sentence, subject), *names]
        return tuple(dict.fromkeys(self._in_full.get(name, name) for name in names))

    def _antecedent(self, sentence: int, pronoun: Token) -> list[str]:
        """Returns the name of the last subject that is a person, unless another person may be meant."""
        for number in range(sentence, max(-1, sentence - _SENTENCES_TO_A_NAME), -1):
            earlier = [each for each in _subjects(self._parses[number]) if number < sentence or each.i < pronoun.i]
            # The subject of the main clause is the likeliest to be meant.
            for subject in sorted(earlier, key=lambda each: (len(list(each.ancestors)), -each.i)):
                if _is_personal_name(subject):
                    return [_name_at(subject)]
                if subject.lower_ != pronoun.lower_ and (subject.lower_ in _PRONOUNS or subject.dep_ == "nsubj"):
                    return []
        return []


def _only_describes(word: Token) -> bool:
    """Whether a word only describes a common noun, as in "a Kocher incision"."""
    return word.dep_ in ("compound", "amod", "nmod") and not word.head.tag_.startswith("NNP")


def _is_jargon(name: str, story: str) -> bool:
    """Whether a name is initials such as "CT", which the text neither spells out as a name nor treats as a body."""
    if not name.isupper() or " " in name:
        return False
    spelt_out = rf"[A-Z][a-z]+,? \((?:the )?\W?{re.escape(name)}\W?\)"
    acts = rf"\b(?:by|told|asked|notified|informed|contacted) the {re.escape(name)}\b|\b{re.escape(name)}'s"
    return re.search(f"{spelt_out}|{acts}", story) is None


def _subjects(sentence: Doc) -> Iterator[Token]:
    return (token for token in sentence if token.dep_ in ("nsubj", "nsubjpass"))


def _is_personal_name(word: Token) -> bool:
    """Whether a word ends a name with no article, as a person's does."""
    if word.tag_ != "NNP" or not word.text.istitle() or grammar.children(word, "det", "poss"):
        return False
    first = word.doc[word.left_edge.i]
    return first.i > 0 or not _is_long_common_word(first.lower_)


def _is_long_common_word(word: str) -> bool:
    """Whether a word that opens a sentence is no name, as "Surgery" is not. Short ones, such as "Bill", may be."""
    return len(word) > _LONGEST_COMMON_NAME and any(can_be(word, kind) for kind in ("NOUN", "VERB", "ADJ"))


def _name_at(word: Token) -> str:
    start = word.i
    while start > word.left_edge.i and word.doc[start - 1].tag_ == "NNP":
        start -= 1
    return _bare(word.doc[start : word.i + 1].text)


def _bare(name: str) -> str:
    """Returns a name without its article, its title or its possessive ending."""
    words = re.sub(r"'s?$", "", name).split()
    while len(words) > 1 and (words[0].lower().rstrip(".") in _TITLES | {"the"} or _is_participle(words[0])):
        words.pop(0)
    return " ".join(words)


def _is_participle(word: str) -> bool:
    """Whether a word has its capital only from opening a line, as "Automated" has. "United" belongs to names."""
    return word.endswith("ed") and len(word) > _LONGEST_COMMON_NAME and can_be(word.lower(), "VERB")


def _looks_like_a_name(name: str) -> bool:
    return (
        len(name) > 1 and name[0].isupper() and re.fullmatch(r"[^\W\d_]+(?:[ .,&'-]+[^\W\d_]+)*\.?", name) is not None
    )


def _full_forms(names: Iterable[str]) -> dict[str, str]:
    """Maps a first name or a surname to the full name that has it, if there is only one."""
    owners: dict[str, set[str]] = {}
    for name in names:
        words = name.split()
        if 1 < len(words) <= 3:
            for word in (words[0], words[-1]):
                owners.setdefault(word, set()).add(name)
    return {word: min(full) for word, full in owners.items() if len(full) == 1}
