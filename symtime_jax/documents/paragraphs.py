"""Joining lines into headings, headers, paragraphs and items."""

import itertools
import re
from collections.abc import Iterator, Sequence

from symtime_jax.core.blocks import LOWEST_LEVEL, Kind
from symtime_jax.documents.lines import (
    BULLET,
    LONGEST_HEADING,
    STAMP,
    Line,
    is_date,
    is_only_a_clock,
    words_beside_times,
)
from symtime_jax.syntax.sentences import sentence_spans
from symtime_jax.times.phrases import find_time_phrases

_HEADING_MARK = re.compile(r"(#{1,6}) |#{2,6}(?=[A-Z])|(={2,6}) ?(?=[^=]+=+$)|(={2,6}) ")
_RULE = re.compile(r"[-=_*~^#:+ ]{3,}|```\w*")
_UNDERLINES = {"=": 1, "-": 2, "~": 3, "^": 4}
_HEADER = re.compile(
    r"(?:From|To|Cc|Bcc|Subject|Re|Author|Present|(?P<dates>Dated?|Sent|Published|Updated|Posted)) ?:", re.I
)
_FIELD = re.compile(r"[A-Za-z][\w-]*: ")
_TECHNICAL_FIELD = re.compile(
    r"(?:MIME-Version|Content-[\w-]+|Message-ID|(?:In-)?Reply-To|References|Return-Path|X-[\w-]+|Attachments?"
    r"|Importance|Title|Created):|[A-Z][\w-]*: [\w.]+$",
    re.I,
)
_TIME_OF_PRINTING = re.compile(r"(?:Exported|Printed|Generated|Downloaded)(?: on)?:? (.+)")
_NEXT_MEETING = re.compile(r"(?:Date (?:and time )?of (?:the )?)?next meeting:?", re.I)
_WHOLE_SENTENCE = re.compile(r"\S+ [a-z]+ [^.]+\. ")
_WORDS_BESIDE_A_DATE = 3  # More make a sentence of "Updated: …".
_NARROWEST_MARGIN, _WIDEST_MARGIN = 40, 130  # The widths at which texts are wrapped, in characters.
_RAGGED = 0.85  # The share of the margin that a line in mid-sentence reaches, where letters differ in width.
_LONGEST_TITLE = 120


def paragraphs(lines: Sequence[Line]) -> list[Line]:
    """Returns one line for each block, with its kind, and without the marks that showed that kind."""
    blocks = _with_next_meeting([joined for run in _runs(lines) for joined in _unwrapped(run)])
    _mark_headings(blocks)
    _mark_entries_under_clocks(blocks)
    return blocks


def _runs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Yields each run of lines that an empty line, a rule or a change in the depth of quotation ends."""
    run: list[Line] = []
    for line in lines:
        if run and not line.continues and (line.follows_gap or line.quote_depth != run[-1].quote_depth):
            yield run
            run = []
        if not _RULE.fullmatch(line.text):
            line.follows_gap = not run
            if not line.continues and not line.cells:
                _classify(line, run[-1] if run else None)
            if line.text:
                run.append(line)
        elif run:
            if len(run) == 1 and line.text[0] in _UNDERLINES and not run[0].has_stop and not run[0].cells:
                run[0].kind, run[0].level = Kind.HEADING, _UNDERLINES[line.text[0]]
            yield run
            run = []
    if run:
        yield run


def _classify(line: Line, above: Line | None) -> None:
    """Sets a line's kind by its marks of a heading, a list's item or a header, and cuts off the first two."""
    is_below_header = above is not None and above.kind == Kind.HEADER and not above.cells
    if mark := _HEADING_MARK.match(line.text):
        line.kind, line.level = Kind.HEADING, len(mark[0].strip())
        line.cut(mark.end(), max(len(line.text.rstrip("#= ")), mark.end() + 1))
    elif (bullet := BULLET.match(line.text)) and not _is_number_in_sentence(line, above):
        line.kind = Kind.ITEM
        line.cut(bullet.end())
    elif _is_header(line):
        line.kind = Kind.HEADER
        if above and above.kind == Kind.PROSE and _TECHNICAL_FIELD.match(above.text):
            above.kind = Kind.HEADER
    elif is_below_header and line.indent and not line.has_stop:  # A header that is folded.
        line.kind, line.continues = Kind.HEADER, True
    elif is_below_header and _TECHNICAL_FIELD.match(line.text):
        line.kind = Kind.HEADER


def _is_number_in_sentence(line: Line, above: Line | None) -> bool:
    """Whether what looks like an item's number ends the sentence above, as in "on May" and "12. Then"."""
    if above is None or above.kind != Kind.PROSE or not re.match(r"(?!1\.)\d+\.", line.text):
        return False
    return len(above.text) >= _NARROWEST_MARGIN and above.text[-1].isalpha()


def _is_header(line: Line) -> bool:
    """Whether a line is such as "Sent: 5 May 2021", as opposed to "Updated: the engineer came on 5 May 2021"."""
    if printed := _TIME_OF_PRINTING.fullmatch(line.text):
        return not line.has_stop and is_date(printed[1])
    header = _HEADER.match(line.text)
    if not header or (line.text.islower() and line.text.endswith(":")):
        return False
    if not header["dates"]:
        return True
    value = line.text[header.end() :]
    words = [word for word in words_beside_times(value) if word.isalpha() and not word.isupper()]
    if line.has_stop and any(word.islower() and len(word) > 2 for word in words):
        return False
    return len(words) <= _WORDS_BESIDE_A_DATE and not any(word.endswith("ed") and word.islower() for word in words)


def _unwrapped(run: Sequence[Line]) -> list[Line]:
    """Joins the lines of a run that were broken only at a margin. A line that a stamp opens becomes an item."""
    margin = max(len(line.text) for line in run)
    may_be_wrapped = _NARROWEST_MARGIN <= margin <= _WIDEST_MARGIN
    has_stops = any(line.has_stop for line in run)
    widths = [_width(line, margin) for line in run]
    is_a_log = sum(is_only_a_clock(line.text) for line in run) > 1
    joined: list[Line] = []
    for number, line in enumerate(run):
        above = joined[-1] if joined else None
        is_stamped = line.kind == Kind.PROSE and bool(STAMP.match(line.text))
        if above is None or above.cells or line.cells:
            runs_on = False
        elif line.continues is not None:
            runs_on = line.continues
        elif is_a_log and (is_only_a_clock(above.text) or is_only_a_clock(line.text)):
            runs_on = False
        elif above.kind in (Kind.PROSE, Kind.ITEM) and line.kind == Kind.PROSE:
            # The line above is full if this line's first word would not have fitted on it.
            is_above_full = may_be_wrapped and widths[number - 1] + len(line.text.split()[0]) >= margin
            if is_stamped:
                runs_on = has_stops and is_above_full and _may_run_into_a_date(above)
            else:
                runs_on = _continues(above, line, has_stops, is_above_full)
            runs_on = runs_on or above.is_unfinished
        else:
            runs_on = False
        if above and runs_on:
            above.extend(line)
            continue
        if is_stamped and not is_date(line.text):
            line.kind = Kind.ITEM
        joined.append(line)
    return joined


def _width(line: Line, margin: int) -> float:
    """How far a line reached with its markup. One that ends in mid-sentence is allowed a ragged margin."""
    width = max(len(line.text), line.origins[-1] - line.origins[0] + 1)
    return width if line.has_stop else width + (1 - _RAGGED) * margin


def _may_run_into_a_date(above: Line) -> bool:
    """Whether a date at the start of the next line may be a part of this line's sentence, and not a stamp."""
    return not STAMP.match(above.text) and not above.text.endswith((".", ":"))


def _continues(above: Line, line: Line, has_stops: bool, is_above_full: bool) -> bool:
    """Whether a line with no stamp goes on from the one above. Lines with no stops at all are more likely a list."""
    is_field = bool(_FIELD.match(line.text)) and line.text[0].isupper()
    if has_stops and (is_above_full or line.text[0].islower()) and not above.text.endswith(":") and not is_field:
        return True
    if line.indent and above.kind == Kind.ITEM:
        return True
    is_in_mid_sentence = is_above_full and line.text[0].islower() and above.text[0].isupper()
    return is_in_mid_sentence or _breaks_a_time(above.text, line.text)


def _breaks_a_time(above: str, below: str) -> bool:
    """Whether a time phrase starts on one line and ends on the next."""
    if not above[-1].isalnum() or is_date(above):
        return False
    end_of_above = above[-30:]
    phrases = find_time_phrases(f"{end_of_above} {below[:30]}")
    return any(phrase.words[0] < len(end_of_above) < phrase.words[1] for phrase in phrases)


def _with_next_meeting(lines: Sequence[Line]) -> list[Line]:
    """Makes one item of a heading "Next meeting" and the date below it. Neither tells an event alone."""
    joined: list[Line] = []
    for line in lines:
        if joined and _NEXT_MEETING.fullmatch(joined[-1].text) and not line.cells and is_date(line.text):
            joined[-1].extend(line)
            joined[-1].kind, joined[-1].level = Kind.ITEM, 0
        else:
            joined.append(line)
    return joined


def _is_paragraph(text: str) -> bool:
    """Whether a text with no last stop has a whole sentence in it, or leads at length up to a colon."""
    if len(text) > _LONGEST_TITLE:
        return text.endswith(":") or ". " in text
    return bool(_WHOLE_SENTENCE.match(text)) and len(sentence_spans(text)) > 1


def _mark_headings(lines: Sequence[Line]) -> None:
    """Makes each line of prose that has no stop either a heading or an item.

    A short one is a heading if it stands above prose or a list. Among others like it, it is an item. The lines are
    read from the last, since what a line is depends on the one below.
    """
    has_body_below = False
    for number, line in reversed(list(enumerate(lines))):
        if line.kind != Kind.PROSE or line.has_stop or _is_paragraph(line.text):
            has_body_below = True
            continue
        is_only_date = is_date(line.text)
        is_short = len(line.text) <= (_LONGEST_TITLE if number == 0 else LONGEST_HEADING)
        if is_short and (has_body_below or is_only_date or line.text.endswith(":")):
            line.kind, line.level = Kind.HEADING, LOWEST_LEVEL
        else:
            line.kind = Kind.ITEM
        is_set_off_from_title = number == 1 and line.follows_gap
        has_body_below = is_only_date or is_set_off_from_title or (not is_short and line.text.endswith(":"))


def _mark_entries_under_clocks(lines: Sequence[Line]) -> None:
    """Makes items of the short lines of a log whose stamps have lines of their own. They only look like headings.

    An entry is the line below its stamp and, if another stamp follows, whatever comes before that without a gap.
    """
    stamps = [place for place, line in enumerate(lines) if line.kind == Kind.HEADING and is_only_a_clock(line.text)]
    if len(stamps) < 2:
        return
    for stamp, following in itertools.pairwise([*stamps, stamps[-1] + 2]):
        for place, line in enumerate(lines[stamp + 1 : following]):
            if place > 0 and line.follows_gap:
                break
            if line.level == LOWEST_LEVEL and not is_date(line.text):
                line.kind, line.level = Kind.ITEM, 0
