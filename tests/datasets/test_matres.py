import json

import pytest

from symtime_jax import InputError
from symtime_jax.datasets.matres import MatresPair, Trigger, read_contrast_set, read_matres
from symtime_jax.datasets.timeml import Link, read_timeml

TIMEML = """<?xml version="1.0"?><TimeML><DCT><TIMEX3 tid="t0" value="2001-05-04">May 4</TIMEX3></DCT><TEXT>
Acme Corp. <EVENT eid="e1">said</EVENT> its board <EVENT eid="e2">met</EVENT>
on <TIMEX3 tid="t1" value="2001-05-03">Thursday</TIMEX3>. Nobody spoke.

Shares of A&amp;B <EVENT eid="e3">fell</EVENT>, and trade stopped.</TEXT>
<MAKEINSTANCE eiid="ei1" eventID="e3"/><MAKEINSTANCE eiid="ei2" eventID="e1"/><MAKEINSTANCE eiid="ei3" eventID="e2"/>
<TLINK eventInstanceID="ei3" relType="IS_INCLUDED" relatedToTime="t1"/></TimeML>"""
ROWS = "news said met 2 3 AFTER\nnews met fell 3 1 BEFORE\nnews said fell 2 1 VAGUE\nnews a b 2 9 AFTER\n"
ROWS = ROWS.replace(" ", "\t")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tempeval3").mkdir()
    (tmp_path / "tempeval3/news.tml").write_text(TIMEML)
    (tmp_path / "rows.txt").write_text(ROWS)
    return tmp_path


def test_timeml(folder):
    document = read_timeml(folder / "tempeval3/news.tml")
    assert {eiid: document.text[slice(*span)] for eiid, span in document.instances.items()} == {
        "ei1": "fell",
        "ei2": "said",
        "ei3": "met",
    }
    assert (document.times["t0"], document.text[slice(*document.times["t1"].span)]) == (
        ("2001-05-04", None),
        "Thursday",
    )
    [link] = document.links
    assert (len(document.sentences), link) == (3, Link("ei3", "IS_INCLUDED", "t1", link.line))
    assert "<TLINK" in (folder / "tempeval3/news.tml").read_text().splitlines()[link.line - 1]


def test_rows_join_by_instance_and_a_missing_one_is_counted(folder):
    pairs, skipped_lines = read_matres(folder / "rows.txt", folder)
    same, apart, vague = (pair.example() for pair in pairs)
    assert (same.event_a, same.event_b, same.before) == (
        "Acme Corp. said its board",
        "its board met on Thursday",
        False,
    )
    assert apart.story == "Acme Corp. said its board met on Thursday. Shares of A&B fell, and trade stopped."
    assert (apart.event_b, apart.before, vague, skipped_lines) == ("Shares of A&B fell", True, None, [4])
    assert "Nobody spoke." in pairs[1].example("document").story


@pytest.mark.parametrize(
    "saved", [ROWS.replace("\t", ";"), "\ufeff" + ROWS.replace("\n", "\r\n\r\n"), ROWS.lower().replace("\t", " ")]
)
def test_rows_as_people_save_them(folder, saved):
    (folder / "saved.txt").write_text(saved)
    assert read_matres(folder / "saved.txt", folder).pairs == read_matres(folder / "rows.txt", folder).pairs


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.txt", "A title\n" + ROWS, "line 1: this is not a MATRES row"),
        ("rows.txt", ROWS.replace("news", "other"), "no other.tml"),
        ("rows.txt", ROWS.replace("9", "n/a"), "line 4: this is not a MATRES row"),
        ("rows.txt", "", "no usable rows"),
        ("tempeval3/news.tml", TIMEML[:200], "not well-formed XML"),
        ("tempeval3/news.tml", "<html/>", "not TimeML"),
    ],
)
def test_bad_files_name_their_fault(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_matres(folder / "rows.txt", folder)


def test_a_shortened_document_keeps_both_sentences_and_the_seed_fixes_the_rest():
    pair = MatresPair("d", [f"Sentence {n} went by." for n in range(40)], Trigger(3, 11), Trigger(38, 12), "before")
    stories = [pair.story("document", max_words=40, seed=seed) for seed in (0, 0, 1)]
    assert stories[0] == stories[1] != stories[2]
    for story in stories:
        numbers = [int(word) for word in story.split() if word.isdigit()]
        assert (len(numbers), numbers, {3, 38} <= set(numbers)) == (10, sorted(numbers), True)


def test_the_contrast_set(tmp_path):
    words = "She///x///B left///x///E1 ;///x///M he///x///M cried///x///E2"
    (tmp_path / "a.xml").write_text(f'<DATA><SENTENCE DOCID="d" LABEL="BEFORE">{words}</SENTENCE></DATA>')
    example = read_contrast_set(tmp_path / "a.xml")[0].example()
    assert (example.story, example.event_a, example.event_b, example.before) == (
        "She left ; he cried",
        "She left",
        "he cried",
        True,
    )
    (tmp_path / "a.xml").write_text('<DATA><SENTENCE LABEL="BEFORE">She///B</SENTENCE></DATA>')
    with pytest.raises(InputError, match="instance 1"):
        read_contrast_set(tmp_path / "a.xml")


def test_converted_rows_can_be_scored(symtime, folder):
    code, out, err = symtime("convert", "rows.txt", "--data-dir", folder)
    assert (code, [json.loads(line)["label"] for line in out.splitlines()]) == (0, ["contradiction", "entailment"])
    assert "skipped 1 rows" in err
    (folder / "pairs.jsonl").write_text(out)
    assert (
        json.loads(symtime("evaluate", folder / "pairs.jsonl", "--predictions", folder / "pairs.jsonl", "--json").out)[
            "all"
        ]
        == 100
    )


def test_every_published_row_finds_its_verbs(corpora):
    skipped = []
    for name in ("timebank", "aquaint", "platinum"):
        path = corpora / f"matres/{name}.txt"
        pairs, skipped_lines = read_matres(path, corpora / "tempeval3")
        lines = dict(enumerate((line.split("\t") for line in path.read_text().splitlines()), 1))
        skipped += [lines.pop(number)[0] for number in skipped_lines]
        for pair, cells in zip(pairs, lines.values(), strict=True):
            for (sentence, offset), verb in zip((pair.first, pair.second), cells[1:3], strict=True):
                assert verb.split()[0] in pair.sentences[sentence][offset : offset + 40], cells
    assert skipped == ["WSJ910225-0066"] * 4
