"""Files that others wrote, against what their pages show."""

import functools
import re

import pytest

from symtime_jax import read_document
from symtime_jax.documents.layout import lay_out
from tests.documents.reading import quotable

read = functools.cache(quotable)

# For each file: words that one sentence or row has, across a page, a column or a footnote; and what is no text.
FILES = {
    "cacd_order_page_stamps.pdf": (
        [
            "set to expire on July 25, 2016 based on Plaintiff",
            "are enjoined from the unauthorized use",
            "suspended with respect to any documents",
        ],
        r"Page ID|08/05/16|^\d+$|^ORDER$|\| ",
    ),
    "ntsb_report_tables.pdf": (
        [
            "Date & Time: | 12/08/2007, 1730 EST",
            "Last Flight Review or Equivalent: | 10/01/2006",
            "Restraint Used: | Seatbelt, Shoulder harness",
            "the airplane contacted trees, then utility wires, and came to rest upright.",
        ],
        r"Page \d of|^NYC08CA055|1710 EST \|",
    ),
    "tax_court_opinion.pdf": (
        [
            "P-H reported net profits attributable to M LLC.",
            "After concessions by the parties, the remaining issues",
            "11905-14 | 2010 | 1,183,209 | $59,160.45 | 236,641.80",
            "Mr. Bordelon also personally guaranteed the Kilgore Loan on February 18, 2011.",
        ],
        r"\[\*\d+\]|- \d+ -|\.\.\.continued|^[b-v]",
    ),
    "tenn_appeals_board_opinion.pdf": (
        [
            "On December 30, 2018, Employee was guiding a wheelbarrow of wet concrete",
            "Jonathan Pledger | X | jpledger",
            "TENNESSEE BUREAU OF WORKERS' COMPENSATION",
        ],
        r"FILED|Sep 13|01:20|Opinion1|^\)",
    ),
    "two_column_article.pdf": (
        [
            "Data collection was carried out in June 2010.",
            "is a prerequisite for the next necessary steps",
            "Privacy given | 99 | 1 | 97",
            "the conception and design of the study and have all approved",
        ],
        r"Page \d+ of 10|^Agyeman-Duah et al\. BMC",
    ),
    "impact_assessment_tables.docx": (
        ["With Access and Participation Plan | Full time | £9,535 | £9,275", "on 30 October 2024 alongside the Budget"],
        r"\[\^|PAGEREF|^Mode of study",
    ),
    "scotus_opinion_web_page.html": (
        ["January 26, 1891.", "the act of March 24, 1879, providing", "The judgment, therefore, will be affirmed."],
        r"Transformed by|^\d$|2008",
    ),
}


@pytest.fixture
def folder(corpora):
    if not (corpora / "real_files").is_dir():
        pytest.skip("needs the real files")
    return corpora / "real_files"


@pytest.mark.parametrize("name", FILES)
def test_a_real_file_reads_as_its_pages_do(folder, name):
    passages, furniture = FILES[name]
    sentences = read(folder / name)
    assert [words for words in passages if not any(words in sentence for sentence in sentences)] == []
    assert [sentence for sentence in sentences if re.search(furniture, sentence)] == []


def test_a_real_report_has_its_title_and_its_pages(folder):
    text = read_document(folder / "ntsb_report_tables.pdf").text
    assert lay_out(text).title.endswith("Aviation Accident Final Report")
    assert ["Departure Time" in page for page in text.split("\f")] == [False, False, True, False, False]
