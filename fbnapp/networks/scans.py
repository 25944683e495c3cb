"""The one way from a scan and settings to networks and features, for both levels."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fbnapp.arrays import Array, Network, Series
from fbnapp.networks import (
    VIEWS,
    coactivity,
    coactivity_features,
    fuse,
    ledoit_wolf,
    multiview_features,
    upper_triangle,
)
from fbnapp.networks.fusion import ELEMENTWISE, NoComponentError
from fbnapp.networks.settings import Networks


@dataclass(frozen=True)
class Recipe:
    """Which features to make."""

    kinds: tuple[str, ...]
    settings: Networks
    thresholded: bool = False
    """Whether a view is taken as it enters fusion."""
    dropped: tuple[int, ...] = ()
    """The columns of the regions that are left out."""

    def changed(self, choices: dict[str, float]) -> "Recipe":
        """Return the recipe with the network settings among these choices."""
        changes: dict[str, Any] = {name: value for name, value in choices.items() if hasattr(self.settings, name)}
        thresholded = any(kind in VIEWS and Networks.setting_of(kind) in changes for kind in self.kinds)
        return replace(self, settings=replace(self.settings, **changes), thresholded=self.thresholded or thresholded)


class ScanNetworks:
    """Computes a scan's networks, each once. They are rounded as in storage, so a stored one can stand in."""

    def __init__(
        self, runs: list[Series], tr: float | None, stored: Callable[[str, Networks], Network | None] = lambda *_: None
    ) -> None:
        self.runs, self.tr, self.stored = runs, tr, stored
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

    def fused(self, settings: Networks) -> Network:
        """Return the fused network, or raise :class:`NoComponentError`."""
        if (stored := self.stored("fused", settings)) is not None:
            return stored
        views = [self.thresholded(name, settings) for name in settings.views]
        return fuse(views, settings.fusion_alpha, settings.fusion_rank, settings.fusion_output).astype(np.float32)

    def coactivity(self, settings: Networks) -> Array:
        """Return the co-activity tensor."""
        return coactivity(self.runs, self.tr, settings.coactivity_eta, settings.coactivity_intervals).astype(np.float32)

    def features(self, recipe: Recipe) -> Array:
        """Return a recipe's feature vector. It is NaN for missing regions, or if fusion kept no component."""
        scan = self._without(recipe.dropped) if recipe.dropped else self
        return np.concatenate([scan._features(kind, recipe) for kind in recipe.kinds], dtype=np.float32)

    def _without(self, regions: tuple[int, ...]) -> "ScanNetworks":
        if regions not in self._parts:
            self._parts[regions] = ScanNetworks([np.delete(run, regions, axis=1) for run in self.runs], self.tr)
        return self._parts[regions]

    def _features(self, kind: str, recipe: Recipe) -> Array:
        settings = recipe.settings
        match kind:
            case "multiview":
                return multiview_features(self.runs, self.tr)
            case "covariance":
                return upper_triangle(ledoit_wolf(self.runs), diagonal=True)
            case "coactivity":
                return coactivity_features(self.coactivity(settings), settings.coactivity_intervals)
            case "distribution":
                return self.coactivity(settings).ravel()
            case "fused":
                with suppress(NoComponentError):
                    return upper_triangle(self.fused(settings))
                return upper_triangle(np.full((self.runs[0].shape[1],) * 2, np.nan))
            case _ if kind in ELEMENTWISE:
                return ELEMENTWISE[kind](
                    [upper_triangle(self.thresholded(v, settings)) for v in settings.views], axis=0
                )
            case _:
                return upper_triangle((self.thresholded if recipe.thresholded else self.view)(kind, settings))


def common_tr(trs: list[float | None]) -> float | None:
    """Return the TR that sets a scan's lags: its runs' median, if all are known."""
    return None if None in trs else float(np.median(np.array(trs)))
