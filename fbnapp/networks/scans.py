"""The one way from a scan and settings to networks, for both levels."""

from collections.abc import Callable

import numpy as np

from fbnapp.arrays import Array, Network, Series
from fbnapp.networks.coactivation import coactivity
from fbnapp.networks.fusion import fuse
from fbnapp.networks.settings import Networks
from fbnapp.networks.views import VIEWS


class ScanNetworks:
    """Computes a scan's networks, each once. They are rounded as in storage, so a stored one can stand in."""

    def __init__(
        self, runs: list[Series], tr: float | None, stored: Callable[[str, Networks], Network | None] = lambda *_: None
    ) -> None:
        self.runs, self.tr, self.stored = [run.view() for run in runs], tr, stored
        for run in self.runs:
            run.flags.writeable = False  # every kind of feature reads the same arrays
        self._views: dict[tuple[str, float | None], Network] = {}
        self._parts: dict[tuple[int, ...], ScanNetworks] = {}

    def view(self, name: str, settings: Networks) -> Network:
        """Return a view before thresholding."""
        view, value = VIEWS[name], settings.value_for(name)
        key = name, value if view.penalised else None
        if key not in self._views:
            stored = self.stored(name, settings)
            self._views[key] = view.estimate(self.runs, value).astype(np.float32) if stored is None else stored
        return self._views[key]

    def thresholded(self, name: str, settings: Networks) -> Network:
        """Return a view as it enters fusion."""
        return VIEWS[name].threshold(self.view(name, settings).astype(float), settings.value_for(name))

    def fused(self, settings: Networks, draft: bool = False) -> Network:
        """Return the fused network, or raise :class:`NoComponentError`."""
        if not draft and (stored := self.stored("fused", settings)) is not None:
            return stored
        views = [self.thresholded(name, settings) for name in settings.views]
        fused = fuse(views, settings.fusion_alpha, settings.fusion_rank, settings.fusion_output, draft)
        return fused.astype(np.float32)

    def coactivity(self, settings: Networks) -> Array:
        """Return the co-activity tensor."""
        return coactivity(self.runs, self.tr, settings.coactivity_eta, settings.coactivity_intervals).astype(np.float32)

    @property
    def regions(self) -> int:
        """The number of regions."""
        return int(self.runs[0].shape[1])

    def without(self, regions: tuple[int, ...]) -> "ScanNetworks":
        """Return the scan as if its atlas lacked these regions."""
        if regions and regions not in self._parts:
            self._parts[regions] = ScanNetworks([np.delete(run, regions, axis=1) for run in self.runs], self.tr)
        return self._parts[regions] if regions else self

    def blanked(self, regions: tuple[int, ...]) -> "ScanNetworks":
        """Return the scan as if these regions were missing in it."""
        missing = np.isin(np.arange(self.regions), regions)
        return ScanNetworks([np.where(missing, np.nan, run) for run in self.runs], self.tr) if regions else self


def common_tr(trs: list[float | None]) -> float | None:
    """Return the TR that sets a scan's lags: its runs' median, if all are known."""
    return None if None in trs else float(np.median(np.array(trs)))
