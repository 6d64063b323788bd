"""A model's answers as labelled examples, from which a smaller one can learn."""

import itertools
from collections.abc import Iterable, Iterator

from symtime_jax.core.examples import Event, OrderExample
from symtime_jax.core.hypotheses import Hypothesis, Prediction, Query
from symtime_jax.core.units import typical_unit
from symtime_jax.inference.predictor import SymTime
from symtime_jax.syntax.sentences import sentence_spans


def queries_about(event: Event) -> list[Query]:
    """Returns queries that ask whether the event starts, and whether it ends, before each sentence of its story."""
    sentences = (event.story[start:end] for start, end in sentence_spans(event.story))
    return [
        Query(event.story, Hypothesis(event.text, comparator, "before", sentence))
        for sentence in dict.fromkeys(sentences)
        if any(map(str.isalnum, sentence))
        for comparator in ("starts", "ends")
    ]


def taught_examples(teacher: SymTime, events: Iterable[Event], least_confidence: float) -> Iterator[OrderExample]:
    """Asks the teacher `queries_about` each event, and yields its answers as examples, in order and in bounded memory.

    An answer whose probability of being right is below `least_confidence` is left out.
    """
    queries, ahead = itertools.tee(itertools.chain.from_iterable(map(queries_about, events)))
    for query, answer in zip(queries, teacher.predict_stream(ahead, model_only=True), strict=True):
        if answer.confidence >= least_confidence:
            yield OrderExample.of(query, answer.holds, _distance(answer))


def _distance(answer: Prediction) -> int | None:
    return typical_unit(answer.distance) if answer.distance else None
