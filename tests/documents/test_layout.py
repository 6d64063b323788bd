"""Plain and Markdown text, as it is found, laid out in blocks."""

import random

import pytest

from symtime_jax.core.blocks import Kind
from symtime_jax.documents.layout import lay_out
from symtime_jax.syntax.parsed_document import find_sentences
from symtime_jax.timeline.read.citing import Quoter


def blocks_of(text):
    layout = lay_out(text)
    return [(block.kind, layout.story[block.start : block.end]) for block in layout.blocks]


def sentences_of(text):
    layout = lay_out(text)
    return [layout.story[start:end] for block in layout.blocks for start, end in block.sentences]


def cells_of(text):
    layout = lay_out(text)
    return [[layout.story[start:end] for start, end in block.cells] for block in layout.blocks]


@pytest.mark.parametrize(
    "furniture",
    [
        "\n12\n",
        "\n\n                 -12-\n\n",
        "\n\n- 3 -\n\f",
        "\f",
        "\n\nPage 2 of 9\n\n",
        "\nKestrel Ltd | Printed 30 January 2024 | Page 1 of 2\n",
        "\nMinutes of 12 March 2021 - page 3\n",
        "\nCase: 20-1111      Document: 77     Page: 2     Date Filed: 09/14/2021\nNo. 20-1111\n3\n",
        "\n\fCase 2:19-cv-01234-AB Document 41 Filed 03/02/20 Page 2 of 7 Page ID #:312\n\n",
    ],
)
@pytest.mark.parametrize(
    "halves",
    [
        ("The old mill by the river closed in", "April 2021."),
        ("The old mill by the river was sold to Ann", "Lee in 2021."),
    ],
)
def test_a_sentence_crosses_a_page_whole(furniture, halves):
    assert sentences_of(f"It rained. {furniture.join(halves)}") == ["It rained.", " ".join(halves)]


def test_lines_that_recur_at_the_edges_of_pages_are_dropped():
    bodies = ["The pump was fitted in May. It ran well until", "June, when it broke.", "Ann mended it."]
    pages = [f"Audit of 30 June 2023\n\n{body}\n\nAcme report {number + 4}\n" for number, body in enumerate(bodies)]
    assert sentences_of("\f".join(pages)) == [
        "The pump was fitted in May.",
        "It ran well until June, when it broke.",
        "Ann mended it.",
    ]


def test_a_diary_with_a_day_on_each_page_keeps_its_days():
    assert sentences_of("1 May 2020\nAnn came.\f2 May 2020\nAnn left.")[::2] == ["1 May 2020", "2 May 2020"]


OPINION = """\
                         I.  BACKGROUND

          Ridley  bought the  farm in  1964, and  leased it  to a

haulage firm that  had made little  progress.1   In  May 1979 the

State found  drums of  solvent on the  land, and  asked the agen-


     1The lease was  signed in  1970.  It was  renewed twice, and
the second time the firm paid

                               -3-

cy to take them  away at  once, which  it did  in the  course  of

June 1980.

          Ridley appealed  from the order  that the  court made a

year later,  and he  lost that appeal as he had lost the first.

nothing at all for it, or so Ridley
said.

                               -4-
"""


def test_a_double_spaced_opinion_has_whole_paragraphs_with_its_footnotes_behind_them():
    assert [text for _, text in blocks_of(OPINION)] == [
        "I. BACKGROUND",
        "Ridley bought the farm in 1964, and leased it to a haulage firm that had made little progress. In May 1979 the"
        " State found drums of solvent on the land, and asked the agency to take them away at once, which it did in the"
        " course of June 1980.",
        "The lease was signed in 1970. It was renewed twice, and the second time the firm paid nothing at all for it,"
        " or so Ridley said.",
        "Ridley appealed from the order that the court made a year later, and he lost that appeal as he had lost the"
        " first.",
    ]


def test_the_numbers_in_a_pleadings_margin_are_dropped_but_not_the_days_of_a_log():
    line = "the tenant paid the rent that was due on the flat and"
    assert lay_out("".join(f"{number:2}   {line}\n\n" for number in range(1, 15))).story == " ".join([line] * 14)
    log = "\n".join(f"{day} March 2021: it rained" for day in range(1, 15))
    assert lay_out(log).story == log


@pytest.mark.parametrize(
    ("text", "story"),
    [
        (
            "It made progress.2 It shut on May 3, 2006.3 Ann left.",
            "It made progress. It shut on May 3, 2006. Ann left.",
        ),
        ("It shut in 2021³ and had 40 m² of floor.", "It shut in 2021 and had 40 m² of floor."),
        ("See Fig.2 and No.4 of version 2023.1 on Jan.5 now.", "See Fig.2 and No.4 of version 2023.1 on Jan.5 now."),
        ("¶ 8 They had access *651to the shed.", "They had access to the shed."),
        ("It shut[^a] in May.\n\n[^a]: Ann said so.", "It shut in May.\n\nAnn said so."),
        ("The doctor-\nowners met the share-\nholders.", "The doctor-owners met the shareholders."),
        ("Smith &amp; Co left.&#x0D;", "Smith & Co left."),
        ("Ann left.\n\n<!-- Fill in\n\nby 5 May. -->\n\n![Map of 2019](map.png)", "Ann left."),
        ("Ann ran it.\n\n```python\nyear = 2019\n```\n\n```\n$ ls -l /var/x_1\n```", "Ann ran it."),
        ("```\n10:02 Ann paged Bo\n10:05 Bo came\n```", "10:02 Ann paged Bo\n10:05 Bo came"),
        ("- They took [Plan\n  12](https://example.org/12) (Roof)", "They took Plan 12 (Roof)"),
        ("See [the fix][fix].\n\n[fix]: https://example.org/2019", "See the fix."),
        ("It got `fixes <https://example.org>`_.\n\n.. a comment\n   of 2019", "It got fixes."),
        ("**21:17: the authors of `kaze`\nwrote in.**", "21:17: the authors of kaze wrote in."),
        ("It opened on ~~3 May~~ 4 May \\[sic\\].", "It opened on 4 May [sic]."),
        ("It shut on 2009-\n10-15. It opened in Sep\u00ad\ntember.", "It shut on 2009-10-15. It opened in September."),
    ],
)
def test_marks_and_markup_are_no_text(text, story):
    assert lay_out(text).story == story


@pytest.mark.parametrize("joint", ["", " "])
def test_a_heading_that_ran_into_its_text_is_set_off(joint):
    assert blocks_of(f"HISTORY OF FLIGHT{joint}On May 5 it fell. PERSONNEL INFORMATION{joint}The pilot was 40.") == [
        (Kind.HEADING, "HISTORY OF FLIGHT"),
        (Kind.PROSE, "On May 5 it fell."),
        (Kind.HEADING, "PERSONNEL INFORMATION"),
        (Kind.PROSE, "The pilot was 40."),
    ]


def test_front_matter_leaves_a_title_and_a_date():
    text = '---\nlayout: post\ntitle: "The flood"\ndate: 2018-01-25\ntags:\n- rain\n---\n\nIt rained.'
    assert blocks_of(text) == [
        (Kind.HEADING, "The flood"),
        (Kind.HEADER, "Date: 2018-01-25"),
        (Kind.PROSE, "It rained."),
    ]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# The flood\n\n## Summary\n\nIt rained.", "The flood"),
        ("The Flood\n=========\nIt rained.", "The Flood"),
        ("From: Bo\nSubject: The flood\n\nDear Ann,\n\nIt rained.", "The flood"),
        ("I. BACKGROUND\n\nIt rained.", ""),
        ("## Detection\n\nIt rained.\n\n## Repair\n\nIt dried.", ""),
        ("# 5 May 2020\n\nIt rained.", ""),
        ("It rained.", ""),
    ],
)
def test_titles(text, title):
    assert lay_out(text).title == title


@pytest.mark.parametrize(
    ("line", "is_header"),
    [
        ("Updated: 5 March 2021", True),
        ("Date: Mon, 10 Oct 2022 08:30:00 +0000 (UTC)", True),
        ("Posted: 5 March 2021 by Ann Lee", True),
        ("Exported: 2019-04-24", True),
        ("Exported: 40 tons in 2019", False),
        ("Updated: the engineer came on 5 March 2021.", False),
        ("Sent: the parcel went to the depot on 5 March 2021", False),
    ],
)
def test_a_sentence_behind_a_headers_name_is_no_header(line, is_header):
    assert (blocks_of(line)[0][0] == Kind.HEADER) == is_header


@pytest.mark.parametrize(
    "sentences",
    [
        ["Roe v. Wade was cited in No. 12 under 28 U.S.C. 1291.", "Acme, Inc. Chairman Lee left."],
        ["She sued Acme, Inc.", "The court applied Fed. R. Civ. P. 56(c).", "Lee lost."],
        ["He moved to the U.S.", "In 1990 he joined the U.S. Navy."],
    ],
)
def test_abbreviations(sentences):
    assert sentences_of(" ".join(sentences)) == sentences


def test_a_raw_mail_is_decoded_and_still_traced_to_its_input():
    text = (
        "Date: 10 Oct 2022\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
        "The caf=C3=A9 shut on 28 Sept=\nember 20=\r\n21."
    )
    layout = lay_out(text)
    assert [block.kind for block in layout.blocks] == [Kind.HEADER] * 3 + [Kind.PROSE]
    assert layout.story.endswith("The café shut on 28 September 2021.")
    start = layout.story.index("shut")
    assert text[slice(*layout.in_input(start, start + 4))] == "shut"


def test_quoted_replies_have_their_depth():
    layout = lay_out("Bo wrote:\n> It broke and\n> fell.\n> > It is old.\nWe mended it.\n\n>50% was lost.")
    assert [block.quote_depth for block in layout.blocks] == [0, 1, 2, 0, 0]


@pytest.mark.parametrize(
    "table",
    [
        "| No | When | What |\n|--|:-:|--|\n| 1 | 3 March 2021 | It broke |\n| 2 | | It fell |",
        "No | When | What\n--|--|--\n1 | 3 March 2021 | It broke\n2 | | It fell",
        "== ============ ====\nNo When         What\n== ============ ====\n"
        "1  3 March 2021 It broke\n2               It fell\n== ============ ====",
        "+--+--+--+\n|No|When|What|\n+==+==+==+\n|1|3 March|It|\n| |2021|broke|\n+--+--+--+\n|2| |It fell|\n+--+--+--+",
    ],
)
def test_a_tables_cells_stay_apart(table):
    assert cells_of(table) == [["No", "When", "What"], ["1", "3 March 2021", "It broke"], ["2", "", "It fell"]]
    assert blocks_of(table) == [
        (Kind.HEADER, "No | When | What"),
        (Kind.ITEM, "1 | 3 March 2021 | It broke"),
        (Kind.ITEM, "2 | It fell"),
    ]


def test_a_first_row_of_data_is_no_header_and_a_lone_bar_makes_no_row():
    assert blocks_of("| 3 May 2021 | It broke |\n|--|--|\n| 4 May 2021 | It fell |")[0][0] == Kind.ITEM
    assert cells_of("Ann ran ls | sort | uniq and left.") == [[]]
    assert cells_of("| a \\| b | c |") == [["a | b", "c"]]


def test_only_the_cells_with_words_are_parsed_and_the_whole_row_is_cited():
    row = "1 | 3 March 2021 | It broke. Ann left."
    parsed = find_sentences(lay_out(f"| {row} |")).with_parses()
    assert [sentence.text for sentence in parsed.sentences] == ["It broke.", "Ann left."]
    assert Quoter(parsed, "log").cite(parsed.story.index("left")).quotation == row


def test_any_jumble_is_laid_out_in_order_and_traced_to_its_input():
    rng = random.Random(0)
    parts = [
        "\n",
        "\n",
        "\n\n",
        "\f",
        "\t",
        "|",
        "|--|",
        "+--+",
        "== ==",
        "---",
        "```",
        "> ",
        "# ",
        "- ",
        "**",
        "[^1]: ",
    ]
    parts += ["1", "2", "-3-", "\u00ad", "[a](b.c)", "<!--", "-->", "   ", "Subject: ", "Ann ran.1", "*", "\\", "5 May"]
    parts += ["the mill by the river was sold to the man who ran the", "SOME HEADINGThe end.", "title: x"]
    for _ in range(3000):
        text = "".join(part + rng.choice(["", " "]) for part in rng.choices(parts, k=rng.randint(1, 25)))
        layout = lay_out(text)
        traced = zip(layout.story, layout.origins, strict=True)
        assert all(text[origin] == letter for letter, origin in traced if letter.isalnum()), text
        for block in layout.blocks:
            assert block.sentences, text
            for start, end in block.sentences:
                assert block.start <= start < end <= block.end, text
                assert layout.origins[start] <= layout.origins[end - 1], text


def test_a_sentence_with_a_loose_end_behind_it_is_no_heading():
    assert blocks_of("Ann left on 3 March 2021. See below\n\nBo came.")[0][0] == Kind.PROSE


def test_a_browsers_time_of_printing_is_no_stamp_of_a_log():
    footer = "https://example.org/report\n{} of 2\n18.03.2026, 11:55\n"
    text = f"Mar 12, 2026\n{footer.format(1)}3:51 PM\nThe alarm rang.\n4:02 PM\nBo came.\n{footer.format(2)}"
    assert not [words for _, words in blocks_of(text) if "18.03" in words]
