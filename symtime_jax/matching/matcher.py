"""Which event some words name. Hypotheses, questions, corrections and the merging of sources all ask here.

Words fit an event only if its people, its numbers, its date and who does what to whom agree with them.
"""

import collections
import enum
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from symtime_jax.core.errors import InputError
from symtime_jax.matching.wording import Role, Term, Wording, read_wording, root_of, split_words
from symtime_jax.times.calendar import MINUTE, Civil, Grain, Moment
from symtime_jax.times.phrases import AT, FROM, NAMED, TimePhrase

# Either party may be the subject of these.
MUTUAL = frozenset({"marry", "divorce", "meet", "merge", "crash"})
_MOST_NAMED = 5
_MINUTES_IN_HALF_A_DAY = 720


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
        self._contexts: dict[int, set[str]] = {}  # Each is worked out when it is first needed.
        self._last_subject: Sequence[Term] = ()
        self._last_person: Sequence[Term] = ()
        for candidate in candidates:
            self.add(candidate)

    def add(self, candidate: Candidate) -> None:
        """Appends a candidate, which is told after all the others."""
        wording = read_wording(candidate.text, root_of(candidate.word))
        number = len(self.candidates)
        self.candidates.append(candidate)
        self._known.append(_Known(wording, self._antecedents(wording), candidate.date))
        for neighbour in self._by_sentence[candidate.sentence]:
            self._contexts.pop(neighbour, None)
        self._by_sentence[candidate.sentence].append(number)
        for word in split_words(candidate.text):
            self._by_root[root_of(word)].add(number)

    def match(self, words: str) -> Match:
        """Returns the events that a description fits best.

        An event that says more than the description is no worse a fit for that, so the closeness is at most `PART`.
        """
        sharing = self._with_any_of(split_words(words))
        fits = {number: min(self.closeness(words, number), Closeness.PART) for number in sharing}
        return _best_of(fits, better_than=Closeness.UNRELATED)

    def quoted(self, words: str, sentence: str = "") -> list[int]:
        """Returns the events that `words` were copied from, whole or in part, or else those that they describe exactly.

        With a `sentence`, only events whose own sentence holds those words count.
        """
        if copied_from := self.copied(words, sentence):
            return copied_from
        sharing = self._in_sentence(self._with_any_of(_lower_words(words)), sentence)
        return _best_of({number: self.closeness(words, number) for number in sharing}, Closeness.LOOSE).numbers

    def copied(self, words: str, sentence: str = "") -> list[int]:
        """Returns the events that `words` were copied from, whole or in part. `sentence` is as for `quoted`."""
        wanted = _lower_words(words)
        return self._copied_from(wanted, self._in_sentence(self._with_all_of(wanted), sentence))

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
        share_main_word = one.wording.main == other.wording.main
        return share_main_word and min(fits) > Closeness.CONTRARY and max(fits) >= Closeness.LOOSE

    def _in_sentence(self, numbers: Iterable[int], sentence: str) -> list[int]:
        within = _in_lower_words(sentence)
        return [number for number in numbers if not within or within in self._sentence_of(number)]

    def _with_root_of(self, word: str) -> set[int]:
        return self._by_root.get(root_of(word), set())

    def _with_any_of(self, words: Iterable[str]) -> list[int]:
        """The candidates that share a root with any of the words, in order."""
        return sorted(set().union(*map(self._with_root_of, words)))

    def _with_all_of(self, words: Iterable[str]) -> list[int]:
        """The candidates that have the root of each of the words, in order. The rarest root is looked up first."""
        holders = sorted(map(self._with_root_of, words), key=len)
        return sorted(set.intersection(*holders)) if holders else []

    def _copied_from(self, wanted: list[str], having_all: Sequence[int]) -> list[int]:
        """Those of `having_all` whose words are exactly `wanted`, or else those that hold them in a row.

        If some of the latter have their main word among `wanted`, only those are returned.
        """
        own_words = {number: _lower_words(self.candidates[number].text) for number in having_all}
        whole = [number for number in having_all if own_words[number] == wanted]
        if whole:
            return whole
        in_part = [number for number in having_all if _holds_in_a_row(own_words[number], wanted)]
        with_main_word = [number for number in in_part if self.candidates[number].word.lower() in wanted]
        return with_main_word or in_part

    def _antecedents(self, wording: Wording) -> Sequence[Term]:
        """The terms that the next candidate's pronoun may stand for. If it has a subject instead, that is remembered.

        A pronoun is taken for the last subject and, if it is "he" or "she", for the last one with a name too.
        """
        if wording.pronoun in ("he", "she"):
            return [*self._last_subject, *self._last_person]
        if wording.pronoun:
            return list(self._last_subject)
        subject = [] if wording.subject_role == Role.UNKNOWN else wording.in_role(wording.subject_role)
        if subject:
            self._last_subject = subject
            names = [term for term in subject if term.is_name and not term.is_owner]
            self._last_person = names or self._last_person
        return ()

    def _context(self, number: int) -> set[str]:
        """The roots in a candidate's sentence that belong to no other event's words."""
        candidate = self.candidates[number]
        if not candidate.sentence:
            return set()
        if number not in self._contexts:
            context = _roots(candidate.sentence)
            for neighbour in self._by_sentence[candidate.sentence]:
                text = self.candidates[neighbour].text
                if neighbour != number and text not in candidate.text:
                    context -= _roots(text)
            self._contexts[number] = context
        return self._contexts[number]

    def _sentence_of(self, number: int) -> str:
        return _in_lower_words(self.candidates[number].sentence)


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


def _best_of(fits: Mapping[int, Closeness], better_than: Closeness) -> Match:
    """The candidates that fit best, or none of them if even that fit is no better than `better_than`."""
    best = max(fits.values(), default=Closeness.UNRELATED)
    numbers = [number for number, fit in fits.items() if fit == best] if best > better_than else []
    return Match(numbers, best)


def _holds_in_a_row(words: Sequence[str], wanted: Sequence[str]) -> bool:
    return f" {' '.join(wanted)} " in f" {' '.join(words)} "


def _compare(asked: Wording, known: _Known, context: set[str]) -> Closeness:
    """How well a description fits a candidate. It fits only as well as its worst word or time does."""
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
    by_term = [_term_closeness(term, asked, known, context) for term in asked.terms]
    return min(by_time, Closeness.PART, *by_term)


def _term_closeness(term: Term, asked: Wording, known: _Known, context: set[str]) -> Closeness:
    """How well one word of a description fits a candidate, its pronoun, or the rest of its sentence."""
    told = known.wording
    namesakes = [each for each in told.terms if each.root == term.root]
    if namesakes:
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
    if Role.UNKNOWN in roles or told.main in MUTUAL:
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
    """How well a time in a description agrees with the candidate's date, or else with the times in its words."""
    if phrase.role not in (AT, FROM, NAMED) or known.date is None:
        is_told = any(_fields(phrase) == _fields(each) for each in known.wording.times)
        return Closeness.WHOLE if is_told else Closeness.LOOSE
    date, civil = known.date, Civil.at(known.date.start)
    has_year = date.frame is None
    # Clock times are compared in minutes within half a day, since either may lack its am or pm.
    asked_minute = None if phrase.hour is None else round(phrase.hour * 60) % _MINUTES_IN_HALF_A_DAY
    told_minute = civil.clock // MINUTE % _MINUTES_IN_HALF_A_DAY
    closeness = Closeness.WHOLE
    for asked, told, is_known in (
        (phrase.year, civil.year, has_year),
        (phrase.month, civil.month, has_year and date.grain >= Grain.MONTH),
        (phrase.day, civil.day, has_year and date.grain >= Grain.DAY),
        (asked_minute, told_minute, date.grain >= Grain.MINUTE),
    ):
        if asked is None:
            continue
        if not is_known:
            closeness = Closeness.LOOSE
        elif asked != told:
            return Closeness.CONTRARY
    return closeness


def _fields(phrase: TimePhrase) -> tuple[float | None, ...]:
    return phrase.year, phrase.month, phrase.day, phrase.hour


def _are_other_people(one: _Known, other: _Known) -> bool:
    """Whether a pronoun in one candidate stands for somebody other than the other's subject, going by their names."""
    has_pronoun = one.wording.pronoun or other.wording.pronoun
    if not has_pronoun or one.wording.subject_role != other.wording.subject_role:
        return False
    names, other_names = _subject_names(one), _subject_names(other)
    return bool(names and other_names) and names.isdisjoint(other_names)


def _subject_names(known: _Known) -> set[str]:
    subject = known.antecedents or known.wording.in_role(known.wording.subject_role)
    return {term.root for term in subject if term.is_name}


def _roots(text: str) -> set[str]:
    return set(map(root_of, split_words(text)))


def _lower_words(text: str) -> list[str]:
    return split_words(text.lower())


@functools.lru_cache(maxsize=20_000)  # Each correction looks through the same sentences.
def _in_lower_words(text: str) -> str:
    return " ".join(_lower_words(text))
