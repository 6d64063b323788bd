"""Web pages, parsed as a browser parses them by html5lib."""

import contextlib
import re
import warnings
from collections.abc import Iterator

import bs4

from symtime_jax.documents.document import Document, check_length, check_limit
from symtime_jax.documents.formats import markdown

_MAX_TAGS = 100_000
_NO_TEXT = re.compile(r"<(script|style|svg)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<[^<>]*>", re.I | re.S)
_UNSEEN = (
    "head, script, style, template, noscript, nav, footer, svg, canvas, iframe, object, button, select, textarea, del,"
    " s, strike, rt, dialog:not([open]), [hidden], [aria-hidden=true], [role=navigation], [role=contentinfo],"
    " [role=banner], [role=search], [role=doc-noteref], [role=doc-backlink], [role=doc-pagebreak],"
    " body > header:not(:has(h1, time)), div[title=header], div[title=footer]"
)
_CHROME = re.compile(
    r"(?:(?:site|page|main|top|global)[-_]?)?(?:footer|nav|navbar|navigation|menu|breadcrumbs?|sidebar|toc)"
    r"|(?:site|global)[-_]?header|cookies?[-_]?(?:banner|notice|consent|bar)|sr-only|visually-?hidden|skip-link"
    r"|mw-editsection|navbox|headerlink|star-pagination",
    re.I,
)
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|text-decoration[\w-]*\s*:[^;]*line-through", re.I
)
_NESTED_RULES = re.compile(r"/\*.*?\*/|@[^{};]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}", re.S)  # Such as those for print.
_BLOCKS = frozenset(
    [
        "address",
        "article",
        "aside",
        "blockquote",
        "body",
        "caption",
        "center",
        "dd",
        "details",
        "div",
        "dl",
        "dt",
        "fieldset",
        "figcaption",
        "figure",
        "footer",
        "form",
        "h1",
        "h2",
        "h3",
        "h4",
        "h5",
        "h6",
        "header",
        "hr",
        "legend",
        "li",
        "main",
        "ol",
        "p",
        "pre",
        "section",
        "summary",
        "table",
        "tbody",
        "td",
        "th",
        "thead",
        "tr",
        "ul",
    ]
)
_OWN_BLOCKS = frozenset(["blockquote", "h1", "h2", "h3", "h4", "h5", "h6", "li", "pre", "table"])
_NOTE_MARK = re.compile(r"\s*(?:[\d,*†‡ –-]+|\[[^]]*\](?:\[[^]]*\])*)\s*")
_DEEPEST = 60  # Lists, quotations and tables inside more than this many others are read as plain paragraphs.


def read(data: bytes) -> Document:
    """Returns what a page shows as its content, without navigation, footers and hidden or struck-out text."""
    markup: bytes | str = data  # html5lib finds the encoding as a browser does, but takes an undeclared one for Latin.
    with contextlib.suppress(UnicodeDecodeError):
        markup = data.decode("utf-8-sig")
    return Document(as_markdown(markup))


def as_markdown(markup: bytes | str) -> str:
    """Returns the text of a page's markup, or refuses a page that is past the limits before it is parsed."""
    rough = markup if isinstance(markup, str) else markup.decode("latin-1").replace("\0", "")
    text, tags = _NO_TEXT.subn("", rough)
    check_length(len(re.sub(r"&#?\w+;|\s+", " ", text)))
    check_limit(tags, _MAX_TAGS, "tags")
    with warnings.catch_warnings(action="ignore"):  # It warns of XHTML, and of a page that looks like an address.
        soup = bs4.BeautifulSoup(markup, "html5lib")
    _remove_unseen(soup)
    return markdown.joined(_blocks(soup, depth=0))


def _remove_unseen(soup: bs4.BeautifulSoup) -> None:
    # A wrapper that a script would reveal, or that has a sidebar's class, may still hold the whole content.
    wrappers = {id(parent) for main in soup.select("main, article, h1") for parent in main.parents}
    unseen = [*soup.select(_UNSEEN), *_hidden_by_style_sheets(soup)]
    for element in soup.find_all(True):
        names = [*element.get_attribute_list("class"), *element.get_attribute_list("id")]
        is_chrome = id(element) not in wrappers and any(name and _CHROME.fullmatch(name) for name in names)
        is_note_mark = element.name == "sup" and _NOTE_MARK.fullmatch(element.get_text())
        if is_chrome or is_note_mark or _HIDING_STYLE.search(str(element.get("style", ""))):
            unseen.append(element)
    for element in unseen:
        if element.name not in ("html", "body"):
            element.clear()  # It stays in its place, so that a table keeps its columns.


def _hidden_by_style_sheets(soup: bs4.BeautifulSoup) -> Iterator[bs4.Tag]:
    """Yields the elements that a rule of the page's own style sheets hides by a class or an id."""
    selectors: set[str] = set()
    for sheet in soup.select("style:not([media=print])"):
        for rule in _NESTED_RULES.sub("", sheet.string or "").split("}"):
            selector, _, declarations = rule.partition("{")
            if _HIDING_STYLE.search(declarations):
                selectors.update(each.strip() for each in selector.split(","))
    plain = sorted(each for each in selectors if re.fullmatch(r"(?:[a-z]\w*)?[.#][A-Za-z_][\w-]*", each))
    if plain:
        yield from soup.select(",".join(plain))


def _blocks(parent: bs4.Tag, depth: int) -> list[str]:
    """The blocks inside an element. It walks with a stack, since unclosed tags nest very deeply."""
    blocks: list[str] = []
    words: list[str] = []
    stack: list[bs4.PageElement | None] = [None, *reversed(parent.contents)]  # None marks the end of a block.
    while stack:
        node = stack.pop()
        if node is None or (isinstance(node, bs4.Tag) and node.name in _BLOCKS):
            lines = "\n".join(markdown.one_line(line) for line in "".join(words).split("\n"))
            blocks += [paragraph.strip() for paragraph in lines.split("\n\n") if paragraph.strip()]
            words = []
        if isinstance(node, bs4.Tag):
            if node.name in _OWN_BLOCKS and depth < _DEEPEST:
                blocks += filter(None, _own_blocks(node, depth + 1))
            elif node.name == "br":
                words.append("\n")
            else:
                stack += [None] * (node.name in _BLOCKS) + node.contents[::-1]
        elif type(node) is bs4.NavigableString:  # Its subclasses are comments and declarations.
            words.append(re.sub(r"\s+", " ", node))
    return blocks


def _own_blocks(element: bs4.Tag, depth: int) -> list[str]:
    if element.name == "table":
        return list(_table(element, depth))
    if element.name == "pre":
        for line_break in element.find_all("br"):
            line_break.replace_with("\n")
        return [element.get_text().strip("\n")]
    blocks = _blocks(element, depth)
    if element.name == "blockquote":
        return [re.sub(r"(?m)^", "> ", block) for block in blocks]
    if element.name == "li":
        is_plain = blocks and not blocks[0].startswith(("#", "- ", "| ", "> "))
        return [markdown.item(blocks[0]), *blocks[1:]] if is_plain else blocks
    return [markdown.heading(" ".join(blocks), int(element.name[1]))]


def _table(table: bs4.Tag, depth: int) -> Iterator[str]:
    """Yields a table. A row that only frames text, with one cell or with headings, is yielded as that text."""
    for caption in table.find_all("caption", recursive=False):
        yield from _blocks(caption, depth)
    rows: list[list[str]] = []
    has_header = False
    spanning: dict[int, tuple[int, str]] = {}  # For a column, the last row that a cell from above fills, and its text.
    for number, row in enumerate(table.select(":scope > * > tr")):
        cells = row.find_all(["td", "th"], recursive=False)
        contents = [_blocks(cell, depth) for cell in cells]
        from_above = {column: text for column, (last, text) in spanning.items() if last >= number}
        if table.get("role") == "presentation" or (markdown.is_frame(contents) and not from_above):
            yield markdown.table(rows, has_header)
            yield from (block for blocks in contents for block in blocks)
            rows = []
            continue
        if not rows:
            has_header = all(cell.name == "th" for cell in cells) or bool(row.parent and row.parent.name == "thead")
        texts: list[str] = []
        for cell, blocks in zip(cells, contents, strict=True):
            while len(texts) in from_above:
                texts.append(from_above.pop(len(texts)))
            text = markdown.cell_of(blocks)
            last_row = number + _span(cell, "rowspan") - 1
            for cell_text in [text] + [""] * (min(_span(cell, "colspan"), markdown.MAX_SPAN) - 1):
                if last_row > number:
                    spanning[len(texts)] = last_row, markdown.below_merged(cell_text)
                texts.append(cell_text)
        rows.append([*texts, *from_above.values()])
    yield markdown.table(rows, has_header)


def _span(cell: bs4.Tag, name: str) -> int:
    digits = re.match(r"\s*(\d{1,5})", str(cell.get(name, "")))
    return max(int(digits[1]), 1) if digits else 1
