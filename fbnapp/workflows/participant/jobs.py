"""One scan's work at the participant level."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fbnapp.derivatives.layout import Names
from fbnapp.derivatives.records import Provenance
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import Atlas
from fbnapp.inputs.entities import Entities
from fbnapp.inputs.runs import Run
from fbnapp.inputs.series_tables import read_series


@dataclass(frozen=True)
class ScanJob:
    """All that is needed to make one scan's derivatives in one atlas."""

    entities: Entities
    runs: tuple[Run, ...]
    provenance: Provenance
    atlas: Atlas | None
    """Unknown for most tables."""
    root: Path
    output_dir: Path
    overwrite: bool
    usual_layout: str | None = None
    """For tables that do not show their own orientation."""

    @cached_property
    def names(self) -> Names:
        """The names of its outputs."""
        return Names.of(self.output_dir, self.entities, self.provenance.atlas)

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """The state of its input files, as it was when first asked for."""
        stamps = {self.relative(path): _stamp(path) for run in self.runs for path in run.files()}
        return stamps | {"--tr": self.runs[0].tr}

    def count_regions(self) -> int:
        """Return the atlas's size or, where only a table can tell, that of the first run."""
        if self.atlas:
            return len(self.atlas.regions)
        try:
            series, _ = read_series(self.runs[0].source, self.provenance.signals.table_layout, None, self.usual_layout)
        except InputError:
            return 0  # it fails by name when its turn comes
        return series.shape[1]

    def relative(self, path: Path) -> str:
        """Return a path within the dataset, which does not depend on where that is mounted."""
        return os.path.relpath(path, self.root)


def _stamp(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # reading it will say what is wrong
    return [status.st_size, status.st_mtime_ns]
