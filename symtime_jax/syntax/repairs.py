"""Corrects slips that the parser often makes. Extraction can skip such sentences, but a timeline needs each step."""

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.syntax import grammar
from symtime_jax.syntax.grammar import children


def mend(sentence: Doc) -> Doc:
    """Corrects a parse in place, and returns it."""
    _free_the_first_clause(sentence[:].root)
    root = sentence[:].root
    _take_the_auxiliary_subject(root)
    for verb in sentence:
        _take_the_stray_subject(verb)
    _split_off_the_verb(root)
    return sentence


def _free_the_first_clause(root: Token) -> None:
    """In "The room warmed, and staff left", both nouns are made subjects of "left", and "warmed" only describes one."""
    subjects = children(root, *grammar.SUBJECTS)
    if len(subjects) != 2 or grammar.word_before(subjects[1].left_edge) not in ("and", "but"):
        return
    verb = next(filter(_is_past_form, children(subjects[0], "acl")), None)
    if verb is None:
        return
    conjunction = subjects[1].left_edge.nbor(-1)
    of_the_first_clause = [word for word in root.lefts if word.i < conjunction.i]
    verb.head, verb.dep_, verb.tag_ = verb, "ROOT", "VBD"
    for word in (*of_the_first_clause, conjunction, root):
        word.head = verb
    subjects[0].dep_, root.dep_ = "nsubj", "conj"


def _take_the_auxiliary_subject(root: Token) -> None:
    """In "It was raining", the subject is hung on "was"."""
    for auxiliary in children(root, "aux"):
        for subject in children(auxiliary, *grammar.SUBJECTS):
            subject.head = root


def _take_the_stray_subject(verb: Token) -> None:
    """The subject of a second clause may be joined to a noun of the first."""
    if (stray := grammar.stray_subject(verb)) is not None:
        conjunction = stray.left_edge.nbor(-1)
        conjunction.head, stray.head = verb.head, verb
        stray.dep_ = "nsubjpass" if grammar.is_passive(verb) else "nsubj"


def _split_off_the_verb(root: Token) -> None:
    """The sentence "The phone rang" is read as one noun."""
    nouns = children(root, "compound")
    if root.tag_ == "NN" and nouns and _is_past_form(root):
        for word in children(root, "det", "poss", "amod", "compound"):
            if word.i < nouns[-1].i:
                word.head = nouns[-1]
        root.tag_, nouns[-1].dep_ = "VBD", "nsubj"


def _is_past_form(word: Token) -> bool:
    return word.text in lemminflect.getAllInflections(grammar.lemma(word), "VERB").get("VBD", ())
