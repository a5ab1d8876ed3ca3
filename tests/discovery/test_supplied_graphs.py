import pytest

from causalgauge import Graph, InputError, Knowledge, check_graph
from causalgauge.discovery.discover import orient
from causalgauge.parallel.workers import Workers
from causalgauge.read.table import as_table
from tests.discovery.tables import gaussian_chain, gaussian_collider, nonlinear_chain, reasons

LINES = Graph(undirected=(("b", "a"), ("c", "b")))
COLLIDER = [("a", "c"), ("b", "c"), ("c", "d")]


def oriented(data, graph, **knowledge):
    return reasons(orient(as_table(data), graph, Knowledge(**knowledge), Workers()))


def ends(arrows):
    return [(arrow.cause, arrow.effect) for arrow in arrows]


def test_lines_are_oriented_where_the_data_can_tell():
    assert oriented(nonlinear_chain(), LINES).keys() == {("a", "b"), ("b", "c")}
    assert set(oriented(gaussian_chain(), LINES).values()) == {"undecided"}


def test_supplied_arrows_stay_against_the_data_and_no_edge_is_added():
    found = oriented(nonlinear_chain(), Graph((("c", "a"),), (("a", "b"),)))
    assert found["c", "a"] == "knowledge"
    assert found.keys() == {("c", "a"), ("a", "b")}


def test_knowledge_settles_a_line_and_adds_what_it_requires():
    expected = {("a", "b"): "knowledge", ("b", "c"): "propagation"}
    assert oriented(gaussian_chain(), LINES, tiers=["a", "b"]) == expected
    assert ("b", "c") in oriented(gaussian_chain(), Graph((("a", "b"),)), required=[("b", "c")])


@pytest.mark.parametrize("graph", [LINES, Graph((("b", "a"),))])
def test_a_graph_that_the_knowledge_rules_out_is_refused(graph):
    with pytest.raises(InputError, match="b -> a, which the knowledge rules out"):
        oriented(gaussian_chain(), graph, forbidden=[("a", "b"), ("b", "a")])


def test_the_true_graph_passes_the_check():
    check = check_graph(gaussian_collider(), COLLIDER)
    assert check.missing == check.idle == ()
    assert check.to_frame().empty
    assert "no other arrow" in repr(check)


def test_the_check_names_a_missing_arrow_and_an_idle_one():
    check = check_graph(gaussian_collider(), [("A", "c"), ("c", "d"), ("a", "d")])
    assert ends(check.missing) == [("b", "c")] and check.missing[0].p_value < 1e-10
    assert ends(check.idle) == [("a", "d")] and check.idle[0].p_value > 0.05
    assert list(check.to_frame()["finding"]) == ["missing", "idle"]
    assert check.to_dict()["idle"][0]["rows"] == 600


def test_the_check_takes_undirected_edges():
    check = check_graph(gaussian_chain(), LINES)
    assert check.missing == check.idle == ()


def test_the_check_refuses_a_name_that_is_no_column():
    with pytest.raises(InputError, match="no column 'z'"):
        check_graph(gaussian_chain(), [("a", "z")])
