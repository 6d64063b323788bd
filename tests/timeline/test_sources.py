import json
import pickle
from email.message import EmailMessage

import docx
import matplotlib
import pytest
import spacy
from matplotlib.figure import Figure
from spacy.tokens import Doc, DocBin

from symtime_jax import build_timeline
from tests.helpers import python

SOURCES = {
    "police": "Officers arrested Corwin Ash on 22 April 2019. They searched his garage on 23 April 2019. "
    "Bo left in 2001.",
    "court": "Police arrested Corwin Ash in April 2019. Officers searched his garage on 25 April 2019. "
    "Ann left in 2003.",
}


def test_an_event_told_twice_is_one_and_dates_that_differ_are_a_conflict(model):
    timeline = build_timeline(SOURCES, model=model)
    assert [(event.word, event.date, len(event.citations)) for event in timeline.events] == [
        *(("left", "2001", 1), ("left", "2003", 1)),
        *(("arrested", "2019-04-22", 2), ("searched", "2019-04-25", 2)),
    ]
    citations = [each for event in timeline.events for each in event.citations]
    assert all(SOURCES[each.source][each.start : each.end] == each.quotation for each in citations)
    [conflict] = timeline.conflicts
    assert [(each.source, each.quotation[-14:-6]) for each in conflict.citations] == [
        ("court", "25 April"),
        ("police", "23 April"),
    ]


@pytest.mark.parametrize(
    ("one", "other", "events"),
    [
        ("She was discharged on 10 May 2023.", "The hospital discharged her on 11 May 2023.", 1),
        ("Acme acquired Bolt in 2009.", "Acme bought Bolt in March 2009.", 1),
        ("Police arrested the driver on 5 March 2024.", "Police arrested a looter on 5 March 2024.", 2),
        ("She was admitted on 3 May 2019.", "She was admitted on 3 May 2023.", 2),
        ("She was admitted in 2019.", "She was admitted in 2020.", 2),
        ("Acme released version 3.0 on 5 March 2024.", "Acme released version 3.1 on 6 March 2024.", 2),
        ("Ann signed the lease on 5 March 2024.", "Bo signed the lease on 5 March 2024.", 2),
        ("Ann Lee was born in 1948.", "Ann Lee was born in 1950.", 1),
        ("Holt sued Marlow on 15 June 2022.", "Marlow sued Holt on 20 July 2022.", 2),
    ],
)
def test_what_is_one_event(model, one, other, events):
    assert len(build_timeline({"a": one, "b": other}, model=model).events) == events


@pytest.mark.parametrize(
    "report", ["The fitter repaired pump {n} on 3 May 2021.", "The fitter repaired the pump on {n} May 2021."]
)
def test_distinct_reports_of_one_kind_stay_apart(model, report):
    assert len(build_timeline({str(n): report.format(n=n) for n in range(1, 13)}, model=model).events) == 12


def test_the_order_of_the_sources_decides_nothing_and_unrelated_ones_are_not_ordered(model):
    sources = {"log": "The pump failed on 3 March 2021. Cy mended it.", "diary": "Ann baked a cake. Bo waved."}
    one, other = (build_timeline(dict(each), model=model) for each in (sources.items(), reversed(sources.items())))
    assert one == other
    assert one.ask("Did Ann bake a cake before the pump failed?").answer == "unknown"
    assert (one.find("baked").earliest, one.find("baked").latest) == (None, None)
    assert (
        "baked"
        not in one.ask("What happened before the pump failed?").answer
        + one.ask("What happened after the pump failed?").answer
    )
    corrected = build_timeline(sources, model=model, corrections='order "baked" before "failed"')
    assert corrected.ask("Did Ann bake a cake before the pump failed?").answer == "yes"


def test_a_folder_of_every_kind_of_file_with_some_that_cannot_be_read(symtime, tiny_run, tmp_path):
    word = docx.Document()
    word.add_heading("1991")
    word.add_paragraph("Ann built a boat", style="List Bullet")
    word.save(tmp_path / "a.docx")
    page = "<meta charset=cp1252><script>It ran in 1800.</script>"
    page += "<table><tr><th>Year</th><th>What</th></tr><tr><td>1992</td><td>Zoë sailed</td></table>"
    (tmp_path / "b.HTML").write_bytes(page.encode("cp1252"))
    with matplotlib.rc_context({"pdf.use14corefonts": True}):
        (figure := Figure()).text(0.1, 0.5, "Bo opened a shop in 1993.")
        figure.savefig(tmp_path / "c.pdf")
    Figure().savefig(tmp_path / "scan.pdf")
    (tmp_path / "d.md").write_text("- Cy **moved** in 1990")
    (tmp_path / "damaged.docx").write_text("Di left in 1700.")
    (tmp_path / "list.txt").write_text("Apples and pears.")
    outcome = symtime("timeline", tmp_path, tmp_path / "absent.txt", "--json", "--model", tiny_run)
    events = json.loads(outcome.out)["events"]
    assert [(each["date"], each["citations"][0]["source"].rpartition("/")[2]) for each in events] == [
        *(("1990", "d.md"), ("1991", "a.docx"), ("1992", "b.HTML"), ("1993", "c.pdf"))
    ]
    assert events[2]["text"] == "Zoë sailed"
    assert all(name in outcome.err for name in ("scan.pdf", "damaged.docx", "list.txt", "absent.txt"))


@pytest.mark.parametrize(
    ("text", "dates"), [("Ann left in 1999. She came yesterday.", ["1999", "2020-05-01"]), ("Pears.", None), ("", None)]
)
def test_the_spacy_pipe(tiny_run, text, dates):
    nlp = spacy.blank("en")
    nlp.add_pipe("symtime", config={"model": str(tiny_run)})
    doc = nlp.make_doc(text)
    doc._.created = "2020-05-02"
    timeline = nlp(doc)._.timeline
    assert (timeline and [event.date for event in timeline.events]) == dates


def test_a_doc_with_a_timeline_is_saved_and_pickled(tiny_run):
    nlp = spacy.blank("en")
    nlp.add_pipe("symtime", config={"model": str(tiny_run)})
    doc = nlp("Ann left in 1999.")
    stored = DocBin(store_user_data=True, docs=[doc]).to_bytes()
    copies = [Doc(nlp.vocab).from_bytes(doc.to_bytes()), pickle.loads(pickle.dumps(doc))]
    copies += [*DocBin().from_bytes(stored).get_docs(nlp.vocab), pickle.loads(pickle.dumps(nlp))(doc.text)]
    assert doc._.timeline.events[0].date == "1999"
    assert [copy._.timeline for copy in copies] == [doc._.timeline] * 4


def test_the_pipe_runs_in_several_processes_after_it_has_run_in_this_one(tiny_run):
    script = f"""
import signal, spacy
signal.alarm(200)
nlp = spacy.blank("en")
nlp.add_pipe("symtime", config={{"model": {str(tiny_run)!r}}})
nlp("Ann left in 1999.")
docs = nlp.pipe([f"Bo came in {{year}}." for year in (2001, 2002)], n_process=2, batch_size=1)
print(*(doc._.timeline.events[0].date for doc in docs))
"""
    result = python("-c", script)
    assert result.stdout.split() == ["2001", "2002"], result.stderr


def test_an_implicit_event_whose_source_tells_nothing_is_named(model):
    timeline = build_timeline({"a": "# Flour and sugar", "b": "Bo waved."}, ["Ann bought flour"], model)
    assert any("Ann bought flour" in note for note in timeline.notes)


def test_a_time_counts_from_no_word_of_the_next_sentence(model):
    timeline = build_timeline(
        "- Ann left two days after\n- The old storm from the north hit the town hard.", model=model
    )
    assert "storm" not in timeline.find("Ann left").reason


def test_what_was_not_read_reaches_the_notes_and_a_citation_has_its_page(symtime, tiny_run, tmp_path):
    (folder := tmp_path / "case").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (folder / "more").symlink_to(tmp_path / "elsewhere")
    (folder / "a.txt").write_text("Ann left in 1990.\fBo came in 1991.")
    (mail := EmailMessage()).set_content("Cy ran in 1992.")
    mail.add_attachment("Di swam.", filename="bill.txt")
    (folder / "b.eml").write_bytes(bytes(mail))
    timeline = json.loads(symtime("timeline", folder, "--json", "--model", tiny_run).out)
    pages = {event["date"]: event["citations"][0]["page"] for event in timeline["events"]}
    assert pages == {"1990": 1, "1991": 2, "1992": None}
    notes = " ".join(timeline["notes"])
    assert 'b.eml: The attachment "bill.txt" was not read' in notes and "more is a link to a folder" in notes
