"""Tell what kind of data a folder holds, and list its participants and runs."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from fbnapp.errors import InputError, UsageError, listing
from fbnapp.inputs import fmriprep, plain_tables, postprocessed
from fbnapp.inputs.entities import Entities
from fbnapp.inputs.files import read_json
from fbnapp.inputs.runs import Folder, Run
from fbnapp.limits import check_limit


@dataclass(frozen=True)
class Format:
    """A kind of BIDS derivative that can be read."""

    pipelines: tuple[str, ...]
    """How the names of the pipelines that write it begin, in lower case."""
    recognises: Callable[[Entities], bool]
    find: Callable[[Folder, Folder | None, str], Iterator[Run]]
    if_empty: str
    images: bool = False


_FMRIPREP = Format(
    ("fmriprep",),
    fmriprep.is_preprocessed,
    fmriprep.find_images,
    "it holds no preprocessed BOLD images. Rerun fMRIPrep with --level full --output-spaces MNI152NLin2009cAsym.",
    images=True,
)
# A folder with no description is of the first format that recognises one of its files.
FORMATS = {
    "C-PAC": Format(
        ("c-pac", "cpac"),
        postprocessed.is_from_cpac,
        postprocessed.find_variants,
        "it holds no regional time series. Rerun C-PAC with timeseries_extraction on, and Avg for an atlas.",
    ),
    "fMRIPrep": _FMRIPREP,
    "NiBabies": replace(
        _FMRIPREP,
        pipelines=("nibabies",),
        if_empty="it holds no preprocessed BOLD images. Rerun NiBabies with --level full --output-spaces MNIInfant.",
    ),
    "HALFpipe": Format(
        ("halfpipe",),
        postprocessed.is_from_halfpipe,
        postprocessed.find_variants,
        "it holds no regional time series. Rerun HALFpipe with an atlas-based connectivity feature.",
    ),
    "XCP-D": Format(
        ("xcp",),
        postprocessed.is_regional_series,
        postprocessed.find_series,
        "it holds no regional time series. Rerun XCP-D with --atlases.",
    ),
    "giga_connectome": Format(
        ("giga",), postprocessed.is_regional_series, postprocessed.find_series, "it holds no *_timeseries.tsv files."
    ),
}
TABLES = "tables"
_PEOPLE_TO_LOOK_AT = 20
_READ_AS_PLAIN_TOO = ("C-PAC", "HALFpipe")
_CPAC_FOLDERS = ("pipeline_*/", "output/pipeline_*/", "derivatives/*/pipeline_*/", "derivatives/*/output/pipeline_*/")


class Dataset:
    """The input data. Folders are listed only when they are needed."""

    def __init__(self, root: Path, kind: str, ignored: tuple[Path, ...] = ()) -> None:
        self.root, self.kind, self.ignored = root, kind, ignored
        self.has_images = kind in FORMATS and FORMATS[kind].images
        raw = enclosing_dataset(root)
        self._top = Folder(root)
        self._raw = Folder(raw) if raw else None

    def subjects(self) -> list[str]:
        """Return everyone's label."""
        if self.kind == TABLES:
            subjects = list(self.tables)
        else:
            subjects = list(dict.fromkeys(_label(folder.path.name) for folder in self._top.subfolders("sub-")))
        check_limit("participants", len(subjects), self.root)
        return subjects

    def has(self, subject: str) -> bool:
        """Whether a participant is there."""
        if self.kind == TABLES:
            return subject in self.tables
        return any(folder.path.is_dir() for folder in self._top.folders_of(subject))

    def runs(self, subject: str) -> list[Run]:
        """Return every version of a participant's runs."""
        if self.kind == TABLES:
            return [plain_tables.as_run(path, subject) for path in self.tables[subject]]
        return list(FORMATS[self.kind].find(self._top, self._raw, subject))

    @cached_property
    def pipeline(self) -> str | None:
        """The program that made the data, if that is known. Many programs name their tables as XCP-D does."""
        guessed = self.kind == "XCP-D" and not pipeline_of(self.root)
        return None if self.kind == TABLES or guessed else self.kind

    @cached_property
    def tables(self) -> dict[str, list[Path]]:
        """Each participant's files, in a folder of plain tables."""
        tables: dict[str, list[Path]] = {}
        for path in plain_tables.table_paths(self.root, self.ignored):
            if subject := plain_tables.subject_of(path, self.root):
                tables.setdefault(subject, []).append(path)
        return tables


def open_dataset(bids_dir: Path, ignored: tuple[Path, ...] = ()) -> Dataset:
    """Find the data in ``BIDS_DIR``: there, or in a pipeline's folder below it."""
    if not bids_dir.is_dir():
        raise UsageError(f"{bids_dir}: no such folder.")
    if pipeline_of(bids_dir).startswith("fbnapp"):
        raise UsageError(f"{bids_dir}: this folder holds fbnapp's own outputs. Give the data that they were made from.")
    if kind := _kind_of(bids_dir):
        return Dataset(bids_dir, kind)

    nested = [bids_dir / "derivatives", *sorted(bids_dir.glob("derivatives/*/"))]
    nested += [folder / name for folder in (bids_dir, *nested[1:]) for name in ("fmriprep", "xcp_d")]
    nested += [folder for pattern in _CPAC_FOLDERS for folder in sorted(bids_dir.glob(pattern))]
    found = {folder: kind for folder in nested if folder not in ignored and (kind := _kind_of(folder))}
    # Images come first. C-PAC's and HALFpipe's folders count only where there is no other.
    images = {folder: kind for folder, kind in found.items() if FORMATS[kind].images}
    found = images or {folder: kind for folder, kind in found.items() if kind not in _READ_AS_PLAIN_TOO} or found
    if len(found) > 1:
        raise InputError(f"{bids_dir}: it holds several datasets, {listing(found)}. Give one of them as BIDS_DIR.")
    if found:
        return Dataset(*found.popitem())
    if next(bids_dir.glob("sub-*/**/*_bold.nii*"), None):
        raise InputError(
            f"{bids_dir}: this is raw data with no fMRIPrep folder under derivatives/. Run fMRIPrep first."
        )
    if not (dataset := Dataset(bids_dir, TABLES, ignored)).tables:
        raise InputError(f"{bids_dir}: found no outputs of {listing(FORMATS)}, and no time-series tables.")
    return dataset


def pipeline_of(folder: Path) -> str:
    """Return the name, in lower case, of the pipeline that a folder's description credits."""
    if not (path := folder / "dataset_description.json").exists():
        return ""
    description = read_json(path)
    credits = description.get("GeneratedBy") or description.get("PipelineDescription")
    first = credits[0] if isinstance(credits, list) else credits
    return str(first.get("Name", "")).lower() if isinstance(first, dict) else ""


def enclosing_dataset(folder: Path) -> Path | None:
    """Return the raw dataset under whose ``derivatives`` a folder lies."""
    folder = Path(os.path.normpath(folder))
    return next((path.parent for path in (folder, *folder.parents[:2]) if path.name == "derivatives"), None)


def _label(folder_name: str) -> str:
    return folder_name.removeprefix("sub-").partition("_ses-")[0]


def _kind_of(folder: Path) -> str | None:
    if not folder.is_dir():
        return None
    if not (pipeline := pipeline_of(folder)):
        seen = _some_files(folder)
        return next((name for name, known in FORMATS.items() if any(map(known.recognises, seen))), None)
    kind = next((name for name, known in FORMATS.items() if pipeline.startswith(known.pipelines)), None)
    if kind in _READ_AS_PLAIN_TOO and not _some_files(folder):
        return None  # the tables were taken out of their func folders
    return kind


def _some_files(folder: Path) -> list[Entities]:
    """Return the entities of the first participants' functional files."""
    top = Folder(folder)
    labels = (_label(name) for name in sorted(os.listdir(folder)) if name.startswith("sub-"))
    people = islice(labels, _PEOPLE_TO_LOOK_AT)
    return [entities for person in people for func in top.functional(person) for entities in func.files.values()]
