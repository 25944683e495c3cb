"""Read the regions of one atlas file: labels, probabilistic maps, CIFTI labels or coordinates."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import nibabel as nib
import numpy as np

from fbnapp.errors import InputError, listing
from fbnapp.inputs import coordinates
from fbnapp.inputs.files import read_json, reading
from fbnapp.inputs.images import label_centres, load_image, read_labels
from fbnapp.inputs.label_files import find_label_file, read_regions
from fbnapp.inputs.maps import centres_of_maps, holds_maps, is_one_map
from fbnapp.limits import FEWEST_REGIONS, check_limit
from fbnapp.regions import (
    Region,
    named_region,
    on_the_wrong_side,
    with_unique_names,
    without_outdated_parts,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AtlasContent:
    """What the file holds. The fields are those of an `Atlas`."""

    regions: tuple[Region, ...]
    fingerprint: str
    has_maps: bool
    radii: tuple[float, ...]


def read_atlas(path: Path, sphere_radius: float | None) -> AtlasContent:
    """Read an atlas of any kind, or refuse one that no network can be made of."""
    has_maps = False
    radii: tuple[float, ...] = ()
    if path.suffix.lower() in coordinates.SUFFIXES:
        regions, radii = coordinates.read_spheres(path, sphere_radius)
        _check_sides(regions, path, path, each_counts=False)
    elif path.name.endswith(".dlabel.nii"):
        regions = _cifti_regions(path)
    elif isinstance(load_image(path), nib.Cifti2Image):
        raise InputError(f"{path}: of CIFTI files, only labels (.dlabel.nii) can be an atlas.")
    else:
        has_maps = holds_maps(path)
        regions = _volume_regions(path, has_maps)
    check_limit("regions", len(regions), path)
    if len(regions) < FEWEST_REGIONS:
        raise InputError(f"{path}: an atlas needs at least three regions, and this has {len(regions)}.")
    return AtlasContent(_with_reliable_names(regions), _fingerprint(path, regions, radii), has_maps, radii)


def _fingerprint(path: Path, regions: list[Region], radii: tuple[float, ...]) -> str:
    """A table counts by the spheres that it gives, however it was saved."""
    if radii:
        content = hashlib.sha256(repr([[(region.x, region.y, region.z) for region in regions], radii]).encode())
    else:
        with path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256")
    content.update(repr([(region.index, region.name) for region in regions]).encode())
    return content.hexdigest()[:16]


def _with_reliable_names(regions: list[Region]) -> tuple[Region, ...]:
    names = without_outdated_parts([region.name for region in regions])
    return tuple(
        region if name == region.name else replace(region, name=name, network=named_region(region.index, name).network)
        for region, name in zip(regions, names, strict=True)
    )


def _volume_regions(path: Path, has_maps: bool) -> list[Region]:
    centres = centres_of_maps(path) if has_maps else _centres_of_labels(path)
    table = find_label_file(path) if centres else None
    if table:
        regions = read_regions(table, list(centres))
    elif has_maps and (names := _names_in_sidecar(path)):
        regions = with_unique_names([named_region(index, str(name)) for index, name in enumerate(names, 1)])
    else:
        logger.info("Found no label file for %s, so its regions are numbered", path.name)
        regions = [named_region(value, str(value)) for value in centres]
    if has_maps and len(regions) != len(centres):
        raise InputError(f"{path}: it has {len(centres)} maps, but {table or 'its sidecar'} has {len(regions)} names.")
    regions = [region.at(*centres.get(region.index, ())) for region in regions]
    _check_sides(regions, path, table or path, each_counts=not has_maps)  # a map may well reach both sides
    return regions


def _centres_of_labels(path: Path) -> dict[int, list[float]]:
    labels, affine = read_labels(path)
    if is_one_map(labels[:, ::2, ::2]):  # a quarter of the lines is enough, and quicker
        raise InputError(f"{path}: it looks like one probabilistic map. Put all the maps into one 4-D image.")
    values, middles, _ = label_centres(labels)
    check_limit("regions", len(values), path)
    return dict(zip(values.tolist(), nib.affines.apply_affine(affine, middles).round(1).tolist(), strict=True))


def _names_in_sidecar(image: Path) -> list[str]:
    sidecar = image.with_name(image.name.partition(".nii")[0] + ".json")
    return list(read_json(sidecar).get("LabelMap", [])) if sidecar.exists() else []


def _check_sides(regions: list[Region], path: Path, table: Path, each_counts: bool) -> None:
    if wrong := on_the_wrong_side(regions, each_counts):
        examples = listing((f"{region.name} (x = {region.x:g} mm)" for region in wrong), 3)
        raise InputError(
            f"{path}: by the names in {table}, these regions lie on the wrong side of the brain: {examples}. Either "
            "the atlas is mirrored or the names are shifted. Take its files from its authors, or give each "
            "name the value or the place that its region has."
        )


def _cifti_regions(path: Path) -> list[Region]:
    values = np.unique(read_labels(path)[0]).tolist()
    check_limit("regions", len(values) - 1, path)
    with reading(path):
        names = load_image(path).header.get_axis(0).label[0]
        return with_unique_names([named_region(value, names[value][0]) for value in values if value > 0])
