"""The sentences that describe each network in a methods text. Citations are ``[@key]``."""

from collections.abc import Iterable

from fbnapp.errors import listing
from fbnapp.networks.fusion import DRAFT_ROUNDS
from fbnapp.networks.settings import Networks
from fbnapp.networks.views import VIEWS

DRAFTS = (
    f"In tuning, the fusion's settings were compared after {DRAFT_ROUNDS} rounds of its updates, and the chosen ones "
    "were then run in full. The defaults stood in any fold where that left nobody a network."
)


def describe_views(settings: Networks, names: Iterable[str] = ()) -> str:
    """Describe some views as they enter fusion: by default, all that are fused."""

    def describe(name: str) -> str:
        view, value = VIEWS[name], settings.value_for(name)
        return f"{view.title} (" + (
            f"λ = {value:g})" if view.penalised else f"the weakest {value:g}% of edges dropped)"
        )

    return f"Each network was estimated by {listing(map(describe, names or settings.views))}."


def describe_fusion(settings: Networks) -> str:
    """Describe the joint embedding. This follows :func:`describe_views`."""
    alpha = f"{settings.fusion_alpha:g}" if settings.fusion_alpha else "10 (n/116)^(4/3) for n regions"
    output = "inner products" if settings.fusion_output == "product" else "correlations"
    return (
        f"These views were fused by joint embedding [@wang2023] with α = {alpha} and a rank of at most "
        f"{settings.fusion_rank}; the fused network holds the {output} of the embedded regions."
    )


def describe_coactivity(settings: Networks) -> str:
    """Describe multi-scale co-activity."""
    return (
        f"Multi-scale co-activity [@zhang2019] took a region as active at {settings.coactivity_eta:g} SD above its "
        "mean, and measured the share of pairs of kept frames with both regions active, at lags of "
        f"{listing(map(lag_text, settings.coactivity_intervals))} steps of about 2 s."
    )


def lag_text(interval: tuple[int, int]) -> str:
    """Put an interval of lags into words."""
    return " to ".join(map(str, dict.fromkeys(interval)))
