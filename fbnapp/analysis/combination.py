"""The primary model on several atlases. It takes the mean of their kernels, with one atlas in memory at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fbnapp.analysis import terms
from fbnapp.analysis.fitted import FittedModel
from fbnapp.analysis.setups import OtherKernels, Setup
from fbnapp.arrays import Array
from fbnapp.learning.adjustment import Regression
from fbnapp.learning.ridge import RidgeModel, kernel_of, weights_of
from fbnapp.learning.shift import Spread

_KEPT_MB = 250
"""Features are needed once for the kernel and once for the weights. Up to this much are kept in between."""


class Combination:
    """One model's setup in each atlas."""

    def __init__(self, lead: Setup) -> None:
        self.lead, cohorts = lead, lead.cohort.other_atlases
        self.others = {
            name: replace(
                lead, cohort=cohort, store=lead.store.of(cohort.sessions, cohort.region_names, _KEPT_MB / len(cohorts))
            )
            for name, cohort in cohorts.items()
        }

    def gaps(self) -> list[Array]:
        """Return each atlas's covariates of missing regions, the lead's first."""
        return [
            terms.gap_values(own.cohort, own.nuisance, own.recipe.kept) for own in (self.lead, *self.others.values())
        ]

    def setup(self, with_each: Callable[[str, Setup, Array], None]) -> Setup:
        """Return the lead's setup with the other kernels. On the way, hand each other atlas to ``with_each``."""
        total = np.zeros((len(self.lead.cohort.subjects),) * 2)
        for name, setup in self.others.items():
            features = setup.features({})
            total += kernel_of(features)
            with_each(name, setup, features)
            del features  # before the next are made
        return replace(self.lead, others=OtherKernels(total, len(self.others), np.hstack(self.gaps()[1:])))

    def completed(self, model: FittedModel, dual: Array) -> FittedModel:
        """Give the fitted model a part for each other atlas, with its weights and the slopes of its gaps."""
        whole, parts, start = model.predictor, {}, len(model.nuisance)
        assert isinstance(whole, RidgeModel)
        for name, setup in self.others.items():
            gaps = [term for term in setup.nuisance if term.source == "gaps"]
            weights = weights_of(setup.features({}), dual) / (1 + len(self.others))
            regression = _columns_of(whole.regression, start, start + len(gaps))
            start += len(gaps)
            parts[name] = replace(
                model,
                training=replace(
                    model.training,
                    provenance=setup.cohort.provenance,
                    regions=setup.cohort.region_names,
                    signatures=None,
                ),
                recipe=setup.recipe,
                nuisance=gaps,
                predictor=RidgeModel(weights, regression, np.zeros_like(whole.threshold)),
                spread=Spread(np.empty(0), np.empty(0)),  # distances are measured in the lead atlas
                calibration=None,
            )
        own = _columns_of(whole.regression, 0, len(model.nuisance))
        own.slopes[0] = whole.regression.slopes[0]
        return replace(model, predictor=replace(whole, regression=own), other_atlases=parts)


def _columns_of(regression: Regression, start: int, end: int) -> Regression:
    """Return the part of a regression that some of its covariates give, with no intercept."""
    slopes = np.vstack([np.zeros_like(regression.slopes[:1]), regression.slopes[1 + start : 1 + end]])
    return Regression(regression.low[start:end], regression.high[start:end], slopes)
