"""How long a text says that its events last."""

from collections.abc import Iterator

from symtime_jax.syntax import grammar
from symtime_jax.syntax.durations import find_durations
from symtime_jax.syntax.parsed_document import ParsedDocument


def stated_hours(parsed: ParsedDocument) -> dict[int, float]:
    """Maps the number of each event whose duration the text states to that duration in hours."""
    hours: dict[int, float] = {}
    parses = dict(enumerate(parsed.parses))
    for candidate in find_durations(parsed.sentences):
        event = parsed.event_at(candidate.index, candidate.match.start())
        events = [event, *_measured_by(parsed, candidate.index, candidate.match.start())]
        for fields in candidate.confirm(parses):
            hours |= {n: fields["hours"] for n in events if n is not None and not parsed.events[n].is_saying}
    return hours


def _measured_by(parsed: ParsedDocument, sentence: int, character: int) -> Iterator[int | None]:
    """Yields the events that a verb such as "lasted" measures, for the duration at a character of a sentence.

    In "the strike began in May and lasted a week", they are the strike and its beginning.
    """
    words = grammar.tokens_in(parsed.parses[sentence], character, character + 1)
    if not words:
        return
    verb = words[0] if grammar.is_verb(words[0]) else words[0].head
    if grammar.lemma(verb) not in ("last", "take", "continue"):
        return
    subject = grammar.subject_of(verb)
    if subject is not None:
        yield parsed.event_of(sentence, subject)
        yield parsed.event_of(sentence, subject.head)
