"""A progress bar on a terminal, and plain log lines elsewhere."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

logger = logging.getLogger(__name__)
_SECONDS_TO_FIRST_LINE, _SECONDS_BETWEEN_LINES = 5, 15


class Tick(Protocol):
    """Is called after each step, or part of one."""

    def __call__(self, steps: float = 1) -> None: ...


def no_tick(steps: float = 1) -> None:
    """Stand in where nobody watches."""


@contextmanager
def progress(title: str, total: int, only_if_slow: bool = False) -> Iterator[Tick]:
    """Yield what to call after each of ``total`` steps. Say how long they took, or ``only_if_slow``."""
    start = time.monotonic()
    with _bar(title, total) if sys.stderr.isatty() else _lines(title, total) as tick:
        yield tick
    seconds = time.monotonic() - start
    if seconds > _SECONDS_TO_FIRST_LINE or not only_if_slow:
        logger.info("%s: done in %.1f s", title, seconds)


def in_words(seconds: float) -> str:
    """Round a duration to the unit that suits it."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 100 * 60 else f"{seconds / 3600:.0f} hours"


@contextmanager
def _bar(title: str, total: int) -> Iterator[Tick]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda steps=1: bar.advance(task, steps)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Tick]:
    """Log by the clock, so that a long step is not silent."""
    start, done, has_ended = time.monotonic(), 0.0, threading.Event()

    def tick(steps: float = 1) -> None:
        nonlocal done
        done += steps

    def log() -> None:
        pause = _SECONDS_TO_FIRST_LINE
        while not has_ended.wait(pause):
            pause, seconds = _SECONDS_BETWEEN_LINES, time.monotonic() - start
            outlook = f"about {in_words(seconds / done * max(total - done, 0))} left" if done else "still on the first"
            logger.info("%s: %d of %d, %s", title, done, total, outlook)

    watcher = threading.Thread(target=log, daemon=True)
    watcher.start()
    try:
        yield tick
    finally:
        has_ended.set()
        watcher.join()
