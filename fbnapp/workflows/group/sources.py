"""Keep results whose input has gone or changed out of an analysis."""

import glob
from contextlib import suppress
from pathlib import Path

from fbnapp.config import Settings
from fbnapp.derivatives.records import ScanRecord
from fbnapp.derivatives.stamps import State, state_of
from fbnapp.errors import InputError, listing
from fbnapp.inputs.dataset import open_dataset


def find_input(settings: Settings, records: list[ScanRecord]) -> Path | None:
    """Return the folder that holds the records' input. There is none if only the participants table was kept.

    A dataset with such files under other names counts too, or its labels would be given to scans that it does not hold.
    """
    sources = [run.source for record in records for run in record.usable_runs]

    def holds_any(folder: Path) -> bool:
        return any(state_of(folder / source, None) is not State.GONE for source in sources)

    if holds_any(settings.bids_dir):
        return settings.bids_dir
    with suppress(InputError, OSError):
        root = open_dataset(settings.bids_dir, (settings.output_dir,)).root
        if holds_any(root) or _holds_files_like(root, sources):
            return root
    return None


def _holds_files_like(root: Path, sources: list[str]) -> bool:
    """Compare the last entity and the suffix, as in ``desc-preproc_bold.nii.gz``, which raw images do not share."""
    endings = {
        "_".join(Path(source).name.split("_")[-2:]) for source in sources if source.startswith("sub-") and "/" in source
    }
    patterns = [f"{folder}/func/*_{glob.escape(ending)}" for folder in ("sub-*", "sub-*/ses-*") for ending in endings]
    return any(any(root.glob(pattern)) for pattern in patterns)


def refuse_changed_input(root: Path, records: list[ScanRecord]) -> None:
    """Raise if results were made from other content than their input files have now."""
    changed = {
        f"sub-{record.entities['subject']}": name
        for record in records
        for name in _used_inputs(record)
        if state_of(root / name, record.inputs[name], quickly=True) is State.CHANGED
    }
    if changed:
        raise InputError(
            f"{root}: the input of {listing(changed)} has changed since the participant level read it, for instance "
            f"{next(iter(changed.values()))}. Rerun the participant level first."
        )


def _used_inputs(record: ScanRecord) -> list[str]:
    """A run that failed or was excluded is no part of the results, so its source may have changed."""
    unused = {run.source for run in record.runs if run.status != "done"}
    return [name for name, stamp in record.inputs.items() if stamp and name not in unused]
