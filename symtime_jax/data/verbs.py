"""Finding an event's first verb, which the paper's duration prompt marks."""

import re


def first_verb_index(event: str) -> int:
    """The verb's place among the event's space-separated words, or 0 if there is none."""
    from textblob.en import parser  # It brings NLTK, which only the paper prompt should wait for.

    # The tagger knows "did" and "left", but not "didn't" or "left,".
    words = [re.sub(r"n't$|^\W+|\W+$", "", word) or word for word in event.split()]
    tags = [tag for _, tag in parser.find_tags(words)]
    verbs = (index for index, tag in enumerate(tags) if tag.startswith("VB"))
    return next(verbs, 0)
