import re

import numpy as np
import pandas as pd

import fbnapp
from fbnapp.regions import Region
from fbnapp.reports.sections.denoising import denoising


def test_motion_that_joins_neighbours_shows_as_a_dependence_on_distance():
    """Simulated regions lie on a line, and motion mixes each with the next."""
    rng, motion = np.random.default_rng(0), np.linspace(0.05, 0.5, 40)
    noise = rng.normal(size=(40, 200, 9))
    scans = [own[:, :-1] + moved * own[:, 1:] for own, moved in zip(noise, motion, strict=True)]
    people = pd.DataFrame({"diagnosis": ["patient", "control"] * 20, "mean_fd": motion})
    results = fbnapp.analyse(fbnapp.Study(scans, people, tr=2), models=["multiview"], n_permutations=0, cv_repeats=1)
    assert "give the participant level the atlas's image" in next(denoising(results)).lines[0]

    results.regions = [Region(index, str(index), x=10.0 * index, y=0, z=0) for index in range(8)]
    text, picture = denoising(results)
    first, second = np.triu_indices(8, 1)
    edges = pd.DataFrame([np.corrcoef(scan.T)[first, second] for scan in scans])
    with_motion = edges.corrwith(people["mean_fd"])
    expected = with_motion.abs().median(), with_motion.corr(pd.Series(second - first), "spearman")
    np.testing.assert_allclose(list(map(float, re.findall(r"is (-?0\.\d\d)", text.lines[0]))), expected, atol=0.006)
    assert expected[1] < -0.3
    assert len(picture.figure.axes) == 2
