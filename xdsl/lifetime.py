"""A child process ends with its parent, since a parent that is killed cannot end it."""

from __future__ import annotations

import os
from threading import Thread
from time import sleep

_WATCH_SECONDS = 0.2


def end_with(parent: int) -> None:
    """The parent must give its own number: it may be dead before the child can ask for it."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(_WATCH_SECONDS)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
