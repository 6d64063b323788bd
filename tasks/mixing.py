"""Mixing our tasks with any text-to-text task. seqio itself mixes only tasks that have the very same features."""

import functools
from collections.abc import Callable, Mapping, Sequence

import seqio
import tensorflow as tf

from symtime_jax.core.errors import require
from symtime_tasks.features import with_empty_questions
from symtime_tasks.registry import SymTimeTask
from symtime_tasks.settings import TaskVocabulary

Lengths = Mapping[str, int] | None
Features = Mapping[str, seqio.Feature]


def register_mixture(name: str, rates: Sequence[tuple[str, float]]) -> seqio.Mixture:
    """Registers a mixture of the named tasks and mixtures at their rates, and returns it.

    A task that is not ours needs the features `inputs` and `targets`, in the base model's vocabulary. It is scored
    by its own metrics, under its name with `_text` added.
    """
    return seqio.MixtureRegistry.add(name, [(_mixable(member), rate) for member, rate in rates])


@functools.cache  # seqio refuses a name twice.
def _mixable(name: str) -> str:
    """Returns the name of a task or mixture with the same examples as this one, and with our features."""
    member = seqio.get_mixture_or_task(name)
    if all(isinstance(task, SymTimeTask) for task in seqio.get_subtasks(member)):
        return name
    if isinstance(member, seqio.Mixture):
        rates = [(_mixable(task.name), lambda _, task=task: member.get_rate(task)) for task in member.tasks]
        return str(seqio.MixtureRegistry.add(f"{name}_text", rates).name)

    require({"inputs", "targets"} <= member.output_features.keys(), f"{name} needs the features inputs and targets.")
    steps = [_with_features(step, member.output_features) for step in member.preprocessors]
    task = SymTimeTask(
        f"{name}_text",
        member.source,
        member.output_features,
        preprocessors=[*steps, functools.partial(_without_questions, original=member)],
        postprocess_fn=member.postprocessor,
        metric_fns=member.metric_fns,
        shuffle_buffer_size=member.shuffle_buffer_size,
    )
    seqio.TaskRegistry.add_provider(task.name, task)
    return str(task.name)


def _with_features(step: Callable[..., tf.data.Dataset], features: Features) -> Callable[..., tf.data.Dataset]:
    """Ties a preprocessor to its own task's features, so that it still adds the end token that those ask for."""

    def preprocess(dataset: tf.data.Dataset, sequence_length: Lengths = None) -> tf.data.Dataset:
        tied = seqio.utils.add_kwargs_to_transform(step, sequence_length=sequence_length, output_features=features)
        return tied(dataset)

    return preprocess


def _without_questions(dataset: tf.data.Dataset, output_features: Features, original: seqio.Task) -> tf.data.Dataset:
    """Adds the further questions of a symbolic rule as empty features, which stand for none."""
    vocabularies = (original.output_features[name].vocabulary for name in ("inputs", "targets"))
    require(
        all(TaskVocabulary() == vocabulary for vocabulary in vocabularies),
        f"{original.name} does not have the base model's vocabulary. Use symtime_tasks.t5_vocabulary(base_model).",
    )
    return with_empty_questions(dataset, output_features)
