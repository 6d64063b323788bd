"""What no likeness can outweigh: the names, numbers, dates and roles of a question must agree with its event's."""

import functools
import re
from collections.abc import Callable, Iterable

from symtime_jax.matching.lemmas import can_be
from symtime_jax.matching.matcher import MUTUAL
from symtime_jax.matching.wording import PREPOSITIONS, Role, read_wording, root_of, split_words
from symtime_jax.syntax.sentences import without
from symtime_jax.syntax.words import FUNCTION_WORDS, content_words
from symtime_jax.timeline.ask.periods import AskedPeriod
from symtime_jax.timeline.ask.queries import calendar_phrases
from symtime_jax.timeline.ask.subjects import EventSubject, Referent
from symtime_jax.timeline.events import TimelineEntry
from symtime_jax.times.phrases import AT, NAMED

# An encoder puts opposites close together. On each line, no word before the bar stands for one behind it.
_OPPOSITE_DEEDS = """
accept approve grant allow affirm uphold | reject deny refuse reverse overturn
buy | sell
win | lose
open | close
arrive | depart
admit | discharge
hire appoint join | dismiss resign
marry | divorce
birth | death
enable | disable
increase raise rise | decrease reduce lower
convict | acquit
arrest | release
start | end finish stop
"""
_OPPOSITE_PEOPLE = """
husband | wife
father | mother
son | daughter
brother | sister
plaintiff | defendant
landlord | tenant
"""
_PRONOUNS = frozenset({"he", "she", "they", "him", "her", "them", "we", "i"})
_DETERMINERS = frozenset({"the", "a", "an", "his", "her", "its", "their"})
_LIGHT_VERBS = frozenset({"start", "give", "take", "get", "come", "go", "make", "put", "do", "have", "be"})
# "When was the appeal lodged?" asks for the appeal itself.
_SUPPORT_VERBS = (
    "begin open end finish stop complete happen occur appear arise hold perform conduct carry file lodge bring issue "
    "enter submit launch raise run plan schedule set last send hit strike break undertake due"
)
_DONE_TO_A_NOUN = re.compile(r"(?i)\b(?:the|an?|his|her|its|their|'s) (?:\w+ )?(\w+) (?:was |were |been )?([a-z]+)$")
# These may stand for whatever the other side names.
_ANYTHING = (
    "unit system machine device equipment vehicle team company firm staff patient man woman person people problem "
    "issue somebody someone anybody anyone something anything"
)
_PARTY, _OWNER = "party", "owner"
_SYNONYM = 0.55  # Two nouns that are less alike than this are two things, as "pump" and "valve" are.
_SAME_DEED = 0.5
_FEW_WORDS = 12

# How like a word of the question is to the likest word of a text, from 0 to 1.
Likeness = Callable[[str, str], float]


class Agreement:
    """Tells which events cannot be the one that `words` name. `story_roots` has the root of every word of the text."""

    def __init__(self, words: str, story_roots: frozenset[str], likeness: Likeness) -> None:
        self._words, self._likeness = words, likeness
        self._roots = roots_of(words)
        self.names, self.numbers = _names(words, trusts_first=True), _numbers(words)
        self._is_about_a_stranger = not story_roots.issuperset(self.names)
        phrases = [each for each in calendar_phrases(words) if each.role in (AT, NAMED)]
        self._time = words[phrases[0].start : phrases[0].end] if phrases else ""
        self._period = AskedPeriod(self._time) if calendar_phrases(self._time) else None

    def allowed(self, referents: Iterable[Referent]) -> list[Referent]:
        """Returns those of the referents that the words may name."""
        if self._is_about_a_stranger:
            return []
        told = set(map(root_of, content_words(self._words))) - {*self.names, *self.numbers}
        differences = self._is_opposite, self._has_other_parts, self._is_only_the_noun
        kept, deeds_of_others = [], set()
        for each in referents:
            if self._has_another_name(each.subject) or self._has_another_number(each.subject):
                deeds_of_others |= {root_of(each.event.word)} if told <= roots_of(each.event.text) else set()
            elif not (self._is_at_another_time(each.subject) or any(differs(each) for differs in differences)):
                kept.append(each)
        # If it was Tom who was arrested, Rosa's interview is not the answer to "When was Rosa arrested?".
        deeds = [word for word in split_words(self._words) if root_of(word) in deeds_of_others]
        return [
            each for each in kept if all(self._likeness(deed, each.subject.sentences) >= _SAME_DEED for deed in deeds)
        ]

    def _has_another_name(self, subject: EventSubject) -> bool:
        """Whether the event lacks a name that is asked for, and has another in the same part."""
        label = subject.event.text
        lacking = {part for name, part in self.names.items() if name not in roots_of(subject.sentences)}
        if not _PRONOUNS.isdisjoint(split_words(label.lower())):
            lacking.discard(_PARTY)
        # A capital letter at the start shows no name. "Tom" counts if the entry lists him or has the asked verb.
        first_word = split_words(label)[:1]
        listed = subject.event.names if isinstance(subject.event, TimelineEntry) else ()
        opens_with_name = any(name.split()[:1] == first_word for name in listed)
        if not listed and root_of(subject.event.word) in self._roots:
            opens_with_name = True
        return any(part in lacking and name not in self._roots for name, part in _names(label, opens_with_name).items())

    def _has_another_number(self, subject: EventSubject) -> bool:
        """Whether the event lacks a number that is asked for, and has another of that form. 3.1 agrees with 3.1.0."""
        own = [number for telling in subject.tellings for number in _numbers(telling.text)]
        lacking = [asked for asked in self.numbers if not any(f"{each}.".startswith(f"{asked}.") for each in own)]
        rivals = _numbers(subject.event.text) - self.numbers
        return not set(map(_form_of, lacking)).isdisjoint(map(_form_of, rivals))

    def _is_at_another_time(self, subject: EventSubject) -> bool:
        if self._period is None or self._period.holds(subject.event) is not False:
            return False
        return not roots_of(subject.sentences).issuperset(map(root_of, content_words(self._time)))

    def _is_opposite(self, named: Referent) -> bool:
        told = roots_of(named.subject.sentences)
        own_words = {_OPPOSITE_DEEDS: roots_of(named.telling.word), _OPPOSITE_PEOPLE: roots_of(named.telling.text)}
        for table, own in own_words.items():
            for asked, opposite in _sides(table):
                if asked & self._roots and not opposite & self._roots and opposite & own and not asked & told:
                    return True
        return False

    def _is_only_the_noun(self, named: Referent) -> bool:
        """Whether the words ask what was done with this event, as "the appeal decided" does of "Lee appealed"."""
        match = _DONE_TO_A_NOUN.search(self._words)
        if match is None or root_of(match[1]) != root_of(named.telling.word) or not can_be(match[2], "VERB"):
            return False
        is_support = root_of(match[2]) in roots_of(_SUPPORT_VERBS) | _LIGHT_VERBS
        return not is_support and self._likeness(match[2], named.subject.sentences) < _SYNONYM

    def _has_other_parts(self, named: Referent) -> bool:
        """Whether an event with the question's own verb has its people the other way round, or another thing."""
        main = root_of(named.telling.word)
        asked, told = read_wording(self._words, main), read_wording(named.telling.text, main)
        if not (asked.main and told.main) or main in _LIGHT_VERBS:
            return False
        parts = [{(term.root, term.role) for term in each.terms if term.is_name} for each in (asked, told)]
        swapped = {(name, Role.DOER if role == Role.OBJECT else Role.OBJECT) for name, role in parts[1]}
        if len(parts[0] & swapped - parts[1]) > 1 and main not in MUTUAL:
            return True

        def is_told(root: str) -> bool:
            words = (word for word in split_words(self._words) if root_of(word) == root)
            return any(self._likeness(word, named.subject.sentences) >= _SYNONYM for word in words)

        is_plain = len(told.sequence) <= _FEW_WORDS and "that" not in told.sequence
        if not is_plain and any(is_told(term.root) for term in asked.terms):
            return False
        parties = [term for term in told.terms if term.role in (Role.DOER, Role.OBJECT) and not term.is_name]
        has_rival = any(term.root not in self._roots | roots_of(_ANYTHING) for term in parties)
        plain = [term for term in asked.terms if not term.is_name and term.root not in roots_of(_ANYTHING)]
        things = [[term.root for term in plain if term.role == role] for role in (Role.DOER, Role.OBJECT)]
        return has_rival and any(roots and not any(map(is_told, roots)) for roots in things)


@functools.lru_cache(maxsize=5_000)
def roots_of(text: str) -> frozenset[str]:
    """Returns the root of every word of a text."""
    return frozenset(map(root_of, split_words(text)))


@functools.cache
def _sides(table: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    pairs = [line.split("|") for line in table.strip().splitlines()]
    return [(roots_of(one), roots_of(other)) for pair in pairs for one, other in (pair, pair[::-1])]


@functools.lru_cache(maxsize=5_000)
def _timeless_words(text: str) -> list[str]:
    return split_words(without(text, [(each.start, each.end) for each in calendar_phrases(text)]))


@functools.lru_cache(maxsize=5_000)
def _names(text: str, trusts_first: bool) -> dict[str, str]:
    """The root of each name of a person or a place, with its part: a party, an owner, or else its preposition.

    "The Cessna" and "ICU" have other wordings, and do not count. Nor does a first word that is in the dictionary,
    unless `trusts_first`.
    """
    words = _timeless_words(text)
    names, part, is_of_a_thing = {}, _PARTY, False
    for place, word in enumerate(words):
        lower = word.lower()
        is_capitalised = word.isalpha() and word[0].isupper() and not word.isupper() and lower not in FUNCTION_WORDS
        is_common = any(can_be(lower, kind) for kind in ("NOUN", "VERB", "ADJ", "ADV")) or lower in PREPOSITIONS
        if is_capitalised and (place > 0 or trusts_first or not is_common):
            if not is_of_a_thing:
                names[root_of(word)] = _OWNER if words[place + 1 : place + 2] == ["'s"] else part
        elif lower in _DETERMINERS:
            is_of_a_thing = True
        else:
            part = lower if lower in PREPOSITIONS - {"by"} or lower in ("of", "against") else _PARTY
            is_of_a_thing = is_of_a_thing and lower not in FUNCTION_WORDS and not can_be(lower, "VERB")
    return names


def _numbers(text: str) -> set[str]:
    """The figures and single letters that tell one thing from another, as in "Plan 12" and "pump B"."""
    words = _timeless_words(text)
    letters = {word.lower() for word in words[1:] if re.fullmatch("[A-HJ-Z]", word)}
    return letters | {root_of(word) for word in words if any(map(str.isdigit, word))}


def _form_of(number: str) -> str:
    """What two numbers of one kind share: "#" for 12 and 14, and "#.#" for 3.1 and 3.2.1."""
    return "letter" if number.isalpha() else re.sub(r"(\.#)+", ".#", re.sub(r"\d+", "#", number))
