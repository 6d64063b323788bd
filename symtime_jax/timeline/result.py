"""A finished timeline: finding its events, asking about them, saving it and loading it."""

import collections
import dataclasses
import functools
import html
import importlib
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symtime_jax.core.errors import InputError, require
from symtime_jax.core.hypotheses import MAX_STORY_CHARACTERS, Hypothesis, Prediction
from symtime_jax.core.labelled_documents import MAX_DOCUMENT_CHARACTERS
from symtime_jax.io.files import read_stored, write_text
from symtime_jax.timeline.events import Conflict, Reply, TimelineEntry, TimelineEvent

if TYPE_CHECKING:
    from symtime_jax.inference.predictor import SymTime
    from symtime_jax.timeline.ask.answers import QuestionAnswerer

# The sizes past which a timeline is refused.
MAX_CHARACTERS = MAX_DOCUMENT_CHARACTERS
MAX_TOLD_EVENTS = 1_200  # For a model that is asked about each pair.
MAX_IMPLICIT_EVENTS = 20

DEFAULT_READER = "symtime-reader"
_NAMES_OFFERED = 10
FORMAT_VERSION = 1
DENIED = "Denied in the text"  # A kind of remark.
_DENIAL = re.compile(r"(?:\b(?:not|never|no|nobody|nothing|none|neither)|n't)\b", re.IGNORECASE)
# Each ending's module in `export`, and its function. They are imported late, since their libraries are slow to load.
_WRITERS = {".html": "page.save_page", ".svg": "picture.save_picture", ".png": "picture.save_picture"}
_WRITERS |= {".csv": "tables.save_csv", ".xlsx": "tables.save_xlsx", ".md": "tables.save_markdown"}
_WRITERS |= {".mmd": "mermaid.save_mermaid", ".tml": "timeml.save_timeml", ".docx": "word.save_docx"}
FORMATS = (*_WRITERS, ".json")


@dataclasses.dataclass(frozen=True)
class Timeline:
    """The chronology of a document.

    Attributes:
        story: The text as it was read, with single spaces and no markup.
        events: Every mention of an event, in the order of their starts.
        conflicts: The statements that contradict each other.
        not_happened: The events that the text denies or only supposes. They have no place on the axis.
        notes: What could not be used, and why.
        corrections: The lines of the user's corrections.
        dropped: The events that the corrections removed.
        entries: The chronology: a row for each event that matters, in the order of their starts. If none are given, as
            in the files of releases up to 0.2.0, each of `events` becomes one.
        title: The document's own title, or else the names of its sources. It may be empty.
    """

    story: str
    events: tuple[TimelineEvent, ...]
    conflicts: tuple[Conflict, ...] = ()
    not_happened: tuple[TimelineEvent, ...] = ()
    notes: tuple[str, ...] = ()
    corrections: tuple[str, ...] = ()
    dropped: tuple[TimelineEvent, ...] = ()
    entries: tuple[TimelineEntry, ...] = ()
    title: str = ""

    def __post_init__(self) -> None:
        if not self.entries:
            object.__setattr__(self, "entries", tuple(map(TimelineEntry.of, self.events)))

    @classmethod
    def load(cls, path: str | Path) -> "Timeline":
        """Loads a timeline from the JSON that any release has saved or printed. No model is needed."""
        remedy = "Give a file from `symtime timeline --output F.json`."
        timeline = read_stored(Path(path), cls, FORMAT_VERSION, remedy, InputError)
        if not timeline.events or timeline.length <= 0:
            raise InputError(f"{path} holds no events. {remedy}")
        return timeline

    @property
    def remarks(self) -> list[tuple[str, str]]:
        """The kind and the text of each conflict, note and event that the text plainly denies."""
        found = [("Conflict", str(each)) for each in self.conflicts] + [("Note", each) for each in self.notes]
        return found + [(DENIED, each.title) for each in self.not_happened if _DENIAL.search(each.text)]

    @property
    def length(self) -> float:
        """Where the axis ends. It starts at 0."""
        return max(event.end for event in self.events)

    def with_every_mention(self) -> "Timeline":
        """Returns the timeline with an entry for each of `events`, however slight or often told."""
        names = {}
        for entry in self.entries:
            for mention in entry.mentions:
                is_lead = mention == entry.mentions[0]
                names[mention] = tuple(name for name in entry.names if is_lead or name in mention.text)
        entries = (dataclasses.replace(TimelineEntry.of(event), names=names.get(event, ())) for event in self.events)
        return dataclasses.replace(self, entries=tuple(entries))

    def about(self, name: str) -> "Timeline":
        """Returns the timeline with only the entries and events of a person or an organisation, by any of their names.

        Raises `InputError`, with the names that there are, if no entry is theirs.
        """
        entries = tuple(entry for entry in self.entries if entry.involves(name))
        if not entries:
            known = collections.Counter(each for entry in self.entries for each in entry.names)
            names = ", ".join(each for each, _ in known.most_common(_NAMES_OFFERED))
            raise InputError(f'No entry is about "{name}". ' + (f"Try: {names}." if names else "None names anybody."))
        theirs = {mention for entry in entries for mention in entry.mentions}
        events = tuple(each for each in self.events if each in theirs or TimelineEntry.of(each).involves(name))
        title = f"{self.title}: {name}" if self.title else name
        return dataclasses.replace(self, entries=entries, events=events, title=title)

    def find(self, words: str) -> TimelineEvent:
        """Returns the one event that has these words, in any letter case or tense.

        Raises `InputError` if no event has them, or several do.
        """
        from symtime_jax.timeline.naming import find_event  # Its dictionary is slow to import.

        return find_event(words, self.events)

    def relation(self, first: str, second: str) -> str:
        """Returns the Allen relation of two events, such as `before` or `during`. Each is named as for `find`."""
        return self.find(first).relation_to(self.find(second))

    def as_record(self) -> dict[str, Any]:
        """Returns the timeline as a dictionary that is ready for JSON, in the form that `load` reads."""
        record = dataclasses.asdict(self)
        for name, rows in (("events", self.events), ("entries", self.entries)):
            for fields, row in zip(record[name], rows, strict=True):
                fields["doubtful"] = row.doubtful
        return {"format_version": FORMAT_VERSION, **record}

    def ask(self, question: str, model: "SymTime | None" = None, *, dtype: str = "auto") -> Reply:
        """Answers a plain question, such as "Did the alarm ring before the guard arrived?".

        A question in the text's own words needs no model. For other words, two small models find the entries that
        are meant. An event that the text does not tell is put in order by `model`, or else by symtime-base.
        All but `model` are loaded in `dtype`. Raises `InputError` if the question asks nothing about time.
        """

        def judge(hypothesis: Hypothesis) -> Prediction:
            from symtime_jax.inference.predictor import default_model

            return (model or default_model(dtype)).predict(self._around(hypothesis), hypothesis)[0]

        if dtype not in self._answerers:
            from symtime_jax.timeline.ask.answers import QuestionAnswerer
            from symtime_jax.timeline.ask.subjects import subjects_of

            subjects = subjects_of(self.entries, self.events, self.not_happened, self.dropped)
            self._answerers[dtype] = QuestionAnswerer(self.story, subjects, self.conflicts, dtype)
        return self._answerers[dtype].answer(question, judge)

    @functools.cached_property
    def _answerers(self) -> dict[str, "QuestionAnswerer"]:
        """They have the indexes by which questions find events. Making those takes longer than an answer."""
        return {}

    def _around(self, hypothesis: Hypothesis) -> str:
        """Returns as much of the story around a hypothesis's events as one question to the model may hold."""
        place = max(self.story.find(hypothesis.event_a), self.story.find(hypothesis.event_b))
        return self.story[max(0, place - MAX_STORY_CHARACTERS // 2) :][:MAX_STORY_CHARACTERS]

    def save(self, path: str | Path) -> None:
        """Writes the timeline to a file, in the format that its ending stands for. `FORMATS` lists the endings."""
        path = Path(path)
        check_output(path)
        if path.suffix.lower() == ".json":
            return write_text(path, json.dumps(self.as_record()) + "\n")
        module_name, function_name = _WRITERS[path.suffix.lower()].split(".")
        module = importlib.import_module(f"symtime_jax.timeline.export.{module_name}")
        write = getattr(module, function_name)
        write(self, path)

    def to_dataframe(self) -> Any:
        """Returns a pandas data frame with one row for each event."""
        from symtime_jax.timeline.export.tables import to_dataframe

        return to_dataframe(self)

    def _repr_html_(self) -> str:
        """Shows the page in a notebook, in a frame of its own so that the styles of the two stay apart."""
        from symtime_jax.timeline.export.page import render_page

        sandbox = "allow-scripts allow-forms allow-downloads allow-modals"  # Printing counts as a modal.
        frame = f'title="Chronology" sandbox="{sandbox}" width="100%" height="640"'
        return f'<iframe {frame} style="border: 0" srcdoc="{html.escape(render_page(self))}"></iframe>'


def check_output(path: Path) -> None:
    """Raises `ConfigError` if `path` is a folder, or has an ending that is not in `FORMATS`."""
    require(path.suffix.lower() in FORMATS, f"A timeline cannot be saved as {path.name}. Use {', '.join(FORMATS)}.")
    require(not path.is_dir(), f"{path} is a folder. Name a file.")
