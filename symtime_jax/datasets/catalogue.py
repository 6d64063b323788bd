"""Every data set, once: its files, its splits and their readers, its licence, its credit and its source."""

import dataclasses
import functools
import random
from collections.abc import Callable, Iterable
from pathlib import Path

from symtime_jax.core.errors import InputError
from symtime_jax.core.examples import Fields, OrderExample
from symtime_jax.datasets import chronologies, documents, matres, passages, published, stories
from symtime_jax.datasets.data_set import FULL_TRAIN, TEST, TRAIN, VALIDATION, DataSet, FileSplit, Reader
from symtime_jax.datasets.downloads import DATA_DIR_VARIABLE, DataDir, Download, data_folders, locate
from symtime_jax.datasets.fields import hypothesis_row, parse_labelled_query
from symtime_jax.datasets.rows import CheckedFile, TextFile, read_rows
from symtime_jax.datasets.tracie import Labelled, split_easy_hard
from symtime_jax.io.paths import on_disk

_READ_ONCE = "read once"  # A context for `_matres`, besides MATRES's own two: each row is a whole labelled document.
# The file of each split, for the prepared corpora that have something other than a dev.jsonl.gz alone.
_PREPARED_FILES = {"documents": {VALIDATION: "dev.jsonl"}} | {
    name: {TRAIN: "train.jsonl.gz", VALIDATION: "dev.jsonl.gz"}
    for name in ("uds_time_pairs", "litbank_events", "narrativetime", "eventstoryline")
}


def data_file(name: str, data_dir: DataDir = None) -> TextFile:
    """Returns a file or a folder as something on this machine, or raises an `InputError` that says how to get it."""
    if path := locate(name, data_dir):
        return TextFile(on_disk(path), str(path))
    remedy = f"Check the path, or set --data-dir or {DATA_DIR_VARIABLE}."
    if name in DATA_SETS and not any(file.path == name for file in DATA_SETS[name].files):
        remedy = f"Name a split of that data set, as in {name}:{DATA_SETS[name].splits[-1]}."
    elif owner := _set_with_file(name):
        remedy = f"Run `symtime data get {owner}`, or set --data-dir or {DATA_DIR_VARIABLE}."
    raise InputError(f"There is no file {name}, here or in {data_folders(data_dir)[0]}. {remedy}")


def _set_with_file(name: str) -> str | None:
    """The name of the first data set that has this file or folder among its own."""
    for set_name, data_set in DATA_SETS.items():
        if any(Path(name).is_relative_to(file.path) for file in data_set.files):
            return set_name
    return None


def _file_split(path: str) -> FileSplit:
    return FileSplit(functools.partial(data_file, path))


def _labelled(file: Download, data_dir: DataDir) -> list[Labelled]:
    return [labelled for _, labelled in CheckedFile(data_file(file.path, data_dir), parse_labelled_query)]


def _tracie(file: Download) -> Reader:
    return lambda data_dir: (hypothesis_row("", *each) for each in _labelled(file, data_dir))


def _easy_hard(part: int, data_dir: DataDir) -> Iterable[Fields]:
    """Part 0 of TRACIE's easy/hard split, which is to train on, or part 1, which is the rest."""
    parts = split_easy_hard(_labelled(published.TRACIE_IID, data_dir) + _labelled(published.TRACIE_TEST, data_dir))
    return (hypothesis_row("", *each) for each in parts[part])


def _few_of_tracie(count: int, data_dir: DataDir) -> list[Fields]:
    """A fixed sample of TRACIE's training questions, none from a dev story. Each is given as one hypothesis."""
    by_question = {OrderExample.of(*parse_labelled_query(row)).query: row for row in _TRACIE.rows(TRAIN, data_dir)}
    return random.Random(0).sample(list(by_question.values()), min(count, len(by_question)))


def _matres(*files: Download, context: str = "sentences", most: int | None = None) -> Reader:
    """A reader of these MATRES files together. With `most`, it gives a fixed sample of that many rows."""

    def read(data_dir: DataDir) -> list[Fields]:
        paths = [data_file(file.path, data_dir).path for file in files]
        if files[0] in published.CONTRAST:
            return matres.rows_of(matres.read_contrast_set(paths[0]), context)
        texts = data_file(published.TEMPEVAL3.path, data_dir).path
        pairs = [pair for path in paths for pair in matres.read_matres(path, texts).pairs]
        rows = list(documents.from_matres(pairs)) if context == _READ_ONCE else matres.rows_of(pairs, context)
        return random.Random(0).sample(rows, min(most, len(rows))) if most else rows

    return read


def _own(name: str, summary: str) -> DataSet:
    """A set of the package's own model-labelled stories."""

    def reader(split: str, kind: str) -> Reader:
        return lambda _: stories.read_stories(name, split == "dev", kind)

    readers = {f"{split}_{kind}": reader(split, kind) for split in ("train", "dev") for kind in stories.KINDS}
    readers["all_train"] = lambda _: (row for kind in stories.KINDS for row in stories.read_stories(name, False, kind))
    return DataSet(
        summary, "Apache 2.0", "Written by a language model, and model-labelled", "This package", (), readers
    )


def _found_passages(corpus: str, data_dir: DataDir) -> Iterable[Fields]:
    files = (TextFile(path, str(path)) for path in sorted(data_file(corpus, data_dir).path.glob("*.jsonl*")))
    texts = {}
    for file in files:
        for row in read_rows(file):
            texts[str(row.fields.get("id"))] = row.fields.get("text", "")
    return passages.found(corpus, texts)


def _chronologies(file: str, reading: str | None, data_dir: DataDir) -> Iterable[Fields]:
    rows = (row.fields for row in read_rows(data_file(f"chronologies/{file}.jsonl.gz", data_dir)))
    return chronologies.with_labels(rows, reading) if reading else rows


def _prepared(
    folder: str,
    convert: Callable[[Iterable[Fields]], Iterable[Fields]],
    summary: str,
    licence: str,
    credit: str,
    source: str,
    dev_fraction: float = 0.0,
) -> DataSet:
    """A corpus that is not fetched: docs/data.md gives the form in which it is read from the data folder.

    With a `dev_fraction`, all that it publishes for training is its dev file.
    """

    def reader(name: str) -> Reader:
        return lambda data_dir: convert(row.fields for row in read_rows(data_file(f"{folder}/{name}", data_dir)))

    files = {FULL_TRAIN: "dev.jsonl.gz"} if dev_fraction else _PREPARED_FILES.get(folder, {VALIDATION: "dev.jsonl.gz"})
    downloads = tuple(Download(f"{folder}/{name}", (), "") for name in files.values())
    readers = {split: reader(name) for split, name in files.items()}
    return DataSet(summary, licence, credit, source, downloads, readers, dev_fraction)


_TRACIE = DataSet(
    "Starts and ends of implicit events in everyday stories",
    "Apache 2.0",
    "Zhou et al. 2021; stories from ROCStories, Mostafazadeh et al. 2016",
    "github.com/allenai/tracie",
    (published.TRACIE_IID, published.TRACIE_TEST),
    {FULL_TRAIN: _tracie(published.TRACIE_IID), TEST: _tracie(published.TRACIE_TEST)},
    dev_fraction=0.12,
)
_MATRES = DataSet(
    "Which of two verbs in news starts first, with their sentences",
    "None stated; the texts are newswire",
    "Ning, Wu and Roth 2018; UzZaman et al. 2013; Pustejovsky et al. 2003",
    "github.com/qiangning/MATRES",
    (published.TIMEBANK, published.AQUAINT, published.PLATINUM, published.TEMPEVAL3),
    {FULL_TRAIN: _matres(published.TIMEBANK, published.AQUAINT), TEST: _matres(published.PLATINUM)},
    dev_fraction=0.1,
)

DATA_SETS = {
    "tracie": _TRACIE,
    "tracie_uniform_prior": dataclasses.replace(
        _TRACIE,
        summary="TRACIE, with balanced training labels",
        files=(published.TRACIE_UNIFORM_PRIOR, published.TRACIE_TEST),
        readers={**_TRACIE.readers, FULL_TRAIN: _tracie(published.TRACIE_UNIFORM_PRIOR)},
    ),
    "tracie_64": dataclasses.replace(
        _TRACIE,
        summary="TRACIE, with 64 of its training questions",
        readers={**_TRACIE.readers, FULL_TRAIN: functools.partial(_few_of_tracie, 64)},
    ),
    "tracie_easy_hard": dataclasses.replace(
        _TRACIE,
        summary="An approximation of TRACIE's easy/hard split",
        readers={FULL_TRAIN: functools.partial(_easy_hard, 0), TEST: functools.partial(_easy_hard, 1)},
    ),
    "matres": _MATRES,
    "matres_document": dataclasses.replace(
        _MATRES,
        summary=f"MATRES, with up to {matres.MAX_WORDS} words of the document",
        readers={
            FULL_TRAIN: _matres(published.TIMEBANK, published.AQUAINT, context="document"),
            TEST: _matres(published.PLATINUM, context="document"),
        },
    ),
    "matres_events": dataclasses.replace(
        _MATRES,
        summary="MATRES, as whole documents with their events",
        readers={
            FULL_TRAIN: _matres(published.TIMEBANK, published.AQUAINT, context=_READ_ONCE),
            TEST: _matres(published.PLATINUM, context=_READ_ONCE),
        },
    ),
    "matres_1200": dataclasses.replace(
        _MATRES,
        summary="MATRES, with 1,200 of its training pairs",
        readers={**_MATRES.readers, FULL_TRAIN: _matres(published.TIMEBANK, published.AQUAINT, most=1200)},
        dev_fraction=0.15,
    ),
    "matres_contrast": DataSet(
        "Some of MATRES's test pairs, and rewritings of them",
        "None stated",
        "Gardner et al. 2020",
        "github.com/allenai/contrast-sets",
        published.CONTRAST,
        {"original": _matres(published.CONTRAST[0]), "perturbed": _matres(published.CONTRAST[1])},
    ),
    "uds_time": DataSet(
        "How long events last",
        "CC BY-SA 4.0",
        "Vashishtha, Van Durme and White 2019; text from the English Web Treebank, Silveira et al. 2014",
        "github.com/decompositional-semantics-initiative/decomp",
        (published.UDS_TIME,),
        {TRAIN: _file_split("uds_time/train.jsonl.gz"), VALIDATION: _file_split("uds_time/dev.jsonl.gz")},
    ),
    "tlink_probing": DataSet(
        "Pairs of events in English and French, for `symtime probe`",
        "None stated",
        "Caselli et al. 2022; Cassidy et al. 2014; Bittar et al. 2011",
        "github.com/irenedini/tlink_probing",
        published.TLINKS,
        {file.path.partition("/")[2].removesuffix(".txt"): _file_split(file.path) for file in published.TLINKS},
    ),
    "everyday": _own("everyday", "Order, distance and duration in everyday stories"),
    "implicit": _own("implicit", "The same for implicit events, each confirmed by a blind second reading"),
    "plain": DataSet(
        "Plain stories and their implicit events, with no labels, for `symtime teach`",
        "Apache 2.0",
        "Written by a language model",
        "This package",
        (),
        {"events": lambda _: stories.read_plain_events()},
    ),
    "uds_time_pairs": _prepared(
        "uds_time_pairs",
        documents.from_uds_time,
        "Starts and ends of neighbouring verbs in web text",
        "CC BY-SA 4.0",
        "Vashishtha, Van Durme and White 2019; text from the English Web Treebank, Silveira et al. 2014",
        "github.com/decompositional-semantics-initiative/decomp",
    ),
    "timeset": _prepared(
        "timeset",
        documents.as_they_are,
        "The order of the salient events in Wikinews articles: the authors' dev set",
        "CC BY 4.0",
        "Hasegawa et al. 2024; Wikinews contributors",
        "github.com/kimihiroh/timeset",
        dev_fraction=0.33,
    ),
    "litbank_events": _prepared(
        "litbank_events",
        documents.from_litbank,
        "The events that really happen in passages of novels",
        "CC BY 4.0",
        "Sims, Park and Bamman 2019",
        "github.com/dbamman/litbank",
    ),
    "narrativetime": _prepared(
        "narrativetime",
        documents.from_narrativetime,
        "The order of all the events in news",
        "MIT; the texts are newswire",
        "Rogers et al. 2022; Pustejovsky et al. 2003",
        "github.com/text-machine-lab/nt",
    ),
    "eventstoryline": _prepared(
        "eventstoryline",
        documents.from_eventstoryline,
        "Dated events in web news",
        "CC BY 3.0",
        "Caselli and Vossen 2017; Caselli and Inel 2018; Cybulska and Vossen 2014",
        "github.com/tommasoc80/EventStoryLine",
    ),
    "torque_events": _prepared(
        "torque_events",
        documents.from_torque,
        "The events in passages of news: the authors' dev set",
        "Apache 2.0; the texts are newswire",
        "Ning et al. 2020",
        "github.com/qiangning/TORQUE-dataset",
        dev_fraction=0.1,
    ),
    "semeval15_timeline": _prepared(
        "semeval15_timeline",
        documents.as_they_are,
        "Dated and ordered events about chosen entities in Wikinews articles",
        "CC BY 3.0",
        "Minard et al. 2015; Wikinews contributors",
        "SemEval-2015, task 4",
    ),
    "documents": _prepared(
        "documents",
        documents.from_chains,
        "Short reports, notes, letters and biographies, with their events' dates and order. For dev only",
        "CC0",
        "Written by a language model, and model-labelled",
        "This project",
    ),
    "chronologies": DataSet(
        "Post-mortems, accident reports, opinions, case reports and minutes, with their chronologies",
        "Apache 2.0 for the labels; each text keeps its own, which its `source` gives",
        "Model-labelled; each text's `source` has its credit",
        "This project",
        tuple(Download(f"chronologies/{file}.jsonl.gz", (), "") for file in ("pool", "dev")),
        {
            TRAIN: functools.partial(_chronologies, "pool", chronologies.FIRST_READING),
            "second_reading": functools.partial(_chronologies, "pool", chronologies.SECOND_READING),
            VALIDATION: functools.partial(_chronologies, "dev", None),
        },
    ),
    "passages": DataSet(
        "Documents with every event marked and placed",
        "Apache 2.0; other people's texts are not included, and keep their own",
        "Model-labelled; `written` is also written by a language model",
        "This package",
        (),
        {"written": lambda _: passages.written()}
        | {corpus: functools.partial(_found_passages, corpus) for corpus in passages.CORPORA},
    ),
}
