"""Two slips that the parser makes in short sentences. Extraction can skip those, but a timeline would miss a step."""

import lemminflect
from spacy.tokens import Doc, Token

from symtime_jax.extraction import grammar
from symtime_jax.extraction.grammar import children


def mend(sentence: Doc) -> Doc:
    root = sentence[:].root
    # In "It was raining", the subject is hung on "was".
    for auxiliary in children(root, "aux"):
        for subject in children(auxiliary, *grammar.SUBJECTS):
            subject.head = root
    # "The phone rang" is read as one noun.
    if root.tag_ == "NN" and (nouns := children(root, "compound")) and _is_past_form(root):
        for word in children(root, "det", "poss", "amod", "compound"):
            if word.i < nouns[-1].i:
                word.head = nouns[-1]
        root.tag_, nouns[-1].dep_ = "VBD", "nsubj"
    return sentence


def _is_past_form(word: Token) -> bool:
    return word.text in lemminflect.getAllInflections(grammar.lemma(word), "VERB").get("VBD", ())
