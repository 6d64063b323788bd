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
# No line of its own ends so.
_UNFINISHED = re.compile(
    r"(?:[,;(-]|\b(?:an?|the|of|to|in|on|at|by|for|from|with|and|or|but|that|last|next|this|his|her|its|their|our|my"
    r"|was|were|had|has|have|is|are|who|which|when|after|before|until))$"
)
_KEEPS_HYPHEN = re.compile(r"\b(?:self|well|ill|long|short|non|ex|half|high|low|full|part|year|\w+ty|\d+)-$", re.I)
_NARROWEST_MARGIN, _WIDEST_MARGIN, _LONGEST_TITLE, _LONGEST_HEADING = 40, 130, 120, 60
_LONGEST_SENTENCE = 600  # The parser's time grows faster than the length.
_ENDS_INSIDE_TIME = re.compile(rf"\b{_MONTH} \d|[ap]\.m\. (?:(?-i:[A-Z]{{2,4}}\b)|{'|'.join(WEEKDAYS + MONTHS)})", re.I)


@dataclasses.dataclass
class _Line:
    text: str
    origins: list[int]
    kind: Kind = Kind.PROSE
    level: int = 0
    follows_gap: bool = False
    is_indented: bool = False

    def cut(self, start: int, end: int | None = None) -> None:
        self.text, self.origins = self.text[start:end], self.origins[start:end]

    def extend(self, other: "_Line") -> None:
        if re.search(r"\w-$", self.text[-2:]):
            if other.text[0].islower() and not _KEEPS_HYPHEN.search(self.text[-20:]):
                self.cut(0, -1)
        else:
            self.text += " "
            self.origins.append(self.origins[-1] + 1)
        self.text += other.text
        self.origins += other.origins


def lay_out(text: str) -> Layout:
    lines = [joined for run in _runs(text) for joined in _unwrapped(run)]
    _mark_headings(lines)
    origins: list[int] = []
    parts, blocks = list[str](), []
    for line in lines:
        gap = "\n" * (1 + line.follows_gap) if parts else ""
        origins += [line.origins[0]] * len(gap)
        sentences = tuple((len(origins) + start, len(origins) + end) for start, end in _sentences(line.text))
        blocks.append(Block(line.kind, len(origins), len(origins) + len(line.text), sentences, line.level))
        parts += [gap, line.text]
        origins += line.origins
    return Layout("".join(parts), origins, blocks)


def _runs(text: str) -> Iterator[list[_Line]]:
    """The lines between two empty ones."""
    run: list[_Line] = []
    for raw in _LINE.finditer(text):
        line = _cleaned(raw[0], raw.start())
        is_rule = bool(_RULE.fullmatch(line.text))
        if is_rule and run and "|" in line.text:
            run[-1].kind = Kind.HEADER
        elif line.text and not is_rule:
            line.follows_gap = not run
            run += [line] if _classified(line).text else []
        elif run:
            if len(run) == 1 and line.text.startswith(("=", "-")) and not _STOP.search(run[0].text):
                run[0].kind, run[0].level = Kind.HEADING, 1 + line.text.startswith("-")
            yield run
            run = []


def _cleaned(raw: str, offset: int) -> _Line:
    hidden: set[int] = set()
    for markup in _MARKUP.finditer(raw):
        shown = range(*markup.span(markup.lastindex)) if markup.lastindex else ()
        hidden.update(place for place in range(*markup.span()) if place not in shown)
    kept: list[tuple[str, int]] = []
    for place, character in enumerate(raw.translate(_STRAIGHT)):
        if place in hidden or (character.isspace() and (not kept or kept[-1][0] == " ")):
            continue
        spelt = unicodedata.normalize("NFKC", character) if "ﬀ" <= character <= "ﬆ" else character
        kept += [(" " if character.isspace() else letter, offset + place) for letter in spelt]
    text = "".join(character for character, _ in kept).rstrip()
    return _Line(text, [origin for _, origin in kept[: len(text)]], is_indented=raw[:1].isspace())


def _classified(line: _Line) -> _Line:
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
    return line


def _unwrapped(run: Sequence[_Line]) -> list[_Line]:
    """Lines that were broken only at a margin are joined again."""
    margin = max(len(line.text) for line in run)
    has_stops = any(_STOP.search(line.text) for line in run)
    joined: list[_Line] = []
    for width, line in zip([0, *(len(line.text) for line in run)], run, strict=False):  # That of the line above.
        last = joined[-1] if joined else None
        is_stamped = line.kind == Kind.PROSE and bool(_STAMP.match(line.text))
        if last and last.kind in (Kind.PROSE, Kind.ITEM) and line.kind == Kind.PROSE:
            is_full = _NARROWEST_MARGIN <= margin <= _WIDEST_MARGIN and margin <= width + len(line.text.split()[0])
            if is_stamped:
                runs_on = not _STAMP.match(last.text) and has_stops and is_full and not last.text.endswith((".", ":"))
            else:
                runs_on = has_stops and (is_full or line.text[0].islower()) and not last.text.endswith(":")
                runs_on |= line.is_indented and last.kind == Kind.ITEM
            runs_on |= not is_stamped and _breaks_a_time(last.text, line.text)
            if runs_on or (_UNFINISHED.search(last.text[-12:]) and not _is_greeting(last.text)):
                last.extend(line)
                continue
        line.kind = Kind.ITEM if is_stamped and not _is_date(line.text) else line.kind
        joined.append(line)
    return joined


def _breaks_a_time(above: str, below: str) -> bool:
    edge = len(end := above[-30:])
    phrases = find_time_phrases(f"{end} {below[:30]}") if end[-1].isalnum() and not _is_date(above) else ()
    return any(phrase.words[0] < edge < phrase.words[1] for phrase in phrases)


def _is_greeting(text: str) -> bool:
    return bool(re.fullmatch(r"(?:(?:Dear|Hi|Hello|Thanks|Best|Kind|Yours|Regards)\b.{0,40}|\w+),", text))


def _mark_headings(lines: Sequence[_Line]) -> None:
    """A short line with no stop is a heading above prose or a list. Among others like it, it is an item."""
    can_lead = False  # What is below.
    for number, line in reversed(list(enumerate(lines))):
        is_bare = line.kind == Kind.PROSE and not _STOP.search(line.text[-8:])
        is_short = len(line.text) <= (_LONGEST_HEADING if number else _LONGEST_TITLE)
        if is_bare and is_short and (can_lead or line.text.endswith(":") or _is_date(line.text)):
            line.kind, line.level = Kind.HEADING, LOWEST_LEVEL
        elif is_bare:
            line.kind = Kind.ITEM
        can_lead = not is_bare or _is_date(line.text) or (number == 1 and line.follows_gap)


def _is_date(text: str) -> bool:
    phrases = find_time_phrases(text) if len(text) <= _LONGEST_HEADING else ()
    rest = without(text, [(phrase.start, phrase.end) for phrase in phrases]) if phrases else text
    return not re.search(r"\w", rest)


def _sentences(text: str) -> Iterator[Span]:
    inside_times = {place for time in _ENDS_INSIDE_TIME.finditer(text) for place in range(time.start() + 1, time.end())}
    starts = [start for start, _ in sentence_spans(text) if start not in inside_times]
    for start, end in itertools.pairwise([*starts, len(text)]):
        while end - start > _LONGEST_SENTENCE:
            limit = start + _LONGEST_SENTENCE
            pauses = (text.rfind(pause, start + _LONGEST_SENTENCE // 3, limit) for pause in (". ", "; ", ", ", " "))
            cut = next((text.index(" ", pause) for pause in pauses if pause > 0), limit)
            yield start, cut
            start = cut + (text[cut] == " ")
        yield start, start + len(text[start:end].rstrip())
