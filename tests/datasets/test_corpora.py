"""TimeML, BRAT and MAVEN-ERE as labelled documents."""

import collections
import json
import re

import pytest

from symtime_jax.core.errors import InputError
from symtime_jax.datasets import links
from symtime_jax.datasets.brat import read_brat
from symtime_jax.datasets.corpora import open_checked
from symtime_jax.datasets.documents import parse_document
from symtime_jax.datasets.event_pairs import Place
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.rows import TextFile
from symtime_jax.datasets.timeml import Link
from symtime_jax.datasets.timeml_corpus import read_linked_timeml

TIMEML = """<TimeML><DCT><TIMEX3 tid="t0" value="2021-03-04">today</TIMEX3></DCT><TEXT>
Zoë <EVENT eid="e1">left</EVENT> in <TIMEX3 tid="t1" value="2020-05">May</TIMEX3>.
She<EVENT eid="e2"> came</EVENT> in <TIMEX3 tid="t2" value="2019">2019</TIMEX3>, and <EVENT eid="e3">wept</EVENT>.
</TEXT><MAKEINSTANCE eventID="e1" eiid="i1"/><MAKEINSTANCE eventID="e2" eiid="i2"/>
<MAKEINSTANCE eventID="e3" eiid="i3"/>
<TLINK eventInstanceID="i1" relType="IS_INCLUDED" relatedToTime="t1"/>
<TLINK timeID="t2" relType="INCLUDES" relatedToEventInstance="i2"/>
<TLINK eventInstanceID="i3" relType="IS_INCLUDED" relatedToEventInstance="i2"/>
<TLINK eventInstanceID="i3" relType="BEFORE" relatedToTime="t0"/>
<TLINK eventInstanceID="i9" relType="BEFORE" relatedToEventInstance="i2"/>
<SLINK eventInstanceID="i1" relType="MODAL" subordinatedEventInstance="i2"/>
</TimeML>"""
TEXT = "Zoë left in May.\nShe came in 2019,\nand put it off.\n"
ANNOTATIONS = """T1\tMove 4 8\tleft
T2\tDate 12 15\tMay
T3\tMove 21 25\tcame
T4\tDate 29 33\t2019
T5\tAct 39 42;46 49\tput off
T6\tPerson 0 3\tZoë
E1\tMove:T1 Agent:T6 Time:T2
E2\tMove:T3
A1\tValue T2 2020-05
R1\tis-included Arg1:E2 Arg2:T4\t
R2\tAfter Arg2:E2 Arg1:T5
*\tOVERLAP E1 T5
#1\tAnnotatorNotes T1\tsure
"""
MAVEN = {
    "id": "d1",
    "tokens": [["They", "fought", ",", "then", "fled", "."], ["The", "battle", "followed", "talks", "."]],
    "events": [
        {"id": "A", "mention": [{"sent_id": 0, "offset": [1, 2]}, {"sent_id": 1, "offset": [1, 2]}]},
        {"id": "B", "mention": [{"sent_id": 0, "offset": [4, 5]}]},
        {"id": "C", "mention": [{"sent_id": 1, "offset": [3, 4]}]},
    ],
    "TIMEX": [{"id": "T", "mention": "then", "sent_id": 0, "offset": [3, 4]}],
    "temporal_relations": {"OVERLAP": [["A", "B"]], "BEFORE": [["C", "T"]], "CONTAINS": [["T", "B"]], "BEGINS-ON": []},
    "causal_relations": {"CAUSE": [["A", "B"]]},
    "subevent_relations": [],
}


def write_corpora(folder):
    """Writes a corpus in each format, and returns their paths."""
    files = {"timeml/news/a.tml": TIMEML, "brat/a.txt": TEXT, "brat/a.ann": ANNOTATIONS, "m.jsonl": json.dumps(MAVEN)}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return {"timeml": folder / "timeml", "brat": folder / "brat", "maven": folder / "m.jsonl"}


@pytest.fixture
def paths(tmp_path):
    return write_corpora(tmp_path)


def read(path, skip_invalid=False):
    return [document for _, document in open_checked(TextFile(path, path.name), parse_document, skip_invalid)]


def told(document):
    words = [re.match(r"\w+", document.story[event.start :])[0] for event in document.events]
    return {
        f"{words[pair.first]} {'ends ' * pair.is_about_end}{'<' if pair.before else '>'} {words[pair.second]}"
        for pair in document.pairs
    }


def linked(*statements, **times):
    """What is learnt from links between the events a and b and the given times, and the kinds of what is left over."""
    given = [Link(*statement.split(), line) for line, statement in enumerate(statements)]
    document, problems = links.labelled(
        links.LinkedDocument("", Place("f", 1), "a b", {"a": [0], "b": [2]}, times, given)
    )
    return told(document), [problem.kind for problem in problems]


@pytest.mark.parametrize(
    ("relation", "pairs"),
    [
        ("BEFORE", {"a < b", "a ends < b"}),
        ("IBEFORE", {"a < b", "a ends < b"}),
        ("AFTER", {"b < a", "b ends < a"}),
        ("INCLUDES", {"a < b", "a ends > b"}),
        ("ENDS", {"b < a", "b ends > a"}),
        ("ENDED_BY", {"a < b", "a ends > b"}),
        ("STARTS_BEFORE", {"a < b"}),
        ("BEGINS", set()),
        ("DURING", set()),
        ("IDENTITY", set()),
    ],
)
def test_what_a_link_between_events_teaches(relation, pairs):
    assert linked(f"a {relation} b") == (pairs, [] if pairs else [links.NO_ORDER])


@pytest.mark.parametrize(
    ("first", "second", "is_ordered"),
    [
        ("2019", "2020-01-01T09:00", True),
        ("2020-Q1", "2020-04", True),
        ("2020-W01", "2020-01-06", True),
        ("2020-W01", "2020-01-05", False),
        ("2020", "2020-05", False),
        ("2020-02-31", "2021", False),
        ("P1Y", "PRESENT_REF", False),
    ],
)
def test_events_are_ordered_by_the_values_of_their_times(first, second, is_ordered):
    expected = ({"a < b", "a ends < b"}, []) if is_ordered else (set(), [links.IDLE_TIME_LINK] * 2)
    assert linked("a IS_INCLUDED t", "b DURING u", t=first, u=second) == expected


def test_events_are_ordered_by_links_between_their_times():
    assert linked("a BEGUN_BY t", "t BEFORE u", "u INCLUDES b", t="", u="") == ({"a < b"}, [])
    assert linked("a BEFORE t", "b BEFORE t", t="")[0] == set()


def test_contradictions_are_counted_and_a_direct_link_overrules_times():
    assert linked("a BEFORE b", "b BEFORE a") == (set(), [links.CONTRADICTED] * 2)
    assert linked("b BEFORE a", "a BEFORE t", "t BEFORE b", t="") == ({"b < a", "b ends < a"}, [links.CONTRADICTED] * 2)


def test_timeml(paths):
    [document] = read(paths["timeml"])
    assert told(document) == {"came < left", "came ends < left", "came < wept", "came ends > wept"}
    assert (document.document, document.unmarked) == ("a", ("none",))
    _, problems = links.labelled(read_linked_timeml(paths["timeml"] / "news/a.tml"))
    lines = {problem.kind: problem.place.line for problem in problems}
    assert lines == {links.IDLE_TIME_LINK: 9, links.UNKNOWN_END: 10, links.NOT_TEMPORAL: 11}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_brat_however_it_was_saved(paths, encoding, newline):
    (paths["brat"] / "a.txt").write_text(TEXT, encoding=encoding, newline=newline)
    (paths["brat"] / "a.ann").write_text(ANNOTATIONS, encoding=encoding, newline=newline)
    document, problems = links.labelled(read_brat(paths["brat"] / "a.ann"))
    assert told(document) == {"came < left", "came ends < left", "came < put", "came ends < put"}
    kinds = collections.Counter(problem.kind for problem in problems)
    assert kinds == {links.NOT_TEMPORAL: 2, f"{links.UNKNOWN_RELATION} (OVERLAP)": 1}


def test_brat_offsets_that_count_a_byte_order_mark_and_carriage_returns(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffran\r\nsat".encode())
    (tmp_path / "a.ann").write_text("T1\tX 1 4\tran\nT2\tX 6 9\tsat\nR1\tBEFORE Arg1:T1 Arg2:T2\n")
    assert told(*read(tmp_path)) == {"ran < sat", "ran ends < sat"}


def test_maven_ere(paths):
    [document] = read(paths["maven"])
    assert document.story == "They fought, then fled. The battle followed talks."
    overlaps = {"fought < fled", "fought ends > fled", "battle < fled", "battle ends > fled"}
    assert told(document) == overlaps | {"talks < fled", "talks ends < fled"}


@pytest.mark.parametrize(
    ("corpus", "name", "content", "message"),
    [
        ("brat", "brat/a.txt", "Well. " + TEXT, r"a\.ann, line 1: a\.txt has .* and not 'left'"),
        ("brat", "brat/b.ann", "", r"b\.ann has no b\.txt"),
        ("brat", "brat/a.ann", "R1\tBEFORE Arg1:T1", r"a\.ann, line 1: .* is not a BRAT annotation"),
        ("brat", "brat/a.ann", "T1\tEvent 4 8\tleft", "orders no two events"),
        ("timeml", "timeml/b.tml", "<TimeML>", r"b\.tml is not well-formed"),
        ("maven", "m.jsonl", json.dumps(MAVEN | {"tokens": [["x"]]}), "line 1: .* token 1 of sentence 0"),
        ("maven", "m.jsonl", '{"tokens": [], "event_mentions": []}', "test split has no labels"),
    ],
)
def test_bad_input_is_named(paths, tmp_path, corpus, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read(paths[corpus])


def test_a_bad_document_can_be_skipped(paths):
    (paths["timeml"] / "b.tml").write_text("<TimeML>")
    assert len(read(paths["timeml"], skip_invalid=True)) == 1


def test_only_a_reader_takes_a_corpus(paths):
    with pytest.raises(InputError, match="finetune_reader"):
        open_checked(TextFile(paths["brat"], "brat"), parse_example)
