"""Decide whether a scan's stored results still stand."""

from dataclasses import replace
from pathlib import Path

from fbnapp.analysis.provenance import METHOD_VERSION
from fbnapp.derivatives.layout import Names
from fbnapp.derivatives.records import ScanRecord, read_record
from fbnapp.derivatives.scans import is_intact
from fbnapp.derivatives.stamps import State, state_of
from fbnapp.derivatives.storage import locked, write_json
from fbnapp.errors import InputError, listing
from fbnapp.workflows.participant.jobs import ScanJob


def record_path(job: ScanJob) -> Path:
    """Return where the scan's record is, which for format 1 may be under another name."""
    if job.names.record.exists():
        return job.names.record
    return Names.of(job.output_dir, job.entities, job.provenance.atlas, format_1=True).record


def stored_record(job: ScanJob) -> ScanRecord | None:
    """Return the scan's record, if it has one."""
    path = record_path(job)
    try:
        return read_record(path) if path.exists() else None
    except InputError as error:
        if job.overwrite or not path.exists():  # another job may just have begun to replace it
            return None
        raise InputError(f"{error} Use --overwrite to make the results again.") from error


def is_current(job: ScanJob, record: ScanRecord | None) -> bool:
    """Whether the record is of these very inputs, settings and methods, with all its files as they were written."""
    if record is None or record.provenance.method_version != METHOD_VERSION:
        return False
    if record.provenance.differences(job.provenance) or record.given_tr != job.runs[0].tr:
        return False
    if job.with_networks and record.has_only_series:
        return False
    if job.provenance.atlas_fingerprint and not record.provenance.atlas_fingerprint:
        return False  # the tables' atlas has been given since, and may name their regions
    return _has_same_inputs(job, record) and is_intact(job.output_dir, record)


def _has_same_inputs(job: ScanJob, record: ScanRecord) -> bool:
    if record.inputs.keys() != job.inputs.keys():
        return False
    for name, then in record.inputs.items():
        is_untouched = then.is_untouched(job.inputs[name]) if then else job.inputs[name] is None
        if not is_untouched and state_of(job.root / name, then) is not State.SAME:
            return False
    return True


def renew_stamps(job: ScanJob, record: ScanRecord) -> None:
    """Note that large inputs have only been copied or touched, so that the next rerun need not read them again."""
    renewed, is_worth_it = dict(record.inputs), False
    for name, then in record.inputs.items():
        if then and (now := job.inputs[name]) and not then.is_untouched(now):
            renewed[name] = replace(now, checksum=then.checksum)
            is_worth_it |= now.is_slow_to_check(job.root / name)
    if is_worth_it:
        with locked(job.output_dir, f"sub-{job.entities['subject']}"):
            if stored_record(job) == record:
                write_json(job.names.record, replace(record, inputs=renewed).as_json())


def is_finished(job: ScanJob, record: ScanRecord | None) -> bool:
    """Whether there is nothing to do. Failed runs are always tried again."""
    return record is not None and is_current(job, record) and all(run.status != "failed" for run in record.runs)


def refuse_silent_replacement(job: ScanJob, record: ScanRecord | None) -> None:
    """Raise if redoing the scan would lose results that these inputs and settings do not give again."""
    if job.overwrite or record is None or not record.usable_runs:
        return
    advice = "Use --overwrite to replace them, or another OUTPUT_DIR."
    path = record.names(job.output_dir).record
    if record.provenance.method_version > METHOD_VERSION:
        raise InputError(f"{path}: a newer fbnapp made the results, so upgrade to keep them. {advice}")
    if differences := record.provenance.differences(job.provenance):
        raise InputError(f"{path}: the results were made with other settings: {listing(differences)}. {advice}")
    if lost := [run.source for run in record.usable_runs if run.source not in job.inputs]:
        raise InputError(f"{path}: the results include {listing(lost)}, which is no longer selected. {advice}")
