"""How long a text says that its events last."""

from collections.abc import Iterator

from symtime_jax.syntax import grammar
from symtime_jax.syntax.durations import find_durations
from symtime_jax.syntax.parsed_document import ParsedDocument


def stated_hours(parsed: ParsedDocument) -> dict[int, float]:
    """How long events last, by their numbers."""
    hours, parses = dict[int, float](), dict(enumerate(parsed.parses))
    for candidate in find_durations(parsed.sentences):
        event = parsed.event_at(candidate.index, candidate.match.start())
        events = [event, *_measured_by(parsed, candidate.index, candidate.match.start())]
        for fields in candidate.confirm(parses):
            hours |= {n: fields["hours"] for n in events if n is not None and not parsed.events[n].is_saying}
    return hours


def _measured_by(parsed: ParsedDocument, sentence: int, character: int) -> Iterator[int | None]:
    """In "the strike began in May and lasted a week", the strike and its beginning."""
    word = grammar.tokens_in(parsed.parses[sentence], character, character + 1)
    verb = word and (word[0] if grammar.is_verb(word[0]) else word[0].head)
    if (
        verb
        and grammar.lemma(verb) in ("last", "take", "continue")
        and (subject := grammar.subject_of(verb)) is not None
    ):
        yield from (parsed.event_of(sentence, each) for each in (subject, subject.head))
