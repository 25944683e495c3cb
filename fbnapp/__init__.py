"""Classify patients and controls from resting-state functional brain networks.

study = fbnapp.load("out", participants="data/participants.tsv")
results = fbnapp.analyse(study, label_column="diagnosis", positive_class="ASD")
results.save("out/group/mine")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_HOMES = {
    "Columns": "fbnapp.networks.features",
    "Edges": "fbnapp.networks.features",
    "FeatureKind": "fbnapp.networks.features",
    "InputError": "fbnapp.errors",
    "Model": "fbnapp.learning.catalog",
    "Results": "fbnapp.workflows.group.results",
    "Study": "fbnapp.analysis.study",
    "analyse": "fbnapp.workflows.group.results",
    "load": "fbnapp.workflows.group.loading",
    "load_results": "fbnapp.workflows.group.results",
}
__all__ = [
    "Columns",
    "Edges",
    "FeatureKind",
    "InputError",
    "Model",
    "Results",
    "Study",
    "analyse",
    "load",
    "load_results",
]

if TYPE_CHECKING:
    from fbnapp.analysis.study import Study
    from fbnapp.errors import InputError
    from fbnapp.learning.catalog import Model
    from fbnapp.networks.features import Columns, Edges, FeatureKind
    from fbnapp.workflows.group.loading import load
    from fbnapp.workflows.group.results import Results, analyse, load_results


def __getattr__(name: str) -> Any:
    """Import each name when it is first used, so that the commands start at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fbnapp' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
