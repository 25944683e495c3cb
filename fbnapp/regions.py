"""A region of an atlas, and what its name tells."""

import re
from collections import Counter
from dataclasses import dataclass, replace

_AAL_LOBES = {
    "Limbic": ("Cingulum", "Hippocampus", "ParaHippocampal", "Amygdala", "Insula"),
    "Frontal": ("Precentral", "Frontal", "Rolandic", "Supp_Motor", "Olfactory", "Rectus", "Paracentral"),
    "Parietal": ("Postcentral", "Parietal", "SupraMarginal", "Angular", "Precuneus"),
    "Occipital": ("Calcarine", "Cuneus", "Lingual", "Occipital", "Fusiform"),
    "Temporal": ("Heschl", "Temporal"),
    "Subcortical": ("Caudate", "Putamen", "Pallidum", "Thalamus"),
    "Cerebellum": ("Cerebel", "Vermis"),
}


@dataclass(frozen=True)
class Region:
    """One row of a ``dseg.tsv``. Coordinates are those of its centre in mm."""

    index: int
    name: str
    network: str | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None


def named_region(index: int, name: str, network: str | None = None) -> Region:
    """Make a region, and tell its lobe or network from AAL's or Schaefer's kind of name."""
    schaefer = re.search(r"(?:^|_)[LR]H_([A-Za-z]+)_", name)
    lobe = next((lobe for lobe, starts in _AAL_LOBES.items() if name.startswith(starts)), None)
    return Region(index, name, network or (schaefer[1] if schaefer else lobe))


def with_unique_names(regions: list[Region]) -> list[Region]:
    """Add its index to each name that several regions share, or that is empty."""
    counts = Counter(region.name for region in regions)
    renamed = [
        r if counts[r.name] == 1 and r.name else replace(r, name=f"{r.name}_{r.index}".lstrip("_")) for r in regions
    ]
    return regions if renamed == regions else with_unique_names(renamed)  # a new name may be taken too
