"""Put an analysis and its report in their folder, without losing what is there."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from fbnapp.analysis.outcome import Analysis, Facts
from fbnapp.analysis.provenance import differing_settings
from fbnapp.derivatives import analysis as stored
from fbnapp.derivatives import manifests
from fbnapp.derivatives.folders import finish_update, is_being_updated
from fbnapp.derivatives.layout import analysis_dir
from fbnapp.derivatives.storage import locked
from fbnapp.errors import InputError, listing

_STORED_PRECISION = 1e-5
_OTHERWISE = "Use --overwrite to replace it, or another --analysis-name."


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Keep other jobs out of an analysis's folder, and finish what a killed one left."""
    output_dir = folder.parent.parent
    with locked(output_dir if folder == analysis_dir(output_dir, folder.name) else folder, f"group-{folder.name}"):
        finish_update(folder)
        yield


def save_analysis(folder: Path, analysis: Analysis, overwrite: bool) -> None:
    """Replace the results. The old report goes with them."""
    with manifests.replacing_results(folder, overwrite) as draft:
        stored.write_analysis(draft, analysis)


def save_report(folder: Path, analysis: Analysis, overwrite: bool) -> None:
    """Replace the report."""
    from fbnapp.reports.group import write_group_report  # plotting is slow to import

    with manifests.replacing_report(folder, overwrite) as draft:
        write_group_report(analysis, folder.name, draft)


def check_finished(folder: Path) -> None:
    """Refuse a folder that does not hold a whole analysis, as it was written. Its models may have been removed."""
    if is_being_updated(folder):
        with exclusively(folder):
            pass
    if not (folder / "analysis.json").exists():
        raise InputError(f"{folder}: there is no finished analysis here. Run the group level without --reports-only.")
    altered = [name for name in manifests.altered_files(folder) if (folder / name).exists() or "/" not in name]
    if altered:
        raise InputError(
            f"{folder}: {listing(altered)} was changed or removed after the analysis. "
            "Run the group level again, without --reports-only."
        )


def is_current(folder: Path, facts: Facts) -> bool:
    """Whether the stored analysis is this one. One of other settings or another study is never replaced unasked."""
    if (old := _comparable_facts(folder, facts)) is None:
        return False
    _refuse_another_study(folder, old, facts)
    same = (old.inputs, old.versions["fbnapp"]) == (facts.inputs, facts.versions["fbnapp"])
    return same and not manifests.altered_files(folder)


def refuse_other_results(folder: Path, analysis: Analysis) -> None:
    """Refuse a folder that holds any analysis but this one. Only the scores show a change in a user's own code."""
    with suppress(InputError):
        if _comparable_facts(folder, analysis.facts) is None or _same_predictions(folder, analysis):
            return
    raise InputError(f"{folder}: it holds another analysis. Give overwrite=True to replace it, or another folder.")


def _same_predictions(folder: Path, analysis: Analysis) -> bool:
    then, now = stored.read_table(folder, "predictions", analysis.facts), analysis.table("predictions")
    who, scores = ["participant_id", "model"], list(analysis.target.score_names)
    if analysis.target.has_classes:
        who.append("label")
    else:
        scores.append("label")  # a number is stored rounded, like the scores
    alike = list(then.columns) == list(now.columns) and then[who].equals(now[who])
    return alike and np.allclose(then[scores], now[scores], rtol=_STORED_PRECISION, atol=_STORED_PRECISION)


def _comparable_facts(folder: Path, facts: Facts) -> Facts | None:
    """Return the stored analysis's facts, if there is one, or refuse it for its settings."""
    if not (folder / "analysis.json").exists():
        return None
    try:
        old = stored.read_facts(folder)
    except InputError as error:
        raise InputError(f"{error} {_OTHERWISE}") from error
    differences = differing_settings(old.settings, facts.settings) or old.provenance.differences(facts.provenance)
    if differences:
        raise InputError(f"{folder}: it holds an analysis with other settings: {listing(differences)}. {_OTHERWISE}")
    return old


def _refuse_another_study(folder: Path, old: Facts, facts: Facts) -> None:
    """A study may gain any number of people and lose a few. One that has lost most of its scans is another."""
    then, now = set(old.scans), set(facts.scans)
    if not then:  # format 1 names only the people
        with suppress(InputError):  # a damaged table is made again
            people = stored.read_table(folder, "participants", old)
            then, now = set(people["participant_id"][people["included"]]), {scan.partition("_")[0] for scan in now}
    if len(lost := then - now) > len(then) / 2:
        raise InputError(
            f"{folder}: it seems to hold the analysis of another study, since this one would lack "
            f"{listing(sorted(lost), 3)}. {_OTHERWISE}"
        )
