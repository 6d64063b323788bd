"""`symtime timeline` and `symtime ask`."""

import dataclasses
import functools
import gc
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from symtime_jax.cli import options
from symtime_jax.cli.chronology import print_chronology
from symtime_jax.cli.console import message_of, plain, progress_bar, stderr
from symtime_jax.cli.options import opened
from symtime_jax.core.errors import InputError, SymTimeError, require, require_extra
from symtime_jax.datasets.downloads import locate
from symtime_jax.datasets.rows import TextFile
from symtime_jax.datasets.texts import files_under, linked_folders, text_lines
from symtime_jax.documents.document import Document
from symtime_jax.documents.reading import read_document
from symtime_jax.io.files import write_text
from symtime_jax.io.paths import as_path, is_same_file, printable_name
from symtime_jax.timeline.events import TimelineEvent
from symtime_jax.timeline.export.recognition import is_saved_timeline
from symtime_jax.timeline.result import DEFAULT_READER, DENIED, FORMATS, Timeline, check_output
from symtime_jax.times.calendar import Moment

Model = Annotated[str, typer.Option(help="symtime-reader, symtime-reader-large, or any model that `predict` takes.")]
Created = Annotated[str | None, typer.Option(help="The day on which it was written, as 2024-03-13.")]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first", help="How to read 04/03/2021. Default: as its other dates.", show_default=False
    ),
]
Corrections = Annotated[str | None, typer.Option(help="A file of your corrections, one a line.")]

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


@dataclasses.dataclass
class _Request:
    """The documents that a command was given. They are all read and checked before the model loads.

    Attributes:
        names: The files and folders, as the user named them.
        data_dir: Where to look for those that are not in this folder.
        texts: The text of each document that `read` could read, by its name.
        problems: Why each of the others could not be read.
    """

    names: Sequence[str]
    data_dir: str | None
    texts: dict[str, Document] = dataclasses.field(default_factory=dict)
    problems: list[str] = dataclasses.field(default_factory=list)

    def read(self, outputs: Sequence[Path] = (), corrections: Path | None = None) -> None:
        """Fills `texts` and `problems`. One file that cannot be read does not lose the others.

        Args:
            outputs: The files that the command will write, none of which may be a source.
            corrections: The file of corrections, which is not a source even if it is in a folder of them.
        """
        for name in dict.fromkeys(self.names):
            try:
                with opened(name, self.data_dir) as file:
                    for source in _sources_in(file, corrections):
                        is_output = any(is_same_file(source.path, path) for path in outputs)
                        require(
                            not is_output, f"{source.name} is one of the sources. Choose another place to write to."
                        )
                        self._add(source)
                    for folder in linked_folders(file.path):
                        link = Path(file.name, folder.relative_to(file.path))
                        self.problems.append(f"{link} is a link to a folder, and was not read. Name it to read it.")
            except InputError as error:
                self.problems.append(str(error))
        if not self.texts:
            raise InputError("\n".join(self.problems) or f"{self.names[0]} holds no document. Put some in it.")

    def _add(self, file: TextFile) -> None:
        try:
            self.texts[printable_name(file.name)] = read_document(file.path, file.name)
        except InputError as error:
            self.problems.append(str(error))

    def build(
        self,
        *,
        events: Sequence[str],
        corrections: str | None,
        model: str,
        dtype: str,
        created: str | None,
        day_first: bool | None,
    ) -> Timeline:
        """Makes the timeline of the texts that were read, with a note for each problem. It takes the flags' values."""
        if created is not None:
            Moment.parse(created, "--created")  # Only a check, so that the message names the flag.
        require_extra("timeline", "A timeline")
        _prepare_process()

        from symtime_jax.timeline.building import Sources, load_model
        from symtime_jax.timeline.correction_lines import parse_corrections

        lines = []
        if corrections is not None:
            with opened(corrections, self.data_dir) as file:
                lines = parse_corrections("".join(text_lines(file)), file.name)
        with stderr.status("Loading"):
            sources = Sources(self.texts, events, lines, created=created, day_first=day_first)
            loaded = load_model(model, dtype)
        with progress_bar() as bar:
            task = bar.add_task("Reading", total=None)
            result = sources.finish(loaded, lambda done, total: bar.update(task, completed=done, total=total))
        problems = [printable_name(problem) for problem in sorted(self.problems)]
        return dataclasses.replace(result, notes=(*problems, *result.notes))


def _prepare_process() -> None:
    """Saves time in two ways that only a command may, since they bear on the whole process."""
    # A timeline is millions of small objects that all stay in use, which the collector would search again and again.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # spaCy imports PyTorch wherever that is installed. It takes a second and 0.2 GB, and the parser never uses it.
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import spacy  # noqa: F401
        finally:
            del sys.modules["torch"]


def _sources_in(file: TextFile, corrections: Path | None) -> Iterator[TextFile]:
    """The file itself, or a folder's documents. Its saved timelines and its corrections are no sources."""
    if not file.path.is_dir():
        yield file
        return
    for path in files_under(file.path):
        if not (is_saved_timeline(path) or (corrections and is_same_file(path, corrections))):
            yield TextFile(path, str(Path(file.name, path.relative_to(file.path))))


def timeline(
    story_file: Annotated[
        list[str],
        typer.Argument(help="Files or folders: text, PDF, Word, HTML, e-mail, RTF or tables. - is standard input."),
    ],
    event: Annotated[
        list[str] | None, typer.Option(help="An event that the story only implies. May be repeated.")
    ] = None,
    output: Annotated[
        list[Path] | None, typer.Option(help=f"Also save it, as {', '.join(FORMATS)}. May be repeated.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")] = False,
    every_mention: Annotated[
        bool, typer.Option("--all", help="Show every mention of an event, and what the text denies.")
    ] = False,
    about: Annotated[str | None, typer.Option(help="Keep only the entries of this person or organisation.")] = None,
    created: Created = None,
    day_first: DayFirst = None,
    corrections: Corrections = None,
    training_data: Annotated[
        Path | None, typer.Option(help="Save what the corrections teach, as JSON Lines to train a reader on.")
    ] = None,
    model: Model = DEFAULT_READER,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Show what happened when, in one document or several. A timeline saved as .json is shown again."""
    outputs = [as_path(path) for path in output or ()]
    for path in outputs:
        check_output(path)
    require(training_data is None or corrections is not None, "--training-data needs --corrections. Give both.")
    written = [*outputs, as_path(training_data)] if training_data else outputs
    corrections_file = _place_of(corrections, data_dir)
    _check_corrections_are_kept(corrections_file, written)
    is_twice = training_data is not None and any(is_same_file(training_data, path) for path in outputs)
    require(not is_twice, f"{training_data} is an --output too. Name another file for --training-data.")

    request = _Request(story_file, data_dir)
    result = _saved_timeline(story_file, data_dir, options_for_text=(event, created, day_first, corrections))
    if result is None:
        request.read(written, corrections_file)
        result = request.build(
            events=event or [], corrections=corrections, model=model, dtype=dtype, created=created, day_first=day_first
        )

    if every_mention:
        result = result.with_every_mention()
    if about is not None:
        result = result.about(about)

    # Printed first, so that a file that cannot be written loses nothing.
    if as_json:
        print(json.dumps(result.as_record()))
    else:
        print_chronology(result, is_every_mention=every_mention)
    for kind, remark in result.remarks:
        if kind == DENIED and not every_mention:
            continue
        stderr.print(plain(f"{kind}:", "bold yellow"), plain(remark))
    writers = [functools.partial(result.save, path) for path in outputs]
    if training_data:
        texts = {name: document.text for name, document in request.texts.items()}
        writers.append(functools.partial(_save_training_data, result, texts, training_data))
    _write_each(writers)


def _place_of(name: str | None, data_dir: str | None) -> Path | None:
    return locate(name, data_dir) if name else None


def _check_corrections_are_kept(corrections: Path | None, written: Sequence[Path]) -> None:
    for path in written:
        is_corrections = corrections is not None and is_same_file(path, corrections)
        require(not is_corrections, f"{path} holds the corrections. Choose another place to write to.")


def _save_training_data(result: Timeline, texts: Mapping[str, str], path: Path) -> None:
    from symtime_jax.timeline.corrections import training_rows

    write_text(path, "".join(json.dumps(row) + "\n" for row in training_rows(result, texts)))


def _write_each(writers: Sequence[Callable[[], None]]) -> None:
    """Calls every writer, and then raises their failures together, so that one does not lose the other files."""
    failures = []
    for write in writers:
        try:
            write()
        except (SymTimeError, OSError) as error:
            failures.append(message_of(error) or str(error))
    if failures:
        raise SymTimeError("\n".join(failures))


def ask(
    file: Annotated[str, typer.Argument(help="A document, a folder of them, or a timeline saved as .json.")],
    questions: Annotated[list[str], typer.Argument(help="Such as 'Did the alarm ring before the guard arrived?'")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object for each question.")] = False,
    created: Created = None,
    day_first: DayFirst = None,
    corrections: Corrections = None,
    model: Model = DEFAULT_READER,
    dtype: options.Dtype = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Answer plain questions about when things happened."""
    result = _saved_timeline([file], data_dir, options_for_text=(created, day_first, corrections))
    if result is None:
        request = _Request([file], data_dir)
        request.read(corrections=_place_of(corrections, data_dir))
        result = request.build(
            events=[], corrections=corrections, model=model, dtype=dtype, created=created, day_first=day_first
        )
    for note in result.notes:
        stderr.print(plain("Note:", "bold yellow"), plain(note))
    for question in questions:
        found = result.ask(question, dtype=dtype)
        answer, probability, reason = found.answer, found.probability, found.reason
        if as_json:
            record = {"question": question, "answer": answer, "probability": probability, "reason": reason}
            print(json.dumps(record | {"entries": list(map(_answering_entry, found.events))}))
        else:
            sureness = "" if answer == "unknown" else f" ({probability:.0%})"
            console = Console(file=sys.stdout, highlight=False, soft_wrap=True)
            console.print(plain(answer, "bold") + sureness, plain(reason), sep="\n")


def _answering_entry(event: TimelineEvent) -> dict[str, object]:
    """Returns what `ask --json` tells of an entry that an answer rests on."""
    citations = list(map(dataclasses.asdict, event.citations))
    return {"text": event.text, "date": event.date, "status": event.status, "citations": citations}


def _saved_timeline(names: Sequence[str], data_dir: str | None, options_for_text: Sequence[object]) -> Timeline | None:
    """Loads the timeline if a .json file is named, and otherwise returns None.

    `options_for_text` are the values of the flags that apply only to documents, and so must then be unset.
    """
    if not any(name.lower().endswith(".json") for name in names):
        return None
    is_alone = len(names) == 1 and all(option is None for option in options_for_text)
    require(is_alone, "A saved timeline is shown as it is. To join or correct it, give its documents.")
    with opened(names[0], data_dir) as file:
        return Timeline.load(file.path)
