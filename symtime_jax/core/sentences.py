"""Splitting text into sentences by rule, which is hundreds of times faster than a parser."""

import re
from collections.abc import Iterator

_GAP = re.compile(r"""[.!?]["')\]]*(\s+)(?=["'(\[]*[A-ZÀ-Þ0-9])""")
# French sets its guillemets off with spaces. Chinese and Japanese put none between sentences.
_ANY_GAP = re.compile(
    r"""(?:[.!?…।؟](?:["')\]”’»]|\s»)*(?=\s)|[。！？][」』”]*+)(\s*+)(?=(?:["'(\[“‘„¿¡「『]|«\s?)*(\w))"""
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mrs?|Ms|Messrs|Mme|Dr|St|Mt|Ft|Prof|Rev|Hon|Gen|Col|Maj|Capt|Lt|Sgt|Adm|Gov|Sen|Rep|Jr|Sr|Co|Corp|Inc|Ltd"
    r"|Bros|Nos?|Op|Vol|vs?|ca?|pp?|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|e\.g|i\.e)|(?<![\w'])[A-HJ-Z])\.\Z"
)
_LONGEST_ABBREVIATION = 8


def sentence_spans(text: str, any_language: bool = False) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence in a paragraph. The abbreviations that it knows are English."""
    start = 0
    for gap in (_ANY_GAP if any_language else _GAP).finditer(text):
        end = gap.start(1)
        if any_language and gap[2].islower():
            continue
        if not _ABBREVIATION.search(text, max(0, end - _LONGEST_ABBREVIATION), end):
            yield start, end
            start = gap.end()
    if start < len(text):
        yield start, len(text)
