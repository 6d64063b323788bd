"""SymTime's side of seqio, and the only package that imports TensorFlow.

Importing it registers the TFDS builders, the tasks and the mixture. That needs no data and no network.
"""

from symtime_tasks.builders import SymtimeMatres, SymtimeRecords, SymtimeTracie
from symtime_tasks.registry import register_file
from symtime_tasks.settings import TaskSettings
from symtime_tasks.vocabulary import t5_vocabulary

__all__ = ["SymtimeMatres", "SymtimeRecords", "SymtimeTracie", "TaskSettings", "register_file", "t5_vocabulary"]
