"""The day on which each part of a document was written. A quoted message has a day of its own."""

from typing import NamedTuple

from symtime_jax.times.calendar import Grain, Moment
from symtime_jax.times.mentions import TimeMention


class Today(NamedTuple):
    """The day that "yesterday" counts from, and the mention that gives it. A day that the user gave has no mention."""

    moment: Moment
    mention: TimeMention | None = None


class WritingDates:
    """Follows the date lines of a document from its top.

    Attributes:
        own: The day of the document itself, if it is known.
    """

    def __init__(self, given: Moment | None) -> None:
        self.own = Today(given) if given else None
        self._is_given = given is not None
        self._by_depth = {0: self.own or Today(Moment.stand_in(object()))}  # By the depth of quotation.

    @property
    def today(self) -> Today:
        """The day of the part that is being read."""
        return self._by_depth[max(self._by_depth)]

    def set(self, mention: TimeMention, quote_depth: int, is_first: bool) -> None:
        """Takes a date line for the day of what follows at this depth of quotation.

        A date that the user gave outweighs the document's first date line.
        """
        if mention.moment is None or mention.is_doubted or (is_first and self._is_given):
            return
        today = self._by_depth[quote_depth] = Today(mention.moment.coarsened(Grain.DAY), mention)
        if self.own is None and quote_depth == 0 and today.moment.frame is None:
            self.own = today

    def leave_quotations(self, quote_depth: int) -> bool:
        """Forgets the days of the quotations that are deeper than this, and returns whether there were any."""
        deeper = [depth for depth in self._by_depth if depth > quote_depth]
        for depth in deeper:
            del self._by_depth[depth]
        return bool(deeper)
