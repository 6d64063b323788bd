"""`SymTime`: load a model and ask it about stories."""

import collections
import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import jax

from symtime_jax.core.errors import ModelError, require
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Duration, Hypothesis, Prediction, Query, clean_event, clean_story
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference.question_scorer import CAPACITY, SHORTCUTS, QuestionScorer
from symtime_jax.inference.reader import EncoderRunner, Progress, Reader, ReadText, WindowRunner
from symtime_jax.inference.scorer import Scorer
from symtime_jax.inference.stated_order import StatedOrder, stated_order
from symtime_jax.inference.t5_runner import QuestionRunner, T5Runner
from symtime_jax.nn.devices import INT8, cache_compilation, choose_answering_dtype
from symtime_jax.nn.network import HEAD, t5_names
from symtime_jax.nn.params import FlatParams, under
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.saved_model import SavedModel

logger = logging.getLogger(__name__)

# Queries read ahead and packed together: about half a minute's work on a CPU, and several full batches elsewhere.
_CPU_CHUNK, _ACCELERATOR_CHUNK = 512, 8192


class SymTime:
    """Tells whether an event starts or ends before another starts.

    >>> model = SymTime.load("symtime-base")
    >>> model.predict("Mia baked a cake. Her guests loved it.", ["Mia bought flour ends before Mia baked a cake"])

    Attributes:
        scorer: What gives the distributions.
        estimates: Which of `distance` and `duration` it had labels for. The others are never reported.
        temperature: What the log-odds of before against after are divided by.
        dtype: What `load` was asked for, which a timeline's second model then gets too.
    """

    dtype = "auto"

    def __init__(self, scorer: Scorer, estimates: Sequence[str] = (), temperature: float = 1.0) -> None:
        """Wraps a scorer that is already in memory. Most callers want `load`."""
        self.scorer, self.estimates, self.temperature = scorer, tuple(estimates), temperature

    @classmethod
    def of(cls, scorer: Scorer, estimates: Sequence[str] = (), temperature: float = 1.0) -> "SymTime":
        """A model that answers with any scorer."""
        return cls(scorer, estimates, temperature)

    @classmethod
    def load(
        cls,
        model: str | Path = "symtime-base",
        *,
        dtype: str = "auto",
        rule: str | None = None,
        both_ways: bool | None = None,
        shortcuts: str = "auto",
    ) -> "SymTime":
        """Loads a shipped model by name, an exported folder, a run's folder or a t5x checkpoint.

        `dtype` is `float32`, which is exact; `bfloat16`; `int8`, for a CPU; or `auto`, the fastest that is at hand.
        `rule` makes a blended model work out ends by one half alone: `probabilistic` or `direct`.
        `both_ways` asks about two starts from either side, so that answers agree. One way is nearly twice as fast.
        By default it is as the model was trained: both ways, unless it never saw a swapped pair.
        `shortcuts` are taken where the order of two starts is sure: `none`; `mirror`, which does not ask the other
        side; or `all`, which gives no duration either for an event that starts later. `auto` is `mirror` in int8 only.
        """
        known = ("auto", *SHORTCUTS)
        require(shortcuts in known, f"The shortcuts are {shortcuts!r}. Use one of: {', '.join(known)}.")
        saved = SavedModel.open(model)
        manifest, chosen = saved.manifest, choose_answering_dtype(dtype, saved.manifest.architecture)
        spec, trained = manifest.spec.answering_by(rule), saved.trained_params()
        head, both_ways = under(HEAD, trained), manifest.both_ways if both_ways is None else both_ways
        cache_compilation()
        scorer: Scorer
        if spec.reads_once:
            scorer = Reader(spec, saved.vocabulary(), _window_runner(saved, trained, chosen), head)
        else:
            encoder = QuestionEncoder(spec, saved.vocabulary())
            runners = _question_runners(saved, trained, chosen)
            taken = {"auto": "mirror" if chosen == INT8 else "none"}.get(shortcuts, shortcuts)
            scorer = QuestionScorer(encoder, runners, head, CAPACITY, both_ways, taken, manifest.temperature)
        loaded = cls(scorer, manifest.estimates, manifest.temperature)
        loaded.dtype = dtype
        return loaded

    def predict(
        self,
        story: str,
        hypotheses: str | Hypothesis | Iterable[str | Hypothesis],
        *,
        consistent: bool = False,
        model_only: bool = False,
    ) -> list[Prediction]:
        """One prediction for each hypothesis, in order. Raises `InputError` for one that cannot be read.

        With `consistent`, the least certain answers are overruled until one timeline fits them all.
        With `model_only`, the model answers even where the story plainly states the order of the two events.
        """
        if isinstance(hypotheses, str | Hypothesis):
            hypotheses = [hypotheses]
        predictions = list(self.predict_stream(((story, each) for each in hypotheses), model_only=model_only))
        if not consistent:
            return predictions
        from symtime_jax.inference.consistency import reconcile  # SciPy's solvers take half a second to import.

        return reconcile(predictions)

    def predict_stream(
        self, queries: Iterable[tuple[str, str | Hypothesis]], *, model_only: bool = False
    ) -> Iterator[Prediction]:
        """Predictions for any number of (story, hypothesis) pairs, in order and in bounded memory."""
        parsed = (Query.of(story, hypothesis) for story, hypothesis in queries)
        size = _CPU_CHUNK if jax.default_backend() == "cpu" else _ACCELERATOR_CHUNK
        shortened = 0
        try:
            while chunk := list(itertools.islice(parsed, size)):
                for prediction in self._predict_together(chunk, model_only):
                    shortened += prediction.truncated
                    yield prediction
        finally:
            self._warn_of_shortening(shortened, "hypotheses")

    def _predict_together(self, queries: Sequence[Query], model_only: bool) -> Iterator[Prediction]:
        orders = [None if model_only else stated_order(*query) for query in queries]
        pairs = collections.defaultdict(list)
        for (story, hypothesis), order in zip(queries, orders, strict=True):
            if not _settles(order, hypothesis):
                pairs[story].append(hypothesis.comparison)
        scored = {story: iter(found) for story, found in self.scorer.score(pairs).items()}
        for (story, hypothesis), order in zip(queries, orders, strict=True):
            if order and _settles(order, hypothesis):
                yield _as_stated(hypothesis, order)
            else:
                prediction = next(scored[story]).judge(hypothesis, self.estimates, self.temperature)
                yield _with_stated_start(prediction, order) if order else prediction

    def _warn_of_shortening(self, count: int, things: str) -> None:
        if count:
            message = "The story was shortened to fit the model's %d tokens for %d of the %s."
            logger.warning(message, self.spec.window, count, things)

    def read(self, text: str, progress: Progress | None = None) -> ReadText:
        """One pass of a read-once model over a document, after which any of its words and pairs can be looked up."""
        return self._reader().read(text, progress=progress)

    def read_each(self, texts: Iterable[str]) -> Iterator[ReadText]:
        """`read` for any number of documents, in order and in bounded memory. Short ones are read side by side."""
        return self._reader().read_each((text, ()) for text in texts)

    def durations(self, events: str | Event | Iterable[str | Event]) -> list[Duration]:
        """For each event, in order, the probability that it lasts each unit, and whether its story was `truncated`."""
        if "duration" not in self.estimates:
            raise ModelError("This model had no duration labels. Use one that did, such as symtime-base.")
        listed = [events] if isinstance(events, str | Event) else events
        given = (event if isinstance(event, Event) else Event(event) for event in listed)
        cleaned = [Event(clean_event(text), story and clean_story(story), verb) for text, story, verb in given]
        shortened = [isinstance(self.scorer, QuestionScorer) and self.scorer.shortens(event) for event in cleaned]
        self._warn_of_shortening(sum(shortened), "events")
        return list(map(Duration, self.scorer.durations(cleaned), shortened))

    @property
    def reads_once(self) -> bool:
        return isinstance(self.scorer, Reader)

    @property
    def spec(self) -> ModelSpec:
        return self.scorer.spec

    @property
    def questions_computed(self) -> int:
        """How many questions have gone through T5."""
        return self.scorer.computed

    def forget(self) -> None:
        """Drops the remembered answers."""
        self.scorer.forget()

    def _reader(self) -> Reader:
        if not isinstance(self.scorer, Reader):
            raise ModelError("This model answers questions, and reads no documents. Use one such as symtime-reader.")
        return self.scorer


def _settles(order: StatedOrder | None, hypothesis: Hypothesis) -> bool:
    """What starts later ends later too, but what starts first may still go on."""
    return order is not None and not (hypothesis.is_about_end and order.is_before)


def _as_stated(hypothesis: Hypothesis, order: StatedOrder) -> Prediction:
    holds = order.is_before == hypothesis.says_before
    probability = order.precision if holds else 1 - order.precision
    starts_before = order.precision if order.is_before else 1 - order.precision
    return Prediction(hypothesis, holds, probability, starts_before, None, None, False, order.reason)


def _with_stated_start(end: Prediction, order: StatedOrder) -> Prediction:
    """The model's answer about an end, which cannot be likelier to come first than the stated start is."""
    if end.hypothesis.says_before:
        probability = min(end.probability, order.precision)
    else:
        probability = max(end.probability, 1 - order.precision)
    return dataclasses.replace(end, probability=probability, starts_before=order.precision)


def _question_runners(saved: SavedModel, trained: FlatParams, dtype: str) -> Mapping[str, QuestionRunner]:
    spec, architecture = saved.manifest.spec, saved.manifest.architecture
    if dtype != INT8:
        return {name: T5Runner(architecture, t5, spec.prompt, dtype) for name, t5 in saved.merged_t5s(trained)}
    from symtime_jax.int8.runners import Int8T5Runner  # It needs its extra.

    return {name: Int8T5Runner(saved, trained, name) for name in t5_names(spec)}


def _window_runner(saved: SavedModel, trained: FlatParams, dtype: str) -> WindowRunner:
    if dtype != INT8:
        [(_, t5)] = saved.merged_t5s(trained)
        return EncoderRunner(saved.manifest.spec, saved.manifest.architecture, t5, under(HEAD, trained), dtype)
    from symtime_jax.int8.runners import Int8EncoderRunner

    return Int8EncoderRunner(saved, trained)


@functools.cache
def default_model(dtype: str) -> SymTime:
    """The model that places implicit events in timelines. It is loaded once."""
    return SymTime.load(dtype=dtype)
