"""Local workers that talk through pipes, open no port, and end with the process that started them."""

import contextlib
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import loky

from symtime_jax.core.errors import SymTimeError


@contextlib.contextmanager
def process_map(workers: int, set_up: Callable[[], None]) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yields a `map` that shares its calls among so many processes, each of which first calls `set_up`.

    One worker is this process itself. Unlike the standard library's pool, loky's never runs the user's script again.
    """
    if workers == 1:
        yield map
        return
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(), set_up))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker was restarted")  # It had grown large, and no work is lost.
            yield pool.map
    except loky.BrokenProcessPool as error:
        raise SymTimeError(
            "A worker was killed. Run the command again to go on, with fewer --workers if memory ran out."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker(parent: int, set_up: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent is interrupted too, and ends its workers.
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    set_up()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
