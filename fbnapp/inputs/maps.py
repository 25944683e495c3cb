"""Read a 4-D image of probabilistic maps, one map at a time, and keep of each only the box that holds it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np

from fbnapp.arrays import Array, Mask
from fbnapp.errors import InputError, listing
from fbnapp.inputs.images import Volumes, label_centres, load_image
from fbnapp.limits import check_limit

_NEGLIGIBLE = 1e-5  # as a share of a map's peak
_FEWEST_LEVELS = 10
_FEWEST_STEPS_TO_THE_PEAK = 5
_CONCENTRIC = 0.25  # the centres of a map's levels have less than this share of the variance of its voxels
_NEARLY_THE_SAME = 0.99
_SHARE_OF_A_WHOLE_ATLAS = 0.05  # of its image; one region is smaller


class Patch(NamedTuple):
    """A small volume of weights, and where it lies."""

    weights: Array
    affine: Array

    def around(self, wanted: Mask) -> "Patch":
        """Cut it down to the wanted voxels, with a margin of one for interpolation."""
        plane = np.asarray(wanted.any(axis=2))
        spans = [np.flatnonzero(line) for line in (plane.any(axis=1), plane.any(axis=0), wanted.any(axis=(0, 1)))]
        box = tuple(slice(max(span[0] - 1, 0), span[-1] + 2) if span.size else slice(0, 1) for span in spans)
        return Patch(self.weights[box], shifted(self.affine, np.array([part.start for part in box])))


def shifted(affine: Array, first_voxel: Array) -> Array:
    """Return the affine of a box on the same grid."""
    return affine @ nib.affines.from_matvec(np.eye(3), first_voxel)


def holds_maps(path: Path) -> bool:
    """Whether an image has several volumes. Its name is not asked, since that may say otherwise."""
    return bool(np.prod(load_image(path).shape[3:]) > 1)


def read_maps(path: Path) -> Iterator[Patch]:
    """Yield each map. What is not a number counts as 0, and so do the faintest tails."""
    image = Volumes(path)
    check_limit("regions", image.length, path)
    for stored in image.frames():
        volume = stored.reshape(image.shape, order="F")
        if (image.slope, image.intercept) != (1, 0):
            volume = volume * image.slope + image.intercept
        box = Patch(volume, image.image.affine).around(volume != 0)
        weights = box.weights.astype(np.float32)
        weights[~np.isfinite(weights)] = 0
        weights *= np.abs(weights) > _NEGLIGIBLE * np.abs(weights).max()
        yield Patch(weights, box.affine).around(weights != 0)


def centres_of_maps(path: Path) -> dict[int, list[float]]:
    """Return each map's centre in mm, by its number from 1. Refuse volumes that are plainly no maps."""
    centres = {}
    labelled = repeated = 0
    before = None
    same_maps = defaultdict(list)
    large = _SHARE_OF_A_WHOLE_ATLAS * np.prod(load_image(path).shape[:3])
    for number, patch in enumerate(read_maps(path), 1):
        centres[number] = _centre(patch)
        if before is not None and _are_alike(patch, before):
            repeated += 1
        if np.count_nonzero(patch.weights) > large and _has_labels(patch.weights):
            labelled += 1
        before = patch
        if centres[number]:  # two maps may both be empty
            same_maps[hash((patch.weights.tobytes(), patch.affine.tobytes()))].append(number)
    if labelled > len(centres) / 2:
        raise InputError(
            f"{path}: its {len(centres)} volumes look like label images, and not like a map for each region. "
            "Save the one that you want as a 3-D image. If they are maps, save them as fractions of 1."
        )
    if repeated > len(centres) / 2:
        raise InputError(f"{path}: its volumes are all alike, as in a BOLD run. An atlas has a map for each region.")
    if copies := [numbers for numbers in same_maps.values() if len(numbers) > 1]:
        raise InputError(f"{path}: its maps {listing(copies[0])} are the same. Keep one of them.")
    return centres


def _centre(patch: Patch) -> list[float]:
    """Take the blob around the peak. The centre of a whole map may lie between its halves, in neither."""
    from scipy.ndimage import center_of_mass, label  # slow to import

    strength = np.abs(patch.weights)
    if not strength.any():
        return []
    core = Patch(strength, patch.affine).around(strength >= strength.max() / 2)
    blobs = label(core.weights >= strength.max() / 2)[0]
    middle = center_of_mass(core.weights, blobs, blobs.flat[core.weights.argmax()])
    return list(map(float, nib.affines.apply_affine(core.affine, middle).round(1)))


def _are_alike(one: Patch, other: Patch) -> bool:
    if one.weights.shape != other.weights.shape or not np.array_equal(one.affine, other.affine):
        return False
    lengths = np.linalg.norm(one.weights) * np.linalg.norm(other.weights)
    return bool(np.sum(one.weights * other.weights) > _NEARLY_THE_SAME * lengths)


def _has_labels(values: Array) -> bool:
    """Whether a volume has several whole numbers, in flat areas. A map in percent has them too, but it slopes."""
    if (values != values.round()).any() or len(np.unique(values[values != 0])) < 2:
        return False
    return bool(np.median(_steps(values)) == 0)


def is_one_map(values: Array) -> bool:
    """Whether a volume of whole numbers is a map in percent: it changes from voxel to voxel, but little.

    So do some atlases of tiny regions, but their regions do not lie around one another.
    """
    if not 0 < np.median(_steps(values)) < values.max() / _FEWEST_STEPS_TO_THE_PEAK:
        return False
    levels, middles, sizes = label_centres(values)
    spread_of_levels = np.repeat(middles, sizes, axis=0).var(axis=0).sum()
    spread_of_voxels = np.argwhere(values).var(axis=0).sum()
    return len(levels) >= _FEWEST_LEVELS and bool(spread_of_levels < _CONCENTRIC * spread_of_voxels)


def _steps(values: Array) -> Array:
    """Return the differences between voxels that lie side by side, off the background. With none, return one 0."""
    neighbours = (values[1:] != 0) & (values[:-1] != 0)
    return np.abs(values[1:][neighbours].astype(float) - values[:-1][neighbours]) if neighbours.any() else np.zeros(1)
