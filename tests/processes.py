"""What a stopped command leaves running."""

import time
from contextlib import suppress

import psutil

PATIENCE = 20  # seconds


def is_running(process):
    """A zombie has ended, though a container's first process may never collect it."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def survivors(processes):
    """Those that do not end by themselves. They are killed, lest they outlive the tests."""
    end = time.monotonic() + PATIENCE
    while (left := list(filter(is_running, processes))) and time.monotonic() < end:
        time.sleep(0.01)
    for process in left:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return left
