"""The lines of a text, and what a line's own look says of it."""

import dataclasses
import re
from collections.abc import Iterable

from symtime_jax.core.blocks import Kind
from symtime_jax.documents.markup import MONTH
from symtime_jax.documents.traced import Traced
from symtime_jax.syntax.sentences import without
from symtime_jax.times.phrases import find_time_phrases

LONGEST_HEADING = 60  # Characters.
SOFT_HYPHEN = "\u00ad"

BULLET = re.compile(r"(?:[-+·•‣◦▪–●○■\uf0b7]|\*{1,3}|\(?\d{1,3}[.)]|\(?[a-z]\))(?: \[[ xX]\])? ")
STAMP = re.compile(
    rf"[\[(]?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d|\d\d?:\d\d|{MONTH} \d\d? \d\d:"
    rf"|(?:\d\d? )?(?:{MONTH} )?(?:\d\d?,? )?\d{{4}} ?[:–—-] )"
)
_LINE = re.compile(r"[^\n\f]*(?:[\n\f]|$)")
_QUOTE_MARKS = re.compile(r"(?: {0,3}>(?![\d=]))+ ?")
_SPACES = re.compile(r"\s{2,}|[^\S ]")
_STOP = re.compile(r"""(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<! v)[.!?…]["'”’)\]]*$""")
# A line that ends with one of these goes on in the next.
_UNFINISHED = re.compile(
    r"(?:[,;(\u00ad-]|\b(?:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|that|last|next|this|his|her|its|their"
    r"|our|my|was|were|had|has|have|is|are|who|which|when|after|before|until|Mrs?\.|Ms\.|Dr\.|v\.))$"
)
_GREETING = re.compile(r"(?:(?:Dear|Hi|Hello|Thanks|Best|Kind|Yours|Regards)\b.{0,40}|\w+),")
_KEEPS_HYPHEN = re.compile(
    r"(?:\b(?:self|well|ill|long|short|non|half|high|low|full|part|year|cross|third|\w+ty|\d+)|\w-\w+)-$", re.I
)


@dataclasses.dataclass
class Line(Traced):
    """A line of a text, or several that have been joined.

    Attributes:
        indent: The width of the white space that stood before it.
        quote_depth: The number of marks of quotation that stood before it.
        follows_gap: Whether an empty line stands above it.
        opens_page: Whether it is the first of a page.
        continues: Whether it goes on from the line above, if the look of the page settles that.
        is_footnote: Whether it belongs to a footnote.
        cells: Its cells, if it is a table's row.
    """

    indent: int = 0
    quote_depth: int = 0
    follows_gap: bool = False
    opens_page: bool = False
    continues: bool | None = None
    is_footnote: bool = False
    kind: Kind = Kind.PROSE
    level: int = 0
    cells: list[Traced] = dataclasses.field(default_factory=list)

    @property
    def has_stop(self) -> bool:
        """Whether it ends as a sentence does."""
        return has_stop(self.text)

    @property
    def is_unfinished(self) -> bool:
        """Whether it ends with a word or a mark that no sentence ends with."""
        return is_unfinished(self.text)

    def extend(self, other: "Line") -> None:
        """Appends the line below, and mends a word that a hyphen broke between the two."""
        joint = _joint(self.text, other.text)
        if joint is None:
            self.text = self.text[:-1]
            self.origins.pop()
        elif joint:
            self.text += joint
            self.origins.append(self.origins[-1] + 1)
        self.text += other.text
        self.origins += other.origins


def has_stop(text: str) -> bool:
    """Whether a text ends as a sentence does."""
    return bool(_STOP.search(text[-8:]))


def is_unfinished(text: str) -> bool:
    """Whether a text ends with a word or a mark that no sentence ends with."""
    return bool(_UNFINISHED.search(text[-12:])) and not _GREETING.fullmatch(text)


def join_wrapped(lines: Iterable[str]) -> str:
    """Returns lines as one, with the words mended that a hyphen broke."""
    pieces: list[str] = []
    for line in filter(None, lines):
        if pieces:
            joint = _joint(pieces[-1], line)
            pieces[-1] = pieces[-1][:-1] if joint is None else pieces[-1] + joint
        pieces.append(line)
    return "".join(pieces)


def _joint(above: str, below: str) -> str | None:
    """What goes between two wrapped lines: a space, nothing behind a hyphen, or None if the hyphen goes too."""
    if above.endswith(SOFT_HYPHEN):
        return None
    if not re.fullmatch(r"\w-", above[-2:]):
        return " "
    is_broken = below[0].islower() and not _KEEPS_HYPHEN.search(above[-30:]) and not _is_compound(above[-30:], below)
    return None if is_broken else ""


def _is_compound(above: str, below: str) -> bool:
    """Whether the halves on either side of a hyphen are words that make no word together, as in "patient-provider"."""
    first, second = re.search(r"[A-Za-z]{4,}(?=-$)", above), re.match(r"[a-z]{4,}", below)
    if not (first and second):
        return False
    import lemminflect  # It is slow to import, and few texts need it.

    halves = first[0].lower(), second[0]
    return all(map(lemminflect.getAllLemmas, halves)) and not lemminflect.getAllLemmas("".join(halves))


def split_lines(text: Traced) -> list[Line]:
    """Returns the lines that are not empty, without their marks of quotation. Inner spaces are left as they are."""
    lines = []
    follows_gap, opens_page = True, False
    for match in _LINE.finditer(text.text):
        quoted = _QUOTE_MARKS.match(match[0])
        marks = quoted[0] if quoted else ""
        words = text.part(match.start() + len(marks), match.end())
        if words.text.strip(SOFT_HYPHEN):
            raw = match[0][len(marks) :].expandtabs(4)
            indent = len(raw) - len(raw.lstrip())
            lines.append(Line(words.text, words.origins, indent, marks.count(">"), follows_gap, opens_page))
            follows_gap = opens_page = False
        else:
            follows_gap = True
        opens_page = opens_page or match[0].endswith("\f")
    return lines


def single_space(text: Traced) -> None:
    """Makes each run of white space one space, in place."""
    text.replace(_SPACES, lambda _: " ")


def words_beside_times(text: str) -> list[str]:
    """Returns the words and numbers of a short text that are no part of a time phrase."""
    phrases = find_time_phrases(text)
    return re.findall(r"\w+", without(text, [(phrase.start, phrase.end) for phrase in phrases]))


def is_date(text: str) -> bool:
    """Whether a line has no words but those of its time phrases."""
    return len(text) <= LONGEST_HEADING and not words_beside_times(text)


def is_only_a_clock(text: str) -> bool:
    """Whether a line is no more than "10:15 AM" or "5 May, 10:15", and so may be the stamp of the lines below it."""
    return bool(re.search(r"\d:\d\d", text)) and not has_stop(text) and is_date(text)
