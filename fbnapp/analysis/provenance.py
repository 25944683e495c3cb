"""How a study's time series were made."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any, Literal, Self

from fbnapp import __version__
from fbnapp.config import Signals
from fbnapp.networks.settings import Networks
from fbnapp.options import as_typed, flag

METHOD_VERSION = 2
"""Raise this when a change to the code changes a stored number."""

PER_PARTICIPANT = ("tr", "table_layout")
"""Settings that describe the input, and so may differ between participants."""


@dataclass(frozen=True)
class RunRecord:
    """What became of one run."""

    source: str
    entities: dict[str, str]
    status: Literal["done", "excluded", "failed"]
    reason: str | None = None
    tr: float | None = None
    frames: int = 0
    censored_frames: int = 0
    dummy_frames: int = 0
    degrees_of_freedom: int | None = None
    mean_fd: float | None = None
    missing_regions: list[str] = field(default_factory=list)
    denoising: str | None = None
    """What fbnapp or, for tables, the pipeline before it did. ``None`` if that is unknown."""
    numbered_regions: bool = False
    """Whether its table gave each region the atlas's number, so that an absent number is a missing region."""
    breathing_rate: float | None = None
    """In breaths a minute, if the unfiltered motion estimates of a fast scan peak there."""
    motion_spectrum: list[float] = field(default_factory=list)
    """What shows that peak. It is kept here because an excluded run has no other file."""


@dataclass(frozen=True)
class Provenance:
    """Everything besides its inputs that a scan's results depend on."""

    atlas: str
    atlas_fingerprint: str | None
    from_images: bool
    signals: Signals
    networks: Networks
    method_version: int = METHOD_VERSION
    pipeline: str | None = None
    """The program that made the input, if that is known."""
    atlas_form: str | None = None
    """What the regions were, if they were maps or spheres."""

    def settings(self) -> dict[str, Any]:
        """Return the settings by name."""
        return vars(self.signals) | vars(self.networks)

    def differences(self, other: Self, ignore: Collection[str] = ()) -> list[str]:
        """Say how the other differs, as in ``--fd-thresh 0.5 against 0.2``. The method version does not count."""
        mine, theirs = self.settings(), other.settings()
        found = differing_settings({name: value for name, value in mine.items() if name not in ignore}, theirs)
        fingerprints = {self.atlas_fingerprint, other.atlas_fingerprint} - {None}
        if self.atlas != other.atlas:
            found.append(f"atlas {self.atlas} against {other.atlas}")
        elif self.atlas_form and other.atlas_form and self.atlas_form != other.atlas_form:
            found.append(f"{self.atlas_form} against {other.atlas_form}")
        elif len(fingerprints) > 1:
            found.append(f"two different atlases called {self.atlas}")
        return found


@cache
def software_versions() -> dict[str, str]:
    """Return the versions of fbnapp and of the libraries that its numbers depend on."""
    return {"fbnapp": __version__} | {
        name: version(name) for name in ("nipype", "nibabel", "numpy", "scipy", "scikit-learn")
    }


def differing_settings(these: dict[str, Any], those: dict[str, Any]) -> list[str]:
    """Describe the settings that both have, with different values."""
    these, those = (json.loads(json.dumps(settings, default=str)) for settings in (these, those))
    return [
        f"{flag(name)} {as_typed(value) or 'unset'} against {as_typed(those[name]) or 'unset'}"
        for name, value in these.items()
        if those.get(name, value) != value
    ]
