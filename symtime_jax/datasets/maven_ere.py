"""MAVEN-ERE's JSON Lines (Wang et al. 2022): tokenised documents with events, times and temporal relations."""

from collections.abc import Mapping

from symtime_jax.core.errors import first_line
from symtime_jax.core.examples import Fields
from symtime_jax.datasets.documents import joined_sentences
from symtime_jax.datasets.event_pairs import Place, Problem
from symtime_jax.datasets.links import NOT_TEMPORAL, LinkedDocument, standard_relation
from symtime_jax.datasets.rows import Row, TextFile
from symtime_jax.datasets.timeml import Link

# In MAVEN-ERE, the first event starts first under every relation but BEGINS-ON and SIMULTANEOUS.
_RELATIONS = {"OVERLAP": "OVERLAPS", "ENDS_ON": "STARTS_BEFORE", "BEGINS_ON": "STARTS_WITH"}


def is_maven_ere(fields: Fields) -> bool:
    """Whether a row is a document of MAVEN-ERE, from its labelled splits or from its test split."""
    return "tokens" in fields and ("temporal_relations" in fields or "event_mentions" in fields)


def read_maven_ere(file: TextFile, row: Row) -> LinkedDocument:
    """Reads one row of `file` as a document, or raises an `InputError` that names its line."""
    if row.problem:
        raise file.error(row.line, row.problem)
    if "event_mentions" in row.fields and "events" not in row.fields:
        raise file.error(row.line, "MAVEN-ERE's test split has no labels. Use its train.jsonl or valid.jsonl.")
    try:
        return _document(row.fields, Place(file.name, row.line))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        remedy = "Give its `tokens`, its `events` with their `mention` lists, and its `temporal_relations`."
        raise file.error(row.line, f"this is not a MAVEN-ERE document ({cause}). {remedy}") from error


def _document(fields: Fields, place: Place) -> LinkedDocument:
    sentences = {number: {"tokens": tokens} for number, tokens in enumerate(fields["tokens"])}
    text, token_starts = joined_sentences(sentences)
    events = {
        str(event["id"]): [_start(mention, token_starts) for mention in event["mention"]] for event in fields["events"]
    }
    # A time has no normalised value here. One that is written as a year, or as an ISO date, serves as its own.
    times = {str(time["id"]): str(time.get("mention", "")) for time in fields.get("TIMEX") or ()}
    links = []
    for name, pairs in fields["temporal_relations"].items():
        relation = _RELATIONS.get(standard_relation(name), name)
        links += [Link(str(source), relation, str(target), place.line) for source, target in pairs]
    others = {"SUBEVENT": fields.get("subevent_relations") or (), **(fields.get("causal_relations") or {})}
    problems = []
    for name, pairs in others.items():
        problems += [Problem(NOT_TEMPORAL, place, f"{source} {name} {target}") for source, target in pairs]
    return LinkedDocument(str(fields.get("id") or ""), place, text, events, times, links, problems=problems)


def _start(mention: Fields, token_starts: Mapping[int, list[int]]) -> int:
    """The first character of a mention, whose `offset` counts the tokens of its sentence."""
    sentence, (token, _) = mention["sent_id"], mention["offset"]
    starts = token_starts.get(sentence, [])
    if not 0 <= token < len(starts):
        raise ValueError(f"a mention is at token {token} of sentence {sentence}, which is not there")
    return starts[token]
