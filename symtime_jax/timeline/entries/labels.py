"""The words by which a row tells its event: a whole clause with its subject, copied from the source."""

import re
from collections.abc import Collection, Iterator

from spacy.tokens import Span, Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children, has_tense
from symtime_jax.times.phrases import AT, NAMED, find_time_phrases

_SHORT_SENTENCE, _LONG_LABEL = 32, 40  # Tokens.
_SHORT_GAP = 10  # The tokens between a subject and its later verb are kept if they are no more than this.
_OF_ANOTHER_TIME = ("after", "before", "following", "since", "until", "during", "prior", "despite", "upon")
_RELATIVE_WORDS = ("that", "which", "who", "whom", "whose", "when", "where")
_SIDE_CLAUSES = ("conj", "advcl", "parataxis", "relcl", "ccomp", "dep")
_LOOSE_START = re.compile(
    r"(?:[\s,;:|–—)\]-]+|\.\s+|(?:and|but|so|yet|or|also|however|thus|therefore|accordingly|additionally|moreover"
    r"|furthermore|nevertheless|in addition(?! to)|as a result(?! of)|finally|unfortunately)\b(?!-| far))*",
    re.IGNORECASE,
)
_LOOSE_END = re.compile(r"(?:[\s,;:|–—(\[-]|(?<!\.[A-Za-z])(?<!\bInc|\bLtd)\.|\b(?:and|but|or|so|then)\b){1,40}$")
_CITED_NUMBER = re.compile(r"(?:(?<=[A-Za-z])\.|(?<=[A-Za-z]\.))(?<![ap]\.m\.) (?:§+ ?)?\d\S*")
_POINTER = re.compile(r"[\s:(<-]{0,4}\b(?:https?://|www\.)\S+?(?=[,;.]?(?:\s|$))| ?\((?i:see )?(?i:fig|table)[^()]*\)$")


def clause_word(word: Token, has_own_date: bool) -> Token:
    """Returns the word that heads the label of the event at `word`: the nearest verb with a tense at or above it.

    There are two exceptions. A clause that makes no sense alone goes with the one above it. A phrase such as
    "after the operation in 2009" has a date that is not its clause's, and keeps its own word. So does the meeting
    in "the minutes of the meeting of 5 May were approved".
    """
    if not any(map(has_tense, word.doc)):  # An item of a list, whose parse means little.
        return word.doc[0]
    if has_own_date and word.dep_ == "pobj" and word.head.head.dep_ in grammar.SUBJECTS:
        return word
    for each in (word, *word.ancestors):
        if each.dep_ == "ROOT" or (has_tense(each) and not _leans_on_its_head(each, has_own_date)):
            return each
        opener = each.head if each.dep_ in ("pobj", "pcomp") else next(iter(children(each, "mark")), each)
        if has_own_date and opener.lower_ in _OF_ANOTHER_TIME and opener != each:
            return each
    return word


def label_of(word: Token, head: Token, others: Collection[Token]) -> str:
    """Returns the label of the event at `word`.

    Args:
        word: The event's main word.
        head: Its `clause_word`.
        others: The `clause_word`s of the sentence's rows. Their clauses are left out where they can be.
    """
    sentence = word.doc
    others = [other for other in others if other != head]
    is_alone = not others and len(sentence) <= _SHORT_SENTENCE and (has_tense(head) or head.dep_ == "ROOT")
    if is_alone or not any(map(has_tense, sentence)):
        return _tidied(_shortened(sentence[:], word.i).text)

    start, end = _without_other_rows(head, word, others)
    end = _past_cited_number(_shortened(sentence[start:end], max(head.i, word.i)))
    end = _past_closing_bracket(sentence[start:end])
    words = sentence[start:end].text
    subject = _borrowed_subject(head) if grammar.is_verb(head) else None
    if subject is None or subject.end > start:
        return _tidied(sentence[_past_relative_word(sentence[start]) : end].text)
    gap = sentence[subject.end : start]
    if len(gap) <= _SHORT_GAP and not any(other in gap for other in others):
        return _tidied(sentence[subject.start : end].text)
    return _tidied(f"{subject.text} … {_LOOSE_START.sub('', words, count=1)}")


def _past_cited_number(words: Span) -> int:
    """Returns where a label ends. The parser may leave the number of "under sec. 465(b)" outside its clause."""
    text = words.doc.text
    number = _CITED_NUMBER.match(text, words.end_char)
    return grammar.tokens_in(words.doc, *number.span())[-1].i + 1 if number else words.end


def _past_closing_bracket(words: Span) -> int:
    """Returns where a label ends. The parser may give the bracket that closes its last words to another clause."""
    is_open = words.text.count("(") > words.text.count(")")
    return words.end + 1 if is_open and grammar.word_after(words[-1]) == ")" else words.end


def _past_relative_word(first: Token) -> int:
    """Returns where a label starts whose clause opens with this token. A "that" or a "who" needs its noun."""
    if first.i == 0 or first.lower_ not in _RELATIVE_WORDS:
        return first.i
    if first.dep_ not in grammar.SUBJECTS:
        return first.i + 1
    start = first.i
    while start > 0 and first.doc[start - 1].tag_.startswith(("NN", "JJ", "DT", "PRP", "POS", "CD", ",")):
        start -= 1
    return start


def _leans_on_its_head(verb: Token, has_own_date: bool) -> bool:
    """Whether a verb's clause is "when it hit the fence", or has the only object of "adopted and affirmed it"."""
    if verb.dep_ == "conj":
        return verb.i == verb.head.i + 2 and grammar.is_verb(verb.head) and not children(verb, *grammar.SUBJECTS)
    is_about_it = any(subject.lower_ == "it" for subject in children(verb, *grammar.SUBJECTS))
    return verb.dep_ == "advcl" and is_about_it and verb.i > verb.head.i and not has_own_date


def _without_other_rows(head: Token, word: Token, others: Collection[Token]) -> tuple[int, int]:
    """Returns the start and end of the tokens under `head`, less the clauses at either side that have rows."""
    start, end = head.left_edge.i, head.right_edge.i + 1
    subjects = children(head, *grammar.SUBJECTS)
    core_start = min(each.left_edge.i for each in subjects) if subjects else head.i
    for other in others:
        if not head.is_ancestor(other) or other.is_ancestor(word):
            continue
        branch = _branch_of(other, head)
        if branch is None:
            continue
        if branch.right_edge.i < min(core_start, word.i):
            start = max(start, branch.right_edge.i + 1)
        elif branch.left_edge.i > max(head.i, word.i):
            end = min(end, _with_its_offset(branch.left_edge, max(head.i, word.i)))
    # The clause stands alone now, so it loses the "when" or the "two days after" that tied it to another.
    ties = [each.i for each in children(head, "mark", "advmod") if each.tag_ in ("IN", "WRB") and each.i < core_start]
    return max([start, *(tie + 1 for tie in ties if tie < word.i)]), end


def _with_its_offset(first: Token, needed: int) -> int:
    """Returns where a side clause starts. The parser may leave the "two days" of "two days after" outside it."""
    for phrase in find_time_phrases(first.doc.text):
        if phrase.start < first.idx < phrase.end:
            return max(needed + 1, grammar.tokens_in(first.doc, phrase.start, phrase.end)[0].i)
    return first.i


def _branch_of(other: Token, head: Token) -> Token | None:
    """Returns the top of the words that may be cut off with another row, or None if `head` needs them."""
    if other.dep_ in ("pobj", "pcomp"):
        preposition = other.head
        return preposition.head if preposition.head.lower_ == "prior" else preposition
    is_what_is_said = other.dep_ == "ccomp" and other.i > head.i
    return other if other.dep_ in _SIDE_CLAUSES and not is_what_is_said else None


def _shortened(words: Span, needed: int) -> Span:
    """Cuts a long clause at its last pause that is early enough, behind the token whose index is `needed`."""
    if len(words) <= _LONG_LABEL:
        return words
    pauses = [token.i for token in _pauses(words) if token.i > needed + 2]
    early = [pause for pause in pauses if pause <= words.start + _LONG_LABEL]
    return words.doc[words.start : early[-1] if early else next(iter(pauses), words.end)]


def _pauses(words: Span) -> Iterator[Token]:
    """Yields the tokens before which a clause may end: those that open a side clause behind a comma or a semicolon."""
    for token in words:
        opens_side_clause = token.dep_ in _SIDE_CLAUSES and token.dep_ != "ccomp" and grammar.is_verb(token)
        edge = token.left_edge
        if token.text == ";" or (opens_side_clause and grammar.word_before(edge) in (",", "and", "but")):
            yield token if token.text == ";" else edge


def _borrowed_subject(verb: Token) -> Span | None:
    """Returns the subject that a verb shares with an earlier clause, with any auxiliaries that it shares too."""
    own = children(verb, *grammar.SUBJECTS)
    stands_alone = verb.left_edge.tag_ == "WRB" or verb.left_edge.dep_ == "det"  # "When he left", "which claim".
    if verb.dep_ in ("relcl", "acl") and not (own and stands_alone):
        noun = verb.head
        return noun.doc[noun.left_edge.i : noun.i + 1]
    if own or any(each.tag_ == "DT" for each in verb.lefts):
        return None
    subject = grammar.subject_of(verb)
    if subject is None and verb.dep_ == "conj":
        return _borrowed_subject(verb.head)
    if subject is None:
        return None
    end = subject.right_edge.i + 1 if not subject.is_ancestor(verb) else subject.i + 1
    auxiliaries = grammar.auxiliaries(verb)
    if not auxiliaries and grammar.is_passive(verb):
        auxiliaries = children(subject.head, "aux", "auxpass")
    shared = [each.i for each in auxiliaries if each.head != verb and each.i >= end]
    return verb.doc[subject.left_edge.i : max(shared) + 1 if shared else end]


def _tidied(words: str) -> str:
    """Drops what only tied the words to their neighbours, links, pointers to figures, and an opening date."""
    label = _LOOSE_START.sub("", _POINTER.sub("", words.removesuffix(".") if words.endswith(").") else words), count=1)
    for phrase in find_time_phrases(label)[:1]:
        is_plain_date = phrase.role in (AT, NAMED) and phrase.shift is None and not phrase.origin
        is_set_off = label[phrase.end :].startswith(",") or (phrase.role == AT and label[phrase.end :].startswith(" "))
        if phrase.start == 0 and is_plain_date and is_set_off:
            label = _LOOSE_START.sub("", label[phrase.end :], count=1)
    return _LOOSE_END.sub("", label) or words
