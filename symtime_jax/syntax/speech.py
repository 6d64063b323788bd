"""Dialogue: what stands in quotation marks, and who says it."""

import bisect
import re
import textwrap

from spacy.tokens import Token

from symtime_jax.syntax import grammar

_QUOTATION = re.compile(
    r"""
    (?<!\w)"[^"\n]{1,2000}(?:(?<!\s)"|"(?!\w))  # After a figure it stands for inches.
    | (?<!\S)"[^"\n.!?]+[.!?]  # Never closed.
    | (?<![\w.,!?])'(?=\w)[^\n]{1,1000}?[.,!?]'(?!\w)  # Only after punctuation is this no apostrophe.
    | (?:(?<=said:[ ])|(?<=asked:[ ]))\w[^\n".!?]*[.!?]  # With no marks at all.
    """,
    re.MULTILINE | re.VERBOSE,
)
_SAYING = frozenset(
    "say ask answer reply shout cry call whisper yell scream tell exclaim think wonder add sing beg laugh sigh "  # noqa: SIM905
    "explain mutter respond suggest agree continue promise warn complain announce roar".split()
)
_NAME_TAGS = ("DT", "PRP", "JJ", "NN", "POS", "HYPH")
_MAX_GAP = 40  # Characters between the verb and the words that it reports.
_SHOWN = 60


class Speech:
    """The quotations of a story. It tells which characters are quoted, and which verbs report them."""

    def __init__(self, story: str) -> None:
        self._story = story
        self._quotations = list(_QUOTATION.finditer(story))

    def holds(self, character: int) -> bool:
        """Whether the character at this place in the story is inside a quotation."""
        place = self._next_after(character)
        return place > 0 and character < self._quotations[place - 1].end()

    def saying(self, verb: Token, offset: int) -> str | None:
        """Returns the event that a verb of saying tells, or None if the verb reports no quotation.

        `"Run!" cried Ann` gives `Ann cried "Run!"`. `offset` is where the verb's sentence starts in the story.
        """
        if not verb.is_lower or grammar.lemma(verb) not in _SAYING or not verb.lower_.endswith(("d", "s", "t", "ng")):
            return None
        if verb.lower_.endswith("ing") or grammar.word_before(verb) in ("to", "a", "the", "not"):
            return None
        words = self._reported(offset + verb.idx)
        if words is None:
            return None
        speaker = self._speaker(verb, offset)
        if not speaker:
            return None
        said = f"never {verb.text}" if grammar.word_before(verb) == "never" else verb.text
        return f'{speaker} {said} "{textwrap.shorten(words, _SHOWN, placeholder="…")}"'

    def _next_after(self, character: int) -> int:
        """The number of the first quotation that starts after a character."""
        return bisect.bisect_right(self._quotations, character, key=lambda quotation: quotation.start())

    def _reported(self, verb: int) -> str | None:
        """The quotation next to the verb that starts at this character, with no stop between them.

        With one on each side it is the later, unless the earlier ends with a comma.
        """
        place = self._next_after(verb)
        found = None
        for quotation in self._quotations[max(0, place - 1) : place + 1]:
            is_earlier = quotation.start() < verb
            words = quotation[0].strip("\"' ")
            gap = self._story[quotation.end() : verb] if is_earlier else self._story[verb : quotation.start()]
            is_beside = len(gap) <= _MAX_GAP and not re.search(r"(?<![A-Z]\w)(?<!Mrs)[.!?]|\n", gap)
            if is_beside and not (is_earlier and words.endswith(".")):
                found = words.strip(", ")
                if words.endswith(","):
                    break
        return found

    def _speaker(self, verb: Token, offset: int) -> str:
        """The words that name who speaks, or "" if there are none.

        The parser seldom finds a subject that follows its verb, so behind a quotation the next noun phrase is taken.
        """
        follows_quotation = self.holds(offset + verb.idx - 2)
        if not follows_quotation:
            subject = grammar.subject_of(verb)
            if subject is None:
                return ""
            words = verb.doc[subject.left_edge.i : subject.i + 1]
            return "".join(word.text_with_ws for word in words if not self.holds(offset + word.idx)).strip()
        end = verb.i + 1
        while end < len(verb.doc) and _is_in_name(verb.doc[end]):
            end += 1
        return verb.doc[verb.i + 1 : end].text


def _is_in_name(word: Token) -> bool:
    joins_names = word.lower_ == "and" and word.doc[word.i + 1 : word.i + 2].text.istitle()
    return word.tag_.startswith(_NAME_TAGS) or word.is_title or joins_names
