import bz2
import csv
import gzip
import json
import random

import pytest

from symtime_jax import Hypothesis, InputError, Prediction
from symtime_jax.core.examples import DurationExample, OrderExample
from symtime_jax.core.hypotheses import Query
from symtime_jax.datasets.fields import answered_row, parse_example, parse_labelled_query, parse_query
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import CheckedFile

STORY, CLAIM = "Tom ran, and fell; it hurt.", "Tom ran ends before it hurt"
CLEAN = [(Query.of(STORY, CLAIM), True)]
JSON = json.dumps({"story": STORY, "hypothesis": CLAIM, "label": "entailment"})
HEADER = "story,hypothesis,label\n"
ROW = f'"{STORY}",{CLAIM},entailment\n'


@pytest.fixture
def read(tmp_path):
    def call(content, parse=parse_labelled_query, name="rows.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [item for _, item in CheckedFile(find_data(name, tmp_path), parse, **options)]

    return call


@pytest.mark.parametrize(
    "content",
    [
        HEADER + ROW,
        "\ufeff" + (HEADER + ROW).replace("\n", "\r\n"),
        (HEADER + ROW).replace("\n", "\r"),
        f"My story questions\nStory, chapter 1,\n\n{HEADER}\n,,\n{ROW} , ,\n",
        f'sep=;\n"STORY"; Hypothesis ;Label;\n"{STORY}"; {CLAIM}. ;TRUE;\n',
        f"label\thypothesis\tstory\n1\t{CLAIM}\t{STORY}",
        f'{HEADER}"Tom ran,\nand  fell; it hurt.",{CLAIM},yes\n{HEADER}',
        f"Story|Event A|Comparator|Relation|event-b|answer\n{STORY}|Tom ran|End|Before|it hurt|positive\n",
        f"\n{JSON}\n\n",
        json.dumps({"Story": STORY, "HYPOTHESIS": CLAIM, "label": True}),
        f"event: {CLAIM} story: {STORY}\tanswer: positive\n",
        f"\ufeff\r\nEvent:  Tom ran Ends  Before it hurt.  Story: {STORY}    Answer: Positive\t\r\n",
        f'"event: {CLAIM} story: {STORY}"\tanswer: positive\n',
        f'"event: {CLAIM} story: {STORY}";answer: positive\n',
        f"event: {CLAIM} story: {STORY},answer: positive\n",
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == CLEAN


def test_gzip(read):
    assert read(gzip.compress(JSON.encode()), name="rows.jsonl.gz") == CLEAN
    with pytest.raises(InputError, match="cannot be read"):
        read(gzip.compress(JSON.encode())[:-9], name="rows.jsonl.gz")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,,\n", "is empty"),
        (HEADER, "no usable rows"),
        (ROW, "line 1: .* starts no known format"),
        ("story,claim\na,b", "line 1: 'story,claim' .* names `story` and `hypothesis`"),
        ((HEADER + ROW).encode("utf-16"), "line 1: this is not UTF-8"),
        ((HEADER + ROW + ROW.replace("Tom", "Zoë")).encode("cp1252"), "line 3: this is not UTF-8"),
        (f"[{JSON}]", "line 1: this is a JSON array"),
        (f"{JSON}\n{JSON[:-5]}\n", "line 2: this is not valid JSON"),
        (f"A title\n{JSON}", "line 1: this is not valid JSON"),
        (f"{JSON}\n3\n", "line 2: this is not a JSON object"),
        ('{"story": ["a"], "hypothesis": "a ends before b"}', "line 1: the story must be text"),
        (f"{HEADER}{STORY},{CLAIM},yes", "line 2: 4 cells stand under 3 columns"),
        (f'{HEADER}"Tom ran,{CLAIM},yes\nmore\n', "line 2: the quotation marks up to line 3"),
        (f'{HEADER}"a\nb",{CLAIM},1\n\n,{CLAIM},1', "line 5: `story` is empty"),
        (f"text,hypothesis,label\n{ROW}", "line 2: there is no `story`"),
        (f"story,hypothesis,story\n{ROW}", "two columns named"),
        (f"story,hypothesis,Story\n{ROW}", "several fields are named"),
        (HEADER + ROW.replace("entailment", "neutral"), "line 2: the label is 'neutral'"),
        (f"event: {CLAIM} story: {STORY}", "line 1: the row has no label"),
        (f"event: {CLAIM}", "line 1: this is not a TRACIE line"),
        (f"event: {CLAIM} story: {STORY}\tpositive", "line 1: the story is followed by an unknown column"),
        pytest.param(f"{HEADER}{'a' * 100_001},{CLAIM},1", "line 2: .* the limit is 100,000", id="long story"),
        pytest.param(f"{HEADER}{'a' * 200_000},{CLAIM},1", "line 2: .* the limit is 100,000", id="long cell"),
        pytest.param(HEADER + '"' + "a\n" * 500_001, "line 2: a cell is over 1,000,000", id="endless cell"),
        pytest.param(gzip.compress(JSON.encode(), mtime=0), "this is gzip data", id="gzip"),
        pytest.param(bz2.compress(JSON.encode()), "this is bzip2 data", id="bzip2"),
        pytest.param(b"PK\x03\x04\x14\x00\x06\x00[Content_Types].xml", r"this is an \.xlsx", id="xlsx"),
        pytest.param(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"this is an \.xls ", id="xls"),
        pytest.param("a" * 1_000_001, "line 1: longer than 1,000,000", id="long line"),
    ],
)
def test_a_bad_file_is_named_with_its_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=f"rows.txt.*{message}"):
        read(content)


def test_skipping_reports_each_bad_row_once(read, caplog):
    assert read(f"{HEADER}x,no comparator,1\n{ROW},,maybe\n{ROW}", skip_invalid=True) == CLEAN * 2
    assert [message.split(", ")[1][:6] for message in caplog.messages] == ["line 2", "line 4"]


def test_a_tracie_line_may_say_story_on_either_side(read):
    [query] = read("event: she told a story: it starts before noon story: A story: the answer: none.", parse_query)
    assert query == ("A story: the answer: none.", Hypothesis("she told a story: it", "starts", "before", "noon"))


def test_plain_tsv_may_open_a_story_with_speech(read):
    assert read(f'story\thypothesis\n"Run," said Tom.\t{CLAIM}\n', parse_query)[0].story == '"Run," said Tom.'


def test_rows_that_speech_joins_are_named_once(tmp_path, caplog):
    rows = ["story\thypothesis", f'"Run, said Tom.\t{CLAIM}', f"He ran.\t{CLAIM}", f'He was 6 ft 2"\t{CLAIM}']
    (tmp_path / "rows.tsv").write_text("\n".join([*rows, f'"A story\nof two lines."\t{CLAIM}']))
    CheckedFile(find_data("rows.tsv", tmp_path), parse_query).check(lambda _: None)
    [warning] = caplog.messages
    assert "rows.tsv, line 2: quotation marks join lines 2 to 4 into one row" in warning


def test_a_long_cell_of_another_column_is_kept(read):
    assert read(f"notes,{HEADER}{'a' * 140_000},{ROW}") == CLEAN


@pytest.mark.parametrize("ending", ["", ".", " . "])
def test_an_event_may_be_as_long_as_the_limit(ending):
    event = "a" * 1000
    assert Hypothesis.parse(f"{event}{ending} ends before {event}{ending}") == Hypothesis(event, "end", "before", event)
    with pytest.raises(InputError, match="has 1,001 characters"):
        Hypothesis.parse(f"a{event}{ending} ends before b")


@pytest.mark.parametrize("passes", [1, 2, 3])
@pytest.mark.parametrize("truth", [{}, {"label": ""}, {"Label": "yes"}, {"answer": "yes"}])
def test_a_models_answer_is_never_taken_for_the_truth(passes, truth):
    row = {"story": STORY, "hypothesis": CLAIM, **truth}
    for _ in range(passes):
        row = answered_row(row, Prediction(Hypothesis.parse(CLAIM), False, 0.1, None, None, None, False))
    if any(truth.values()):
        assert [parse_labelled_query(row)] == CLEAN
    else:
        for parse in (parse_labelled_query, parse_example):
            with pytest.raises(InputError, match="is a model's answer"):
                parse(row)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_text_survives_a_csv_writer(tmp_path, delimiter):
    rng = random.Random(0)
    stories = ["a" + "".join(rng.choices('ab ,;\t|"\n{é=', k=20)) for _ in range(100)]
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("story", "hypothesis"), *((s, CLAIM) for s in stories)])
    assert [row.fields["story"] for row, _ in CheckedFile(find_data("rows.csv", tmp_path), parse_query)] == stories


def test_training_rows_of_each_kind():
    row = {"story": "S", "hypothesis": "a starts after b", "label": "no", "distance": "Days"}
    assert parse_example(row) == OrderExample("S", "a", "starts", "b", before=True, distance=2)
    assert parse_example({"event": "he slept.", "unit": "hours", "verb_index": "1"}) == DurationExample(
        "", "he slept", 1, 1
    )
    with pytest.raises(InputError, match="verb_index"):
        parse_example({"event": "he slept", "unit": "hours", "verb_index": 2})


def test_a_uds_time_record_becomes_its_predicates_clause():
    sentence = "It rained , so we stayed in and read ."
    record = {"tokens": sentence.split(), "predicate_index": 5, "durations": ["days", "instant", "hours"]}
    assert parse_example(record) == DurationExample(sentence, "so we stayed in", unit=1, verb_index=2)
    with pytest.raises(InputError, match="out of range"):
        parse_example(record | {"predicate_index": 10})
