"""SymTime's side of seqio. Installs as `symtime_tasks`, and is the only package that imports TensorFlow."""

from symtime_tasks.vocabulary import t5_vocabulary

__all__ = ["t5_vocabulary"]
