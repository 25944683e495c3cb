"""The table of views, and the way from a scan to its fused network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from fbnapp.arrays import Network, Scan
from fbnapp.networks import fusion
from fbnapp.networks.correlation import high_order, pearson
from fbnapp.networks.information import mutual_information
from fbnapp.networks.lasso import PENALTY, sparse
from fbnapp.networks.matrices import drop_weakest

PERCENT_GRID = (0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 99)
PENALTY_GRID = tuple(2.0**power for power in range(-5, 6))


@dataclass(frozen=True)
class View:
    """One way to estimate a network. Its one setting makes it sparse for fusion."""

    function: Callable[..., Network]
    stat: str
    """Its ``stat`` entity in file names."""
    title: str
    default: float
    penalised: bool = False
    """Whether the setting is a penalty of the estimate. If not, it is the percentage of edges dropped afterwards."""

    @property
    def grid(self) -> tuple[float, ...]:
        """The settings that the fusion paper searches."""
        return PENALTY_GRID if self.penalised else PERCENT_GRID

    def estimate(self, scan: Scan, setting: float) -> Network:
        """Return the network before thresholding."""
        return self.function(scan, setting) if self.penalised else self.function(scan)

    def threshold(self, network: Network, setting: float) -> Network:
        """Return the estimate as it enters fusion."""
        return network if self.penalised else drop_weakest(network, setting)


VIEWS = {
    "pearson": View(pearson, "pearsoncorrelation", "Pearson correlation", 80),
    "sparse": View(sparse, "sparse", "sparse representation", PENALTY, penalised=True),
    "mutual-information": View(mutual_information, "mutualinformation", "mutual information", 50),
    "high-order": View(high_order, "highorder", "high-order correlation", 70),
}


def fused_network(
    scan: Scan,
    views: Mapping[str, float] | None = None,
    alpha: float | None = None,
    rank: int = fusion.RANK,
    output: str = fusion.OUTPUTS[0],
) -> Network:
    """Estimate, threshold and fuse a scan's views.

    Parameters
    ----------
    scan : (frames, regions), or a list of such runs
    views : dict, optional
        Two or more of ``"pearson"``, ``"sparse"``, ``"mutual-information"`` and ``"high-order"``, each with its
        setting: the penalty for ``"sparse"``, and otherwise the percentage of edges to drop. By default all four.
    alpha : float, optional
        The penalty, which prunes components. By default ``10 * (regions / 116) ** (4 / 3)``.
    rank : int
        The most components of the embedding.
    output : {"product", "correlation"}
        How the embedding becomes a network.

    Returns
    -------
    network : (regions, regions)
        Symmetric, with NaN for missing regions.

    References
    ----------
    Wang et al. (2023), https://doi.org/10.3390/jpm13020251
    """
    settings = views or {name: view.default for name, view in VIEWS.items()}
    networks = [VIEWS[name].threshold(VIEWS[name].estimate(scan, value), value) for name, value in settings.items()]
    return fusion.fuse(networks, alpha, rank, output)
