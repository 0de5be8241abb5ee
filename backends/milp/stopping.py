"""A solve in a child process. Neither solver heeds Ctrl-C, and GLPK aborts on some numbers."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import TypeVar

from xdsl.lifetime import end_with

Reply = TypeVar("Reply")

_PR_SET_PDEATHSIG = 1


def is_interruptible() -> bool:
    """Only the main thread gets signals, and only a fork has the problem without copying it."""
    return hasattr(os, "fork") and threading.current_thread() is threading.main_thread()


def in_child(call: Callable[[], Reply], seconds: float) -> Reply | None:
    """None if the child dies, or overruns the seconds."""
    receiving, sending = Pipe(duplex=False)
    parent = os.getpid()
    if not (child := os.fork()):
        try:
            if sys.platform == "linux":  # GLPK keeps the GIL, so no thread can watch the parent
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            end_with(parent)
            for stream in 1, 2:  # GLPK prints its last words
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            sending.send(call())
        finally:
            os._exit(0)
    try:
        sending.close()
        reply: Reply | None = receiving.recv() if receiving.poll(seconds) else None
    except EOFError:
        reply = None
    finally:
        with suppress(ProcessLookupError, ChildProcessError):  # if the host program ignores SIGCHLD
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        receiving.close()
    return reply
