"""The tests of connections, against least squares one connection at a time, and against bctpy."""

import numpy as np
import pytest
from bct import get_components
from scipy import stats

from fbnapp.learning import group_tests
from fbnapp.learning.corrections import corrected
from fbnapp.learning.design import Design
from fbnapp.learning.group_tests import GroupTests
from fbnapp.learning.targets import Number
from fbnapp.networks.matrices import from_upper_triangle, upper_triangle

PEOPLE = 60


def simulated(kind, columns=15, seed=0):
    """The label follows age, and so do the measures. Some people lack some of them."""
    rng = np.random.default_rng(seed)
    age, site = rng.normal(size=PEOPLE), np.arange(PEOPLE) % 3
    latent = age + rng.normal(size=PEOPLE)
    design = Design.of(1e3 + latent, target=Number("y")) if kind == "number" else None
    design = design or Design.of(np.digitize(latent, [0.3] if kind == "two" else [-0.6, 0.6]))
    measures = rng.normal(size=(PEOPLE, columns)) + age[:, None] + np.outer(latent, rng.normal(0, 0.5, columns))
    measures[[3, 17], :4] = measures[site == 2, 3:6] = np.nan
    return measures, design, np.column_stack([np.eye(3)[site], age, 2 * age])


def least_squares(design_matrix, values):
    slopes, _, rank, _ = np.linalg.lstsq(design_matrix, values)
    return slopes, np.sum((values - design_matrix @ slopes) ** 2), len(values) - rank


@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_the_statistics_are_those_of_least_squares(kind):
    measures, design, basis = simulated(kind)
    tests = GroupTests(measures, design, basis)
    for column, values in enumerate(measures.T):
        rows = ~np.isnan(values)
        _, without, freedom_without = least_squares(basis[rows], values[rows])
        slopes, error, freedom = least_squares(np.hstack([basis, design.responses])[rows], values[rows])
        f = (without - error) / (freedom_without - freedom) / (error / freedom)
        expected = {
            "two": (np.sign(slopes[-1]) * np.sqrt(f), slopes[-1] / np.sqrt(error / freedom)),
            "number": (np.sign(slopes[-1]) * np.sqrt(f), np.sign(slopes[-1]) * np.sqrt(1 - error / without)),
            "three": (f, 1 - error / without),
        }
        assert (tests.statistic[column], tests.effect_size[column]) == pytest.approx(expected[kind], rel=1e-6)
        assert tests.p_value[column] == pytest.approx(stats.f.sf(f, freedom_without - freedom, freedom), rel=1e-5)


def test_what_cannot_be_tested_has_no_p_value():
    measures, design, basis = simulated("two")
    measures[:, 7], measures[design.labels == 1, 8], measures[:, 9] = 0.3, np.nan, np.nan
    found = corrected(GroupTests(measures, design, basis), 19, seed=0)
    assert (
        np.flatnonzero(np.isnan(found.q_fdr)).tolist() == np.flatnonzero(np.isnan(found.p_fwer)).tolist() == [7, 8, 9]
    )
    given_away = GroupTests(measures, design, np.column_stack([basis, design.labels]))
    assert np.isnan(corrected(given_away, 19, seed=0, regions=6)).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_components_are_bctpys_for_each_sign(seed):
    measures, design, basis = simulated("two", columns=435, seed=seed)
    measures[:, np.arange(435) % 6 > 0] = np.random.default_rng(seed).normal(size=(PEOPLE, 362))
    tests = GroupTests(measures, design, basis)
    found, expected = corrected(tests, 0, seed, regions=30).component, set()
    for sign in (1, -1):
        passed = (tests.p_value < 0.001) & (sign * tests.statistic > 0)
        of_region = get_components(from_upper_triangle(passed.astype(float)))[0]
        of_edge = upper_triangle(np.tile(of_region, (30, 1)))
        expected |= {frozenset(np.flatnonzero(passed & (of_edge == code))) for code in of_edge[passed]}
    ours = [frozenset(np.flatnonzero(found == code)) for code in range(1, int(np.nanmax(found)) + 1)]
    assert set(ours) == expected
    assert len(ours) > 3
    assert list(map(len, ours)) == sorted(map(len, ours), reverse=True)


@pytest.mark.parametrize("kind", ["two", "three"])
def test_a_block_of_permutations_equals_testing_each_drawn_label(kind, monkeypatch):
    measures, design, basis = simulated(kind)
    tests = GroupTests(measures[:, 6:], design, basis)
    (together,) = tests.null(5, seed=0)
    drawn = tests.projection.flipped(tests.label, design.families, 5, np.random.default_rng([0, 4]))
    for number, strengths in enumerate(together.strength):
        for values, strength in zip(measures[:, 6:].T, strengths, strict=True):
            _, without, _ = least_squares(basis, values)
            _, error, freedom = least_squares(np.hstack([basis, drawn[:, number]]), values)
            assert strength == pytest.approx((without - error) / drawn.shape[2] / (error / freedom), abs=1e-3)
    monkeypatch.setattr(group_tests, "_STATISTICS_AT_ONCE", 130)
    np.testing.assert_allclose(np.vstack([own.strength for own in tests.null(5, 0)]), together.strength, atol=1e-4)


def test_a_small_and_noisy_class_gives_no_false_discoveries():
    rng, labels = np.random.default_rng(0), (np.arange(100) < 20).astype(int)
    plain, cautious = [], []
    for _ in range(100):
        tests = GroupTests(
            rng.normal(size=(100, 400)) * (1 + labels[:, None] / 2), Design.of(labels), np.ones((100, 1))
        )
        plain.append(stats.false_discovery_control(tests.p_value).min() < 0.05)
        cautious.append(corrected(tests, 0, 0).q_fdr.min() < 0.05)
    assert np.mean(plain) > 0.3
    assert np.mean(cautious) <= 0.05


@pytest.mark.parametrize("kind", ["two", "three", "number"])
def test_with_equal_noise_q_is_benjamini_and_hochbergs(kind):
    measures, design, basis = simulated(kind, columns=300)
    tests = GroupTests(measures, design, basis)
    np.testing.assert_allclose(corrected(tests, 0, 0).q_fdr, stats.false_discovery_control(tests.p_value))


def test_twins_count_once():
    rng = np.random.default_rng(0)
    measures, labels, twice = rng.normal(size=(40, 200)), np.arange(40) % 2, np.repeat(np.arange(40), 2)
    single = GroupTests(measures, Design.of(labels), np.ones((40, 1)))
    twins = GroupTests(measures[twice], Design.of(labels[twice], families=twice), np.ones((80, 1)))
    np.testing.assert_allclose(twins.p_value, single.p_value, atol=0.01)
    np.testing.assert_allclose(corrected(twins, 999, 0).p_fwer, corrected(single, 999, 0).p_fwer, atol=0.05)
