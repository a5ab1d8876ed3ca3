import subprocess
import sys
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure

import causalgauge as cg
from causalgauge.mechanisms.mechanism import Mechanism
from tests.report import samples


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


def test_analysis_is_a_graph_beside_its_intervals_in_data_units():
    figure = cg.plot(samples.shop())
    graph, intervals = figure.axes
    assert isinstance(figure, Figure)
    assert set(samples.shop().nodes) <= {text.get_text() for text in graph.texts}
    assert intervals.get_yticklabels()[0].get_text() == "price → sales"
    assert list(intervals.lines[0].get_xdata()) == [0.8, 1.25]


def test_series_add_strength_by_lag_and_kind_picks_one_part():
    assert len(cg.plot(samples.series()).axes) == 4
    assert titles(cg.plot(samples.series(), kind="lags")) == ["heart → breath", "breath → heart"]


def test_direction_shows_both_fits_their_residuals_and_the_votes():
    figure = cg.plot(samples.direction())
    assert figure.get_suptitle() == "altitude causes temperature."
    assert [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes] == [
        ("altitude", "temperature"),
        ("altitude", "residual"),
        ("temperature", "altitude"),
        ("temperature", "residual"),
        ("vote", ""),
    ]


def test_one_arrow_shows_its_mechanism_and_its_cut():
    figure = cg.plot(samples.shop(), arrow=("Price", "sales"))
    assert titles(figure)[:2] == ["The data and the mechanism", "With the arrow cut"]


@pytest.mark.parametrize("options", [{}, {"group": "unit"}, {"lags": 1}])
def test_undecided_link_is_drawn_both_ways_without_a_fit(options, monkeypatch):
    rng, unit = np.random.default_rng(0), np.arange(300) % 20
    x = rng.normal(size=300) + (unit if "group" in options else 0)
    table = {"x": x, "y": x + rng.normal(size=300)} | ({"unit": unit} if "group" in options else {})
    result = cg.analyze(table, n_jobs=1, **options)
    (link,) = result.arrows
    assert not link.directed
    monkeypatch.setattr(Mechanism, "__init__", lambda *_, **__: pytest.fail("The report fitted."))
    axes = cg.plot(result, arrow=(link.cause, link.effect)).axes
    assert [axes[first].get_xlabel()[0] for first in (0, 3)] == [link.cause, link.effect]


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        (samples.shop(), {"kind": "lags"}, "kind must be one of 'all', 'graph', 'strengths'"),
        (samples.shop(), {"arrow": ("sales", "price")}, "no arrow sales -> price"),
        (samples.exact(), {"arrow": ("a", "b")}, "no data to draw"),
        (samples.direction(), {"arrow": ("a", "b")}, "is for a result with arrows"),
        (cg.Strength.exact(1), {}, "nothing to draw"),
        ({"a": [1]}, {}, "dict is not a result"),
    ],
)
def test_what_cannot_be_drawn_is_refused(result, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.plot(result, **options)


def test_notebook_gets_a_picture_without_warnings_whatever_the_names():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure = cg.plot(samples.direction("$x^{$", "温度 \U00013000"), kind="votes")
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_page_needs_no_matplotlib_and_figures_no_pyplot(tmp_path, pytestconfig):
    script = f"""
import sys
import causalgauge as cg
from tests.report.samples import shop
cg.write_report(shop(), {str(tmp_path / "page.html")!r})
assert "matplotlib" not in sys.modules
cg.plot(shop())
assert "matplotlib.pyplot" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=pytestconfig.rootpath, capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, b""), done.stderr
