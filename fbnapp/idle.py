"""Find the options that would change nothing in what was asked for."""

from collections.abc import Iterable, Iterator

from fbnapp.config import Settings
from fbnapp.errors import listing
from fbnapp.networks import VIEWS
from fbnapp.networks.settings import Networks
from fbnapp.options import flag

Rule = tuple[bool, list[str], str]
"""Whether it holds, the settings that are then idle, and why."""
_REPORTS_ONLY = "--reports-only shows the stored results, whatever they were made with"


def remarks(rules: Iterable[Rule], given: Iterable[str]) -> list[str]:
    """Remark on each given setting that is idle, with the first reason that holds."""
    found = []
    unremarked = set(given)
    for holds, names, reason in rules:
        if holds and (idle := [name for name in names if name in unremarked]):
            found.append(f"{listing(map(flag, idle), 20)} {'has' if len(idle) == 1 else 'have'} no effect: {reason}.")
            unremarked -= set(idle)
    return found


def idle_options(settings: Settings) -> list[str]:
    """Remark on a command's options. The other level's are accepted in silence, and an analysis remarks on its own."""
    rules = _participant_rules(settings) if settings.level == "participant" else _group_rules(settings)
    return remarks(rules, settings.given)


def _participant_rules(settings: Settings) -> Iterator[Rule]:
    yield settings.execution.reports_only, [*vars(settings.signals), *vars(settings.networks)], _REPORTS_ONLY
    yield settings.signals.disable_bandpass_filter, ["lower_bpf", "upper_bpf"], "the filter is disabled"
    for view in VIEWS:
        yield view not in settings.networks.views, [Networks.setting_of(view)], f"{view} is not among --views"


def _group_rules(settings: Settings) -> Iterator[Rule]:
    of_analysis = [name for name in (*vars(settings.labels), *vars(settings.evaluation)) if name != "analysis_name"]
    yield settings.execution.reports_only, of_analysis, _REPORTS_ONLY
