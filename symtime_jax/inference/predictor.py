"""`SymTime`: load a model and ask it about stories."""

import collections
import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from symtime_jax.core.errors import ModelError, require
from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Duration, Hypothesis, Prediction, Query, clean_event, clean_story
from symtime_jax.core.rules import find_rule
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference.question_scorer import CAPACITY, RULE_BATCH, SHORTCUTS, QuestionScorer
from symtime_jax.inference.reader import Progress, Reader, ReadText
from symtime_jax.inference.scorer import PairRunner, QuestionRunner, RuleRunner, Scorer, WindowRunner
from symtime_jax.inference.stated_order import StatedOrder, stated_order
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.hardware import INT8, choose_answering_dtype, choose_compiler_flags, platform
from symtime_jax.nn.params import FlatParams, under
from symtime_jax.nn.values import HEAD, t5_names
from symtime_jax.tokens.questions import QuestionEncoder
from symtime_jax.weights.entry_heads import read_entry_heads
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
        dtype: The dtype that `load` was asked for. If a timeline needs a second model, it is loaded with the same.
        entry_heads: A reader's heads for the rows of a chronology, if it has any.
    """

    dtype = "auto"
    entry_heads: Sequence[FlatParams] = ()

    def __init__(self, scorer: Scorer, estimates: Sequence[str] = (), temperature: float = 1.0) -> None:
        """Wraps a scorer that is already in memory. Most callers want `load`."""
        self.scorer, self.estimates, self.temperature = scorer, tuple(estimates), temperature

    @classmethod
    def of(cls, scorer: Scorer, estimates: Sequence[str] = (), temperature: float = 1.0) -> "SymTime":
        """Returns a model that answers with the given scorer. The arguments become the attributes of the same names."""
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
        """Loads a model.

        Args:
            model: A shipped model's name, an exported folder, a run's folder or a t5x checkpoint.
            dtype: `float32`, which is exact; `bfloat16`; `int8`, for a CPU; or `auto`, the fastest that is at hand.
            rule: Makes a blended model work out ends by one of its halves alone: `probabilistic` or `direct`.
            both_ways: Ask about two starts from either side, so that the answers agree. One way is nearly twice as
                fast. The default is both ways, unless the model never saw a swapped pair in training.
            shortcuts: What to leave out when the order of two starts is sure. `none` leaves out nothing. `mirror` does
                not ask from the other side. `all` also gives no duration for an event that starts later. `auto` is
                `mirror` in int8, and `none` otherwise.

        A one-pass model's answers agree as they are, so `both_ways` and `shortcuts` have no effect on it.
        """
        known = ("auto", *SHORTCUTS)
        require(shortcuts in known, f"The shortcuts are {shortcuts!r}. Use one of: {', '.join(known)}.")
        saved = SavedModel.open(model)
        manifest = saved.manifest
        choose_compiler_flags()
        chosen_dtype = choose_answering_dtype(dtype, manifest.architecture)
        spec = manifest.spec.answering_by(rule)
        trained = saved.trained_params()
        if both_ways is None:
            both_ways = manifest.both_ways
        if shortcuts == "auto":
            shortcuts = "mirror" if chosen_dtype == INT8 else "none"
        scorer: Scorer
        if spec.reads_once:
            runner, pair_runner = _reader_runners(saved, trained, spec, chosen_dtype)
            scorer = Reader(spec, saved.vocabulary(), runner, under(HEAD, trained), pair_runner)
        else:
            encoder = QuestionEncoder(spec, saved.vocabulary())
            runners, rule_runner = _question_runners(saved, trained, spec, chosen_dtype)
            options = both_ways, shortcuts, manifest.temperature, rule_runner
            scorer = QuestionScorer(encoder, runners, under(HEAD, trained), CAPACITY, *options)
        loaded = cls(scorer, manifest.estimates, manifest.temperature)
        loaded.dtype, loaded.entry_heads = dtype, read_entry_heads(saved.folder)
        return loaded

    def predict(
        self,
        story: str,
        hypotheses: str | Hypothesis | Iterable[str | Hypothesis],
        *,
        consistent: bool = False,
        model_only: bool = False,
    ) -> list[Prediction]:
        """Returns one prediction for each hypothesis, in order. Raises `InputError` for one that cannot be read.

        Args:
            story: The text that the hypotheses are about.
            hypotheses: One or several, such as "Mia bought flour ends before Mia baked a cake".
            consistent: Overrule the least certain answers until one timeline fits them all.
            model_only: Let the model answer even where the story plainly states the order of the two events.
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
        """Yields a prediction for each (story, hypothesis), in order and in bounded memory. See `predict`."""
        parsed = (Query.of(story, hypothesis) for story, hypothesis in queries)
        size = _CPU_CHUNK if platform() == "cpu" else _ACCELERATOR_CHUNK
        shortened = 0
        try:
            while chunk := list(itertools.islice(parsed, size)):
                for prediction in self._predict_together(chunk, model_only):
                    shortened += prediction.truncated
                    yield prediction
        finally:
            self._warn_of_shortening(shortened, "hypotheses")

    def _predict_together(self, queries: Sequence[Query], model_only: bool) -> Iterator[Prediction]:
        """Answers from the story's own words where they settle a query, and asks the scorer all the others at once."""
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
        """Passes a read-once model over a document, after which any of its words and pairs can be looked up.

        `progress` is called after each window, with the number of windows read and their total.
        """
        return self._reader().read(text, progress=progress)

    def read_each(self, texts: Iterable[str]) -> Iterator[ReadText]:
        """Applies `read` to any number of documents, in order and in bounded memory. Short ones are read together."""
        return self._reader().read_each((text, ()) for text in texts)

    def durations(self, events: str | Event | Iterable[str | Event]) -> list[Duration]:
        """Returns, for each event in order, the probability that it lasts each unit.

        Give an `Event` to supply the story too. A result's `truncated` says whether that story was shortened.
        """
        if "duration" not in self.estimates:
            raise ModelError("This model had no duration labels. Use one that did, such as symtime-base.")
        listed = [events] if isinstance(events, str | Event) else events
        given = (event if isinstance(event, Event) else Event(event) for event in listed)
        cleaned = list(map(_cleaned, given))
        shortened = [isinstance(self.scorer, QuestionScorer) and self.scorer.shortens(event) for event in cleaned]
        self._warn_of_shortening(sum(shortened), "events")
        return list(map(Duration, self.scorer.durations(cleaned), shortened))

    @property
    def reads_once(self) -> bool:
        """Whether this is a read-once model, which can `read` whole documents."""
        return isinstance(self.scorer, Reader)

    @property
    def spec(self) -> ModelSpec:
        """The model's base, prompt, rule and window."""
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


def _cleaned(event: Event) -> Event:
    """Returns the event with its text cleaned, and its story too if it has one."""
    text = clean_event(event.text)
    story = clean_story(event.story) if event.story else event.story
    return Event(text, story, event.verb_index)


def _settles(order: StatedOrder | None, hypothesis: Hypothesis) -> bool:
    """Returns whether the stated order of two starts answers the hypothesis without the model.

    If A starts after B starts, it also ends after B starts. If A starts first, it may or may not be over by then.
    """
    return order is not None and not (hypothesis.is_about_end and order.is_before)


def _as_stated(hypothesis: Hypothesis, order: StatedOrder) -> Prediction:
    holds = order.is_before == hypothesis.says_before
    probability = order.precision if holds else 1 - order.precision
    starts_before = order.precision if order.is_before else 1 - order.precision
    return Prediction(hypothesis, holds, probability, starts_before, None, None, False, order.reason)


def _with_stated_start(end: Prediction, order: StatedOrder) -> Prediction:
    """Bounds the model's answer about an end, which cannot be likelier to come first than the stated start is."""
    if end.hypothesis.says_before:
        probability = min(end.probability, order.precision)
    else:
        probability = max(end.probability, 1 - order.precision)
    return dataclasses.replace(end, probability=probability, starts_before=order.precision)


def _question_runners(
    saved: SavedModel, trained: FlatParams, spec: ModelSpec, dtype: str
) -> tuple[Mapping[str, QuestionRunner], RuleRunner | None]:
    """Returns what runs each T5, and what applies the rule, which is None if JAX does.

    Each kind of runner is imported only if it is used. Those in eight bits need their extra, and the others need JAX,
    whose import takes longer than an answer.
    """
    architecture = saved.manifest.architecture
    if dtype != INT8:
        from symtime_jax.inference.t5_runner import T5Runner

        return {name: T5Runner(architecture, t5, spec, dtype) for name, t5 in saved.merged_t5s(trained)}, None
    from symtime_jax.int8.runners import Int8Rule, Int8T5Runner

    runners = {name: Int8T5Runner(saved, trained, name) for name in t5_names(spec)}
    if not find_rule(spec.rule).is_packaged:  # A user's rule may do what the export cannot translate.
        return runners, None
    return runners, Int8Rule(T5Config(architecture), spec, under(HEAD, trained), RULE_BATCH)


def _reader_runners(
    saved: SavedModel, trained: FlatParams, spec: ModelSpec, dtype: str
) -> tuple[WindowRunner, PairRunner | None]:
    """Returns what runs a reader's encoder and what compares its pairs, as `_question_runners` does."""
    architecture, head = saved.manifest.architecture, under(HEAD, trained)
    if dtype != INT8:
        from symtime_jax.inference.window_runner import EncoderRunner

        [(_, t5)] = saved.merged_t5s(trained)
        return EncoderRunner(spec, architecture, t5, head, dtype), None
    from symtime_jax.int8.runners import Int8EncoderRunner, Int8Pairs

    pairs = Int8Pairs(T5Config(architecture), spec, head) if find_rule(spec.rule).is_packaged else None
    return Int8EncoderRunner(saved, trained), pairs


@functools.cache
def default_model(dtype: str) -> SymTime:
    """Returns the model that places implicit events in timelines. It is loaded once for each dtype."""
    return SymTime.load(dtype=dtype)
