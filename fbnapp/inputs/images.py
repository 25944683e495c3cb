"""Read BOLD images a frame at a time, and label images whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip

from fbnapp.arrays import Array, Mask
from fbnapp.errors import InputError
from fbnapp.inputs.files import reading
from fbnapp.limits import check_limit

_TIE_BREAK = 1e-3  # grids often lie exactly between two atlas voxels; rounding error must not pick the side
_CIFTI_FRAMES_AT_ONCE = 200
_ROUNDING_ERROR = 0.01


def load_image(path: Path) -> Any:
    """Read an image's header. Refuse one that does not tell left from right, where nibabel would guess."""
    with reading(path):
        image: Any = nib.load(path, mmap=False)
    if isinstance(image, nib.Nifti1Pair):
        is_oriented = image.header["sform_code"] or image.header["qform_code"]
    else:
        is_oriented = not isinstance(image, nib.AnalyzeImage)
    if not is_oriented:
        raise InputError(
            f"{path}: its header states no orientation (no sform or qform), so left and right are unknown. Use the "
            "original NIfTI file, or save this one as NIfTI with the affine of the image that it was made from."
        )
    return image


def read_labels(path: Path) -> tuple[Array, Any]:
    """Return a label image's whole numbers, and its affine or its grayordinates."""
    image = load_image(path)
    with reading(path):
        labels = np.asanyarray(image.dataobj)
    cifti = isinstance(image, nib.Cifti2Image)
    if cifti:
        labels = labels[0]
    elif all(size == 1 for size in labels.shape[3:]):
        labels = labels.reshape(labels.shape[:3])
    if labels.dtype.kind == "f":
        labels = _rounded_if_whole(np.nan_to_num(labels), image, path)
    if labels.ndim != (1 if cifti else 3) or labels.dtype.kind == "f" or labels.min() < 0:
        raise InputError(
            f"{path}: its values are not labels, which are whole numbers from 0. If they were smoothed or "
            "interpolated, take the original. If this is one probabilistic map, put all the maps into one 4-D image."
        )
    return labels, image.header.get_axis(1) if cifti else image.affine


def _rounded_if_whole(values: Array, image: Any, path: Path) -> Array:
    """Integers that are stored with a scale factor come in steps of that factor, and miss a label by half a step."""
    rounded = values.round()
    error = np.abs(values - rounded).max()
    if error < _ROUNDING_ERROR:
        return rounded.astype(np.int32)
    step = abs(getattr(image.dataobj, "slope", 0)) if image.get_data_dtype().kind in "iu" else 0
    if step > 1:
        raise InputError(
            f"{path}: its values are stored in steps of {step:.3g}, which is too coarse to tell labels apart. "
            "Save the original labels as 32-bit integers."
        )
    # A label is always stored as the same value, whereas a map has several values near each whole number.
    if error < step / 2 + _ROUNDING_ERROR and len(np.unique(rounded)) == len(np.unique(values)):
        return rounded.astype(np.int32)
    return values


class Volumes:
    """A NIfTI series."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.image = load_image(path)
        if not path.name.lower().endswith((".nii", ".nii.gz")):
            raise InputError(f"{path}: save this series of volumes as .nii or .nii.gz.")
        self.shape, further = self.image.shape[:3], self.image.shape[3:]
        if not further or np.prod(further) != max(further):  # AFNI and ANTs stack maps along a fifth axis
            raise InputError(f"{path}: expected a series of volumes, but its shape is {self.image.shape}.")
        self.length = max(further)
        check_limit("frames", self.length, path)
        self.slope, self.intercept = self.image.dataobj.slope, self.image.dataobj.inter

    def frames(self) -> Iterator[Array]:
        """Yield each volume, flat and unscaled. The buffer is reused."""
        frame = np.empty(np.prod(self.shape), self.image.dataobj.dtype)
        opener = igzip.open if self.path.suffix.lower() == ".gz" else open
        with reading(self.path), opener(self.path, "rb") as file:
            file.read(self.image.dataobj.offset)
            for index in range(self.length):
                if file.readinto(frame.view(np.uint8).data) != frame.nbytes:
                    raise EOFError(f"it ends in frame {index + 1} of {self.length}")
                yield frame
            file.read(1)  # reaching the end checks the checksum

    def brain(self, path: Path | None) -> Mask:
        """Read the run's brain mask."""
        if path is None:
            raise InputError(f"{self.path}: its brain mask (desc-brain_mask) is not beside it.")
        mask = load_image(path)
        with reading(path):
            inside = (np.asanyarray(mask.dataobj) > 0.5).reshape(mask.shape[:3])
        return nearest(inside, mask.affine, self.shape, self.image.affine).ravel("F")


class Grayordinates:
    """A CIFTI dense time series."""

    slope, intercept = 1.0, 0.0

    def __init__(self, path: Path) -> None:
        self.path = path
        self.image = load_image(path)
        with reading(path):
            self.length = self.image.shape[0]
            self.models = self.image.header.get_axis(1)
        check_limit("frames", self.length, path)

    def frames(self) -> Iterator[Array]:
        """Yield each frame. Time runs fastest on disk, so frames are gathered many at once."""
        with reading(self.path):
            for start in range(0, self.length, _CIFTI_FRAMES_AT_ONCE):
                yield from self.image.dataobj[start : start + _CIFTI_FRAMES_AT_ONCE]

    def brain(self, path: Path | None) -> Mask:
        """Take every grayordinate."""
        return np.ones(len(self.models), bool)


def open_series(path: Path) -> Volumes | Grayordinates:
    """Open a BOLD series without reading its data."""
    return Grayordinates(path) if path.name.endswith(".dtseries.nii") else Volumes(path)


def label_centres(labels: Array) -> tuple[Array, Array, Array]:
    """Return the values other than 0, the mean voxel (values, 3) of each, and how many voxels each has."""
    voxels = np.nonzero(labels)
    values, members, sizes = np.unique(labels[voxels], return_inverse=True, return_counts=True)
    return values, np.column_stack([np.bincount(members, axis) / sizes for axis in voxels]), sizes


def nearest(values: Array, affine: Array, target_shape: tuple[int, ...], target_affine: Array) -> Array:
    """Resample a volume by nearest neighbour."""
    if values.shape == target_shape and np.allclose(affine, target_affine, atol=1e-4):
        return values
    from scipy.ndimage import affine_transform

    mapping = np.linalg.inv(affine) @ target_affine
    return affine_transform(
        values, mapping[:3, :3], mapping[:3, 3] + _TIE_BREAK, target_shape, order=0, mode="grid-constant"
    )
