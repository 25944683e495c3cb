"""Stop cleanly on Ctrl-C, and on the SIGTERM that a scheduler sends at its time limit."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_FOR_A_WORKER_TO_END = 5
_SECONDS_FOR_A_POOL_TO_NOTICE = 0.1
_received: list[int] = []


class Interrupt(KeyboardInterrupt):
    """A signal has asked this process to stop."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise :class:`Interrupt` on either signal, and again at the end, in case a library has swallowed it."""
    owner, earlier_children = os.getpid(), multiprocessing.active_children()

    def stop(number: int, _frame: object) -> None:
        if os.getpid() != owner:  # a worker has inherited this handler
            _die_of(number)
        is_repeat = bool(_received)
        _received.append(number)
        if is_repeat and number == signal.SIGTERM:
            return  # the cleaning up has begun
        _end([child for child in multiprocessing.active_children() if child not in earlier_children])
        raise Interrupt(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, stop) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield
        raise_if_interrupted()
    except Exception:
        raise_if_interrupted()  # the error is then only a consequence
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        _received.clear()


@contextmanager
def interruptible_task() -> Iterator[None]:
    """Let a worker process remove its unfinished files and locks before a signal ends it."""
    if multiprocessing.parent_process() is None:
        yield
        return
    try:
        with interruptible():
            yield
    except Interrupt as interrupt:
        _die_of(interrupt.number)  # or else its pool would hand it the next task


def raise_if_interrupted() -> None:
    """Call this after code that catches everything, as nipype does around a node."""
    if _received:
        raise Interrupt(_received[0])


def _end(workers: list[multiprocessing.process.BaseProcess]) -> None:
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join(_SECONDS_FOR_A_WORKER_TO_END)
    if workers:
        time.sleep(_SECONDS_FOR_A_POOL_TO_NOTICE)  # Python 3.11's pool crashes if tasks are cancelled before it has


def _die_of(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
