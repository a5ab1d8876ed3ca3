from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgauge.data.table import Column
from causalgauge.report.charts.graph import graph_chart
from causalgauge.report.charts.mechanism import dependence_charts
from causalgauge.report.charts.strengths import intervals_chart, lag_charts
from causalgauge.report.charts.style import name_of
from causalgauge.report.drawing.axis import data_axis, range_axis
from causalgauge.report.drawing.chart import (
    BLUE,
    GREY,
    VERMILION,
    Area,
    Box,
    Chart,
    Dots,
    Line,
    short_labels,
)
from causalgauge.report.drawing.svg import chart_svg
from causalgauge.results.wording import standing_of
from tests.report import samples


def marks_by_tip(chart, kind):
    return {
        group.tip.split(":")[0]: mark
        for group in chart.marks
        for mark in group.marks
        if isinstance(mark, kind)
    }


def graph_of(result):
    return graph_chart(result.arrows, result.nodes)


def test_graph_shows_bits_by_width_sign_by_colour_and_doubt_by_dashes():
    chart = graph_of(samples.shop())
    lines, heads = marks_by_tip(chart, Line), marks_by_tip(chart, Area)
    widths = [lines[name_of(arrow)].width for arrow in samples.shop().arrows]
    assert np.corrcoef(widths, [a.bits for a in samples.shop().arrows])[0, 1] == pytest.approx(1)
    colours = [lines[name].colour for name in ("price → sales", "price → churn", "region → price")]
    assert colours == [VERMILION, BLUE, GREY]
    assert [name for name, line in lines.items() if line.dashed] == ["sales — stock"]
    assert set(lines) - set(heads) == {"sales — stock"}
    assert [name for name, line in lines.items() if line.opacity < 1] == ["region → churn"]
    assert {"raises", "lowers", "undecided", "not significant"} <= {key.text for key in chart.keys}


@pytest.mark.parametrize("result", [samples.shop(), samples.series(), samples.network(50, 80)])
def test_every_arrowhead_touches_its_effect(result):
    chart = graph_of(result)
    boxes = marks_by_tip(chart, Box)
    for name, head in marks_by_tip(chart, Area).items():
        box = boxes[name.split(" → ")[1]]
        outside = abs(head.x[0] - box.x) - box.width / 2, abs(head.y[0] - box.y) - box.height / 2
        assert max(outside) == pytest.approx(0, abs=3)


@pytest.mark.parametrize(
    "result", [samples.shop(), samples.empty(), samples.network(50, 80), samples.network(90, 160)]
)
def test_every_variable_has_a_box_of_its_own_inside_the_picture(result):
    chart = graph_of(result)
    boxes = marks_by_tip(chart, Box)
    assert set(boxes) == set(result.nodes)
    for a, b in combinations(boxes.values(), 2):
        assert (
            abs(a.x - b.x) > (a.width + b.width) / 2 or abs(a.y - b.y) > (a.height + b.height) / 2
        )
    for box in boxes.values():
        assert chart.x.low < box.x - box.width / 2 < box.x + box.width / 2 < chart.x.high
        assert chart.y.low < box.y - box.height / 2 < box.y + box.height / 2 < chart.y.high


def test_five_standings_differ_without_colour():
    chart, looks = graph_of(samples.clinic()), {}
    for arrow in samples.clinic().arrows:
        line, *ends = next(g.marks for g in chart.marks if g.tip.startswith(name_of(arrow)))
        shape = line.dashed, line.dotted, tuple((len(end.x), end.hollow) for end in ends)
        looks[standing_of(arrow).label] = shape
    assert len(set(looks.values())) == 5
    assert set(looks) <= {key.text for key in chart.keys}


@settings(derandomize=True, max_examples=50)
@given(st.sets(st.text("ab _温", max_size=6), min_size=1), st.integers(0, 60), st.integers(0, 60))
def test_long_names_never_share_a_label(middles, before, after):
    labels = short_labels([f"{'x' * before}{middle}{'y' * after}" for middle in middles], 16)
    assert len(set(labels.values())) == len(middles)
    assert max(map(len, labels.values())) <= 20


def test_label_keeps_the_word_in_which_names_differ():
    names = [f"How satisfied are you with your {what} on a scale of ten" for what in ("job", "pay")]
    chart = intervals_chart([samples.arrow(name, "y", 0.5) for name in names])
    assert ["job" in chart.y.ticks[0][1], "pay" in chart.y.ticks[1][1]] == [True, True]


def test_graph_too_dense_to_read_keeps_the_strongest_arrows_and_says_so():
    result = samples.network(25, 200)
    chart = graph_of(result)
    strongest = {f"{arrow.cause} → {arrow.effect}" for arrow in result.arrows[:75]}
    assert set(marks_by_tip(chart, Line)) == strongest
    assert chart.caption == "The strongest 75 of 200 arrows are drawn."


def test_lag_chart_has_a_bar_per_lag_coloured_by_its_sign():
    chart = lag_charts(samples.series().lagged)[0]
    bars = [(np.mean(m.x), max(m.y), m.colour) for m in chart.marks if isinstance(m, Area)]
    assert chart.title == "heart → breath"
    assert bars == [(pytest.approx(1), 0.5, BLUE), (pytest.approx(2), 0.3, VERMILION)]


@given(
    offset=st.sampled_from([0.0, -3.7, 1e9]),
    scale=st.sampled_from([1e-9, 1e-3, 1.0, 1e9]),
    span=st.floats(1, 10),
)
def test_tick_labels_are_distinct_and_true_in_any_units(offset, scale, span):
    axis = range_axis("x", offset * scale, (offset + span) * scale)
    places, labels = zip(*axis.ticks, strict=True)
    assert 2 <= len(set(labels)) == len(labels) <= 7
    read_back = [float(label.replace(",", "")) for label in labels]
    assert read_back == pytest.approx(places, rel=0, abs=1e-3 * span * scale)


def test_skewed_values_get_a_log_axis_and_a_wild_outlier_is_left_off():
    normal = np.random.default_rng(0).normal(size=500)
    assert data_axis("x", np.exp(1.5 * normal)).log
    axis = data_axis("x", np.append(normal, 1e6))
    assert not axis.log
    assert axis.low < normal.min() and normal.max() < axis.high < 10


def test_svg_puts_a_point_where_the_axes_say():
    chart = Chart("t", range_axis("x", 0, 10), range_axis("y", 0, 4), (Dots([2.5], [3]),))
    _, _, width, height = chart.frame
    assert f'd="M{width / 4:.1f} {height / 4:.1f}h0"' in chart_svg(chart)


@pytest.mark.parametrize("cause", ["price", "region"])
@pytest.mark.parametrize("effect", ["sales", "churn"])
def test_outcome_chart_with_show_rows_holds_every_row_whatever_the_kinds(cause, effect):
    charts = dependence_charts(samples.Sketch().partial_dependence(cause, effect), show_rows=True)
    assert sum(charts[2].marks[0].y) / 2 == pytest.approx(1)
    for chart in charts:
        assert "nan" not in ElementTree.tostring(
            ElementTree.fromstring(chart_svg(chart)), "unicode"
        )


def test_constant_sample_still_draws():
    dependence = samples.Sketch().partial_dependence("price", "sales")
    flat = replace(dependence, effect=Column("y", "continuous", np.full(300, 2.5)))
    axis = dependence_charts(flat)[0].y
    assert axis.low < 2.5 < axis.high
