"""On whose word an event is told, and whether the grammar makes it a mere claim or a topic of talk."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spacy.tokens import Doc, Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.clauses import noun_phrase
from symtime_jax.syntax.grammar import children
from symtime_jax.timeline.events import ALLEGED, DISCUSSED


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ALLEGING = _words("allege claim contend accuse assert aver insist maintain argue suspect purport complain plead")
_ALLEGATIONS = _words("allegation allegations claim claims contention accusation accusations assertion rumour rumor")
_HEDGES = _words("allegedly reportedly purportedly supposedly alleged purported rumoured rumored")
_PLEADINGS = _words(
    "complaint indictment petition lawsuit suit plaintiff plaintiffs defendant defendants petitioner claimant "
    "appellant prosecution prosecutor prosecutors"
)
_REPORTING = _words("say state report testify tell recall add write explain swear believe admit deny")
_DISCUSSING = _words("discuss consider debate propose suggest recommend talk warn threaten contemplate wonder urge")
_DENYING = _words("deny dispute contest")
_WHAT_IS_DENIED = _words("this that it these so doing account version") | _ALLEGATIONS
_CONTENT = ("ccomp", "xcomp", "dobj", "prep")  # How what is said hangs on a verb of saying.
_AS_OBJECT = {"he": "him", "she": "her", "they": "them", "we": "us", "i": "me", "it": "", "its": "", "you": "you"}
_AS_OBJECT |= {"his": "him", "her": "her", "their": "them", "our": "us", "my": "me", "your": "you"}
_SENTENCES_TO_A_DENIAL = 2
_LONGEST_SOURCE = 8  # Words.


class Standing(NamedTuple):
    """What the grammar says of an event's truth.

    Attributes:
        status: `ALLEGED` or `DISCUSSED`, or "" if the grammar leaves that open.
        attributed_to: Who says so, or "".
    """

    status: str = ""
    attributed_to: str = ""


def standing_of(word: Token) -> Standing:
    """Returns the standing of the event whose main word this is."""
    found = list(_marks_above(word))
    status = next((each.status for each in found if each.status), "")
    sources = (each.attributed_to for each in found if each.attributed_to and each.status in ("", status))
    return Standing(status, next(sources, ""))


def denier_of(sentences: Sequence[Doc], sentence: int) -> str:
    """Returns who denies what this sentence alleges, as in "The landlord denies this", or else ""."""
    for doc in sentences[sentence : sentence + 1 + _SENTENCES_TO_A_DENIAL]:
        for verb in filter(grammar.is_verb, doc):
            if grammar.lemma(verb) not in _DENYING or grammar.is_negated(verb):
                continue
            if any(each.lower_ in _WHAT_IS_DENIED for each in children(verb, "dobj", "xcomp")):
                return _speaker(verb)
    return ""


def _marks_above(word: Token) -> Iterator[Standing]:
    """Climbs the parse from a word, and yields what each step says of its event, the nearest first."""
    is_told_as_fact = _is_fact(word)
    for step in (word, *word.ancestors):
        yield from _hedges_of(step)
        above = step.head
        # A relative clause or an aside is the writer's own, whoever the rest is from.
        is_aside = step.dep_ in ("relcl", "appos", "parataxis") and is_told_as_fact and not _follows_a_report(step)
        if above == step or is_aside:
            return
        if above.lower_ in _ALLEGATIONS and step.dep_ in ("acl", "ccomp") and not grammar.is_verb(above):
            owners = children(above, "poss")
            yield Standing(ALLEGED, _source(owners[0]) if owners else "")
        elif grammar.is_verb(above) and _is_content_of(step, above):
            lemma = grammar.lemma(above)
            if lemma in _ALLEGING and _is_claim(step, lemma):
                yield Standing(ALLEGED, _speaker(above))
            elif lemma in _DISCUSSING and grammar.is_verb(word) and not is_told_as_fact:
                yield Standing(DISCUSSED, _speaker(above))
            elif lemma in _REPORTING and step.dep_ == "ccomp":
                is_pleaded = any(each.lower_ in _PLEADINGS for each in children(above, "nsubj")) and lemma != "admit"
                yield Standing(ALLEGED) if lemma == "deny" else Standing(ALLEGED if is_pleaded else "", _speaker(above))


def _is_content_of(step: Token, verb: Token) -> bool:
    """Whether a word is in what a verb reports. The parser often hangs "and that he left" on the verb itself."""
    is_further_clause = step.dep_ == "conj" and any(mark.lower_ == "that" for mark in children(step, "mark"))
    return step.dep_ in _CONTENT or is_further_clause


def _is_claim(step: Token, lemma: str) -> bool:
    """Whether what hangs on a verb is alleged. "He claimed his bag" and "she complained of pain" allege nothing."""
    if step.dep_ == "dobj":
        return lemma == "allege"
    if step.dep_ == "prep":
        return lemma in ("accuse", "suspect") and step.lower_ == "of"
    return True


def _follows_a_report(clause: Token) -> bool:
    """Whether a clause lies within the words of a reported one, and is not set off from them by a comma."""
    is_reported = any(word.dep_ == "ccomp" for word in clause.ancestors)
    return is_reported and grammar.word_before(clause.left_edge) != ","


def _hedges_of(word: Token) -> Iterator[Standing]:
    """Yields what a word's own modifiers say: "allegedly", "according to the pilot", or an inserted "she claims"."""
    for child in word.children:
        if child.lower_ in _HEDGES and child.dep_ in ("advmod", "amod"):
            yield Standing(ALLEGED)
        elif child.lower_ == "according":
            for source in (each for to in child.children for each in children(to, "pobj")):
                yield Standing(ALLEGED if source.lower_ in _PLEADINGS else "", _source(source))
        elif child.dep_ == "parataxis" and grammar.is_verb(child) and grammar.lemma(child) in _ALLEGING:
            yield Standing(ALLEGED, _speaker(child))


def _is_fact(word: Token) -> bool:
    """Whether a word is a verb in a past tense with no modal, as a thing that is only proposed never is."""
    return grammar.has_tense(word) and grammar.is_past(word) and not grammar.is_modal(word)


def _speaker(verb: Token) -> str:
    if grammar.is_passive(verb):
        agents = [each for by in children(verb, "agent") for each in children(by, "pobj")]
        return _source(agents[0]) if agents else ""
    subject = grammar.subject_of(verb)
    return "" if subject is None else _source(subject)


def _source(noun: Token) -> str:
    """Returns a speaker's words as they read after "by": "the tenant", "Ann Lee" or "her"."""
    if noun.lower_ in _AS_OBJECT:
        return _AS_OBJECT[noun.lower_]
    words = noun_phrase(noun).removesuffix("'s")
    if len(words.split()) > _LONGEST_SOURCE:
        words = noun.doc[noun.left_edge.i : noun.i + 1].text
    opens_with_determiner = noun.left_edge.tag_ in ("DT", "PRP$", "CD", "JJ")
    return words[:1].lower() + words[1:] if opens_with_determiner or noun.tag_ == "NNS" else words
