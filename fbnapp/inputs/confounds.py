"""Read what denoising needs from one of fMRIPrep's confounds files."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fbnapp.arrays import Array
from fbnapp.errors import InputError
from fbnapp.inputs.files import read_json
from fbnapp.inputs.grids import read_columns
from fbnapp.signals.motion import as_sampled, notch_filtered
from fbnapp.signals.nuisance import DISPLACEMENT, term, with_motion
from fbnapp.signals.strategies import MOTION, Strategy

_BEFORE_1_2 = {"X": "trans_x", "Y": "trans_y", "Z": "trans_z", "CSF": "csf"}
_NARROWEST_BAND = 0.5  # in breaths a minute
_COMPCOR_PREFIXES = {"WM": "w_comp_cor", "CSF": "c_comp_cor"}


class Confounds:
    """A confounds table, under today's column names."""

    def __init__(self, path: Path, sidecar: Path | None = None) -> None:
        self.path = path
        self.sidecar = sidecar
        self.columns = {_modern(name): values for name, values in read_columns(path).items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def non_steady_frames(self) -> int:
        """Count the leading frames that fMRIPrep marked as not yet steady."""
        marked = np.zeros(len(self) + 1, bool)  # one more, so that argmin always finds an unmarked frame
        for name in self._starting("non_steady_state_outlier"):
            marked[:-1] |= self.columns[name] > 0
        return int(marked.argmin())

    def motion(self) -> Array | None:
        """Return the six motion estimates (frames, 6), if every frame has them."""
        motion = np.column_stack([self.columns.get(name, np.full(len(self), np.nan)) for name in MOTION])
        return motion if np.isfinite(motion).all() else None

    def filter_motion(self, band: Sequence[float], tr: float) -> None:
        """Remove a band from the motion estimates, and so from the displacement and the regressors."""
        if (motion := self.motion()) is None:
            raise InputError(f"{self.path}: --motion-filter needs all six motion estimates in every frame.")
        low, high = as_sampled(band, tr)
        if high - low < _NARROWEST_BAND:
            raise InputError(
                f"{self.path}: at a TR of {tr:g} s, both edges of --motion-filter appear near {low:.3g} breaths a "
                "minute, which leaves no band to remove. Choose another."
            )
        self.columns = with_motion(self.columns, notch_filtered(motion, tr, band))

    def displacement(self, required: bool) -> Array:
        """Return the framewise displacement in mm. It is NaN where unknown, as in the first frame."""
        if required or DISPLACEMENT in self.columns:
            return self._column(DISPLACEMENT, "Turn censoring off with --fd-thresh 0.")
        return np.full(len(self), np.nan)

    def regressors(self, strategy: Strategy) -> Array:
        """Return (frames, regressors)."""
        names = [*strategy.columns, *(self._starting("cosine") if strategy.cosines else ())]
        if strategy.compcor:
            metadata = read_json(self.sidecar) if self.sidecar else {}
            names += [name for mask in _COMPCOR_PREFIXES for name in self._compcor(mask, metadata)[: strategy.compcor]]
        columns = [self._column(name, "Choose another --denoise-strategy.") for name in names]
        return np.column_stack(columns) if columns else np.empty((len(self), 0))

    def _column(self, name: str, advice: str) -> Array:
        try:
            return term(name, self.columns)
        except KeyError as lacking:
            raise InputError(f"{self.path}: it has no values for {lacking}. {advice}") from None

    def _compcor(self, mask: str, metadata: dict[str, Any]) -> list[str]:
        """Return a mask's components, the strongest first. Before version 21 only the sidecar tells their masks."""
        described = [
            name
            for name, details in metadata.items()
            if name in self.columns and isinstance(details, dict) and details.get("Mask") == mask
        ]
        names = described or self._starting(_COMPCOR_PREFIXES[mask])
        if not names:
            raise InputError(
                f"{self.path}: neither it nor its JSON sidecar names aCompCor components of the {mask} mask. "
                "Choose another --denoise-strategy."
            )
        return sorted(names, key=lambda name: (len(name), name))

    def _starting(self, prefix: str) -> list[str]:
        return [name for name in self.columns if name.startswith(prefix)]


def _modern(name: str) -> str:
    return _BEFORE_1_2.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])| ", "_", name).lower()
