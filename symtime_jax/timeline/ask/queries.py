"""Reads a question into queries: the ways in which it might be answered, each with the words that name its events."""

import enum
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from symtime_jax.core import order_words
from symtime_jax.core.errors import InputError
from symtime_jax.core.hypotheses import MAX_EVENT_CHARACTERS, as_typed, clean_text
from symtime_jax.matching.lemmas import can_be
from symtime_jax.syntax.words import content_words
from symtime_jax.times.phrases import TimePhrase, find_time_phrases

EXAMPLE = "Did the alarm ring before the guard arrived?"
HELPER = "(?:did|does|do|was|were|is|are|had|has|have|will|would|could|can|must|should)"
_RELATIONS = {
    "before": rf"{order_words.BEFORE}|preced(?:e[ds]?|ing)|predate[ds]?|by the time|in advance of"
    r"|earlier (?:\w+ ){1,3}than",
    "after": rf"{order_words.AFTER}|follow(?:ed|s)?|since|later (?:\w+ ){{1,3}}than",
    "during": r"during|while|whilst|when|at the (?:same )?time (?:as|of|that)"
    r"|overlap(?:ped|s)?(?: with)?|coincide[ds]? with",
}
_RELATION = r"\b(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _RELATIONS.items()) + r")\b"
_RANKS = {"by the time": 0, "before": 1, "after": 1}  # Where a question has several cues, these are likeliest to count.
_HEDGE = "(?:about|roughly|approximately|around|exactly|at least|at most)"
_LEAD_IN = (
    rf"(?:(?:please|so|and|{_HEDGE}|tell me|do you know|can you tell me),? "
    r"|(?:according to|going by|by|in) [^,]+, (?=(?:\w+ )?(?:how|when|what (?:\w+ )?(?:date|day|time|year|month))\b))*"
)
_UNITS = "(?:seconds|minutes|hours|days|nights|weeks|months|years|decades)"
_HOW_LONG = (
    rf"(?:(?:for|after|within|by|over|in) )?(?:{_HEDGE} )?(?:how (?:long|soon|quickly|fast|late|early|far apart"
    rf"|far(?= (?:into|in advance|ahead|behind|back))|much (?:(?:\w+ )?time|later|earlier|longer|sooner|notice|warning)"
    rf"|many (?:\w+ )?{_UNITS})|what (?:(?:was|is) the (?:\w+ )?)?"
    r"(?:duration|length|gap|delay|interval|term|(?:span|period)(?= of time| did)|time(?= between| to ))"
    r"(?: of(?: time)?)?),?"
)
_WHEN = (
    rf"(?:{_HEDGE} )?(?:(?P<by>by|until|till) |since |from |on |at |in |during |for |as of )?(?:{_HEDGE} )?"
    r"(?:when|(?:what|which) (?:calendar |exact |local |clock |UTC |GMT )?(?P<grain>date|day|time|hour|year|month)s?"
    r"(?: and (?P<second_grain>\w+)| of (?:the )?\w+)?"
    r"|what (?:was|is) the (?:calendar |exact )?(?P<named_grain>date|day|time|year|month)(?: of| for)?)"
    rf"(?:, [^,]+,(?= {HELPER} ))?"
)
_DEADLINE = r"what (?:was|is) (the .*\b(?:deadline|date|last day)\b.*|.+'s date of .+)"
_HAPPENED = (
    r"(?:else |all |events? |things? )?(?:happen(?:ed|s)|came|comes|occur(?:red|s)|t(?:ook|akes) place|began|was"
    r"|went on|was (?:done|going on|happening)|will happen)"
)
_EDGE = r"(?P<edge>first|last|earliest|latest|most recent(?:ly)?|final|(?:at|in) the (?:start|beginning|end))"
_LATER, _EARLIER = "after|past|since|following|into|behind", "before|prior to|ahead of|in advance of"
_BETWEEN_TWO = r"\b(?:and|to|until|till|from)\b"
_SUBJECT_OPENERS = frozenset({"the", "a", "an", "he", "she", "it", "they", "we", "his", "her", "its", "their", "our"})
_NO_EVENT = frozenset({"happen", "happened", "occur", "occurred", "take", "took", "place", "last", "there", "anything"})

Split = tuple[str, re.Match[str], str]  # The words before a cue, the cue, and the words behind it.


class Need(enum.StrEnum):
    """What an answer needs of an event."""

    PLACE = enum.auto()  # Only its place in the order.
    DATE = enum.auto()
    START = enum.auto()  # The date of the event that opens what the words name.
    END = enum.auto()  # The date of the event that closes it.
    LENGTH = enum.auto()  # Words that say how long it lasts.
    OFFSET = enum.auto()  # Words that say how long after or before another it is.

    @property
    def is_amount(self) -> bool:
        """Whether the answer is an amount that the text states."""
        return self in (Need.LENGTH, Need.OFFSET)


class Way(enum.StrEnum):
    """A way to work out an answer."""

    WHEN = enum.auto()  # Its option is the grain that is asked for, or "by".
    LENGTH = enum.auto()
    OFFSET = enum.auto()
    APART = enum.auto()  # Its option is "ordered" if the first part is expected to be the earlier.
    SPAN = enum.auto()  # From the event that opens something to the one that closes it.
    ORDER = enum.auto()  # Its option is "before", "after" or "during".
    WHICH = enum.auto()  # Its option is "first" or "last".
    AT_TIME = enum.auto()  # Whether an event is at, before or after a date. Its option is the words of that time.
    # What happened "before", "after", "between", "during" or "at" events, or on the "eve", "day" or "morrow" of one.
    AROUND = enum.auto()
    PERIOD = enum.auto()  # What happened at a date. Its option is the question.
    EDGE = enum.auto()  # What happened "first" or "last".

    @property
    def is_amount(self) -> bool:
        """Whether it answers "how long"."""
        return self in (Way.LENGTH, Way.OFFSET, Way.APART, Way.SPAN)


class Slot(NamedTuple):
    """The words of a question that name one event, and what is needed of that event."""

    words: str
    need: Need


class TimeQuery(NamedTuple):
    """One reading of a question. `Way` says what the option of each is."""

    way: Way
    slots: tuple[Slot, ...]
    option: str = ""


def read_question(question: str) -> list[TimeQuery]:
    """Returns the readings of a question's first form, the likeliest first. Raises `InputError` if it has none."""
    text = as_typed(clean_text(question, "the question", 2 * MAX_EVENT_CHARACTERS, trailing="?. "))
    text = re.sub(r"(?i)\b(what|when)'s\b", r"\1 is", text)
    forms: dict[str, Callable[[re.Match[str]], Iterator[TimeQuery]]] = {
        rf"{_HOW_LONG} (?P<rest>.+)": lambda match: _amount(match["rest"]),
        rf"(?:once|after|when|from) (?P<mark>[^,]+), {_HOW_LONG} (?P<rest>.+)": _amount_since,
        rf"(?P<event>.+?),? {_HOW_LONG}(?P<rest>(?: .+)?)": lambda match: _amount(match["event"] + match["rest"]),
        rf"(?:what|which) (?:{_HAPPENED} |(?:was|is) the ){_EDGE}(?: events?| thing(?: \w+ \w+)?| entry)?": _edge,
        rf"(?:what|which) (?:one )?(?:{_HAPPENED} )?{_EDGE}[,:]? (?P<rest>.+ or .+)": _which,
        rf"(?:what|which) (?:one )?{_HAPPENED} (?P<edge>earlier|later)[,:]? (?P<rest>.+ or .+)": _which,
        rf"(?P<rest>{HELPER} .+ or .+?)(?: come| happen)? (?P<edge>first|last|earlier|later)": _which,
        rf"{_WHEN} (?P<rest>.+)": _when,
        rf"(?P<rest>.+?),? {_WHEN}": _when,
        _DEADLINE: lambda match: iter([_when_query(match[1], "")]),
        r"(?:(?:on|in|at) [^?]+, )?(?:what|which|who|list|show|summari[sz]e|describe)\b.+": _what_happened,
        r"(?:is it true that )?(?!(?:who|why|how|what|where|which)\b)(?P<rest>.+)": _whether,
    }
    for form, read in forms.items():
        match = re.fullmatch(_LEAD_IN + form, text, re.IGNORECASE)
        queries = [query for query in read(match) if _names_events(query)] if match else []
        if queries:
            return queries
    raise InputError(f"{text[:80]!r} asks nothing about time that can be answered. Ask, for example: {EXAMPLE}")


def amount_slots(question: str, queries: Sequence[TimeQuery]) -> tuple[Slot, TimeQuery | None]:
    """Returns a slot for the amount that a "how long" asks for, and the likeliest reading of its two ends, if any."""
    ends = next((query for query in queries if query.way in (Way.APART, Way.SPAN)), None)
    return Slot(as_typed(question).rstrip("?. "), Need.LENGTH), ends


@functools.lru_cache(maxsize=5_000)
def calendar_phrases(text: str) -> list[TimePhrase]:
    """Returns the phrases that name a date, a weekday or a clock time, and so do not count from another time."""
    return [
        phrase
        for phrase in find_time_phrases(text)
        if phrase.shift is None
        and (phrase.year or phrase.month or phrase.day or phrase.weekday is not None or _has_clock(phrase))
    ]


def _has_clock(phrase: TimePhrase) -> bool:
    return phrase.hour is not None and not phrase.hour_is_rough


def _names_events(query: TimeQuery) -> bool:
    return all(set(content_words(slot.words)) - {"between", "until"} for slot in query.slots)


def _is_only_a_time(words: str) -> bool:
    phrases = calendar_phrases(f"on {words}")
    rest = f"on {words}"[: phrases[0].start] + f"on {words}"[phrases[-1].end :] if phrases else words
    return bool(phrases) and not content_words(rest)


def _opens_with_a_time(question: str) -> bool:
    """Whether the first thing that "what happened" is asked of is a time, as in "between 9:00 and 9:30 that day"."""
    phrases = calendar_phrases(question)
    before = content_words(question[: phrases[0].start]) if phrases else []
    return bool(phrases) and (_NO_EVENT | {"what", "went", "going", "between"}).issuperset(before)


def _splits(text: str, cue: str) -> Iterator[Split]:
    """Yields the words on either side of each place where `cue` matches, with that match between them."""
    for match in re.finditer(cue, text, re.IGNORECASE):
        left, right = text[: match.start()].strip(" ,"), text[match.end() :].strip(" ,")
        if not left and "," in right:  # "Before the trial, did she leave?"
            right, _, left = (part.strip() for part in right.partition(","))
        yield left, match, right


def _when(match: re.Match[str]) -> Iterator[TimeQuery]:
    if re.search(rf"(?i), {HELPER} ", match["rest"]):  # "When he came, had she left?"
        return
    grains = [each.lower() for each in match.group("grain", "second_grain", "named_grain") if each]
    grain = next((each for each in ("time", "hour", "date", "day", "month", "year") if each in grains), "")
    preposition = (match["by"] or "").lower()
    words = f"{match['rest']} end" if preposition in ("until", "till") else match["rest"]
    option = "by" if preposition == "by" else {"date": "day", "hour": "time"}.get(grain, grain)
    yield _when_query(words, option)


def _when_query(words: str, option: str) -> TimeQuery:
    is_deadline = re.search(r"(?i)\b(?:deadline|last day|closing date|due$)", words)
    return TimeQuery(Way.WHEN, (Slot(words, Need.DATE),), "by" if is_deadline else option)


def _amount(words: str) -> Iterator[TimeQuery]:
    """Reads "how long": as the time between two events, as an amount that the text states, or from start to end."""
    rest = re.sub(r"(?i)^(?:did|does|will) it take (?:for |to )?", "did ", words)
    pairs = [query for query in _pairs(rest) if _names_events(query)]
    yield from pairs
    opens_with_cue = re.match(rf"(?i)(?:\w+ ){{0,2}}(?:{_LATER}|{_EARLIER}|between|separated?)\b", rest)
    if pairs or opens_with_cue:
        yield TimeQuery(Way.OFFSET, (Slot(rest, Need.OFFSET),))
    if not opens_with_cue:
        words = re.sub(
            r"(?i)(?: (?:last|take|go on|run))?(?: for| to finish| altogether| in total| in all)?$", "", rest
        )
        yield TimeQuery(Way.LENGTH, (Slot(words, Need.LENGTH),))
        yield TimeQuery(Way.SPAN, (Slot(words, Need.START), Slot(words, Need.END)), "ordered")


def _amount_since(match: re.Match[str]) -> Iterator[TimeQuery]:
    """Reads "Once the cause was known, how long did it take to mend?"."""
    event = re.sub(r"(?i)^(?:(?:did it take|was it|passed) )?(?:(?:for|to|until|before) )?", "", match["rest"])
    yield _apart(match["mark"], event)
    yield TimeQuery(Way.OFFSET, (Slot(f"{event} after {match['mark']}", Need.OFFSET),))


def _apart(first: str, second: str, need: Need = Need.DATE, option: str = "ordered") -> TimeQuery:
    return TimeQuery(Way.APART, (Slot(first, need), Slot(second, Need.DATE)), option)


def _pairs(rest: str) -> Iterator[TimeQuery]:
    """Yields each way to read two events, the earlier first, out of the words behind "how long"."""
    between = re.search(r"(?i).*\bbetween (.+)", rest) or re.search(r"(?i)\b(?:from|separate[ds]?) (.+)", rest)
    if between := between or re.fullmatch(r"(?i)(?:were|are) ((?:(?!\b(?:before|after|until)\b).)+)", rest):
        if both := re.match(r"(?i)(.*)\b(?:two|first and (?:the )?second) (.+)", between[1]):
            yield _apart(f"{both[1]}first {both[2]}", f"{both[1]}second {both[2]}")
        cues = r"\b(?:and|from)\b" if between[0].lower().startswith(("were", "are")) else _BETWEEN_TWO
        for first, _, second in sorted(_splits(between[1], cues), key=_misfit_between_two):
            yield _apart(first, second, option="")

    if fronted := re.match(rf"(?i)(?:(?P<later>{_LATER})|{_EARLIER}) (?P<both>.+)", rest):
        for mark, helper, event in sorted(_splits(fronted["both"], rf"\b{HELPER}\b"), key=_misfit_as_main_verb):
            event = re.sub(r"(?i)^(?:did it take|was it) (?:for |to |before |until )?", "did ", f"{helper[0]} {event}")
            yield _apart(mark, event) if fronted["later"] else _apart(event, mark)
        return
    for event, _, mark in _splits(rest, r"\b(?:after|once|since)\b"):
        for earlier, _, later in _splits(mark, r"\b(?:before|until)\b"):  # "Did she wait after A before B?"
            yield _apart(earlier, later)
        yield _apart(mark, event)
    for state, _, mark in _splits(rest, r"\b(?:before|until|when|by the time)\b"):
        yield _apart(state, mark, Need.START)


def _misfit_between_two(split: Split) -> int:
    """Ranks the words that may part two events. "To" is often part of one, above all before a verb."""
    _, cue, right = split
    if cue[0].lower() != "to":
        return 0
    return 1 if re.match(r"(?:the|an?|his|her|its|their|\w+ing)\b", right) else 2


def _misfit_as_main_verb(split: Split) -> int:
    """Ranks the helpers that may open the main clause. In "after it was sold was he told", a subject must follow."""
    _, helper, right = split
    if helper[0].lower() in ("did", "does", "do", "will"):
        return 0
    word = right.partition(" ")[0]
    has_subject = word in _SUBJECT_OPENERS or word[:1].isupper()
    return 1 if has_subject else 3 if can_be(word, "VERB") or word.endswith("ed") else 2


def _edge(match: re.Match[str]) -> Iterator[TimeQuery]:
    yield TimeQuery(Way.EDGE, (), _first_or_last(match["edge"]))


def _which(match: re.Match[str]) -> Iterator[TimeQuery]:
    for first, _, second in _splits(match["rest"], r"\bor\b"):
        yield TimeQuery(Way.WHICH, (Slot(first, Need.PLACE), Slot(second, Need.PLACE)), _first_or_last(match["edge"]))


def _first_or_last(words: str) -> str:
    return "first" if re.search(r"(?i)first|earl|start|beginning", words) else "last"


def _what_happened(match: re.Match[str]) -> Iterator[TimeQuery]:
    text = match[0]
    around = re.search(
        r"(?i)\b(?:(?P<eve>the (?:day before|eve of))|(?P<morrow>the day (?:after|following))"
        r"|(?P<before>before|prior to)|(?P<after>after|followed|following|since)|(?P<between>between)"
        r"|(?P<during>during|while|when)|(?P<day>(?:on )?the (?:same )?(?:day|date)(?: of| that| as| when)?)) (.+)",
        text,
    )
    if around is None or _is_only_a_time(around[8]) or _opens_with_a_time(text):
        occasion = re.match(rf"(?i)what {_HAPPENED} (?:on|at|in) (.+)", text)
        if calendar_phrases(text):
            yield TimeQuery(Way.PERIOD, (), text)
        elif occasion:
            yield TimeQuery(Way.AROUND, (Slot(occasion[1], Need.PLACE),), "at")
        return
    cue = next(name for name, words in around.groupdict().items() if words)
    if cue == "between":
        for first, _, second in _splits(around[8], r"\band\b"):
            yield TimeQuery(Way.AROUND, (Slot(first, Need.PLACE), Slot(second, Need.PLACE)), cue)
    elif cue == "day" and calendar_phrases(text):
        yield TimeQuery(Way.PERIOD, (), text)
    else:
        yield TimeQuery(
            Way.AROUND, (Slot(around[8], Need.DATE if cue in ("eve", "day", "morrow") else Need.PLACE),), cue
        )


def _whether(match: re.Match[str]) -> Iterator[TimeQuery]:
    text = re.sub(r"(?i)(.+) and (.+) (overlap|(?:happen )?at the same time)$", r"\1 during \2", match["rest"])
    has_two_events = False
    splits = sorted(_splits(text, _RELATION), key=lambda split: _RANKS.get(split[1][0].lower(), 2))
    if not splits and re.search(r"(?i)^had\b|\b(?:still|already)\b", text) and not calendar_phrases(text):
        cues = r"\b(?P<before>by)\b", r"\b(?P<during>at)\b", r"\b(?P<during>on)\b"  # "Had he left by the trial?"
        splits = [split for cue in cues for split in _splits(text, cue)]
    for first, cue, second in splits:
        relation = str(cue.lastgroup)
        if cue[0].lower().startswith(("when", "at")) and _asks_if_over(first):
            relation = "before"
        if _is_only_a_time(second):
            yield TimeQuery(Way.AT_TIME, (Slot(first, Need.DATE),), f"{relation} {second}")
        else:
            yield TimeQuery(Way.ORDER, (Slot(first, Need.PLACE), Slot(second, Need.PLACE)), relation)
        has_two_events = True
    if not has_two_events and (phrases := calendar_phrases(text)):
        start, end = phrases[0].start, phrases[-1].end
        words = f"{text[:start]} {text[end:]}".strip(" ,")
        if _NO_EVENT.issuperset(content_words(words)):  # "Did anything happen on 5 May?"
            yield TimeQuery(Way.PERIOD, (), text)
        else:
            yield TimeQuery(Way.AT_TIME, (Slot(words, Need.DATE),), text[start:end])


def _asks_if_over(words: str) -> bool:
    """Whether the words before "when" ask if something had happened by then, and not if it was going on."""
    is_past = re.search(rf"(?i)^had\b|\b(?:already|yet|{order_words.ENDING}|over$)\b", words)
    return bool(is_past) and not re.search(r"(?i)\bstill\b", words)
