"""The grammar of the phrases that say when, as regular expressions."""

import re

from symtime_jax.extraction.amounts import AMOUNT, NUMBER_WORDS

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
PARTS_OF_DAY = {"morning": 8, "afternoon": 15, "evening": 19, "night": 22}
ROUGH_HOURS = {"dawn": 6, "daybreak": 6, "sunrise": 6, "sunset": 18, "dusk": 19, "nightfall": 20}
NAMED_HOURS = ROUGH_HOURS | {"noon": 12, "midday": 12, "midnight": 0}

# A month needs its capital, or "may" and "march" would be dates.
_MONTH = rf"(?-i:{'|'.join(MONTHS)}|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)(?!\w)"
_WEEKDAY = rf"(?:{'|'.join(WEEKDAYS)})\b"
_PART = rf"(?:{'|'.join(PARTS_OF_DAY)})\b"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)\b"
_DAY = rf"(?:{_ORDINAL}|\d\d?\b(?![:.]\d))"
_YEAR = r"(?:1\d|20)\d\d\b(?![,.]\d)"
# "On 2 July, 114 delegates met" has no year.
_EARLY_YEAR = r"\d{3}(?=[,.;] |\.?$| (?:AD|CE|BC|he|she|they|the|and)\b)"
_OF_YEAR = (
    rf"(?:(?:, ?| of | )(?:{_YEAR}|{_EARLY_YEAR})|,? (?:of )?(?:that(?: same)?|the (?:same|next|following)) year)"
)
_DATE = (
    rf"(?:(?:{_WEEKDAY},? )?(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY}){_OF_YEAR}?"
    r"|\d{4}-\d\d-\d\d\b)"
)
# "The 25th" is a day unless a noun follows, as in "the 25th anniversary".
_BARE_DAY = (
    rf"(?:{_WEEKDAY},? )?the {_ORDINAL}"
    r"(?=[,.;:]|$| (?:he|she|they|we|I|it|the|a|an|and|at|his|her|their)\b| (?-i:[A-Z]\w+ [a-z]))"
)
_ON_DAY = rf"(?:the (?:early )?{_PART} of )?(?:{_DATE}|{_BARE_DAY}|{_WEEKDAY})(?: {_PART})?"

_HOUR = rf"(?:\d\d?|{'|'.join(word for word, value in NUMBER_WORDS.items() if value <= 12)})"
_MERIDIEM = r"(?:[ap]\.m\b(?:\.(?!$))?|[ap]m\b)"
_CLOCK = (
    rf"(?:{_HOUR}(?:[:.]\d\d(?::\d\d)?)? ?{_MERIDIEM}|\d\d?:\d\d(?::\d\d)?\b(?: hours| hrs)?|\d{{4}} (?:hours|hrs)"
    rf"|(?:half|(?:a )?quarter)[- ](?:past|to) {_HOUR}\b(?: o'clock)?|{_HOUR} o'clock"
    rf"|{_HOUR}(?= in the {_PART}| at night)|(?:{'|'.join(NAMED_HOURS)})\b)"
    rf"(?: in the {_PART}| at night)?(?: local time| (?-i:UTC|GMT|[A-Z]{{1,2}}[SDE]?T)\b)?"
)
_AT_CLOCK = rf"(?:at (?:about |around |approximately |exactly )?|(?:about|around) (?=\d\d?:|{_HOUR} o'clock)){_CLOCK}"
_NEXT_DAY = rf"(?:on )?(?:(?:the )?(?:very )?(?:next|following)|the previous) (?:day\b|{_PART})"
_THAT_DAY = rf"(?:that|that same|the same) {_PART}"
_STAGE = r"(?:(?:early|late|mid)[- ]|the (?:spring|summer|autumn|fall) of )?"
_CLAUSE_FOLLOWS = r"(?=,| (?:he|she|they|we|I|it|the)\b| (?-i:[A-Z]))"

CLOCK = re.compile(rf"\b(?:at|about|around) (?:\w+ly |about |around )?({_CLOCK})", re.IGNORECASE)

# The name of the group that matches is the phrase's form. A `reference` is a date with no preposition of its own.
MENTION = re.compile(
    r"\b(?:(?:early|earlier|late|later|also|then|finally) )?(?:"
    rf"(?P<next_day>(?:{_AT_CLOCK} )?{_NEXT_DAY}(?:,? {_AT_CLOCK})?)"
    rf"|(?P<calendar>{_AT_CLOCK}(?:,? on {_ON_DAY}| {_WEEKDAY}| {_THAT_DAY})?"
    rf"|on {_ON_DAY}(?:,? {_AT_CLOCK})?|in {_STAGE}(?:{_MONTH}(?! {_DAY}){_OF_YEAR}?|{_YEAR})|{_THAT_DAY})"
    r"|(?P<next_unit>(?:in )?the (?:next|following|previous) (?:week|month|year)\b"
    r"|the (?:day|night|week|year) before(?=[,.;]))"
    r"|(?P<next_moment>(?:the next|in another) (?:moment|instant|minute)\b)"
    rf"|(?P<shift>{AMOUNT} (?:later|afterwards?|earlier|previously|(?:before|after)(?=[,.;]))\b)"
    rf"|(?P<wait>^(?:after|(?:in|within)(?= [\w ]{{0,20}}(?:second|moment|minute))) {AMOUNT}{_CLAUSE_FOLLOWS})"
    rf"|(?P<reference>{_DATE}|{_MONTH},? {_YEAR}|(?<=[a-z] ){_YEAR}(?=[,.;]|$)))",
    re.IGNORECASE,
)

# `MENTION` is slow, so it is tried only just ahead of one of these, which every mention holds.
CUE = re.compile(
    rf"\d(?:\d{{3}}|:\d|(?:th|st|nd|rd)\b| ?[apAP]\.?[mM]\b)| (?:{'|'.join(month[:3] for month in MONTHS)})"
    r"|day\b|morning|noon|evening|night|Next |minute|moment"
    r"| (?:o'clock|[ap]\.?m\b|dawn|daybreak|sunrise|sunset|dusk|half.past|quarter|later|afterward|earlier|previous"
    r"|before[,.;]|after[,.;]|next |following |instant|seconds)|^After "
)

# After these a phrase gives no one time: "in 1990 and 1991", "on 4–5 March", "in 1200 BC", "the next day's paper".
UNSETTLED = re.compile(
    r"[-–/]| ?[-–] ?\d|'s| BCE?\b| than\b|, \d{4}"
    rf"|,? (?:and|or|to|through|until) (?:again )?(?:in |on )?(?:\d|{_MONTH}|two\b|so\b)"
)
# Behind these it is part of a longer phrase: "until the next morning", "on Thursdays at 9:30".
GOVERNED = re.compile(
    r"(?:\b(?:for|over|by|until|till|of|from|since|during|within|than|through|to|into|every|spent)|days) $",
    re.IGNORECASE,
)
