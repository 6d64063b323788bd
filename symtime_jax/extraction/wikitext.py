"""The prose of a MediaWiki page."""

import re

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

_NOT_PROSE_TAGS = frozenset(
    "ref references table gallery math chem timeline score imagemap syntaxhighlight source pre code graph".split()  # noqa: SIM905
)
_NOT_PROSE_LINK = re.compile(r"\s*(?:(?i:file|image|category|media)|[a-z]{2,3}(?:-[a-z]+)*)\s*:")
# Templates that stand for words of the sentence, and the arguments that hold them. All others are dropped.
_INLINE_TEMPLATES = {"nowrap": (1,), "nobr": (1,), "small": (1,), "lang": (2,), "convert": (1, 2), "cvt": (1, 2)}
_INLINE_TEMPLATES |= {"ill": (1,), "ship": (1, 2), "hms": (1,), "uss": (1,), "sms": (1,), "circa": (1,), "abbr": (1,)}
_CHARACTER_TEMPLATES = {"nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – ", "'": "'", "'s": "'s"}

_LIST_OR_TABLE_LINE = re.compile(r"^[ \t]*[*#:;|!{].*$", re.MULTILINE)
_LEFTOVERS = re.compile(r"'{2,}|__[A-Z]+__| ?\([\s,;]*\)|(?<=\()[,; ]+")


def prose_of(wikitext: str) -> str:
    """Paragraphs with a blank line between them, and no headings, lists, tables, footnotes or captions."""
    # An unpaired '' would make the parser give up on the markup around it.
    text = _render(mwparserfromhell.parse(wikitext, skip_style_tags=True))
    text = _LEFTOVERS.sub("", _LIST_OR_TABLE_LINE.sub("", text))
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text) if paragraph.strip())


def _render(code: Wikicode | None) -> str:
    return "" if code is None else "".join(map(_words, code.nodes))


def _words(node: nodes.Node) -> str:
    match node:
        case nodes.Text():
            return node.value
        case nodes.HTMLEntity():
            return node.normalize()
        case nodes.Heading():
            return "\n\n"
        case nodes.Wikilink():
            return "" if _NOT_PROSE_LINK.match(str(node.title)) else _render(node.text or node.title)
        case nodes.ExternalLink():
            return _render(node.title)
        case nodes.Tag() if str(node.tag).lower() not in _NOT_PROSE_TAGS:
            # A list's marker is kept, for its line to be dropped.
            return _render(node.contents) or node.wiki_markup or " "
        case nodes.Template():
            name = str(node.name).strip().lower()
            arguments = [_render(node.get(place).value) for place in _INLINE_TEMPLATES.get(name, ()) if node.has(place)]
            return _CHARACTER_TEMPLATES.get(name) or " ".join(arguments)
    return ""
