"""One scan's work at the participant level."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fbnapp.analysis.provenance import Provenance
from fbnapp.derivatives.layout import Names
from fbnapp.derivatives.stamps import Stamp
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import Atlas
from fbnapp.inputs.entities import Entities
from fbnapp.inputs.grids import read_column_names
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
    with_networks: bool = True
    """If not, only its time series are stored."""
    inputs: dict[str, Stamp | None] = field(init=False)
    """Its input files before any was read, so that a change during the work is noticed next time."""

    def __post_init__(self) -> None:
        stamps = {self.relative(path): Stamp.of(path) for run in self.runs for path in run.files()}
        object.__setattr__(self, "inputs", stamps)  # the way to set a field of a frozen dataclass

    def __deepcopy__(self, _memo: object) -> "ScanJob":
        """A job never changes, so nipype's copies of a workflow can share it."""
        return self

    @cached_property
    def names(self) -> Names:
        """The names of its outputs."""
        return Names.of(self.output_dir, self.entities, self.provenance.atlas)

    def inputs_with_checksums(self) -> dict[str, Stamp | None]:
        """Return the stamps to store. This reads the files, which is quickest just after they were used."""
        return {name: stamp and stamp.with_checksum(self.root / name) for name, stamp in self.inputs.items()}

    def has_stored_networks(self) -> bool:
        """Whether an earlier job has left networks of this scan, under today's names or those of format 1."""
        old_names = Names.of(self.output_dir, self.entities, self.provenance.atlas, format_1=True)
        return self.names.has_networks() or old_names.has_networks()

    def count_regions(self) -> int:
        """Return the atlas's size or, where only a table can tell, that of the first run."""
        if self.atlas:
            return len(self.atlas.regions)
        source, layout = self.runs[0].source, self.provenance.signals.table_layout
        try:
            if self.provenance.pipeline and source.suffix == ".tsv" and not layout:
                return len(read_column_names(source))  # much quicker than reading the numbers
            series, _ = read_series(source, layout, None, self.usual_layout)
        except InputError:
            return 0  # it fails by name when its turn comes
        return series.shape[1]

    def relative(self, path: Path) -> str:
        """Return a path within the dataset, which does not depend on where that is mounted."""
        return os.path.relpath(path, self.root)
