"""A local Beam worker that is quiet, and that ends when the process that started it is killed."""

import contextlib
import io
import logging
import os
import signal
import threading
import time


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # Beam sends its logs and errors to the driver. With no handler here it would print them too.
    logging.getLogger().addHandler(logging.NullHandler())
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    from apache_beam.runners.worker import sdk_worker_main

    # From here on, all that it prints is its lost connection to a killed driver.
    with contextlib.redirect_stderr(io.StringIO()):
        sdk_worker_main.main([])
