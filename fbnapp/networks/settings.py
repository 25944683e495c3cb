"""The settings of the views, their fusion, and co-activity. Each field is a command-line option."""

from dataclasses import dataclass

from fbnapp.networks import coactivation, fusion
from fbnapp.networks.views import VIEWS
from fbnapp.options import AMOUNT, COUNT, PERCENT, POSITIVE, Number, lag_interval, option


def _dropped(view: str) -> float:
    text = f"weakest edges of {VIEWS[view].title} to drop before fusion"
    return option(VIEWS[view].default, text, parse=PERCENT, metavar="PERCENT")


@dataclass(frozen=True)
class Networks:
    """The views, their fusion, and co-activity."""

    views: tuple[str, ...] = option(tuple(VIEWS), "two or more views to fuse", choices=VIEWS)
    pearson_threshold: float = _dropped("pearson")
    sparse_lambda: float = option(
        VIEWS["sparse"].default, "penalty of the sparse view", parse=Number(float, 0.001), metavar="LAMBDA"
    )
    mutual_information_threshold: float = _dropped("mutual-information")
    high_order_threshold: float = _dropped("high-order")
    fusion_alpha: float | None = option(
        None, "penalty of the joint embedding; by default 10 (regions / 116)^(4/3)", parse=POSITIVE, metavar="ALPHA"
    )
    fusion_rank: int = option(fusion.RANK, "most dimensions of the joint embedding", parse=COUNT, metavar="R")
    fusion_output: str = option(fusion.OUTPUTS[0], "how the embedding becomes a network", choices=fusion.OUTPUTS)
    coactivity_eta: float = option(
        coactivation.ETA, "standard deviations above its mean at which a region is active", parse=AMOUNT, metavar="ETA"
    )
    coactivity_intervals: tuple[tuple[int, int], ...] = option(
        coactivation.INTERVALS, "lags, in steps of about 2 s", parse=lag_interval, metavar="FIRST-LAST"
    )

    @staticmethod
    def setting_of(view: str) -> str:
        """Return the name of a view's setting."""
        return view.replace("-", "_") + ("_lambda" if VIEWS[view].penalised else "_threshold")

    def value_for(self, view: str) -> float:
        """Return a view's setting: its default, if it has no option."""
        return float(getattr(self, self.setting_of(view), VIEWS[view].default))
