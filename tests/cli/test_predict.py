import http.server
import json
import os
import socket
import subprocess
import sys
import threading

import pytest

from tests.helpers import LABELLED, STORIES, STORY, python

CLAIM = "Mia bought flour ends before Mia baked a cake"
BAD_FILE = f"story,hypothesis\n{STORY},{CLAIM}\n{STORY},no comparator\n{STORY},{CLAIM}\n"


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_output_keeps_the_inputs_fields_and_order(symtime, tiny_run, tmp_path):
    rows = [
        {"id": n, "Story": STORY, "hypothesis": f"é{n} ends after b", "label": "mine", "input_label": 1}
        for n in range(3)
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    outcome = symtime("predict", tmp_path / "in.jsonl", "--model", tiny_run)
    assert (outcome.code, outcome.err) == (0, "")
    for row, record in zip(rows, records(outcome.out), strict=True):
        row["input_input_label"] = row.pop("label")
        assert record.items() >= row.items()
        assert record["label"] == ("entailment" if record["probability"] > 0.5 else "contradiction")
        assert (record["distance"], len(record["duration"])) == (None, 7)


def test_standard_input_and_arguments_give_the_same_answer(symtime, tiny_run):
    command = [sys.executable, "-m", "symtime_jax", "predict", "-", "--model", str(tiny_run)]
    piped = subprocess.run(command, input=f"event: {CLAIM} story: {STORY}", capture_output=True, text=True, check=True)
    assert (piped.stdout, piped.stderr) == symtime(
        "predict", "--story", STORY, "--hypothesis", CLAIM, "--model", tiny_run
    )[1:]


def test_the_table_shows_reasons_and_leaves_markup_as_text(symtime, tiny_run):
    story = "[bold]Mia[/red] \x1b[2J baked :cake:."
    shown = symtime("predict", "--story", story, "--hypothesis", CLAIM, "--model", tiny_run, "--format", "table").out
    assert "[bold]Mia[/red] \ufffd[2J baked :cake:." in shown
    assert "lasts " in shown


def test_a_bad_row_stops_the_command_before_jax_is_even_imported(tmp_path):
    (tmp_path / "bad.csv").write_text(BAD_FILE)
    script = "import atexit, sys; atexit.register(lambda: print('jax' in sys.modules)); import symtime_jax.__main__"
    result = python("-c", script, "predict", tmp_path / "bad.csv")
    assert (result.returncode, result.stdout) == (1, "False\n")
    assert result.stderr.startswith(
        f"Error: {tmp_path}/bad.csv, line 3: the hypothesis 'no comparator' compares nothing"
    )
    assert result.stderr.count("\n") == 1


def test_skip_invalid_reports_and_goes_on(symtime, tiny_run, tmp_path):
    (tmp_path / "bad.csv").write_text(f"{BAD_FILE}{STORY},{'x ' * 400} ends before b\n")
    outcome = symtime("predict", tmp_path / "bad.csv", "--model", tiny_run, "--skip-invalid")
    assert (outcome.code, len(records(outcome.out))) == (0, 2)
    assert "line 3: the hypothesis" in outcome.err
    assert "line 5: the question takes" in outcome.err
    assert "Skipped 2 of 4 rows" in outcome.err


def test_a_shortened_story_is_reported(symtime, tiny_run):
    outcome = symtime("predict", "--story", f"{STORY} " * 99, "--hypothesis", CLAIM, "--model", tiny_run)
    assert records(outcome.out)[0]["truncated"]
    assert "shortened" in outcome.err


def test_the_output_file_is_whole_or_untouched(symtime, tiny_run, tmp_path):
    output = tmp_path / "answers.jsonl"
    assert symtime("predict", STORIES, "--model", tiny_run, "--output", output) == (0, "", "")
    answers = output.read_text()
    assert len(records(answers)) == 8
    assert symtime("predict", LABELLED, "--model", "missing", "--output", output).code == 1
    assert "is the input file" in symtime("predict", output, "--model", tiny_run, "--output", output).err
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(output, answers)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a FILE"),
        (["--story", STORY], "Give a FILE"),
        ([STORIES, "--story", STORY], "not both"),
        (["nowhere.csv"], "There is no file nowhere.csv"),
        ([STORIES.parent], "Is a directory"),
        ([os.devnull], "is empty"),
        ([STORIES, "--model", "symtime-huge"], "There is no model 'symtime-huge'"),
        ([STORIES, "--output", "answers.csv"], "Name it answers.jsonl"),
        ([STORIES, "--output", STORIES.parent], "not a plain file"),
    ],
)
def test_mistakes_get_one_message(symtime, arguments, message):
    outcome = symtime("predict", *arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err


@pytest.mark.parametrize("hub", ["unreachable", "refusing"])
def test_no_network_gets_one_message(tmp_path, hub):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

    with socket.socket() as closed, http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        closed.bind(("127.0.0.1", 0))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = closed.getsockname()[1] if hub == "unreachable" else server.server_port
        environment = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HUB_CACHE": str(tmp_path), "NO_PROXY": "*"}
        result = python("-m", "symtime_jax", "predict", STORIES, **environment)
        server.shutdown()
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "'google/flan-t5-base' is not on this machine and could not be downloaded" in result.stderr
