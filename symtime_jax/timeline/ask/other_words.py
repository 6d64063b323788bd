"""Weighs the answers to a question that names its events in words of its own."""

from collections.abc import Mapping, Sequence

from symtime_jax.timeline.ask.amount_votes import AmountVotes, End
from symtime_jax.timeline.ask.date_votes import DateVotes
from symtime_jax.timeline.ask.finder import Finder, Found
from symtime_jax.timeline.ask.findings import Findings
from symtime_jax.timeline.ask.order_votes import order_options
from symtime_jax.timeline.ask.queries import Need, Slot, TimeQuery, amount_slots
from symtime_jax.timeline.ask.scoring import Features, OptionScorer
from symtime_jax.timeline.ask.told_text import ToldText
from symtime_jax.timeline.ask.voting import Poll, outcome


class OtherWords:
    """Gives the options for each kind of answer. Each kind builds on the `scorers` of those before it.

    Args:
        text, findings: The timeline's text, and the answers that it gives once the events are known.
        finder: Finds events in that text.
        scorers: As `shipped_scorers` gives them.
    """

    def __init__(self, text: ToldText, findings: Findings, finder: Finder, scorers: Mapping[str, OptionScorer]) -> None:
        self.finder, self.scorers, self._findings = finder, scorers, findings
        self._dates, self._amounts = DateVotes(text), AmountVotes(text, findings)

    def events(self, slot: Slot) -> Found:
        """Returns what a slot names."""
        return self.finder.find(slot, self.scorers["event"])

    def dates(self, slot: Slot, option: str | None = None) -> Poll:
        """Returns the dates for a slot. `option` is that of `Way.WHEN`, or None if the date is only a step."""
        return self._dates.poll(slot, self.events(slot), option)

    def amounts(self, question: str, queries: Sequence[TimeQuery]) -> Poll:
        """Returns the amounts for a question that asks how long."""
        slot, query = amount_slots(question, queries)
        ends = list(map(self.dated, query.slots)) if query else []
        return self._amounts.poll(slot, self.events(slot), query, ends)

    def order(self, query: TimeQuery) -> list[Features]:
        """Returns the features of a yes and of a no, for a query of `Way.ORDER`."""
        ending = [Slot(query.slots[0].words, Need.END)] if query.option == "during" else []
        return order_options(query, list(map(self.dated, (*query.slots, *ending))), self._findings)

    def dated(self, slot: Slot) -> End:
        """Returns what a slot names, and how likely each date is for it."""
        return self.events(slot), outcome(self.dates(slot), self.scorers["date"])
