"""A region of an atlas, and what its name tells."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

_AAL_LOBES = {
    "Limbic": ("Cingulum", "Hippocampus", "ParaHippocampal", "Amygdala", "Insula"),
    "Frontal": ("Precentral", "Frontal", "Rolandic", "Supp_Motor", "Olfactory", "Rectus", "Paracentral"),
    "Parietal": ("Postcentral", "Parietal", "SupraMarginal", "Angular", "Precuneus"),
    "Occipital": ("Calcarine", "Cuneus", "Lingual", "Occipital", "Fusiform"),
    "Temporal": ("Heschl", "Temporal"),
    "Subcortical": ("Caudate", "Putamen", "Pallidum", "Thalamus"),
    "Cerebellum": ("Cerebel", "Vermis"),
}
_IN_SCHAEFERS_NAMES = re.compile(
    r"(?:^|_)[LR]H_((?:Vis(?:Cent|Peri)?|SomMot|DorsAttn|SalVentAttn|Limbic|Cont|Default|TempPar|Aud|Language)[ABC]?)_"
)
_IN_GORDONS_NAMES = re.compile(
    r"[LR]_(Auditory|CinguloOperc|CinguloParietal|Default|DorsalAttn|FrontoParietal|MedialParietal|ParietoOccip"
    r"|RetrosplenialTemporal|Salience|SMhand|SMmouth|VentralAttn|Visual)_\d+"
)
_SUBCORTEX_OF_4S = re.compile(r"[LR]H(-.+|_Hippocampus|_Amygdala)")
_NO_NETWORK = ("none", "unassigned", "uncertain", "unknown", "no network found")
_SIDE_WORDS = {"left": {"l", "lh", "left"}, "right": {"r", "rh", "right"}}
_MIDLINE_MM = 5  # a centre that is closer to x = 0 says nothing about the side
_WHOLE_BRAIN_MM = 80
_MOST = 0.75
PROBABILISTIC_MAPS = "probabilistic maps"
LEAST_SHARE_OF_ATLAS = 0.75
"""A table with a smaller share of an atlas's regions is more likely of another atlas."""
NUMBER_PREFIX = r"(?i:(?:roi|region|parcel|node|area|label|[rvx])[ _.#-]?)"
"""What tools put before the number of a region that has no name, as in ``ROI001``, or R's ``V1``."""
_SCHAEFER = re.compile(r"(?P<side>(?:1?7Networks_)?[LR]H)_(?P<network>[A-Za-z]+)_(?:\w+_)?\d+")
_SCHAEFER_STEP = 100
_OUTDATED_SCHAEFER = re.compile(r"[LR]H_DefaultA?_PCC_\d")  # in every size; the correction calls it pCunPCC


@dataclass(frozen=True)
class Region:
    """One row of a ``dseg.tsv``. Coordinates are those of its centre in mm."""

    index: int
    name: str
    network: str | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None

    def at(self, x: float | None = None, y: float | None = None, z: float | None = None) -> "Region":
        """Return it with this centre."""
        return replace(self, x=x, y=y, z=z)


def named_region(index: int, name: str, network: str | None = None) -> Region:
    """Make a region. Where no network is given, tell it or the lobe from the kind of name."""
    network = network or _network_in(name)
    return Region(index, name, None if (network or "").casefold() in _NO_NETWORK else network)


def _network_in(name: str) -> str | None:
    if named := _IN_SCHAEFERS_NAMES.search(name) or _IN_GORDONS_NAMES.fullmatch(name):
        return named[1]
    if _SUBCORTEX_OF_4S.fullmatch(name):
        return "Subcortex"
    return next((lobe for lobe, starts in _AAL_LOBES.items() if name.startswith(starts)), None)


def are_lobes(regions: Sequence[Region]) -> bool:
    """Whether the regions' groups are anatomical, and no functional networks."""
    groups = {region.network.casefold().removesuffix(" lobe") for region in regions if region.network}
    return len(groups & {"frontal", "parietal", "temporal", "occipital"}) > 2


def with_unique_names(regions: list[Region]) -> list[Region]:
    """Add its index to each name that several regions share, or that is empty."""
    counts = Counter(region.name for region in regions)
    renamed = list(regions)
    for place, region in enumerate(regions):
        if counts[region.name] > 1 or not region.name:
            renamed[place] = replace(region, name=f"{region.name}_{region.index}".lstrip("_"))
    return regions if renamed == regions else with_unique_names(renamed)  # a new name may be taken too


def all_region_numbers(headers: Collection[Sequence[str]]) -> list[str]:
    """Return the regions of all the tables, if they differ as when a tool leaves out the numbers of empty ones."""
    names = {name for header in headers for name in header}
    one_atlas = all(len(header) >= LEAST_SHARE_OF_ATLAS * len(names) for header in headers)
    if len(headers) > 1 and one_atlas and all(name.isdecimal() for name in names):
        return sorted(names, key=int)
    return []


def on_the_wrong_side(regions: Sequence[Region], each_counts: bool = True) -> list[Region]:
    """Return the regions whose name says left and whose centre is on the right, or the other way round.

    In an atlas of the whole brain, each one may count. A small one may lie off the midline, so most must be wrong.
    """
    placed = [(region, region.x) for region in regions if region.x is not None]
    sided = [(region, x) for region, x in placed if abs(x) > _MIDLINE_MM and _named_side(region.name)]
    wrong = [region for region, x in sided if _named_side(region.name) != ("left" if x < 0 else "right")]
    if not wrong:
        return []
    width = max(x for _, x in placed) - min(x for _, x in placed)
    return wrong if (each_counts and width > _WHOLE_BRAIN_MM) or len(wrong) > _MOST * len(sided) else []


def _named_side(name: str) -> str | None:
    spaced = re.sub(r"(Left|Right)(?![a-z])", r" \1 ", name)
    words = re.findall(r"[^\W_]+", spaced.lower())
    sides = [side for side, marks in _SIDE_WORDS.items() if marks & set(words)]
    return sides[0] if len(sides) == 1 and len(words) > 1 else None


def is_whole_schaefer(names: Sequence[str]) -> bool:
    """Whether names list a Schaefer atlas as its authors do: in hundreds, visual first, each area counting from 1."""
    parcels = [name.rpartition("_") for name in names if _SCHAEFER.fullmatch(name)]
    if not parcels or len(parcels) % _SCHAEFER_STEP or "LH_Vis" not in parcels[0][0]:
        return False
    for _, area in groupby(parcels, key=lambda parcel: parcel[0]):
        numbers = [int(number) for _, _, number in area]
        if numbers != list(range(1, len(numbers) + 1)):
            return False
    return True


def without_outdated_parts(names: Sequence[str]) -> list[str]:
    """Shorten the names of a Schaefer atlas from before its authors' correction of September 2019.

    The names are those of the whole atlas, in its order. Any other atlas keeps its own. Many parcels had the wrong
    anatomical part, so ``7Networks_LH_Default_Temp_6`` becomes ``7Networks_LH_Default_6``: that network's sixth.
    """
    if not any(_OUTDATED_SCHAEFER.search(name) for name in names):
        return list(names)
    parcels = [_SCHAEFER.fullmatch(name) for name in names]
    size = sum(parcel is not None for parcel in parcels)
    has_17_networks = any("H_DefaultA_" in name for name in names)
    networks_changed = size >= 500 if has_17_networks else size == 900  # there, a few parcels had the wrong network
    counts: Counter[str] = Counter()
    shortened = list(names)
    for place, parcel in enumerate(parcels):
        if parcel:
            group = parcel["side"] if networks_changed else f"{parcel['side']}_{parcel['network']}"
            counts[group] += 1
            shortened[place] = f"{group}_{counts[group]}"
    return shortened
