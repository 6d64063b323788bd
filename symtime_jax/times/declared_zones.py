"""The time zones that a document declares for its clock times, as in "All times are UTC" or "Timeline (CET)"."""

import re

from symtime_jax.core.blocks import Block, Kind, Layout
from symtime_jax.times.zones import ZONE_NAME, Zone, read_zone

_TIMES = r"(?:times|time ?stamps)"
_FILLER = (
    r"(?:and|dates|are|were|is|all|here|herein|above|below|that|follow|in|as|use|refer|to|this|the|on|an?|local|time|zone"
    r"|listed|given|shown|stated|noted|reported|expressed|recorded|quoted|mentioned|displayed|used|approximate"
    r"|converted|report|document|timeline|log|table|post|section|page|24[- ]hour|clock|format|US|U\.S\.)"
)
_ZONE = rf"[ ,:(]+(?P<zone>{ZONE_NAME}|(?-i:Central|Mountain)(?=[.,;)]|$))"
_IN_A_SENTENCE = re.compile(
    rf"(?:(?<!\bat )\ball (?:\w+ ){{0,2}}{_TIMES}|(?:^|(?<=[(\[])|(?<=[,:;] ))(?:the |dates and )?{_TIMES}|^time ?zone)"
    rf"(?:[ ,:(]+{_FILLER}(?!\w)){{0,10}}?{_ZONE}",
    re.IGNORECASE,
)
# The whole of a heading or of a column's name. "Prothrombin time (PT)" is neither.
_AS_A_LABEL = re.compile(
    r"(?:(?:\d[\d.]*|date|and|&|of|incident|detailed|events?|start|end|local|log)[ /])*"
    rf"(?:time(?:line|stamp)?s?|chronology|when|date)(?: of \w+)?(?:[ ,(]+in)?{_ZONE}\)?:?",
    re.IGNORECASE,
)
_ONLY_ONWARDS = re.compile(r"\b(?:below|follow|following|this (?:timeline|log|table|section))\b", re.IGNORECASE)


def declared_zones(layout: Layout) -> list[Zone | None]:
    """Returns the zone that is declared for each block, if any.

    A column's name holds for its table, and a heading for its section. A sentence holds until the next one. If all
    such sentences agree they hold above too, as a footnote does, unless one says "below". None of them holds in a
    quotation, whose writer had a clock of their own, unless it stands there.
    """
    statements = [_statement_in(block, layout) for block in layout.blocks]
    stated = {number: found for number, found in enumerate(statements) if found}
    by_depth: dict[int, Zone] = {}
    is_general = not any(_ONLY_ONWARDS.search(found.string) for found in stated.values())
    if is_general and len(set(map(_zone_of, stated.values()))) == 1:
        by_depth = {layout.blocks[number].quote_depth: _zone_of(found) for number, found in stated.items()}

    zones: list[Zone | None] = []
    labels: list[tuple[Block, Zone]] = []  # Those that are in force, from the outermost.
    for block, statement in zip(layout.blocks, statements, strict=True):
        labels = [(label, zone) for label, zone in labels if _governs(label, block)]
        if (labelled := _label_zone(block, layout)) is not None:
            labels.append((block, labelled))
        elif statement:
            by_depth[block.quote_depth], labels = _zone_of(statement), []
        is_labelled = labels and labels[-1][0].quote_depth == block.quote_depth
        zones.append(labels[-1][1] if is_labelled else by_depth.get(block.quote_depth))
    return zones


def _statement_in(block: Block, layout: Layout) -> re.Match[str] | None:
    sentences = (layout.story[start:end] for start, end in block.sentences)
    return next(filter(None, map(_IN_A_SENTENCE.search, sentences)), None)


def _label_zone(block: Block, layout: Layout) -> Zone | None:
    """The zone that a heading or a table's header names. Columns in several zones give none."""
    if block.kind not in (Kind.HEADING, Kind.HEADER):
        return None
    names = (layout.story[start:end] for start, end in block.cells or [(block.start, block.end)])
    zones = {_zone_of(found) for found in map(_AS_A_LABEL.fullmatch, names) if found}
    return zones.pop() if len(zones) == 1 else None


def _governs(label: Block, block: Block) -> bool:
    """Whether a later block still belongs to a label's table or section."""
    if label.kind == Kind.HEADER:
        return block.kind == Kind.ITEM and bool(block.cells)
    is_next_section = block.is_marked_heading and block.level <= label.level
    return not is_next_section


def _zone_of(found: re.Match[str]) -> Zone:
    return read_zone(found["zone"])
