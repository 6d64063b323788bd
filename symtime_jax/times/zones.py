"""Time zones as people write them, and how far east of Greenwich each is on a given day."""

import datetime
import re
import zoneinfo

Zone = int | str  # Seconds east of Greenwich, or the IANA name of a region whose clocks change with the season.

# Hours east. CST, IST and BST have several meanings: these are North America's, India's and Britain's.
_FIXED = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"WAT": 1, "SAST": 2, "PKT": 5, "IST": 5.5, "ICT": 7, "WIB": 7, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3},
    **{"NST": -3.5, "NDT": -2.5, "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5},
    **{"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
}
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
    "AKT": "America/Anchorage",
}
_INITIALS = {"eastern": "E", "central": "C", "mountain": "M", "pacific": "P", "alaska": "AK"}
_IN_WORDS = {
    **{"coordinated universal": "UTC", "universal": "UTC", "greenwich mean": "GMT", "british summer": "BST"},
    **{"central european": "CET", "central european summer": "CEST", "india standard": "IST", "japan standard": "JST"},
    **{"atlantic standard": "AST", "atlantic daylight": "ADT", "hawaii standard": "HST"},
    **{"hawaii-aleutian standard": "HST", "alaskan standard": "AKST", "alaskan daylight": "AKDT"},
}
_SEASONS = {"standard": "S", "daylight": "D"}

# A regular expression with no groups, for use with re.IGNORECASE: "PDT", "UTC+2" or "eastern daylight time".
ZONE_NAME = (
    r"(?:(?-i:UTC|GMT)[+−-]\d\d?(?::?\d\d)?(?![\d:])"
    rf"|(?-i:{'|'.join([*_FIXED, *_REGIONS])})\b"
    rf"|(?:{'|'.join(_INITIALS)})(?: standard| daylight(?: savings?)?)? time\b"
    rf"|(?:{'|'.join(_IN_WORDS)}) time\b"
    r"|(?-i:Eastern|Pacific)\b(?! (?-i:[A-Z])))"
)
# What follows a clock time that is in a zone of its own, if `ZONE_NAME` has not taken it.
UNKNOWN_ZONE = re.compile(r" \(?([A-Z]{1,3}[SD]T|[A-Z]{2}T|(?:[A-Z]\w+ ){1,2}time)\b")


def read_zone(text: str) -> Zone:
    """The zone that a name or some figures stand for, such as `PT`, `Pacific time`, `UTC+2`, `Z` or `-0530`."""
    text = _IN_WORDS.get(text.lower().removesuffix(" time"), text)
    region, *others = text.lower().split()
    if region in _INITIALS:
        text = _INITIALS[region] + "".join(_SEASONS.get(word, "") for word in others) + "T"
    name = re.sub(r"[^A-Z]", "", text)
    if name in _REGIONS:
        return _REGIONS[name]
    return round(_FIXED.get(name, 0) * 3600) + seconds_in_figures(text)


def seconds_in_figures(text: str) -> int:
    """Returns the seconds east of Greenwich that an offset such as `Z`, `+2`, `-0530` or `+05:30` stands for."""
    figures = re.sub(r"\D", "", text) or "0"
    hours, minutes = (figures, "0") if len(figures) < 3 else (figures[:-2], figures[-2:])
    return (int(hours) * 3600 + int(minutes) * 60) * (-1 if re.search("[-−]", text) else 1)


def seconds_east(region: str, local_time: datetime.datetime) -> int:
    """How far a region's clocks are ahead of Greenwich's when they show `local_time`."""
    offset = zoneinfo.ZoneInfo(region).utcoffset(local_time) or datetime.timedelta()
    return round(offset.total_seconds() / 60) * 60
