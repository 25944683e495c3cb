"""Choose each participant's scans among the stored ones: one task, and one set of settings in each atlas."""

import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fbnapp.analysis.lead_atlas import lead_among
from fbnapp.analysis.provenance import METHOD_VERSION, PER_PARTICIPANT, Provenance, differing_settings
from fbnapp.config import Settings
from fbnapp.derivatives import layout
from fbnapp.derivatives.records import read_records
from fbnapp.derivatives.stamps import State, state_of
from fbnapp.errors import InputError, listing
from fbnapp.identifiers import label_from
from fbnapp.inputs.atlas_labels import same_atlas
from fbnapp.inputs.atlases import atlas_names
from fbnapp.inputs.entities import stem
from fbnapp.inputs.runs import grouped
from fbnapp.inputs.selection import Filter
from fbnapp.limits import check_limit
from fbnapp.workflows.group.sources import find_input
from fbnapp.workflows.group.stored_scans import StoredScans, StoredSession

logger = logging.getLogger(__name__)


def choose_scans(settings: Settings) -> tuple[list[StoredScans], dict[str, str]]:
    """Return the selected scans in each atlas, the lead first, and why any other participant with outputs has none.

    Where the selection leaves a choice, stop and name the flag.
    """
    output, selected = settings.output_dir, Filter.of(settings.selection)
    subjects = layout.subjects_in(output)
    check_limit("participants", len(subjects), output)
    records = {subject: read_records(output, subject) for subject in subjects}
    if not any(records.values()):
        raise InputError(f"{output}: it holds no participant-level results. Run the participant level first.")

    stored = [run.entities for own in records.values() for record in own for run in record.runs]
    if mistyped := Filter({"session": list(settings.selection.session_label)}).unmatched(stored):
        raise InputError(f"{output}: {mistyped[0]} Check --session-label.")
    for remark in selected.unmatched(stored):
        logger.warning(remark)

    wanted = {s if s in records else label_from(s) for s in settings.selection.participant_label or subjects}
    everything = [record for subject in subjects if subject in wanted for record in records[subject]]
    scans = [
        StoredSession(output, r, [run for run in r.usable_runs if selected.accepts(run.entities)]) for r in everything
    ]
    scans = [scan for scan in scans if scan.runs]
    if not scans:
        problems = [run.reason for record in everything for run in record.runs if run.reason]
        detail = f"For instance, {problems[0]}" if problems else "Check the selection options."
        raise InputError(f"{output}: no selected participant has a usable run. {detail}")
    names = _named_atlases(scans, settings)
    scans = [scan for scan in scans if scan.record.provenance.atlas in names]
    root = find_input(settings, [r for own in records.values() for r in own if r.provenance.atlas in names])
    scans, orphaned = _without_orphans(scans, root) if root else (scans, {})
    task = _choose_task(scans, output)
    atlases: dict[str, StoredScans] = {}
    for name in names:
        own_scans = (scan for scan in scans if (scan.record.provenance.atlas, scan["task"]) == (name, task))
        by_subject = {str(own[0]["subject"]): own for own in grouped(own_scans, lambda scan: scan["subject"])}
        for subject, own in by_subject.items():
            _check_one_sample(subject, own, "session" in selected.allowed)
        if by_subject:
            atlases[name] = StoredScans(by_subject, _common_provenance(by_subject, settings), task, output, root)
    atlas = next(iter(atlases)) if settings.selection.atlases or len(atlases) == 1 else _default_lead(atlases)
    lead = atlases.pop(atlas)

    def why(subject: str) -> str:
        relevant = [r for r in records[subject] if (r.provenance.atlas, r.entities.get("task")) == (atlas, task)]
        reasons = [
            f"{r.status}: {r.reason}"
            for record in relevant
            for r in record.runs
            if r.reason and selected.accepts(r.entities)
        ]
        if not relevant and any(subject in other.sessions for other in atlases.values()):
            return f"no results in atlas {atlas}"
        return " ".join(reasons) or ("no scan matches the selection" if records[subject] else "no finished results")

    unusable = {subject: orphaned.get(subject) or why(subject) for subject in subjects if subject not in lead.sessions}
    return [lead, *atlases.values()], unusable


def _default_lead(atlases: dict[str, StoredScans]) -> str:
    sizes = {name: own.size for name, own in atlases.items()}
    people = {name: len(own.sessions) for name, own in atlases.items()}
    return lead_among(sizes, people)


def _without_orphans(scans: list[StoredSession], root: Path) -> tuple[list[StoredSession], dict[str, str]]:
    """Drop the scans that have lost a run's input, and return the reason for each participant concerned."""
    kept, reasons = [], {}
    for scan in scans:
        if gone := [run.source for run in scan.runs if state_of(root / run.source, None) is State.GONE]:
            reasons[str(scan["subject"])] = f"the input {listing(gone)} is no longer in the dataset"
        else:
            kept.append(scan)
    who = listing(f"sub-{subject}" for subject in reasons)
    if not kept:
        raise InputError(
            f"{root}: it no longer holds the input of {who}. Run the participant level on what it holds now. To "
            "analyse the stored results all the same, give as BIDS_DIR a folder that holds only the participants table."
        )
    if reasons:
        logger.warning("Scans of %s are left out, since their input is no longer in %s", who, root)
    return kept, reasons


def _named_atlases(scans: list[StoredSession], settings: Settings) -> list[str]:
    """Return the stored atlases that ``--atlases`` names, in its order, or else all."""
    stored = sorted({scan.record.provenance.atlas for scan in scans})
    found = {
        spec: [
            label for name in ([spec] if spec in stored else atlas_names(spec)) for label in same_atlas(name, stored)
        ]
        for spec in settings.selection.atlases
    }
    if absent := [spec for spec, labels in found.items() if not labels]:
        raise InputError(
            f"{settings.output_dir}: it has results for atlas {listing(stored)}, but none for {listing(absent)}. "
            "Choose among them with --atlases."
        )
    return list(dict.fromkeys(label for labels in found.values() for label in labels)) or stored


def _choose_task(scans: list[StoredSession], output_dir: Path) -> str | None:
    tasks = _distinct(scan["task"] for scan in scans)
    chosen = tasks if len(tasks) == 1 else [task for task in tasks if "rest" in str(task).lower()]
    if len(chosen) != 1:
        raise InputError(f"{output_dir}: it has results for the tasks {listing(tasks)}. Choose one with --task-id.")
    return chosen[0]


def _check_one_sample(subject: str, scans: list[StoredSession], sessions_were_named: bool) -> None:
    sessions = grouped(scans, lambda scan: scan["session"])
    if len(sessions) > 1 and not sessions_were_named:
        names = listing(session[0]["session"] for session in sessions)
        raise InputError(f"sub-{subject} has the sessions {names}. Choose with --session-label; several are averaged.")
    for session in sessions:
        if len(session) > 1:
            names = listing(stem(scan.record.entities) for scan in session)
            raise InputError(f"sub-{subject} has the scans {names}. Choose with --space or --bids-filter-file.")


def _common_provenance(scans: dict[str, list[StoredSession]], settings: Settings) -> Provenance:
    made_with = [(subject, scan.record.provenance) for subject, own in scans.items() for scan in own]
    _check_method_versions(made_with, settings.output_dir)
    counts = Counter(provenance for _, provenance in made_with)
    usual = counts.most_common(1)[0][0]
    for other in counts:
        if differences := other.differences(usual, ignore=PER_PARTICIPANT):
            odd = listing(f"sub-{subject}" for subject, provenance in made_with if provenance == other)
            raise InputError(
                f"{settings.output_dir}: {odd} differ from the others in their settings: {listing(differences)}. "
                f"Rerun the participant level for them in atlas {usual.atlas} with --overwrite, or choose --atlases."
            )
        given = {n: v for n, v in (vars(settings.signals) | vars(settings.networks)).items() if n in settings.given}
        if differences := differing_settings(given, other.settings()):
            raise InputError(
                f"{settings.output_dir}: the options contradict those that the participant level used: "
                f"{listing(differences)}. Leave them out, or rerun the participant level with --overwrite."
            )
    return usual


def _check_method_versions(made_with: list[tuple[str, Provenance]], output_dir: Path) -> None:
    """Results of an earlier version can be analysed, but not together with those of another."""
    newest = max(provenance.method_version for _, provenance in made_with)
    if newest > METHOD_VERSION:
        raise InputError(f"{output_dir}: a newer fbnapp made these results. Upgrade fbnapp.")
    if older := dict.fromkeys(f"sub-{s}" for s, provenance in made_with if provenance.method_version < newest):
        raise InputError(
            f"{output_dir}: an earlier version of the methods made the results of {listing(older)}, but not the "
            "others'. Rerun the participant level for everyone, with the same options as before."
        )


def _distinct(values: Iterable[str | None]) -> list[str | None]:
    return sorted(set(values), key=str)
