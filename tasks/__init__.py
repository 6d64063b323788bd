"""SymTime's side of seqio.

Importing it registers the TFDS builders, the tasks and the mixtures. That needs no data and no network.
It also hides GPUs and TPUs from TensorFlow, which only reads the data and would take nearly all of their memory.
"""

import contextlib

import tensorflow as tf

from symtime_tasks.builders import SymtimeMatres, SymtimeRecords, SymtimeTracie
from symtime_tasks.features import BlendedFeatureConverter, SymTimeFeatureConverter
from symtime_tasks.mixing import register_mixture
from symtime_tasks.reading import ReaderFeatureConverter, register_documents
from symtime_tasks.registry import register_examples, register_file, register_queries
from symtime_tasks.settings import TaskSettings, t5_vocabulary

with contextlib.suppress(RuntimeError):  # A program that has used TensorFlow already keeps what it chose.
    tf.config.set_visible_devices(tf.config.list_physical_devices("CPU"))

__all__ = [
    "BlendedFeatureConverter",
    "ReaderFeatureConverter",
    "SymTimeFeatureConverter",
    "SymtimeMatres",
    "SymtimeRecords",
    "SymtimeTracie",
    "TaskSettings",
    "register_documents",
    "register_examples",
    "register_file",
    "register_mixture",
    "register_queries",
    "t5_vocabulary",
]
