"""The robustness value, against Cinelli and Hazlett's closed form."""

import numpy as np
import pytest

import causalgauge as cg
from causalgauge.queries.sensitivity import robustness_value
from causalgauge.results.hidden import sensitivity_sentence

GRAPH = [("z", "x"), ("z", "y"), ("w", "y"), ("x", "y")]


def linear(draw, rows=1500):
    z, w, a, b = getattr(np.random.default_rng(0), draw)(size=(4, rows))
    x = z + a
    return {"z": z, "w": w, "x": x, "y": 0.6 * x + z + 0.3 * w + b}


def residuals(data, name, *inputs):
    design = np.column_stack([np.ones(len(data[name])), *(data[k] for k in inputs)])
    return data[name] - design @ np.linalg.lstsq(design, data[name])[0]


def partial_r2(data, a, b, *given):
    return np.corrcoef(residuals(data, a, *given), residuals(data, b, *given))[0, 1] ** 2


def arrow(data, graph, cause, effect):
    rows = cg.analyze(data, graph=graph).arrows
    return next(a for a in rows if (a.cause, a.effect) == (cause, effect))


@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential", "laplace"])
def test_linear_data_give_the_closed_form(draw):
    data = linear(draw)
    share = partial_r2(data, "x", "y", "z", "w")
    f2 = share / (1 - share)
    found = arrow(data, GRAPH, "x", "y")
    assert found.robustness == pytest.approx((np.sqrt(f2**2 + 4 * f2) - f2) / 2, abs=0.005)
    assert found.benchmark == "z"
    assert found.benchmark_effect == pytest.approx(partial_r2(data, "z", "y", "x", "w"), abs=0.005)
    assert found.benchmark_cause == pytest.approx(partial_r2(data, "z", "x", "w"), abs=0.005)


def test_a_hidden_cause_of_that_strength_does_explain_the_link_away():
    u, a, b = np.random.default_rng(0).normal(size=(3, 100_000))
    # u explains half of the cause, and half of what the cause leaves of the effect.
    share = np.corrcoef(u + a, u + b / 2**0.5)[0, 1] ** 2
    assert robustness_value(share) == pytest.approx(0.5, abs=0.01)


def test_a_curve_without_a_trend_is_robust_too():
    x, noise = np.random.default_rng(0).normal(size=(2, 800))
    found = arrow({"x": x, "y": x**2 + noise}, [("x", "y")], "x", "y")
    # The curve explains two thirds, for which the value is sqrt(3) - 1.
    assert found.robustness == pytest.approx(3**0.5 - 1, abs=0.04)
    assert "No other cause of 'y' is measured" in sensitivity_sentence("x", "y", found)


def test_the_sentence_sets_it_beside_the_strongest_measured_cause():
    found = arrow(linear("normal"), GRAPH, "x", "y")
    sentence = sensitivity_sentence("x", "y", found)
    assert f"{found.robustness:.0%} of the remaining variation in both 'x' and 'y'" in sentence
    assert f"'z', accounts for {found.benchmark_cause:.0%} in 'x'" in sentence
