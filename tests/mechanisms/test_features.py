import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from causalgauge.mechanisms.features.terms import Factor, Inputs
from causalgauge.mechanisms.full.network import Network
from causalgauge.numerics.basis import normal_scores, spline_basis
from causalgauge.numerics.transform import normaliser
from tests.mechanisms.samples import candidates_of, column

NORMAL = np.random.default_rng(0).normal(size=1000)


@pytest.mark.parametrize("evenness", [0.0, 0.5])
@pytest.mark.parametrize("values", [NORMAL, np.exp(NORMAL), np.round(NORMAL)])
def test_spline_features_are_orthonormal_and_start_with_the_line(values, evenness):
    features = spline_basis(values, 10, evenness).expand(values)
    assert features.T @ features / len(values) == pytest.approx(np.eye(features.shape[1]), abs=1e-6)
    assert features[:, 0] == pytest.approx((values - values.mean()) / values.std())


def test_spline_slopes_are_the_derivatives_of_the_features():
    basis, points = spline_basis(NORMAL), np.array([-5.0, -1.01, 0.33, 2.2])
    differences = (basis.expand(points + 1e-7) - basis.expand(points)) / 1e-7
    assert basis.slopes(points) == pytest.approx(differences, abs=1e-4)


@pytest.mark.parametrize(
    "warp", [np.exp, lambda x: -np.exp(-4 * x), lambda x: x**3, lambda x: np.sinh(3 * x)]
)
def test_normaliser_undoes_a_warp_smoothly(warp):
    values = warp(np.sort(NORMAL))
    view = normaliser(values)
    assert np.corrcoef(view(values), normal_scores(values))[0, 1] > 0.995
    assert np.all(np.diff(view(values)) > 0)
    middle, step = values[300], 1e-7 * abs(values[300])
    rise = np.diff(view(np.array([middle - step, middle + step])))
    assert view.derivative(np.array([middle])) == pytest.approx(rise / (2 * step), rel=1e-4)


@pytest.mark.parametrize("values", [NORMAL, expit(NORMAL), NORMAL > 1])
def test_normaliser_leaves_a_tame_column_alone(values):
    assert normaliser(values.astype(float)).is_linear


@given(st.floats(-9, 9), st.floats(-1000, 1000))
def test_normaliser_ignores_units(exponent, offset):
    values = np.exp(NORMAL)
    moved = (values + offset) * 10**exponent
    assert normaliser(moved)(moved) == pytest.approx(normaliser(values)(values), abs=1e-6)


@pytest.mark.parametrize("cut", [(0,), (1,), (0, 2), (0, 1, 2)])
def test_crossing_rows_with_nodes_equals_building_every_combination(cut):
    rng = np.random.default_rng(1)
    values = [rng.normal(size=60), rng.integers(3, size=60) * 1.0, rng.lognormal(size=60)]
    kinds = ["continuous", "category", "continuous"]
    candidates = candidates_of(
        [column("x", v, kind) for v, kind in zip(values, kinds, strict=True)]
    )
    pool = candidates.main_effects(True, True) + candidates.interactions([], leading=True)
    lines = tuple(Factor.leading(k, p.smooth, 1) for k, p in enumerate(candidates.parents))
    network = Network(lines, rng.normal(size=(2, 6)), rng.normal(size=2))
    rows = Inputs({k: v[:4] for k, v in enumerate(values)}, 4)
    nodes = Inputs({k: values[k][10:15] for k in cut}, 5)
    pairs = rows.take(np.repeat(range(4), 5)).with_parents(nodes.take(np.tile(range(5), 4)))
    for term in [network, *(candidate.term for candidate in pool)]:
        design = term.design(pairs)
        coefficients = rng.normal(size=(1, len(design)))
        crossed = np.broadcast_to(term.crossed(coefficients, rows, nodes), (1, 4, 5))
        assert crossed.ravel() == pytest.approx((coefficients @ design).ravel())


def test_rounding_noise_in_the_values_makes_no_kink():
    rounded = NORMAL.round(1)
    noisy = np.where(np.arange(1000) % 2, rounded, rounded + 1e-15)
    assert spline_basis(noisy).roughness == pytest.approx(spline_basis(rounded).roughness)
