"""SymTime's side of seqio.

Importing it registers the TFDS builders, the tasks and the mixture. That needs no data and no network.
"""

from symtime_tasks.builders import SymtimeMatres, SymtimeRecords, SymtimeTracie
from symtime_tasks.converters import SymTimeFeatureConverter
from symtime_tasks.registry import register_file, register_queries
from symtime_tasks.settings import TaskSettings
from symtime_tasks.vocabulary import t5_vocabulary

__all__ = [
    "SymTimeFeatureConverter",
    "SymtimeMatres",
    "SymtimeRecords",
    "SymtimeTracie",
    "TaskSettings",
    "register_file",
    "register_queries",
    "t5_vocabulary",
]
