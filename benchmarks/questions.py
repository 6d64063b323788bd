"""TRACIE's distinct questions as tokens. As a script, prints the counts that tracie_lengths.json holds."""

import collections
import json
import sys
from collections.abc import Sequence

from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.fields import parse_query
from symtime_jax.datasets.registry import find_data
from symtime_jax.datasets.rows import CheckedFile
from symtime_jax.tokens.packing import Encoded
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.saved_model import VOCABULARY


def tracie_questions(file: str, base_model: str, every: int = 1) -> list[Encoded]:
    queries = [query for _, query in CheckedFile(find_data(file), parse_query)]
    stories = set(list(dict.fromkeys(query.story for query in queries))[::every])
    encoder = QuestionEncoder(ModelSpec(base_model), find_file(base_model, VOCABULARY))
    asked = (
        each for story, claim in queries if story in stories for each in encoder.questions(story, claim.comparison)
    )
    return [encoder.encode(question) for question in dict.fromkeys(asked) if question]


def length_counts(questions: Sequence[Encoded]) -> dict[str, dict[str, int]]:
    """How many order and duration questions there are of each length."""
    prompt = PROMPTS[ModelSpec().prompt]
    return {
        kind: collections.Counter(map(str, sorted(len(q.tokens) for q in questions if q.decoder_prefix == prefix)))
        for kind, prefix in (("order", prompt.order_prefix), ("duration", prompt.duration_prefix))
    }


if __name__ == "__main__":
    print(json.dumps(length_counts(tracie_questions(sys.argv[1], ModelSpec().base_model))))
