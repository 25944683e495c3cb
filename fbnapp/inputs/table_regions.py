"""Name the regions of a table, from its own labels and the atlas."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fbnapp.arrays import Series
from fbnapp.cells import as_number
from fbnapp.errors import InputError
from fbnapp.inputs.atlases import Atlas, aal
from fbnapp.regions import LEAST_SHARE_OF_ATLAS, NUMBER_PREFIX, is_whole_schaefer, without_outdated_parts

# How many, the first and the last of AAL's original codes, which rise in the atlas's order.
_AAL_CODES = (116, 2001, 9170)
_AFNI_PREFIX = re.compile(r"^(NZ)?Mean_(?=\d+$)")


class NamedSeries(NamedTuple):
    """Signals with the name of each region."""

    series: Series
    regions: list[str]
    numbered: bool = False
    """Whether the names are surely the atlas's own numbers, and no mere count of the columns."""


def name_regions(path: Path, series: Series, labels: list[str] | None, atlas: Atlas | None) -> NamedSeries:
    """Keep the table's own names. Replace mere numbers by the atlas's names where it is known."""
    count = series.shape[1]
    counted = list(range(1, count + 1))
    if labels and atlas and count == len(atlas.regions) and set(labels) != {region.name for region in atlas.regions}:
        bare = [re.sub(f"^{NUMBER_PREFIX}", "", label) for label in labels]
        if _numbers(bare):
            labels = bare
    numbers = _numbers(labels) if labels else counted
    if numbers is None:
        own = list(labels or ())
        return NamedSeries(series, without_outdated_parts(own) if is_whole_schaefer(own) else own)
    from_afni = labels is not None and (path.suffix == ".netts" or any(map(_AFNI_PREFIX.match, labels)))
    if min(numbers) == 0 and not from_afni:  # in an atlas 0 is the background, so this is a count from 0
        numbers = [number + 1 for number in numbers]
    numbered = from_afni or numbers != counted

    atlas = aal() if (count, min(numbers), max(numbers)) == _AAL_CODES else atlas
    if atlas is None:
        return NamedSeries(series, [str(number) for number in numbers], numbered)
    names = [region.name for region in atlas.regions]
    if count == len(names):
        return NamedSeries(series, [names[rank] for rank in np.argsort(np.argsort(numbers))])

    column_of = {region.index: column for column, region in enumerate(atlas.regions)}
    if not (numbered and set(numbers) <= column_of.keys() and count >= LEAST_SHARE_OF_ATLAS * len(names)):
        raise InputError(f"{path}: it has {count} regions, but atlas {atlas.name} has {len(names)}.")
    whole = np.full((len(series), len(names)), np.nan)  # the tool left out the regions that had no voxels
    whole[:, [column_of[number] for number in numbers]] = series
    return NamedSeries(whole, names)


def _numbers(labels: list[str]) -> list[int] | None:
    numbers = [as_number(_AFNI_PREFIX.sub("", label)) for label in labels]
    whole = [int(number) for number in numbers if number is not None and number.is_integer()]
    return whole if len(set(whole)) == len(labels) else None
