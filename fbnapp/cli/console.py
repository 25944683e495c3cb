"""Logging and the one policy for errors, which all commands share."""

import io
import logging
import signal
import sys
import traceback
from collections.abc import Callable, Sequence

from fbnapp.errors import InputError, UsageError
from fbnapp.workflows.interrupts import Interrupt, interruptible


def run_command(command: Callable[[list[str]], int], arguments: Sequence[str] | None) -> int:
    """Return the command's exit status. Users see a traceback only with ``-v``."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    verbose = bool({"-v", "--verbose"} & set(arguments))
    start_logging(verbose)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' labels, in an ASCII locale
    try:
        with interruptible():
            return command(arguments)
    except KeyboardInterrupt as interrupt:
        print("Interrupted. Run the same command again to do what is left.", file=sys.stderr)
        number = interrupt.number if isinstance(interrupt, Interrupt) else signal.SIGINT
        return 128 + number  # as a shell reports a signal
    except Exception as error:
        if logging.getLogger("fbnapp").isEnabledFor(logging.DEBUG):
            traceback.print_exc()
        expected = isinstance(error, InputError | OSError)
        print(f"error: {error}" if expected else f"error: {error!r}. Run with -v for the traceback.", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


def start_logging(verbose: bool) -> None:
    """Send fbnapp's log to standard error."""
    handler = _CurrentStderr()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logger = logging.getLogger("fbnapp")
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


class _CurrentStderr(logging.Handler):
    """Looks the stream up for each line, since a progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
