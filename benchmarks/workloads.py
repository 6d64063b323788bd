"""The work that `everything.py` times: each feature, with its inputs and its call through each interface.

The inputs are the news of `symtime data get matres tlink_probing`, to which no speed was tuned.
"""

import dataclasses
import functools
import itertools
import json
import textwrap
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchmarks.ceiling import operations
from benchmarks.timing import run_python
from symtime_jax import Timeline
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.registry import DATA_SETS, find_data
from symtime_jax.nn.config import SIZES
from symtime_jax.syntax.sentences import sentence_spans
from symtime_jax.tokens.vocabulary import load_sentencepiece
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY

_BASE, _SMALL = SIZES["flan-t5-base"], SIZES["flan-t5-small"]
_BATCH_SIZE = 16
_FORMATS = ("html", "svg", "csv", "xlsx", "md", "tml", "json")


@dataclasses.dataclass(frozen=True)
class Work:
    """One feature at one size.

    Attributes:
        calls: For each interface, the arguments of the Python process that does the work.
        products: The operations of the dense products that no system can do without.
        trains: Whether those products are in the type of training, and not that of answering.
        floor_seconds: For work without such products, the time of the part that cannot be avoided.
    """

    calls: dict[str, list[str]]
    products: float = 0.0
    trains: bool = False
    floor_seconds: float = 0.0


@dataclasses.dataclass(frozen=True)
class Feature:
    """`prepare` writes the inputs for so many of the `unit` into a folder. `sizes` is a small and a large number."""

    unit: str
    sizes: tuple[int, int]
    prepare: Callable[[int, Path], Work]
    floor: str


def _command(*arguments: object) -> list[str]:
    return ["-m", "symtime_jax", *map(str, arguments)]


def _script(names: str, text: str) -> list[str]:
    """A Python program that imports these `names` from the package, and no others, since those would cost time."""
    return ["-c", f"import json, pathlib\nfrom symtime_jax import {names}\n{textwrap.dedent(text)}"]


def _write_rows(path: Path, rows: Iterable[Any]) -> str:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def _tokens(texts: Iterable[str]) -> int:
    return sum(map(len, load_sentencepiece(find_file(ModelSpec.base_model, VOCABULARY)).encode(list(texts))))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@functools.cache
def _pairs() -> list[dict[str, str]]:
    return DATA_SETS["matres"].rows("full_train")


def _pair_tokens(rows: Iterable[dict[str, str]]) -> int:
    return _tokens(f"{row['story']} {row['event_a']} {row['event_b']}" for row in rows)


@functools.cache
def _articles() -> list[str]:
    return list(dict.fromkeys(row["text"] for row in DATA_SETS["matres_events"].rows("full_train")))


def _text(sentences: int, first_article: int = 0) -> str:
    text = "\n\n".join(_articles()[first_article : first_article + 5 + sentences // 5])
    spans = sentence_spans(text)[:sentences]
    return text[: spans[-1][1]]


def _saved_timeline(sentences: int, folder: Path) -> Path:
    """Builds the timeline of so many sentences, once for all the features that start from one."""
    saved = folder.parent / f"timeline-{sentences}.json"
    if not saved.exists():
        saved.with_suffix(".txt").write_text(_text(sentences), encoding="utf-8")
        run_python(_command("timeline", saved.with_suffix(".txt"), "--output", saved))
    return saved


def answers(count: int, folder: Path) -> Work:
    rows = _pairs()[:count]
    file = _write_rows(folder / "rows.jsonl", rows)
    script = f"""
        rows = map(json.loads, open({file!r}))
        fields = "event_a", "comparator", "relation", "event_b"
        list(SymTime.load().predict_stream((row["story"], Hypothesis(*map(row.get, fields))) for row in rows))
    """
    calls = {"command": _command("evaluate", file), "Python": _script("Hypothesis, SymTime", script)}
    return Work(calls, operations(_BASE, _pair_tokens(rows), count))


def durations(count: int, folder: Path) -> Work:
    events = dict.fromkeys((row["event_a"], row["story"]) for row in _pairs())
    rows = [{"event": event, "story": story, "unit": "days"} for event, story in itertools.islice(events, count)]
    file = _write_rows(folder / "rows.jsonl", rows)
    script = f'SymTime.load().durations(Event(row["event"], row["story"]) for row in map(json.loads, open({file!r})))'
    calls = {"command": _command("evaluate", file, "--durations"), "Python": _script("Event, SymTime", script)}
    return Work(calls, operations(_BASE, _tokens(f"{row['story']} {row['event']}" for row in rows), count))


def timelines(sentences: int, folder: Path) -> Work:
    file = folder / "text.txt"
    file.write_text(_text(sentences), encoding="utf-8")
    read = f"pathlib.Path({str(file)!r}).read_text()"
    pipe = f"import spacy; nlp = spacy.blank('en'); nlp.add_pipe('symtime'); nlp({read})._.timeline"
    calls = {
        "command": _command("timeline", file),
        "Python": _script("build_timeline", f"build_timeline({read})"),
        "spaCy": ["-c", f"import pathlib; {pipe}"],
    }
    return Work(calls, operations(_BASE, _tokens([_text(sentences)])))


def merging(sources: int, folder: Path) -> Work:
    texts = [_text(10, number) for number in range(sources)]
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    script = f"build_timeline({{path.name: path.read_text() for path in pathlib.Path({str(folder)!r}).iterdir()}})"
    return Work(
        {"command": _command("timeline", folder), "Python": _script("build_timeline", script)},
        operations(_BASE, _tokens(texts)),
    )


def corrections(count: int, folder: Path) -> Work:
    saved = _saved_timeline(300, folder)
    text, file = saved.with_suffix(".txt"), folder / "corrections.txt"
    events = itertools.islice(itertools.cycle(Timeline.load(saved).events), count)
    named = (f"{json.dumps(event.text)} in {json.dumps(event.citations[0].quotation)}" for event in events)
    file.write_text("".join(f"date {name} {1000 + year}\n" for year, name in enumerate(named)), encoding="utf-8")
    script = f"build_timeline(open({str(text)!r}).read(), corrections=open({str(file)!r}).read())"
    calls = {"command": _command("timeline", text, "--corrections", file), "Python": _script("build_timeline", script)}
    return Work(calls, operations(_BASE, _tokens([_text(300)])))


def questions(count: int, folder: Path) -> Work:
    saved = _saved_timeline(300, folder)
    events = Timeline.load(saved).events[:count]
    asked = [f"When did {event.text.replace('?', '')} happen?" for event in events]
    script = f"""
        timeline = Timeline.load({str(saved)!r})
        for question in {asked!r}:
            try:
                timeline.ask(question)
            except InputError:
                pass
    """
    calls = {"command": _command("ask", saved, *asked), "Python": _script("InputError, Timeline", script)}
    return Work(calls, floor_seconds=_seconds(lambda: Timeline.load(saved)))


def exports(sentences: int, folder: Path) -> Work:
    saved, outputs = _saved_timeline(sentences, folder), [str(folder / f"out.{suffix}") for suffix in _FORMATS]
    script = f"timeline = Timeline.load({str(saved)!r}); list(map(timeline.save, {outputs!r}))"
    calls = {
        "command": _command("timeline", saved, *(f"--output={path}" for path in outputs)),
        "Python": _script("Timeline", script),
    }
    return Work(calls, floor_seconds=_seconds(lambda: Timeline.load(saved)))


def extraction(count: int, folder: Path) -> Work:
    texts = list(itertools.islice(itertools.cycle(_articles()), count))
    file, output = _write_rows(folder / "corpus.jsonl", ({"text": text} for text in texts)), str(folder / "out")
    script = f"from symtime_jax.extraction.pipeline import extract; extract([{file!r}], {output!r})"
    calls = {"command": _command("extract", file, "--output", output), "Python": ["-c", textwrap.dedent(script)]}
    return Work(calls, floor_seconds=_seconds(lambda: list(map(sentence_spans, texts))))


def tasks(count: int, folder: Path) -> Work:
    records = folder.parent / "records"
    if not records.exists():
        corpus = _write_rows(folder / "corpus.jsonl", ({"text": text} for text in _articles()))
        run_python(_command("extract", corpus, "--output", records))
    script = f"""
        import gin, seqio, symtime_tasks
        gin.bind_parameter("TaskSettings.records_dir", {str(records)!r})
        gin.bind_parameter("TaskSettings.tfds_dir", {str(records.with_name("tfds"))!r})
        rows = seqio.get_mixture_or_task("symtime_patterntime_mix").get_dataset(dict(inputs=256, targets=48), seed=0)
        next(iter(rows.skip({count})))
    """
    stories = [
        json.loads(line)["story"] for shard in records.glob("order-*") for line in shard.read_text().splitlines()
    ]
    tokenizer = load_sentencepiece(find_file(ModelSpec.base_model, VOCABULARY))
    floor = _seconds(lambda: list(map(tokenizer.encode, stories))) * count / len(stories)
    return Work({"seqio": ["-c", textwrap.dedent(script)]}, floor_seconds=floor)


def training(steps: int, folder: Path) -> Work:
    rows = _pairs()[: steps * _BATCH_SIZE]
    values = {"TRAIN_FILE": _write_rows(folder / "rows.jsonl", rows), "MODEL_DIR": str(folder / "out")}
    values |= {"BASE_MODEL": "google/flan-t5-small"}
    flags = [f"--gin.{name}={value!r}" for name, value in (values | {"TRAIN_STEPS": steps}).items()]
    calls = {
        "command": _command("train", "--gin_file=runs/finetune.gin", "--gin.Source.dev_fraction=0.0", *flags),
        "t5x": ["-m", "t5x.train", "--gin_file=symtime_gin_configs/t5x/finetune.gin", *flags],
    }
    # An adapter needs the products of the forward pass, and as many again for the gradient.
    return Work(calls, 2 * operations(_SMALL, _pair_tokens(rows), len(rows)), trains=True)


def probing(pairs: int, folder: Path) -> Work:
    lines = find_data("tlink_probing/EN-TB-Dense/train.txt").path.read_text(encoding="utf-8").splitlines(keepends=True)
    train, test = folder / "train.txt", folder / "test.txt"
    train.write_text("".join(lines[:pairs]), encoding="utf-8")
    test.write_text("".join(lines[-40:-10]), encoding="utf-8")
    flags = "--output", folder / "out", "--no-cache", "--features=events", "--folds=0", "--no-control"
    sentences = {sentence for line in lines[:pairs] for sentence in line.split("\t")[:2]}
    products = operations(dataclasses.replace(_BASE, activation="relu", mlp_width=3072), _tokens(sentences))
    return Work({"command": _command("probe", "--train", train, "--test", test, *flags)}, products, trains=True)


FEATURES = {
    "answers": Feature("hypotheses", (1, 1000), answers, "one pass a pair"),
    "durations": Feature("events", (1, 500), durations, "one pass an event"),
    "timelines": Feature("sentences", (10, 1000), timelines, "one pass over the text"),
    "merging": Feature("sources", (2, 50), merging, "one pass over the texts"),
    "corrections": Feature("lines", (1, 500), corrections, "one pass over the text"),
    "questions": Feature("questions", (1, 100), questions, "loading the timeline"),
    "exports": Feature("sentences", (10, 300), exports, "loading the timeline"),
    "extraction": Feature("articles", (1, 2000), extraction, "splitting into sentences"),
    "tasks": Feature("examples", (100, 50_000), tasks, "tokenising each story"),
    "training": Feature("steps", (2, 30), training, "a pass each way"),
    "probing": Feature("pairs", (50, 1000), probing, "one pass a sentence"),
}
