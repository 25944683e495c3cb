import numpy as np
import pytest

from fbnapp.learning.coverage import gap_covariates_needed
from fbnapp.signals.gaps import regions_to_drop


def flags(*gaps, people=200, regions=40):
    """Each gap is (how many people, which regions). No two gaps share a person."""
    missing, first = np.zeros((people, regions), bool), 0
    for count, columns in gaps:
        missing[first : first + count, list(columns)] = True
        first += count
    return missing


@pytest.mark.parametrize(
    ("missing", "dropped", "covariates"),
    [
        (flags(), [], 0),
        (flags((1, [3]), (2, [5, 6])), [5, 6], 1),
        (flags((2, range(20)), (3, [30])), [30], 1),
        (flags((60, range(25))), range(25), 0),
        (flags((100, range(35))), [], 17),
        (flags(*((2, [region]) for region in range(15))), [], 8),
    ],
    ids=["none", "few", "a cropped pair", "a cropped site", "too many", "scattered"],
)
def test_shared_gaps_are_dropped_while_that_is_cheap_and_the_rest_regressed_out(missing, dropped, covariates):
    found = regions_to_drop(missing)
    assert np.flatnonzero(found).tolist() == list(dropped)
    assert len(gap_covariates_needed(missing[:, ~found])) == covariates
