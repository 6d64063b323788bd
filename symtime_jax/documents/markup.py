"""Taking out of a text what its reader does not see as words: encodings, markup, code and footnote marks."""

import contextlib
import html
import re
import unicodedata

from symtime_jax.core.blocks import Span
from symtime_jax.core.hypotheses import TYPED_MARKS
from symtime_jax.documents.traced import Traced
from symtime_jax.syntax.sentences import OPENING_WORD
from symtime_jax.times.calendar import MONTHS

MONTH = "(?:" + "|".join([*MONTHS, "Sept", *(month[:3] for month in MONTHS)]) + r")\b\.?"

_QUOTED_PRINTABLE = re.compile(r"^Content-Transfer-Encoding: *quoted-printable", re.I | re.M)
_CHARSET = re.compile(r"""charset=["']?([\w-]+)""", re.I)
_SOFT_BREAK = re.compile(r"=[ \t]*\r?\n")
_ENCODED_BYTES = re.compile(r"(?:=[0-9A-F]{2})+")

_UNSEEN = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\ufeff\u200b]|\u00ad(?![ \t]*[\r\n])|\r(?=\n)")
_LINE_END = re.compile(r"[\r\x0b\x85\u2028\u2029]")
_LIGATURE = re.compile("[ﬀ-ﬆ]")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9A-Fa-f]{1,6}|[A-Za-z]{2,8});")

_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+) *\n(?=(?:#.*\n|\n)*[\w-]+ ?[:=])(?s:.{1,10000}?)\n(?:\1|\.\.\.) *$", re.M
)
_FIELD = re.compile(r"""^(?P<name>[\w-]+) ?[:=] *["']?(?P<value>.*?)["']? *$""", re.M)
_TELLING_FIELDS = ("summary", "description", "abstract")
_FENCE = re.compile(
    r"^[ >]*(```+|~~~(?!~))[ ]*(?P<language>[\w+-]*)[^`\n]*\n(?P<code>(?:.*\n){0,500}?)[ >]*\1 *$", re.M
)
_LANGUAGES_OF_TEXT = ("", "text", "txt", "plain", "plaintext", "log", "markdown", "md", "irc")
_PLAIN_WORD = re.compile(r"""["'(\[<@]?(?:[^\W\d_]+(?:['-][^\W\d_]+)*|\d[\d:/.TZ+-]*)["')\]>]?[.,;:!?]?|[-–—*|>]""")
_SHARE_OF_PLAIN_WORDS = 0.9  # Fenced text with fewer is a program, or a program's output.

_TAGS = "a|b|i|u|p|em|strong|code|kbd|tt|span|div|img|font|small|big|center|details|summary|pre|blockquote|ins|hr"
_ADDRESS = r"\((?:\w+:|[/#.<]|\{\{|[\w-]+[./])(?:[^()\n]|\([^()\n]*\)){0,2000}\)"
_LABEL = r"(?:[^][\n]|\n(?!\s*\n)|\[[^][\n]*\])"
_HIDDEN = re.compile(
    rf"""^[ ]*<!--(?:(?!<!--)[\s\S])*?-->[ ]*\n | <!--(?:(?!<!--)[\s\S])*?-->
    | !\[{_LABEL}{{0,300}}\](?:{_ADDRESS}|\[[^][\n]*\])   # An image.
    | ^[ ]*\[[^][\n^]+\]:[ ]+<?(?:\w+://|[/#.])\S*(?:[ ]".*")?[ ]*$   # The address of a link that is given by name.
    | ^\.\.[ ](?:(?:note|warning|important)::|(?![.\[]).*(?:\n[ ]+\S.*)*)   # A comment or a directive of reST.
    | ```[^`\n](?:[^`\n]|\n(?!\s*\n)){{60,5000}}```   # Code that is fenced inside a line.
    | \{{%[^%\n]*%\}} | \{{:[^{{}}\n]*\}}
    | (?<!~)~~(?=\w)[^~\n]{{1,300}}~~(?!~) | <(?:del|s)>[^<]{{0,300}}</(?:del|s)> | <sup>[\d,\[\] –-]+</sup>
    | </?(?:{_TAGS}|su[bp])(?:[ ]+[\w-]+=[^<>]{{0,2000}}|[ ]?/)?>""",
    re.VERBOSE | re.M,
)
_HEADING_TAG = re.compile(r"^<h([1-6])\b[^<>]*>|</h[1-6]>", re.M)
_BREAK_TAG = re.compile(r"<br ?/?>", re.I)
_LINK = re.compile(
    rf"""\[\[(?:[^][|\n]*\|)?([^][|\n]{{1,300}})\]\]
    | (?<![\w\\])\[({_LABEL}{{0,300}})\](?:{_ADDRESS}|\[(?!\d+\])[^][\n]*\])
    | \[https?://[^]\s]+[ ]([^][\n]{{1,300}})\]
    | (?::\w+:)?`([^`<>]{{1,300}}?)\s<[^`<>\s]+>`_{{0,2}} | (?<!\w):\w+:`([^`\n]{{1,300}})`""",
    re.VERBOSE,
)
_EMPHASIS = re.compile(
    r"""(?<![\w*`=\\])(\*{1,3}|_{1,3}|`{1,2}|'{2,3})(?![\s*])(?!\1)
    ((?:[^\n]|\n(?![ ]*(?:\n|[-*+][ ]))){1,400}?)(?<![\s\\*])\1(?![^\W_]|\*)""",
    re.VERBOSE,
)
_NESTED_EMPHASES = 2
_CODE = re.compile(r"(?<![\w`])(`{1,3})([^`\n]{1,300})\1(?![\w`])")

_NOTE_MARK = re.compile(
    r"""(?<=[.,;:!?")])(?:\[\d+\])+ | \[citation[ ]needed\] | \[\*+\d+\][ ]? | \[\^[\w-]+\](?!:) | (?<=\S)\[\^[\w-]+\]
    | ^¶[ ]?\d+\.?[ ]
    | (?:(?<=[a-z]{3})|(?<=[.,;:")])|(?<=\d{4}))[¹²³⁰⁴-⁹]+""",
    re.VERBOSE | re.M,
)
_NUMBER_AFTER_STOP = re.compile(
    rf"""((?:\b(?!(?:{MONTH}|nos?|figs?|vol|art|sec|para|pp|ch|ver|rev|ext|approx|ca|rs)[.,]\d)[a-z]{{2,}}
    | (?:\b{MONTH}(?:\s+\d\d?,)?|\bin)\s+\d{{4}} | [a-z]["')\]]|\d\))[.,;]["')]*)\d\d?(?=\s|$)(?![ ]{MONTH}[ ]\d)""",
    re.VERBOSE | re.I,
)
_STAR_PAGE = re.compile(r"(?<!\S)\*{1,2}(\d{1,4})(?:\*{1,2}\d{1,4})?(?![\d:/-]|[.,]\d)")
# A heading that has run into its text, as in "HISTORY OF FLIGHTOn 5 May".
_RUN_IN_HEADING = re.compile(
    rf"""(?:^|(?<=[a-z\d)"]\.[ ]))[ ]*(?:(?:[A-Z]+,?[ ]){{0,6}}[A-Z]{{6,}}(?=[A-Z](?!s\b)[a-z]+,?\s)
    | (?:[A-Z]+,?[ ]){{1,6}}[A-Z]{{6,}}?(?=[ ]?{OPENING_WORD}|(?:[ ]|(?<=TION)|(?<=FLIGHT))A[ ][a-z\d]
        |(?<=INFORMATION)[ ]*$)
    | (?:[A-Z][a-z]+[ ](?:of[ ]|and[ ])?){{1,4}}[A-Z][a-z]{{4,}}(?=(?:On|The)[ ]))""",
    re.VERBOSE | re.M,
)


def visible_text(text: str) -> Traced:
    """Returns a text without its inline markup, with plain quotes and hyphens, and with line feeds to end lines.

    The marks that give a line its part, such as a heading's or a table's, are left.
    """
    traced = Traced(text, list(range(len(text))))
    _decode_mail(traced)
    traced.replace(_ENTITY, lambda match: html.unescape(match[0]))
    traced.replace(_UNSEEN)
    traced.replace(_LIGATURE, lambda match: unicodedata.normalize("NFKC", match[0]))
    traced.text = _LINE_END.sub("\n", traced.text).translate(TYPED_MARKS)
    _show_front_matter(traced)
    traced.replace(_FENCE, _text_of_fence)
    traced.replace(_HIDDEN)
    traced.replace(_HEADING_TAG, lambda tag: "#" * int(tag[1]) + " " if tag[1] else "")
    traced.replace(_BREAK_TAG, lambda _: " ")
    traced.replace(_LINK)
    for _ in range(_NESTED_EMPHASES):
        traced.replace(_EMPHASIS)
    traced.replace(_CODE)
    _drop_star_pages(traced)
    traced.replace(_NOTE_MARK)
    traced.surround(_RUN_IN_HEADING, "\n\n")
    return traced


def drop_note_numbers(traced: Traced) -> None:
    """Takes out the numbers of footnotes that follow a stop, as in "progress.2"."""
    traced.replace(_NUMBER_AFTER_STOP)


def _decode_mail(traced: Traced) -> None:
    """Decodes the body of a raw e-mail that says it is in quoted-printable."""
    declared = _QUOTED_PRINTABLE.search(traced.text)
    if not declared:
        return
    charset = "utf-8"
    if named := _CHARSET.search(traced.text):
        with contextlib.suppress(LookupError):
            b" ".decode(named[1], "replace")  # Raises for a name that is no known character set.
            charset = named[1]

    def decoded(match: re.Match[str]) -> str | Span:
        if match.start() < declared.end():
            return match.span()
        return bytes.fromhex(match[0].replace("=", "")).decode(charset, "replace")

    traced.replace(_SOFT_BREAK, lambda match: match.span() if match.start() < declared.end() else "")
    traced.replace(_ENCODED_BYTES, decoded)


def _show_front_matter(traced: Traced) -> None:
    """Leaves of a Markdown file's front matter its title as a heading, its date as a header, and its summary."""
    matter = _FRONT_MATTER.match(traced.text)
    if not matter:
        return
    shown = Traced("", [])
    for field in _FIELD.finditer(matter[0]):
        name = field["name"].lower()
        mark = {"title": "# ", "date": "Date: "}.get(name, "")
        if (mark or name in _TELLING_FIELDS) and re.search(r"\w", field["value"]):
            origins = traced.origins[slice(*field.span("value"))]
            shown.text += f"{mark}{field['value']}\n\n"
            shown.origins += [traced.origins[field.start()]] * len(mark) + origins + origins[-1:] * 2
    traced.cut(matter.end())
    traced.text, traced.origins = shown.text + traced.text, shown.origins + traced.origins


def _text_of_fence(fence: re.Match[str]) -> str | Span:
    """What is fenced as code, if it is in fact words, such as a chat or a log that a person wrote."""
    words = fence["code"].split()
    plain_words = sum(1 for word in words if _PLAIN_WORD.fullmatch(word))
    is_text = fence["language"].lower() in _LANGUAGES_OF_TEXT and plain_words >= _SHARE_OF_PLAIN_WORDS * len(words)
    return (fence.start("code") - 1, fence.end("code")) if is_text else ""


def _drop_star_pages(traced: Traced) -> None:
    """Takes out the marks by which a law report shows where a printed page starts, as in "access *651to"."""
    numbers = {int(number) for number in _STAR_PAGE.findall(traced.text)}

    def kept(mark: re.Match[str]) -> str | Span:
        is_page = len(mark[1]) == 3 or not numbers.isdisjoint((int(mark[1]) - 1, int(mark[1]) + 1))
        return "" if is_page else mark.span()

    traced.replace(_STAR_PAGE, kept)
