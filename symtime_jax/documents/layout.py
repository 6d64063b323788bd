"""Finding the blocks of a plain or Markdown text, and joining the lines that were only wrapped."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

from symtime_jax.core.blocks import LOWEST_LEVEL, Block, Kind, Layout, Span
from symtime_jax.syntax.sentences import sentence_spans, without
from symtime_jax.times.forms.parts import MONTHS, WEEKDAYS
from symtime_jax.times.phrases import find_time_phrases

_LINE = re.compile(r"[^\n\r\x0b\x0c\x85\u2028\u2029]*(?:\r\n|[\n\r\x0b\x0c\x85\u2028\u2029]|$)")
# Each group is kept, and the rest of its match is markup.
_MARKUP = re.compile(
    r"""\x1b\[[\d;]*[A-Za-z] | [\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\u00ad] | ^(?:[ ]?>)+
    | (?<=[.,;:!?"”)])(?:\[\d+\])+ | \[citation[ ]needed\]
    | (?<![\w*`=(])(?:\*{1,3}|_{1,3}|`)(?=\w)([^*_`]{1,300}?)(?<!\s)(?:\*{1,3}|_{1,3}|`)(?!\w)
    | (?<!\w)\[([^][]{1,300})\]\((?:\w+:|[/#.])[^()\s]*\)""",
    re.VERBOSE,
)
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_HEADING_MARK = re.compile(r"(#{1,6}|={2,6}) ")
_BULLET = re.compile(r"(?:[-*+•‣◦▪–]|\(?\d{1,3}[.)]|\(?[a-z]\))(?: \[[ xX]\])? ")
_RULE = re.compile(r"[-=_*|:+ ]{3,}|```\w*")
_HEADER = re.compile(r"(?:From|To|Cc|Bcc|Subject|Re|Dated?|Sent|Published|Updated|Posted|Author|Present)\b ?:", re.I)
_MONTH = "(?:" + "|".join(month[:3] for month in MONTHS) + r")[a-z]*\.?"
_STAMP = re.compile(
    rf"[\[(]?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d|\d\d?:\d\d|{_MONTH} \d\d? \d\d:"
    rf"|(?:\d\d? )?(?:{_MONTH} )?(?:\d\d?,? )?\d{{4}} ?[:–—-] )"
)
_STOP = re.compile(r"""[.!?…]["')\]]*$""")
# A line that ends with one of these goes on in the next.
_UNFINISHED = re.compile(
    r"(?:[,;(-]|\b(?:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|that|last|next|this|his|her|its|their|our|my"
    r"|was|were|had|has|have|is|are|who|which|when|after|before|until))$"
)
_KEEPS_HYPHEN = re.compile(r"\b(?:self|well|ill|long|short|non|ex|half|high|low|full|part|year|\w+ty|\d+)-$", re.I)
_NARROWEST_MARGIN, _WIDEST_MARGIN = 40, 130  # The widths at which texts are wrapped, in characters.
_LONGEST_TITLE, _LONGEST_HEADING = 120, 60
_LONGEST_SENTENCE = 600  # The parser's time grows faster than the length.
_ENDS_INSIDE_TIME = re.compile(rf"\b{_MONTH} \d|[ap]\.m\. (?:(?-i:[A-Z]{{2,4}}\b)|{'|'.join(WEEKDAYS + MONTHS)})", re.I)


@dataclasses.dataclass
class _Line:
    """A line without its markup. `origins` has the place of each of its characters in the input."""

    text: str
    origins: list[int]
    kind: Kind = Kind.PROSE
    level: int = 0
    follows_gap: bool = False
    is_indented: bool = False

    def cut(self, start: int, end: int | None = None) -> None:
        self.text, self.origins = self.text[start:end], self.origins[start:end]

    def extend(self, other: "_Line") -> None:
        """Appends the line below, and mends a word that a hyphen broke between the two."""
        if re.search(r"\w-$", self.text[-2:]):
            if other.text[0].islower() and not _KEEPS_HYPHEN.search(self.text[-20:]):
                self.cut(0, -1)
        else:
            self.text += " "
            self.origins.append(self.origins[-1] + 1)
        self.text += other.text
        self.origins += other.origins


def lay_out(text: str) -> Layout:
    """Splits plain text or Markdown into headings, paragraphs and items, and those into sentences.

    Markup is dropped and wrapped lines are joined. The result maps each character that is left back to `text`.
    """
    lines = [joined for run in _runs(text) for joined in _unwrapped(run)]
    _mark_headings(lines)
    pieces: list[str] = []
    origins: list[int] = []
    blocks = []
    for line in lines:
        if pieces:
            gap = "\n\n" if line.follows_gap else "\n"
            pieces.append(gap)
            origins += [line.origins[0]] * len(gap)
        offset = len(origins)
        sentences = tuple((offset + start, offset + end) for start, end in _sentences(line.text))
        blocks.append(Block(line.kind, offset, offset + len(line.text), sentences, line.level))
        pieces.append(line.text)
        origins += line.origins
    return Layout("".join(pieces), origins, blocks)


def _runs(text: str) -> Iterator[list[_Line]]:
    """Yields each run of lines that an empty line or a rule ends."""
    run: list[_Line] = []
    for raw in _LINE.finditer(text):
        line = _cleaned(raw[0], raw.start())
        is_rule = bool(_RULE.fullmatch(line.text))
        if is_rule and run and "|" in line.text:  # The rule under the first row of a table.
            run[-1].kind = Kind.HEADER
        elif line.text and not is_rule:
            line.follows_gap = not run
            _classify(line)
            if line.text:
                run.append(line)
        elif run:
            is_underlined = len(run) == 1 and line.text.startswith(("=", "-"))
            if is_underlined and not _STOP.search(run[0].text):
                run[0].kind = Kind.HEADING
                run[0].level = 1 if line.text.startswith("=") else 2
            yield run
            run = []


def _cleaned(raw: str, offset: int) -> _Line:
    """A line single-spaced, with straight quotes, and without markup. It starts at `offset` in the input."""
    markup = _markup_places(raw)
    letters: list[str] = []
    origins: list[int] = []
    for place, character in enumerate(raw.translate(_STRAIGHT)):
        if place in markup:
            continue
        if character.isspace():
            spelling = " " if letters and letters[-1] != " " else ""
        elif "ﬀ" <= character <= "ﬆ":  # A ligature, as PDF files have.
            spelling = unicodedata.normalize("NFKC", character)
        else:
            spelling = character
        for letter in spelling:
            letters.append(letter)
            origins.append(offset + place)
    text = "".join(letters).rstrip()
    return _Line(text, origins[: len(text)], is_indented=raw[:1].isspace())


def _markup_places(raw: str) -> set[int]:
    """The places of the characters that are markup, such as the stars around a word and the address of a link."""
    places: set[int] = set()
    for markup in _MARKUP.finditer(raw):
        shown = range(*markup.span(markup.lastindex)) if markup.lastindex else ()
        places.update(place for place in range(*markup.span()) if place not in shown)
    return places


def _classify(line: _Line) -> None:
    """Sets a line's kind by its marks of a heading, a table's row or a list's item, and cuts those marks off."""
    if mark := _HEADING_MARK.match(line.text):
        line.kind, line.level = Kind.HEADING, len(mark[1])
        line.cut(mark.end(), max(len(line.text.rstrip("#= ")), mark.end() + 1))
    elif line.text.startswith("|") or line.text.count(" | ") > 1:
        line.kind = Kind.ITEM
        line.cut(len(line.text) - len(line.text.lstrip("| ")), len(line.text.rstrip("| ")))
        line.text = line.text.replace("|", "–")
    elif bullet := _BULLET.match(line.text):
        line.kind = Kind.ITEM
        line.cut(bullet.end())
    elif _HEADER.match(line.text):
        line.kind = Kind.HEADER


def _unwrapped(run: Sequence[_Line]) -> list[_Line]:
    """Joins the lines of a run that were broken only at a margin. A line that a stamp opens becomes an item."""
    widths = [len(line.text) for line in run]
    margin = max(widths)
    may_be_wrapped = _NARROWEST_MARGIN <= margin <= _WIDEST_MARGIN
    has_stops = any(_STOP.search(line.text) for line in run)
    joined: list[_Line] = []
    for number, line in enumerate(run):
        is_stamped = line.kind == Kind.PROSE and bool(_STAMP.match(line.text))
        if joined and joined[-1].kind in (Kind.PROSE, Kind.ITEM) and line.kind == Kind.PROSE:
            above = joined[-1]
            # The line above is full if this line's first word would not have fitted on it.
            is_above_full = may_be_wrapped and widths[number - 1] + len(line.text.split()[0]) >= margin
            if is_stamped:
                runs_on = has_stops and is_above_full and _may_run_into_a_date(above)
            else:
                runs_on = _continues(above, line, has_stops, is_above_full)
            if runs_on or _is_unfinished(above.text):
                above.extend(line)
                continue
        if is_stamped and not _is_date(line.text):
            line.kind = Kind.ITEM
        joined.append(line)
    return joined


def _may_run_into_a_date(above: _Line) -> bool:
    """Whether a date at the start of the next line may be a part of this line's sentence, and not a stamp."""
    return not _STAMP.match(above.text) and not above.text.endswith((".", ":"))


def _continues(above: _Line, line: _Line, has_stops: bool, is_above_full: bool) -> bool:
    """Whether a line with no stamp goes on from the one above. Lines with no stops at all are more likely a list."""
    if has_stops and (is_above_full or line.text[0].islower()) and not above.text.endswith(":"):
        return True
    if line.is_indented and above.kind == Kind.ITEM:
        return True
    return _breaks_a_time(above.text, line.text)


def _is_unfinished(text: str) -> bool:
    return bool(_UNFINISHED.search(text[-12:])) and not _is_greeting(text)


def _breaks_a_time(above: str, below: str) -> bool:
    """Whether a time phrase starts on one line and ends on the next."""
    if not above[-1].isalnum() or _is_date(above):
        return False
    end_of_above = above[-30:]
    phrases = find_time_phrases(f"{end_of_above} {below[:30]}")
    return any(phrase.words[0] < len(end_of_above) < phrase.words[1] for phrase in phrases)


def _is_greeting(text: str) -> bool:
    return bool(re.fullmatch(r"(?:(?:Dear|Hi|Hello|Thanks|Best|Kind|Yours|Regards)\b.{0,40}|\w+),", text))


def _mark_headings(lines: Sequence[_Line]) -> None:
    """Makes each line of prose that has no stop either a heading or an item.

    A short one is a heading if it stands above prose or a list. Among others like it, it is an item. The lines are
    read from the last, since what a line is depends on the one below.
    """
    has_body_below = False
    for number, line in reversed(list(enumerate(lines))):
        is_bare = line.kind == Kind.PROSE and not _STOP.search(line.text[-8:])
        if not is_bare:
            has_body_below = True
            continue
        is_date = _is_date(line.text)
        is_short = len(line.text) <= (_LONGEST_TITLE if number == 0 else _LONGEST_HEADING)
        if is_short and (has_body_below or is_date or line.text.endswith(":")):
            line.kind, line.level = Kind.HEADING, LOWEST_LEVEL
        else:
            line.kind = Kind.ITEM
        is_set_off_from_title = number == 1 and line.follows_gap
        has_body_below = is_date or is_set_off_from_title


def _is_date(text: str) -> bool:
    """Whether a line has no words but those of its time phrases."""
    phrases = find_time_phrases(text) if len(text) <= _LONGEST_HEADING else ()
    rest = without(text, [(phrase.start, phrase.end) for phrase in phrases]) if phrases else text
    return not re.search(r"\w", rest)


def _sentences(text: str) -> Iterator[Span]:
    """Yields the span of each sentence of a block. One that is too long for the parser is cut into pieces."""
    inside_times: set[int] = set()  # The stop in "Jan. 5" or "5 p.m. EST" ends no sentence.
    for time in _ENDS_INSIDE_TIME.finditer(text):
        inside_times.update(range(time.start() + 1, time.end()))
    starts = [start for start, _ in sentence_spans(text) if start not in inside_times]
    for start, end in itertools.pairwise([*starts, len(text)]):
        while end - start > _LONGEST_SENTENCE:
            cut = _best_cut(text, start)
            yield start, cut
            start = cut + 1 if text[cut] == " " else cut
        yield start, start + len(text[start:end].rstrip())


def _best_cut(text: str, start: int) -> int:
    """Where to end a long sentence's piece that opens at `start`: at the strongest pause that is late enough."""
    earliest, limit = start + _LONGEST_SENTENCE // 3, start + _LONGEST_SENTENCE
    for pause in (". ", "; ", ", ", " "):
        place = text.rfind(pause, earliest, limit)
        if place > 0:
            return text.index(" ", place)
    return limit
