"""Where each output goes."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fbnapp.inputs.entities import Entities, stem
from fbnapp.networks.coactivation import interval_name

RECORD_ENDING = "_desc-record_relmat.json"
NETWORK_ENDING = "_relmat.tsv"
FUSED = "fused"


@dataclass(frozen=True)
class Names:
    """The files of one run, or of one scan, in one atlas."""

    folder: Path
    stem: str
    figures: Path

    @classmethod
    def of(cls, output_dir: Path, entities: Entities, atlas: str, *, format_1: bool = False) -> Self:
        """Name the files for these entities. BIDS puts ``atlas`` before ``res`` and ``den``; format 1 put it last."""
        person = output_dir / f"sub-{entities['subject']}"
        session = person / f"ses-{entities['session']}" if "session" in entities else person
        start = stem(entities)
        grid = None if format_1 else re.search(r"_(res|den)-", start)
        place = grid.start() if grid else len(start)
        return cls(session / "func", f"{start[:place]}_atlas-{atlas}{start[place:]}", person / "figures")

    @property
    def series(self) -> Path:
        """A run's time series."""
        return self.folder / f"{self.stem}_stat-mean_timeseries.tsv"

    @property
    def coverage(self) -> Path:
        """A run's coverage."""
        return self.folder / f"{self.stem}_stat-coverage_bold.tsv"

    @property
    def preview(self) -> Path:
        """What the report shows of a run's image and motion."""
        return self.figures / f"{self.stem}_desc-preview.npz"

    @property
    def pictures(self) -> list[Path]:
        """The figures that the report may have made."""
        kinds = "breathing", "coverage", "carpet", "networks"
        return [self.figures / f"{self.stem}_desc-{kind}_bold.svg" for kind in kinds]

    @property
    def record(self) -> Path:
        """A scan's record."""
        return self.folder / f"{self.stem}{RECORD_ENDING}"

    def network(self, stat: str) -> Path:
        """Return the path of one of a scan's matrices."""
        return self.folder / f"{self.stem}_stat-{stat}{NETWORK_ENDING}"

    def has_networks(self) -> bool:
        """Whether any of a scan's matrices is there."""
        return any(self.folder.glob(f"{glob.escape(self.stem)}_stat-*{NETWORK_ENDING}"))


def coactivity_stat(interval: tuple[int, int]) -> str:
    """Return what follows ``stat-`` for one interval of co-activity."""
    return f"coactivity_desc-{interval_name(interval)}"


def record_paths(output_dir: Path, subject: str) -> list[Path]:
    """List a participant's records."""
    person = output_dir / f"sub-{subject}"
    return sorted([*person.glob(f"func/sub-*{RECORD_ENDING}"), *person.glob(f"ses-*/func/sub-*{RECORD_ENDING}")])


def subjects_in(dataset: Path) -> list[str]:
    """List the participants who have a folder."""
    return sorted(path.name[4:] for path in dataset.glob("sub-*") if path.is_dir())


def atlas_table(output_dir: Path, atlas: str) -> Path:
    """Return the path of an atlas's table of regions."""
    return output_dir / f"atlas-{atlas}_dseg.tsv"


def participant_report(output_dir: Path, subject: str) -> Path:
    """Return the path of a participant's report."""
    return output_dir / f"sub-{subject}.html"


def analysis_dir(output_dir: Path, name: str) -> Path:
    """Return the folder of a group analysis."""
    return output_dir / "group" / name
