"""Which event some words name. Hypotheses, questions, corrections and the merging of sources all ask here.

Words fit an event only if its people, its numbers, its date and who does what to whom agree with them.
"""

import collections
import enum
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.matching.wording import Role, Term, Wording, read_wording, root_of, split_words
from symtime_jax.times.calendar import HOUR, Civil, Grain, Moment
from symtime_jax.times.phrases import AT, FROM, NAMED, TimePhrase

# Either party may be the subject of these.
_MUTUAL = frozenset({"marry", "divorce", "meet", "merge", "crash"})
_MOST_NAMED = 5


class Closeness(enum.IntEnum):
    """How well some words fit an event, from the worst to the best."""

    CONTRARY = enum.auto()  # They tell of another person, thing, number or day, or have the roles the other way round.
    UNRELATED = enum.auto()
    LOOSE = enum.auto()  # They have its main word, and say more than the text does.
    WITHOUT_MAIN_WORD = enum.auto()  # All of them are among its words, as "the bike" is in "she bought a bike".
    IN_CONTEXT = enum.auto()  # Some of them are only in its sentence, or are what its pronoun stands for.
    PART = enum.auto()  # All of them are among its words, with the main one.
    WHOLE = enum.auto()  # They are its words, in their order and in any tense.


class Candidate(NamedTuple):
    """An event that words may name. `word` is its main word, which an event that a user added lacks."""

    text: str
    word: str = ""
    sentence: str = ""
    date: Moment | None = None


class Match(NamedTuple):
    """The numbers of the candidates that fit best, which may be none or several, and how well they do."""

    numbers: list[int]
    closeness: Closeness


class _Known(NamedTuple):
    """A candidate as it is compared. `antecedents` are the terms that its pronoun may stand for."""

    wording: Wording
    antecedents: Sequence[Term]
    date: Moment | None


class Matcher:
    """Finds events among `candidates`, which come in the order of their telling and are numbered from 0."""

    def __init__(self, candidates: Iterable[Candidate] = ()) -> None:
        self.candidates: list[Candidate] = []
        self._known: list[_Known] = []
        self._by_root: dict[str, set[int]] = collections.defaultdict(set)
        self._by_sentence: dict[str, list[int]] = collections.defaultdict(list)
        self._last_subject: Sequence[Term] = ()
        self._last_person: Sequence[Term] = ()
        for candidate in candidates:
            self.add(candidate)

    def add(self, candidate: Candidate) -> None:
        """Appends a candidate, which is told after all the others."""
        wording, number = read_wording(candidate.text, root_of(candidate.word)), len(self.candidates)
        self.candidates.append(candidate)
        self._known.append(_Known(wording, self._antecedents(wording), candidate.date))
        self._by_sentence[candidate.sentence].append(number)
        for word in split_words(candidate.text):
            self._by_root[root_of(word)].add(number)

    def match(self, words: str) -> Match:
        """The events that a description fits best. One that says more than another is no worse a fit for that."""
        sharing = sorted(set().union(*(self._by_root.get(root_of(word), ()) for word in split_words(words))))
        fits = {number: min(self.closeness(words, number), Closeness.PART) for number in sharing}
        best = max(fits.values(), default=Closeness.UNRELATED)
        return Match([number for number, fit in fits.items() if fit == best > Closeness.UNRELATED], best)

    def quoted(self, words: str, sentence: str = "") -> list[int]:
        """The events that `words` were copied from, whole or in part, or else those that they describe exactly.

        With a `sentence`, only events whose own sentence holds those words count.
        """
        wanted, within = _lower_words(words), " ".join(_lower_words(sentence))
        holding = [self._by_root.get(root_of(word), set()) for word in wanted]
        eligible = [n for n in sorted(set().union(*holding)) if not within or within in self._sentence_of(n)]
        having_all = {n: _lower_words(self.candidates[n].text) for n in eligible if all(n in each for each in holding)}
        if whole := [number for number, own in having_all.items() if own == wanted]:
            return whole
        if parts := [number for number, own in having_all.items() if f" {' '.join(wanted)} " in f" {' '.join(own)} "]:
            return [number for number in parts if self.candidates[number].word.lower() in wanted] or parts
        fits = {number: self.closeness(words, number) for number in eligible}
        best = max(fits.values(), default=Closeness.UNRELATED)
        return [number for number, fit in fits.items() if fit == best > Closeness.LOOSE]

    def closeness(self, words: str, number: int) -> Closeness:
        """How well a description fits the candidate of this number."""
        known = self._known[number]
        return _compare(read_wording(words, known.wording.main), known, self._context(number))

    def could_be_one(self, first: int, second: int) -> bool:
        """Whether two candidates may tell one event: the words of one fit the other, and neither's are contrary."""
        one, other = self._known[first], self._known[second]
        if {one.wording.pronoun, other.wording.pronoun} == {"he", "she"} or _are_other_people(one, other):
            return False
        fits = (
            _compare(one.wording, other._replace(date=None), self._context(second)),
            _compare(other.wording, one._replace(date=None), self._context(first)),
        )
        return (
            one.wording.main == other.wording.main and min(fits) > Closeness.CONTRARY and max(fits) >= Closeness.LOOSE
        )

    def _antecedents(self, wording: Wording) -> Sequence[Term]:
        """A pronoun is taken for the last subject and, if it is "he" or "she", for the last one with a name too."""
        if wording.pronoun:
            return [*self._last_subject, *(self._last_person if wording.pronoun in ("he", "she") else ())]
        if wording.subject_role != Role.UNKNOWN and (subject := wording.in_role(wording.subject_role)):
            self._last_subject = subject
            self._last_person = [term for term in subject if term.is_name and not term.is_owner] or self._last_person
        return ()

    def _context(self, number: int) -> set[str]:
        """The roots in a candidate's sentence that belong to no other event's words."""
        candidate = self.candidates[number]
        if not candidate.sentence:
            return set()
        others = (self.candidates[n].text for n in self._by_sentence[candidate.sentence] if n != number)
        return _roots(candidate.sentence).difference(*(_roots(text) for text in others if text not in candidate.text))

    def _sentence_of(self, number: int) -> str:
        return " ".join(_lower_words(self.candidates[number].sentence))


def only_one(words: str, fitting: Sequence[str], remedy: str) -> None:
    """Raises `InputError` unless `fitting`, the names of the events that `words` fit, holds exactly one."""
    if not fitting:
        raise InputError(f'no event has the words "{words}".')
    if len(fitting) > 1:
        raise InputError(f"{several_fit(words, fitting)} {remedy}")


def several_fit(words: str, names: Sequence[str]) -> str:
    """A sentence that lists the events that some words fit."""
    more = f"; and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f'{len(names)} events fit "{words}": {"; ".join(names[:_MOST_NAMED])}{more}.'


def _compare(asked: Wording, known: _Known, context: set[str]) -> Closeness:
    told = known.wording
    if asked.is_denied and not told.is_denied:
        return Closeness.CONTRARY
    by_time = min((_time_closeness(phrase, known) for phrase in asked.times), default=Closeness.WHOLE)
    if asked.sequence == told.sequence:
        return by_time
    if not asked.main:
        is_among = bool(asked.terms) and {term.root for term in asked.terms} <= set(told.sequence)
        if is_among and not told.main:  # An event that a user added has no main word, so its order stands for roles.
            return min(by_time, Closeness.PART) if _is_in_order(asked, told) else Closeness.CONTRARY
        return min(by_time, Closeness.WITHOUT_MAIN_WORD) if is_among else Closeness.UNRELATED
    return min([by_time, Closeness.PART, *(_term_closeness(term, asked, known, context) for term in asked.terms)])


def _term_closeness(term: Term, asked: Wording, known: _Known, context: set[str]) -> Closeness:
    told = known.wording
    if namesakes := [each for each in told.terms if each.root == term.root]:
        return max(_role_closeness(term, namesake, asked, told) for namesake in namesakes)
    if told.pronoun and term.role in (told.subject_role, Role.UNKNOWN):
        if any(each.root == term.root for each in known.antecedents):
            return Closeness.IN_CONTEXT
        if term.root not in context and term.role != Role.UNKNOWN:
            return Closeness.UNRELATED if known.antecedents or term.is_name else Closeness.LOOSE
    if term.root in context:
        return Closeness.IN_CONTEXT
    if _has_rival(term, asked, told):
        return Closeness.CONTRARY
    return Closeness.UNRELATED if term.is_name or term.is_number else Closeness.LOOSE


def _role_closeness(term: Term, namesake: Term, asked: Wording, told: Wording) -> Closeness:
    """How well a word's part in the description agrees with its part in the event."""
    roles = {term.role, namesake.role}
    if Role.UNKNOWN in roles or told.main in _MUTUAL:
        return Closeness.PART
    if term.is_owner != namesake.is_owner and not _share_a_head(asked, told, term.role):
        return Closeness.CONTRARY if term.is_name or term.role == Role.DOER else Closeness.LOOSE
    if len(roles) == 1 or Role.DOER not in roles:
        return Closeness.PART
    # "The server restarted" fits "Bo restarted the server", but "Bo phoned" does not fit "Ann phoned Bo".
    with_doer = asked if term.role == Role.DOER else told
    may_alternate = Role.OBJECT in roles and not (term.is_name or namesake.is_name or with_doer.in_role(Role.OBJECT))
    return Closeness.IN_CONTEXT if may_alternate else Closeness.CONTRARY


def _share_a_head(asked: Wording, told: Wording, role: Role) -> bool:
    heads = [{term.root for term in each.in_role(role) if not term.is_owner} for each in (asked, told)]
    return not heads[0].isdisjoint(heads[1])


def _has_rival(term: Term, asked: Wording, told: Wording) -> bool:
    """Whether the event has a word of its own in the place of this one, as "pump" is to "valve"."""
    own = (each for each in told.terms if each.root not in asked.sequence)
    return any(
        (term.is_number and each.is_number) or each.role == term.role or Role.UNKNOWN in (each.role, term.role)
        for each in own
    )


def _is_in_order(asked: Wording, told: Wording) -> bool:
    places = [told.sequence.index(term.root) for term in asked.terms]
    return places == sorted(places)


def _time_closeness(phrase: TimePhrase, known: _Known) -> Closeness:
    if phrase.role not in (AT, FROM, NAMED) or known.date is None:
        is_told = any(_fields(phrase) == _fields(each) for each in known.wording.times)
        return Closeness.WHOLE if is_told else Closeness.LOOSE
    date, civil = known.date, Civil.at(known.date.start)
    pairs = [
        (phrase.year, civil.year, date.frame is None),
        (phrase.month, civil.month, date.frame is None and date.grain >= Grain.MONTH),
        (phrase.day, civil.day, date.frame is None and date.grain >= Grain.DAY),
        (phrase.hour and round(phrase.hour * 60) % 720, civil.clock * 60 // HOUR % 720, date.grain >= Grain.MINUTE),
    ]
    stated = [(ours, theirs, is_known) for ours, theirs, is_known in pairs if ours is not None]
    if any(is_known and ours != theirs for ours, theirs, is_known in stated):
        return Closeness.CONTRARY
    return Closeness.WHOLE if all(is_known for _, _, is_known in stated) else Closeness.LOOSE


def _fields(phrase: TimePhrase) -> tuple[float | None, ...]:
    return phrase.year, phrase.month, phrase.day, phrase.hour


def _are_other_people(one: _Known, other: _Known) -> bool:
    names = [
        {term.root for term in each.antecedents or each.wording.in_role(each.wording.subject_role) if term.is_name}
        for each in (one, other)
    ]
    has_pronoun = bool(one.wording.pronoun or other.wording.pronoun)
    is_same_role = one.wording.subject_role == other.wording.subject_role
    return has_pronoun and is_same_role and all(names) and names[0].isdisjoint(names[1])


def _roots(text: str) -> set[str]:
    return set(map(root_of, split_words(text)))


def _lower_words(text: str) -> list[str]:
    return split_words(text.lower())
