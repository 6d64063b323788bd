import json
import shutil
import subprocess
import sys
import time

import pytest

from symtime_jax import InputError
from symtime_jax.datasets.records import ExtractionSettings, RecordFolder
from symtime_jax.extraction import extractor
from symtime_jax.extraction.inputs import find_files
from symtime_jax.extraction.pipeline import extract
from symtime_jax.syntax.sentences import split_paragraphs
from tests.helpers import CORPUS, ROOT, python


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_records_have_the_documented_fields_and_stats_count_them(records):
    stats = json.loads((records / "stats.json").read_text())
    common, pair = {"kind", "document", "story"}, {"event_a", "event_b", "relation", "unit", "hours"}
    fields = {"order": pair, "distance": pair, "duration": {"event", "verb_index", "unit", "hours"}, "paragraph": set()}
    for kind, own in fields.items():
        rows = [
            json.loads(line) for shard in sorted(records.glob(f"{kind}-*")) for line in shard.read_text().splitlines()
        ]
        assert len(rows) == stats["records"][kind] > 10
        assert all(row.keys() == common | own and row["kind"] == kind for row in rows)
    assert stats["documents"] == 9
    assert all(stats["units"]["distance"].values())
    assert sorted(contents(records)) == sorted(["stats.json", *sum(stats["shards"].values(), [])])  # noqa: RUF017


def test_a_killed_run_looks_unfinished_and_two_workers_then_finish_it_as_one_would(tmp_path):
    texts = [path.read_text() for path in sorted(CORPUS.iterdir())]
    corpus = tmp_path / "corpus.jsonl"
    corpus.write_text("".join(json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts * 5)))
    output = tmp_path / "two workers"
    command = [
        sys.executable,
        "-m",
        "symtime_jax",
        "extract",
        corpus,
        "--output",
        output,
        "--workers=2",
        "--shard-megabytes=0.001",
    ]
    with subprocess.Popen(command, cwd=ROOT) as run:
        while run.poll() is None and not list(output.glob(".unfinished/reports/0*")):
            time.sleep(0.005)
        run.kill()
    assert [path.name for path in output.iterdir()] == [".unfinished"]
    with pytest.raises(InputError, match="no finished extraction"):
        RecordFolder(output)

    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert (json.loads(finished.stdout)["documents"], finished.stderr) == (40, "")
    extract([corpus], tmp_path / "one worker", ExtractionSettings(shard_megabytes=0.001), workers=1)
    assert contents(output) == contents(tmp_path / "one worker")


def test_bad_documents_are_counted_and_reported(symtime, tmp_path, monkeypatch):
    lines = ['{"id": "good", "text": "She slept for an hour."}', "{broken", json.dumps({"text": "x" * 5_000_001})]
    (tmp_path / "a.jsonl").write_text("\n".join([*lines, '{"id": "odd", "text": "boom"}']))
    split = split_paragraphs
    monkeypatch.setattr(extractor, "split_paragraphs", lambda text: split(text) if text != "boom" else [][0])
    code, out, err = symtime("extract", tmp_path / "a.jsonl", "--output", tmp_path / "out", "--workers=1")
    stats = json.loads(out)
    assert (code, stats["documents"], stats["records"]["duration"]) == (0, 1, 1)
    assert stats["skipped"] == {"malformed": 2, "oversized": 1}
    for report in (err, (tmp_path / "out/skipped.txt").read_text()):
        assert all(
            part in report for part in ("line 2: this is not valid JSON", "line 3: over 5,000,000", "document odd")
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.txt"], "There is no file at absent.txt"),
        (["examples/labelled.csv"], "No document could be read. labelled.csv: .csv files are not read"),
        ([CORPUS, "--wrokers=2"], "--wrokers is an option of neither"),
        (["--runner=FlinkRunner", CORPUS], "Give the inputs first"),
        ([CORPUS, "--runner", "Nonesuch"], "Beam cannot start"),
        ([CORPUS, "--workers=0"], "Use 1 or more"),
        ([CORPUS, "--unit-boundaries=mine"], "calendar, authors"),
        (["nowhere://bucket/file"], "Beam cannot start"),
    ],
)
def test_a_run_that_cannot_start_leaves_nothing(symtime, tmp_path, arguments, message):
    code, _, err = symtime("extract", "--output", tmp_path, *arguments)
    assert (code, list(tmp_path.iterdir())) == (1, [])
    assert message in err


def test_no_folder_is_overwritten(symtime, records, tmp_path):
    (tmp_path / "order-00000.jsonl").write_text("mine")
    for folder, message in [(records, "holds a finished extraction"), (tmp_path, "holds other files")]:
        before = contents(folder)
        assert message in symtime("extract", CORPUS, "--output", folder).err
        assert contents(folder) == before


def test_inputs_are_taken_once_each_under_distinct_names(tmp_path):
    for name in ("a/x.txt", "a/deep/y[1].txt", "a/.hidden", "b/x.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    files = find_files([str(tmp_path / "a"), str(tmp_path / "*/x.txt"), str(tmp_path / "a/deep/y[1].txt")])
    assert [file.name for file in files] == ["deep/y[1].txt", "x.txt", "2/x.txt"]


def test_a_damaged_or_newer_folder_is_refused(records, tmp_path):
    copy = shutil.copytree(records, tmp_path / "copy")
    (copy / "order-00000.jsonl").unlink()
    with pytest.raises(InputError, match="is missing"):
        RecordFolder(copy).shards("order")
    for stats, message in [
        ('{"format_version": 2}', "Upgrade"),
        ("{", "damaged"),
        ('{"format_version": 1}', "damaged"),
    ]:
        (copy / "stats.json").write_text(stats)
        with pytest.raises(InputError, match=message):
            RecordFolder(copy)


def test_several_workers_open_no_port_and_need_no_guard_in_the_script(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import socket; socket.socket.listen = None")
    (tmp_path / "script.py").write_text(f"""
import grpc
from symtime_jax.extraction.pipeline import extract
grpc.server = None
print(extract([{str(CORPUS)!r}], {str(tmp_path / "out")!r}, workers=2)["documents"])
""")
    result = python(tmp_path / "script.py", PYTHONPATH=str(tmp_path))
    assert result.stdout == "8\n", result.stderr


def test_one_of_beams_runners_gives_the_same_bytes(tmp_path):
    extract([CORPUS], tmp_path / "local")
    extract([CORPUS], tmp_path / "beam", pipeline_args=["--runner=BundleBasedDirectRunner"])
    assert contents(tmp_path / "local") == contents(tmp_path / "beam")
