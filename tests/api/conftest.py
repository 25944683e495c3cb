import numpy as np
import pandas as pd
import pytest

from tests.support import fbnapp, simulated_scan, write_xcpd


@pytest.fixture(scope="session")
def cohort():
    """40 simulated people at two sites, whose patients couple the regions R1 and R6: (table, scans)."""
    rng, patient = np.random.default_rng(0), np.arange(40) % 2
    people = pd.DataFrame(
        {
            "participant_id": [f"sub-{number:02d}" for number in range(1, 41)],
            "diagnosis": np.where(patient, "ASD", "control"),
            "site": np.repeat(["A", "B"], 20),
            "age": rng.integers(20, 60, 40),
        }
    )
    return people, [simulated_scan(rng, coupling=3 * code).round(4) for code in patient]


@pytest.fixture(scope="session")
def folders(cohort, tmp_path_factory):
    """The same people through the participant level: (input, output)."""
    data, output = (tmp_path_factory.mktemp(name) for name in ("data", "out"))
    fbnapp(write_xcpd(data, *cohort), output, "participant")
    return data, output
