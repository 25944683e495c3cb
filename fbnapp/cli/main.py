"""``fbnapp``. Each level is imported only when it runs, so that help and usage errors come at once."""

import logging
from collections.abc import Sequence

from fbnapp.cli.console import run_command, start_logging
from fbnapp.cli.parser import parse_settings
from fbnapp.config import Settings
from fbnapp.idle import idle_options

logger = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one level, and return the exit status."""
    return run_command(lambda given: run_level(parse_settings(given)), arguments)


def run_level(settings: Settings) -> int:
    """Run one level and print its closing summary."""
    from fbnapp.resources import limit_threads

    start_logging(settings.execution.verbose)
    for remark in idle_options(settings):
        logger.warning(remark)
    limit_threads(settings.execution)
    if settings.level == "participant":
        from fbnapp.workflows.participant.level import run_participant_level

        outcome = run_participant_level(settings)
        print(outcome)
        return 0 if outcome.succeeded else 1

    from fbnapp.workflows.group.level import run_group_level

    print(run_group_level(settings))
    return 0
