"""The forms of a year, a share of one, and longer times."""

import re

from symtime_jax.times.amounts import NUMBER_WORDS
from symtime_jax.times.calendar import Grain
from symtime_jax.times.forms.parts import (
    ORDINAL,
    STAGE,
    Stated,
    follows,
    form,
    number_of,
    precedes,
    stage_of,
)

_BC, _AD = r"(?-i:B\.?C(?:\.?E)?\b)", r"(?-i:A\.?D\b|C\.?E\b)"
FULL_YEAR = r"(?:1\d|20)\d\d\b(?![,.]\d)"
CLAUSE_FOLLOWS = r"(?=[,.;:)]|$| (?:he|she|they|we|I|it|the|a|an|and|at|his|her|their|when|to|with|by)\b| (?-i:[A-Z]))"
_OPENS_BC = rf"\d{{2,3}}(?=(?: to | and |[-–])\d+ ?{_BC})"
LEADS_TO_DATE = r"\b(?:in|of|from|to|until|till|since|by|for|through|during|between|and|or|before|after|around)"


def _words_for(numbers: range) -> str:
    return "(?:" + "|".join(word for word, number in NUMBER_WORDS.items() if number in numbers) + r")\b"


_ONES, _CENTURIES = _words_for(range(1, 10)), _words_for(range(11, 21))
_FROM_TEN = rf"(?:{_words_for(range(20, 100))}(?:[- ]{_ONES})?|{_words_for(range(10, 20))})"
_AND_REST = rf"(?: (?:and )?(?:{_FROM_TEN}|{_ONES}))?"
_YEAR_IN_WORDS = (
    rf"(?:(?:two thousand|one thousand,? {_ONES} hundred|{_CENTURIES}[- ]hundred){_AND_REST}"
    rf"|{_CENTURIES}[- ](?:{_FROM_TEN}|oh?[- ]{_ONES}))(?! hundred| thousand| million)"
)
# "On 2 July, 114 delegates met" has no year.
_YEAR = (
    rf"(?:\d{{1,4}} ?(?:{_BC}|{_AD})|{_AD}\.? ?\d{{1,4}}\b|{FULL_YEAR}|\d{{3}}(?![,.]\d){CLAUSE_FOLLOWS}|{_OPENS_BC})"
)
_THE_YEAR = r"the year (?:of our Lord,? )?"
_BEFORE_WORDS = r"(?:(?:A\.D\.|Anno Domini),? (?=[a-z]))?"
# The year that may stand behind a day, a month or a season, in the group `year`.
OF_YEAR = (
    rf"(?:(?:,? (?:in|of) {_THE_YEAR}|, ?| of (?!\d{{3}} (?![AB]))| ){_BEFORE_WORDS}"
    rf"(?P<year>{_YEAR}|{_YEAR_IN_WORDS}(?! (?![hw]as\b)[a-z]+s\b| people| men)))?"
)

_LABEL = (
    r"\b(?:no\.|number|room|flight|port|suite|box|ticket|order|error|version|build|at|line|page|pp?\.|rule|form|issue"
    r"|sections?|title|exhibit|article)|[a-z]-|[§¶~]|(?<!\d)\d{1,3}-|no\.[ \w]{0,8}-"
)
# The numbers of the statutes and reports that courts cite, and the years: "968 F.2d 1570, 1576 (1st Cir. 1993)".
_CITATION = r"(?:\b(?:U\.S\.C|C\.F\.R|U\.S|S\. ?Ct|Supp|Stat|Id)\.|\. ?\d(?:d|th)|§)(?: ?\d+(?:\(\w+\))*[,-])*"
_LEADS_TO_CITED_YEAR = (
    r"\b(?:Cir|App|Ct)\.|\((?:West|[A-Z][A-Za-z. ]*(?<! c)(?<!\(c)(?<!\(b)(?<!\(d)(?<!ca)\.)"
    r"|(?:\.\w*|§) [\d, n.&-]*\d[a-z]?(?:\(\w+\))* ?\("
)
_FIRST_CITED_YEAR = 1750
_GOES_ON_AS_A_CODE = r"\(\w\)|-\d{1,4}-|-\d(?:\d\d)?\b| (?:WL|U\.S\. Dist|et seq)\b| ?[A-Za-zµ]+/[A-Za-z]"


def year_of(text: str | None) -> Stated:
    """Returns the fields of a year in figures or in words, as the group `year` of `OF_YEAR` holds it."""
    if not text:
        return {}
    if not re.search(r"\d", text):
        return {"year": _year_from_words(text)}
    number = number_of(text)
    return {"year": 1 - number if "B" in text else number, "lacks_era": text.isdigit() and number < 1000}


def _year_from_words(text: str) -> int:
    """Reads "nineteen eighty-seven", "nineteen hundred and five" or "two thousand and four"."""
    first, *rest = re.findall(r"[a-z]+", text.lower())
    year = NUMBER_WORDS[first] * (1000 if rest[0] == "thousand" else 100)
    for word, following in zip(rest, [*rest[1:], ""], strict=True):
        year += NUMBER_WORDS.get(word, 0) * (100 if following == "hundred" else 1)
    return year


def year_in_figures(text: str) -> Stated:
    """Returns the fields of a year of two or four figures."""
    return {"year": int(text), "lacks_century": len(text) == 2}


@form(r"\d{3}|bc|\bad\b|\bce\b|b\.c|a\.d", rf"{STAGE}(?:{_THE_YEAR})?(?<!/)(?P<year>{_YEAR})(?![/%°])")
def _lone_year(match: re.Match[str]) -> Stated | None:
    is_bare_number = match["year"].isdigit() and match[0] == match["year"]
    may_be_cited = is_bare_number and int(match[0]) >= _FIRST_CITED_YEAR and precedes(match, r"\)")
    if may_be_cited and follows(match, _LEADS_TO_CITED_YEAR, reach=48):
        return year_of(match["year"]) | {"is_cited": True}
    if is_bare_number and not _stands_as_year(match):
        return None
    return stage_of(match) | year_of(match["year"])


def _stands_as_year(match: re.Match[str]) -> bool:
    """A bare number is a year only where one is expected, and not if it labels, cites or counts something."""
    if precedes(match, rf"(?: to | and |[-–])\d+ ?{_BC}"):  # The 264 of "264 to 241 BC".
        return True
    if follows(match, _LABEL) or follows(match, _CITATION, reach=48) or precedes(match, _GOES_ON_AS_A_CODE):
        return False
    counts = precedes(
        match,
        r"[ -](?:(?![hw]as\b|this|his|its|thus)[a-z]+[^s\W]s|people|men|women|children|feet|kg|km|m|mg|ml|rpm|ft)\b",
    )
    if counts and not follows(match, r"\b(?:in|the|since)"):
        return False
    if len(match[0]) < 4:
        return follows(match, r"\b(?:in|since|until|by)")
    if follows(match, rf"{LEADS_TO_DATE}|\b(?:the|c\.|circa|about)"):
        return True
    # Punctuation or a determiner sets it off: "(1990)", "her 1990 novel".
    return precedes(match, r"[,.;:)–-]|$| [-–—|A-Z]") or follows(match, r"[(–]|\d-|^|\b(?:a|his|her|its)")


@form(r"teen[- ]|twenty[- ]|thousand|hundred", rf"{STAGE}(?P<named>{_THE_YEAR})?(?P<year>{_YEAR_IN_WORDS})")
def _lone_year_in_words(match: re.Match[str]) -> Stated | None:
    """Reads "in nineteen eighty-seven", but not "in two thousand homes" or "from eleven thirty"."""
    ends_clause = precedes(match, rf"{CLAUSE_FOLLOWS}| (?:after|before|for|in|[a-z]+ed)\b")
    fields = stage_of(match) | year_of(match["year"])
    has_lead = follows(match, r"\b(?:in|since|during)") or (
        re.match(r"(?i)(?:eigh|nine)teen[- ](?!hundred)", match["year"]) and follows(match, LEADS_TO_DATE)
    )
    return fields if match["named"] or "share" in fields or (has_lead and ends_clause) else None


@form(r"\d{4}[-–]\d", r"(?<=(?:1\d|20)\d\d[-–])\d\d\b(?![-/:.]\d)")
def _short_year(match: re.Match[str]) -> Stated | None:
    """Reads the 60 of 1957–60 as 1960."""
    if follows(match, rf"(?:{_LABEL}|{_CITATION}) ?\d{{4}}[-–]", reach=48):
        return None
    first = int(match.string[match.start() - 5 : match.start() - 1])
    return {"year": first // 100 * 100 + int(match[0])} if int(match[0]) > first % 100 else None


@form(r"'\d\d", r"'(\d\d)\b(?!')")
def _clipped_year(match: re.Match[str]) -> Stated | None:
    return year_in_figures(match[1]) if follows(match, LEADS_TO_DATE) else None


@form(r"q[1-4]|quarter", rf"(?:Q([1-4])|the (first|second|third|fourth|last) quarter)(?: of)? ({FULL_YEAR})")
def _quarter(match: re.Match[str]) -> Stated:
    number = 4 if (match[2] or "").lower() == "last" else number_of(match[1] or match[2])
    return {"year": int(match[3]), "share": ((number - 1) / 4 + 0.01 * (number > 1), min(number / 4 + 0.01, 1))}


@form(r"\bh[12] |half of \d", rf"(?:(?-i:H)([12])|the (first|second) half of) ({FULL_YEAR})")
def _half_year(match: re.Match[str]) -> Stated:
    return {"year": int(match[3]), "share": (0, 0.5) if number_of(match[1] or match[2]) == 1 else (0.5, 1)}


@form(
    r"fy ?'?\d|fiscal|financial year",
    rf"(?:(?-i:FY) ?'?|fiscal (?:year )?|financial year )({FULL_YEAR}|\d\d\b)(?:[-–/]\d\d\b)?",
)
def _fiscal_year(match: re.Match[str]) -> Stated:
    """A fiscal year is named for the year in which it starts or ends, so its bounds reach into both neighbours."""
    return year_in_figures(match[1]) | {"share": (-0.75, 1.25)}


@form(r"0'?s", rf"{STAGE}(?:the )?(?:(?P<year>\d{{2,3}}0)|'(?P<short>\d0))'?s\b(?P<bc> {_BC})?")
def _decade(match: re.Match[str]) -> Stated:
    year = int(match["year"] or "19" + match["short"]) + 5
    return stage_of(match) | {"year": -year if match["bc"] else year, "grain": Grain.DECADE}


@form("century", rf"{STAGE}(?:the )?(?P<number>{ORDINAL})[- ]century\b(?: (?:(?P<bc>{_BC})|{_AD}))?")
def _century(match: re.Match[str]) -> Stated:
    year = 100 * number_of(match["number"]) - 50
    return stage_of(match) | {"year": -year if match["bc"] else year, "grain": Grain.CENTURY}
