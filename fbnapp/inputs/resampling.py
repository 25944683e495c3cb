"""Bring an atlas of any kind to a run's grid, as one linear map from voxels to regions.

Regions are sized on the grid extended over all of them, so that a cropped field of view lowers their coverage.
"""

import warnings
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import nibabel as nib
import numpy as np

from fbnapp.arrays import Array
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import Atlas
from fbnapp.inputs.images import Grayordinates, Volumes, nearest, read_labels
from fbnapp.inputs.maps import Patch, read_maps, shifted
from fbnapp.regions import Region
from fbnapp.signals.regions import LinearMap, Parcellation

_MOST_VOXELS = 1e8


class _Grid(NamedTuple):
    """A run's voxels, in a form that a cache can take for a key."""

    shape: tuple[int, ...]
    affine_bytes: bytes

    @classmethod
    def of(cls, image: Volumes) -> Self:
        return cls(image.shape, image.image.affine.tobytes())

    @property
    def affine(self) -> Array:
        return np.frombuffer(self.affine_bytes).reshape(4, 4)

    def box_around(self, shape: tuple[int, ...], affine: Array, atlas: Path) -> tuple[tuple[int, ...], Array]:
        """Return the shape and affine of a box of these voxels that holds another volume."""
        corners = list(product(*[(-1, size) for size in shape]))
        on_grid = nib.affines.apply_affine(np.linalg.pinv(self.affine) @ affine, corners)
        first, last = np.floor(on_grid.min(axis=0)), np.ceil(on_grid.max(axis=0))
        if np.prod(last - first) > _MOST_VOXELS:
            raise InputError(f"{atlas}: the image's voxels are far smaller than a scanner's. Is its affine in mm?")
        return tuple((last - first).astype(int)), shifted(self.affine, first)

    def place_of(self, point: Any) -> Array:
        """Return the voxel that is nearest to a point in mm."""
        return nib.affines.apply_affine(np.linalg.pinv(self.affine), point).round().astype(int)


def linear_map(atlas: Atlas, space: str | None, image: Volumes | Grayordinates) -> LinearMap:
    """Return the weight of each of the image's voxels in each region. Runs on the same grid share the work."""
    path = atlas.image_for(space)
    indices = tuple(region.index for region in atlas.regions)
    if isinstance(image, Grayordinates):
        return _on_grayordinates(path, indices, image)
    if atlas.radii:
        return _spheres(path, atlas.regions, atlas.radii, _Grid.of(image))
    if atlas.has_maps:
        return _maps(path, path.stat().st_mtime_ns, _Grid.of(image))
    return _labels(path, path.stat().st_mtime_ns, indices, _Grid.of(image))


def _on_grayordinates(path: Path, indices: tuple[int, ...], image: Grayordinates) -> LinearMap:
    """Match a ``dlabel`` atlas by structure and vertex or voxel, since it may list other grayordinates."""
    if not path.name.endswith(".dlabel.nii"):
        raise InputError(f"{image.path}: a CIFTI run needs a .dlabel.nii atlas, which {path.name} is not.")
    values, models = read_labels(path)
    other_mesh = any(image.models.nvertices.get(name, size) != size for name, size in models.nvertices.items())
    both_have_voxels = models.affine is not None and image.models.affine is not None
    if other_mesh or (both_have_voxels and not np.allclose(models.affine, image.models.affine, atol=0.01)):
        raise InputError(f"{image.path}: its surface mesh or voxel grid is not that of the atlas {path.name}.")
    regions = _numbered(values, indices)
    region_of = dict(zip(_places(models), regions.tolist(), strict=True))
    labels = np.array([region_of.get(place, 0) for place in _places(image.models)])
    return Parcellation(labels, np.bincount(regions, minlength=len(indices) + 1)[1:]).as_map()


def _places(models: Any) -> Iterable[tuple[object, ...]]:
    return zip(models.name.tolist(), models.vertex.tolist(), *models.voxel.T.tolist(), strict=True)


def _numbered(values: Array, indices: tuple[int, ...]) -> Array:
    """Replace an atlas's own values by 1, 2, 3 and so on."""
    places = np.minimum(np.searchsorted(indices, values), len(indices) - 1)
    return np.where(np.take(indices, places) == values, places + 1, 0).astype(np.int16)


@lru_cache(maxsize=8)
def _labels(path: Path, _modified: int, indices: tuple[int, ...], grid: _Grid) -> LinearMap:
    values, affine = read_labels(path)
    shape, extended_affine = grid.box_around(values.shape, affine, path)
    extended = _numbered(nearest(values, affine, shape, extended_affine), indices)
    labels = nearest(extended, extended_affine, grid.shape, grid.affine)
    return Parcellation(labels.ravel("F"), np.bincount(extended.ravel(), minlength=len(indices) + 1)[1:]).as_map()


@lru_cache(maxsize=3)
def _maps(path: Path, _modified: int, grid: _Grid) -> LinearMap:
    return _stacked((_resampled(patch, grid, path) for patch in read_maps(path)), grid)._replace(is_fitted=True)


def _resampled(patch: Patch, grid: _Grid, path: Path) -> Patch:
    """Interpolate linearly, as nilearn's masker does."""
    if np.allclose(patch.affine, shifted(grid.affine, grid.place_of(patch.affine[:3, 3])), atol=1e-4):
        return patch
    from nilearn.image import resample_img  # slow to import

    shape, affine = grid.box_around(patch.weights.shape, patch.affine, path)
    with warnings.catch_warnings(action="ignore"):  # it advises against interpolating a map of 0 and 1
        resampled = resample_img(nib.Nifti1Image(patch.weights, patch.affine), affine, shape, "linear", copy=False)
    return Patch(np.asarray(resampled.dataobj), affine)


@lru_cache(maxsize=8)
def _spheres(path: Path, regions: tuple[Region, ...], radii: tuple[float, ...], grid: _Grid) -> LinearMap:
    centres = np.array([(region.x, region.y, region.z) for region in regions])
    return _stacked((_sphere(centre, radius, grid, path) for centre, radius in zip(centres, radii, strict=True)), grid)


def _sphere(centre: Array, radius: float, grid: _Grid, path: Path) -> Patch:
    """Take the voxels whose centres lie within the radius, and always the nearest one."""
    shape, affine = grid.box_around((1, 1, 1), nib.affines.from_matvec(2 * radius * np.eye(3), centre), path)
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))
    inside = np.linalg.norm(points - centre, axis=-1) <= radius
    patch = np.pad(inside, (0, 1))  # the box may end just short of the nearest voxel
    patch[*(grid.place_of(centre) - grid.place_of(affine[:3, 3]))] = True
    return Patch(patch.astype(np.float32), affine)


def _stacked(patches: Iterable[Patch], grid: _Grid) -> LinearMap:
    """Make each patch, whose voxels are the grid's, one sparse row."""
    from scipy.sparse import csr_array  # slow to import

    weights, voxels, sizes = [], [], []
    for patch in patches:
        first = grid.place_of(patch.affine[:3, 3])
        start, end = first.clip(0, grid.shape), (first + patch.weights.shape).clip(0, grid.shape)
        box = [slice(low, high) for low, high in zip(start - first, end - first, strict=True)]
        within = patch.weights[*box]  # empty if the patch lies beyond the grid
        z, y, x = np.nonzero(within.T)  # x runs fastest, as in the image
        weights.append(within[x, y, z].astype(np.float32))
        flat = np.ravel_multi_index((x + start[0], y + start[1], z + start[2]), grid.shape, order="F")
        voxels.append(flat.astype(np.int32))
        sizes.append(np.abs(patch.weights).sum(dtype=float))
    starts = np.cumsum([0, *map(len, voxels)], dtype=np.int32)
    matrix = csr_array((np.concatenate(weights), np.concatenate(voxels), starts), (len(sizes), np.prod(grid.shape)))
    return LinearMap(matrix, np.array(sizes))
