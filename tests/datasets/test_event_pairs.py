import gzip

import pytest

from symtime_jax.core.errors import InputError
from symtime_jax.datasets import event_pairs as pair_corpus
from symtime_jax.datasets.event_pairs import passages, read_corpus
from tests.helpers import PAIRS

ROW = 'She said " go " .\tHe went off .\ts1:1\tsaid\ts2:1\twent\tBEFORE'
TIMEML = """<?xml version="1.0" encoding="UTF-8"?>
<TimeML><DCT><TIMEX3 tid="t0" value="2001-01-01">hoy</TIMEX3></DCT>
<TEXT>¿Ana <EVENT eid="e1">llegó</EVENT>? Él se <EVENT eid="e2">había ido</EVENT>, y <EVENT eid="e3">llovía</EVENT>.
</TEXT>
<MAKEINSTANCE eiid="ei9" eventID="e1"/><MAKEINSTANCE eiid="ei1" eventID="e2"/><MAKEINSTANCE eiid="ei3" eventID="e3"/>
<TLINK eventInstanceID="ei9" relatedToEventInstance="ei1" relType="after"/>
<TLINK eventInstanceID="ei3" relatedToEventInstance="ei1" relType="INCLUDES"/>
<TLINK eventInstanceID="ei9" relatedToTime="t0" relType="BEFORE"/>
<TLINK eventInstanceID="ei9" relatedToEventInstance="ei77" relType="BEFORE"/>
</TimeML>"""
CAT = """<Document doc_name="a">
<token t_id="1" sentence="0">Piove</token><token t_id="2" sentence="0">.</token>
<token t_id="3" sentence="1">Ieri</token><token t_id="4" sentence="1">nevicava</token>
<Markables><EVENT m_id="1"><token_anchor t_id="1"/></EVENT><EVENT m_id="2"><token_anchor t_id="4"/></EVENT>
<TIMEX3 m_id="3"><token_anchor t_id="3"/></TIMEX3></Markables>
<Relations><TLINK r_id="1" relType="AFTER"><source m_id="1"/><target m_id="2"/></TLINK>
<TLINK r_id="2" relType="IS_INCLUDED"><source m_id="2"/><target m_id="3"/></TLINK></Relations></Document>"""


def read(tmp_path, text, name="pairs.txt"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_corpus(tmp_path / name)


def gist(corpus):
    def words(event):
        return " ".join(event.sentence[event.start : event.stop])

    return [(words(pair.first), pair.label, words(pair.second), pair.place.line) for pair in corpus.pairs]


def test_quotation_marks_are_words_and_indices_count_from_zero(tmp_path):
    [pair] = read(tmp_path, ROW).pairs
    assert pair.first == (("She", "said", '"', "go", '"', "."), 1, 2)
    assert pair.second == (("He", "went", "off", "."), 1, 2)


@pytest.mark.parametrize(
    "saved",
    [
        f"\ufeff{ROW}\r\n",
        f"{ROW}\t\t\n",
        ROW.replace("BEFORE", "before").replace("s1:", "S1:"),
        ROW.replace('She said " go " .', '"She said "" go "" ."'),
    ],
)
def test_a_row_as_people_save_it(tmp_path, saved):
    assert read(tmp_path, saved).pairs == read(tmp_path, ROW).pairs


def test_a_gzipped_file(tmp_path):
    assert gist(read(tmp_path, gzip.compress(ROW.encode()), "pairs.txt.gz")) == [("said", "BEFORE", "went", 1)]


def test_each_bad_row_is_reported_with_its_line(tmp_path):
    bad = [ROW.rpartition("\t")[0], "", *(ROW.replace("s2:1", index) for index in ("s2:4", "s2:-1", "s2:2", "two"))]
    corpus = read(tmp_path, "\n".join(["A title", ROW, *bad, ROW]))
    assert [pair.place.line for pair in corpus.pairs] == [2, 9]
    assert [(problem.place.line, problem.kind) for problem in corpus.problems] == [
        (1, "malformed rows"),
        (3, "malformed rows"),
        (4, "malformed rows"),
        (5, "event indices out of range"),
        (6, "event indices out of range"),
        (7, "event indices at another word"),
        (8, "malformed rows"),
    ]


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "a.txt", "no usable pair"),
        (ROW.replace(" ", "\xa0"), "a.txt", "only plain spaces"),
        (ROW.replace("\t", ";"), "a.csv", "separated by ';'"),
        (ROW.encode("utf-16"), "a.txt", "not UTF-8"),
        (TIMEML[:-9], "a.tml", "not well-formed"),
        ("<html/>", "a.xml", "not TimeML"),
    ],
    ids=["empty", "no-break spaces", "semicolons", "utf-16", "cut short", "other xml"],
)
def test_a_file_that_cannot_be_used_names_the_cause(tmp_path, text, name, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, name)


def test_past_the_limit_a_corpus_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pair_corpus, "MAX_ROWS", 2)
    assert len(read(tmp_path, f"{ROW}\n" * 2).pairs) == 2
    with pytest.raises(InputError, match="over 2 rows"):
        read(tmp_path, f"{ROW}\n" * 3)


def test_timeml_links_between_events(tmp_path):
    corpus = read(tmp_path, TIMEML, "a.tml")
    assert gist(corpus) == [("llegó", "AFTER", "había ido", 6), ("llovía", "INCLUDES", "había ido", 7)]
    assert corpus.pairs[0].first.sentence == ("¿", "Ana", "llegó", "?")
    assert [(problem.kind, problem.place.line) for problem in corpus.problems] == [("broken links", 9)]


def test_a_folder_holds_documents_of_both_forms_at_any_depth(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/a.XML").write_text(CAT)
    (tmp_path / "notes.txt").write_text("Not a document.")
    assert gist(read_corpus(tmp_path)) == [("Piove", "AFTER", "nevicava", 6)]
    (tmp_path / "latin.tml").write_bytes(TIMEML.replace("UTF-8", "ISO-8859-1").encode("latin-1"))
    assert [first for first, *_ in gist(read_corpus(tmp_path))] == ["Piove", "llegó", "llovía"]


def test_a_chain_of_shared_sentences_is_one_passage():
    a, b, c, d = (pair.first for pair in read_corpus(PAIRS / "test.txt").pairs[:4])
    pair = read_corpus(PAIRS / "test.txt").pairs[0]
    assert passages([pair._replace(first=x, second=y) for x, y in [(a, a), (d, d), (c, b), (a, b)]]) == [0, 1, 0, 0]


def test_the_published_files(corpora):
    dense = read_corpus("tlink_probing/EN-TB-Dense/train.txt", corpora)
    malformed = [problem.place.line for problem in dense.problems if problem.kind == "malformed rows"]
    assert malformed == [382, 386, 4178]
    platinum = read_corpus("tempeval3/te3-platinum", corpora)
    assert (len(platinum.pairs), platinum.problems) == (586, ())
