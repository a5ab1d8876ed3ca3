"""No mark in a picture of data stands for fewer than five rows."""

import numpy as np
import pytest

import causalgauge as cg


def sample(rows, kind):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=rows)
    y = x + rng.normal(size=rows)
    return {
        "numbers": (x, y),
        "skewed": (np.exp(2 * x), np.exp(2 * y)),
        "counts": (rng.poisson(np.exp(1 + x / 2)), rng.poisson(np.exp(1 + y / 2))),
        "offset": (1e9 + x, 1e-9 * y),
    }[kind]


def figure_of(x, y, **options):
    result = cg.strengths(cg.fit({"x": x, "y": y}, [("x", "y")], lags=0))
    return cg.plot(result, arrow=("x", "y"), **options)


def tiles(axes):
    return [patch.get_xy() for patch in axes.patches if len(patch.get_xy()) == 5]


@pytest.mark.parametrize("kind", ["numbers", "skewed", "counts", "offset"])
@pytest.mark.parametrize("rows", [30, 600])
def test_tiles_and_bars_hold_five_rows_and_no_end_is_an_extreme(rows, kind):
    x, y = sample(rows, kind)
    data, cut, outcome = figure_of(x, y).axes
    held = []
    for corners in tiles(data):
        # Tiles are drawn a little smaller than their bins, by 0.3% of the axes on each side.
        place = (data.transScale + data.transLimits).transform
        (left, bottom), (right, top) = place(corners).min(axis=0), place(corners).max(axis=0)
        across, up = place(np.column_stack([x, y])).T
        inside = (abs(across - (left + right) / 2) <= (right - left) / 2 + 0.004) & (
            abs(up - (bottom + top) / 2) <= (top - bottom) / 2 + 0.004
        )
        held.append(inside.sum())
    assert min(held) >= 5 and sum(held) >= rows / 2
    assert not data.collections and not cut.collections
    bars = outcome.patches[0].get_xy()[:, 1] * rows
    assert bars[bars > 0].min() > 4.99
    if kind != "counts":
        curve = data.lines[0].get_xdata()
        assert np.sort(x)[4] <= curve.min() < curve.max() <= np.sort(x)[-5]
        assert not np.isin([*curve, *data.get_xlim()], x).any()
        assert not np.isin(data.get_ylim(), y).any()


@pytest.mark.parametrize("rows", [12, 30, 600])
def test_how_far_out_a_row_lies_changes_no_axis(rows):
    x, y = sample(rows, "numbers")
    limits = []
    for far in (8.0, 7654.321):
        x[0] = y[1] = far
        data = figure_of(x, y).axes[0]
        limits.append((data.get_xlim(), data.get_ylim()))
    assert limits[0] == limits[1]


def test_no_tile_reaches_out_to_a_row_that_stands_apart():
    x = np.linspace(0, 10, 400) + np.random.default_rng(0).normal(0, 0.1, 400)
    y = x + np.random.default_rng(1).normal(0, 0.3, 400)
    x[0], y[0] = 1.0, 9.0
    drawn = tiles(
        figure_of(
            np.random.default_rng(2).permutation(x), np.random.default_rng(2).permutation(y)
        ).axes[0]
    )
    assert drawn and max(tile[:, 1].max() for tile in drawn if tile[:, 0].min() < 2) < 5


def test_level_of_few_rows_has_no_fit_no_bar_and_no_name():
    rng = np.random.default_rng(0)
    x = np.array(["Zebedee"] * 4 + ["east", "west"] * 40)
    data = figure_of(x, (x == "east") + rng.normal(size=84)).axes[0]
    assert [label.get_text() for label in data.get_xticklabels()] == ["east", "west", "(rare 3)"]
    assert np.nanmax(data.lines[0].get_xdata()) < 1.5
    shares, _, outcome = figure_of(rng.normal(size=84), x).axes
    assert [text.get_text() for text in shares.get_legend().get_texts()] == ["east", "west"]
    corners = outcome.patches[0].get_xy()
    assert not corners[corners[:, 0] > 1.5, 1].any()


def test_direction_draws_single_rows_only_when_asked():
    x, y = sample(200, "numbers")
    result = cg.direction(x, y)
    assert not any(axes.collections for axes in cg.plot(result, kind="fits").axes)
    dots = cg.plot(result, kind="fits", show_rows=True).axes[0].collections[0].get_offsets()
    assert np.sort(dots[:, 0]).tolist() == np.sort(x).tolist()
