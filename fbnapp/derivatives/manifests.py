"""Which files in an analysis's folder are fbnapp's, and how they are replaced."""

import re
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from fbnapp.derivatives.folders import Digests, file_digest, read_manifest, updating
from fbnapp.errors import InputError
from fbnapp.inputs.files import read_json, read_text


def written_files(folder: Path) -> Digests:
    """Return what fbnapp wrote in an analysis's folder."""
    manifest = read_manifest(folder)
    return _written_without_manifest(folder) if manifest is None else manifest


def altered_files(folder: Path) -> list[str]:
    """List the results that are gone, or no longer as they were written."""
    results = {name: known for name, known in (read_manifest(folder) or {}).items() if not _is_of_report(name)}
    return sorted(name for name, known in results.items() if known and file_digest(folder / name) != known)


def has_report(folder: Path) -> bool:
    """Whether the report and all its parts are there. One from before the results is not listed as written."""
    parts = list(filter(_is_of_report, written_files(folder)))
    return "report.html" in parts and all((folder / name).exists() for name in parts)


def replacing_results(folder: Path, overwrite: bool) -> AbstractContextManager[Path]:
    """Yield a draft that takes the place of the analysis and its report."""
    written = written_files(folder)
    return updating(folder, written, set(written), overwrite)


def replacing_report(folder: Path, overwrite: bool) -> AbstractContextManager[Path]:
    """Yield a draft that takes the place of the report."""
    written = written_files(folder)
    return updating(folder, written, set(filter(_is_of_report, written)), overwrite)


def _is_of_report(name: str) -> bool:
    return name.startswith(("report.", "methods.", "figures/"))


def _written_without_manifest(folder: Path) -> Digests:
    """Format 1 kept no digests. It wrote ``analysis.json`` after the results, and ``report.html`` after its parts."""
    last_written: dict[str, Path] = {}
    if (facts := folder / "analysis.json").exists():
        with suppress(InputError):
            last_written |= dict.fromkeys([*read_json(facts).get("files", []), facts.name], facts)
    if (report := folder / "report.html").exists():
        figures = [f"figures/{name}.svg" for name in re.findall(r'<figure id="(\w+)"', read_text(report))]
        last_written |= dict.fromkeys([*figures, "methods.md", "methods.bib", report.name], report)
    return {
        name: file_digest(folder / name) if (folder / name).stat().st_mtime <= last.stat().st_mtime else None
        for name, last in last_written.items()
        if (folder / name).exists()
    }
