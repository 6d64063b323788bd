import gc
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

from symtime_jax.probing.cache import cached


def test_a_read_survives_another_threads_reads(tmp_path):
    expected = cached(tmp_path, ["key"], np.arange(3).copy)
    pool, others, thresholds = ThreadPoolExecutor(1), [], gc.get_threshold()

    def read():
        return cached(tmp_path, ["key"], pytest.fail)

    def break_in(*_):
        """A collection is where another thread can get into Python's parser."""
        if threading.current_thread() is threading.main_thread():
            others.append(pool.submit(read))
            wait(others[-1:], timeout=0.005)

    with pool:
        gc.callbacks.append(break_in)
        gc.set_threshold(1, 10**6, 10**6)
        try:
            found = read()
        finally:
            gc.set_threshold(*thresholds)
            gc.callbacks.remove(break_in)
    assert others
    for array in [found, *(other.result() for other in others)]:
        np.testing.assert_array_equal(array, expected)
