"""The Schaefer atlases that TemplateFlow distributes."""

import os
import re
from pathlib import Path

from platformdirs import user_cache_dir

from fbnapp.errors import InputError

SIZES = (100, 200, 300, 400, 500, 600, 800, 1000)
SCHAEFER_NAMES = {
    f"Schaefer{size}{ending}": f"{size}Parcels{networks}Networks"
    for ending, networks in (("", 7), ("x17", 17))
    for size in SIZES
}
_SPACES = ("MNI152NLin2009cAsym", "MNI152NLin6Asym")


def schaefer_name(spec: str) -> str | None:
    """Return the name of the Schaefer atlas that is meant, if one is."""
    match = re.fullmatch(r"(?i)schaefer(?:2018)?[_-]?(\d+)(?:parcels)?(?:[x_]?(1?7)(?:networks)?)?", spec)
    name = match and f"Schaefer{match[1]}{'x17' if match[2] == '17' else ''}"
    return name if name in SCHAEFER_NAMES else None


def home() -> Path:
    """Return TemplateFlow's folder, as its client finds it. Asking the client would make it write there."""
    return Path(os.environ.get("TEMPLATEFLOW_HOME", user_cache_dir("templateflow")))


def schaefer_images(name: str, fetch: bool) -> list[Path]:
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
            query = {"atlas": "Schaefer2018", "desc": SCHAEFER_NAMES[name], "suffix": "dseg"}
            api.get(space, resolution=2, **query)
            api.get(space, extension=".tsv", **query)
    except Exception as error:
        raise InputError(advice) from error
    if not _present(name):
        raise InputError(advice)


def _present(name: str) -> list[Path]:
    """Return the images, unless an interrupted download has left the first without its names."""
    images, tables = (_fetched(name, extension) for extension in (".nii.gz", ".tsv"))
    return images if images and images[0].parent in [table.parent for table in tables] else []


def _fetched(name: str, extension: str) -> list[Path]:
    pattern = f"*_atlas-Schaefer2018_desc-{SCHAEFER_NAMES[name]}_dseg{extension}"
    paths = [path for space in _SPACES for path in sorted((home() / f"tpl-{space}").glob(pattern))]
    return [path for path in paths if path.exists() and path.stat().st_size]  # empty files are placeholders
