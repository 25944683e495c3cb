"""A progress bar on a terminal, and plain log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

logger = logging.getLogger(__name__)
_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of ``total`` steps."""
    start = last_line = time.monotonic()
    done = 0

    def log() -> None:
        nonlocal done, last_line
        done += 1
        if (now := time.monotonic()) - last_line > _SECONDS_BETWEEN_LINES and done < total:
            last_line, left = now, timedelta(seconds=round((now - start) / done * (total - done)))
            logger.info("%s: %d of %d, about %s left", title, done, total, left)

    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.advance(task)
    else:
        yield log
    logger.info("%s: done in %.1f s", title, time.monotonic() - start)
