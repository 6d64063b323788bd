"""The statements that lead to a date which an event's own sentence does not wholly give."""

from symtime_jax.timeline.event_graph import Rank, Statement
from symtime_jax.timeline.events import Citation
from symtime_jax.timeline.read.citing import Quoter
from symtime_jax.times.calendar import Moment
from symtime_jax.times.in_document import DocumentTimes
from symtime_jax.times.mentions import TimeMention


class _GivenDate(Statement):
    """The date that the user gave for a document. It is no quotation from the text."""

    def __str__(self) -> str:
        return self.words


def chain_to(mention: TimeMention, times: DocumentTimes, quoter: Quoter) -> tuple[Statement, ...]:
    """Returns the statements that together give a mention's moment, with its own words last.

    Use it as the `chain` of an `EventDate` if the mention is not whole, or does not stand beside the event.
    """
    chain = [_statement(each, quoter) for each in (*mention.takes_from, mention)]
    if mention.uses_created and times.date:
        chain.insert(0, document_date_statement(times.date, chain[-1].citation))
    return tuple(chain)


def document_date_statement(date: Moment, citation: Citation) -> Statement:
    """Returns the date that the user gave for a document as a statement. `citation` is the place that relies on it."""
    return _GivenDate(f"the document's date ({date.value})", citation)


def _statement(mention: TimeMention, quoter: Quoter) -> Statement:
    if mention.is_corrected and mention.moment:
        return Statement(mention.moment.value or "", quoter.cite(mention.span[0]), Rank.USER)
    return quoter.statement(*mention.span)
