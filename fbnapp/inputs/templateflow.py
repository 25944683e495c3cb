"""The Schaefer and DiFuMo atlases that TemplateFlow distributes."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_dir

from fbnapp.errors import InputError


class _Entities(NamedTuple):
    """What sets an atlas's files apart from the template's others."""

    atlas: str
    desc: str
    suffix: str


NAMES = {
    f"Schaefer{size}{ending}": _Entities("Schaefer2018", f"{size}Parcels{networks}Networks", "dseg")
    for ending, networks in (("", 7), ("x17", 17))
    for size in (100, 200, 300, 400, 500, 600, 800, 1000)
} | {f"DiFuMo{size}": _Entities("DiFuMo", f"{size}dimensions", "probseg") for size in (64, 128, 256, 512, 1024)}
_SPACES = ("MNI152NLin2009cAsym", "MNI152NLin6Asym")


def atlas_name(spec: str) -> str | None:
    """Return the name of the atlas that is meant, if one is."""
    name = None
    if match := re.fullmatch(r"(?i)schaefer(?:2018)?[_-]?(\d+)(?:parcels)?(?:[x_]?(1?7)(?:networks)?)?", spec):
        name = f"Schaefer{match[1]}{'x17' if match[2] == '17' else ''}"
    elif match := re.fullmatch(r"(?i)difumo[_-]?(\d+)(?:dimensions)?", spec):
        name = f"DiFuMo{match[1]}"
    return name if name in NAMES else None


def home() -> Path:
    """Return TemplateFlow's folder, as its client finds it. Asking the client would make it write there."""
    return Path(os.environ.get("TEMPLATEFLOW_HOME", user_cache_dir("templateflow")))


def images_of(name: str, fetch: bool) -> list[Path]:
    """Return the atlas's images. TemplateFlow's client writes as it loads, so it is only used if they are not here."""
    if fetch and not _present(name):
        download(name)
    return _present(name)


def download(name: str) -> None:
    """Fetch an atlas's images and label tables."""
    advice = (
        f"Atlas {name} is not in {home()} and could not be downloaded. On a machine with a network, run "
        f"`TEMPLATEFLOW_HOME=DIR fbnapp-fetch {name}`, then set TEMPLATEFLOW_HOME to that folder here."
    )
    try:
        from templateflow import api

        for space in _SPACES:
            api.get(space, resolution=2, **NAMES[name]._asdict())
            api.get(space, extension=".tsv", **NAMES[name]._asdict())
    except Exception as error:
        raise InputError(advice) from error
    if not _present(name):
        raise InputError(advice)


def _present(name: str) -> list[Path]:
    """Return the images, unless an interrupted download has left the first without its names."""
    images, tables = (_fetched(name, extension) for extension in (".nii.gz", ".tsv"))
    return images if images and images[0].parent in [table.parent for table in tables] else []


def _fetched(name: str, extension: str) -> list[Path]:
    atlas, desc, suffix = NAMES[name]
    pattern = f"*_atlas-{atlas}_desc-{desc}_{suffix}{extension}"
    paths = [path for space in _SPACES for path in sorted((home() / f"tpl-{space}").glob(pattern))]
    return [path for path in paths if path.exists() and path.stat().st_size]  # empty files are placeholders
