"""Latent nodes, bidirected edges and circle marks: read, kept, written and honoured."""

import math

import numpy as np
import pytest

import causalgauge as cg

FORMATS = ["dot", "gml", "graphml", "dagitty", "tetrad", "json"]
GRAPHS = {
    "bow": "dag { z -> x -> y x <-> y }",
    "latent": "dag { u [latent] z -> x -> y u -> x u -> y z -> u }",
    "pag": "pag { z @-> x x -> y y @-@ w }",
    "selection": "dag { s [selected] z -> x -> y -> s }",
}


@pytest.fixture(scope="module")
def data():
    z, u, a, b, c = np.random.default_rng(0).normal(size=(5, 300))
    x = z + u + a
    y = x + u + b
    return {"z": z, "x": x, "y": y, "w": y + c}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "given.txt").write_text(text)
        return cg.read_graph(tmp_path / "given.txt")

    return read


def marks(graph):
    return {
        (a, m, b) if m != m[::-1] and m != "<->" else (frozenset((a, b)), m)
        for a, m, b in graph.edges
    }


@pytest.mark.parametrize(
    ("text", "latent", "edge"),
    [
        ("dag { U [latent]\n U -> x }", "U", ("U", "->", "x")),
        ("dag { U [l] V [pos=1,u] W [e;unobserved] U -> x }", "UVW", ("U", "->", "x")),
        ("dag { a <-> b }", "", ("a", "<->", "b")),
        ("pag { a <-@ b }", "", ("b", "o->", "a")),
        ("Graph Nodes:\na;b;(L)\nGraph Edges:\n1. a o-> b\n2. L --> a", "L", ("a", "o->", "b")),
        ("Graph Nodes:\na;b\nGraph Edges:\n1. a --o b\n", "", ("a", "--o", "b")),
        ("digraph { a -> b [dir=both] }", "", ("a", "<->", "b")),
        ("digraph { a -> b [dir=both, arrowtail=odot, arrowhead=odot] }", "", ("a", "o-o", "b")),
        ('digraph { U [observed="no"]; U -> b }', "U", ("U", "->", "b")),
        ("cause,effect,directed,maybe_confounded\na,b,False,True\n", "", ("a", "<->", "b")),
        (
            '<graphml><key id="k" for="node" attr.name="latent"><default>true</default></key>'
            '<graph><node id="u"/><edge source="u" target="x"/></graph></graphml>',
            "u",
            ("u", "->", "x"),
        ),
    ],
)
def test_hidden_causes_are_read(read, text, latent, edge):
    graph = read(text)
    assert (graph.latent, graph.edges[0]) == (tuple(latent), edge)
    assert all(node.isalpha() for node in graph.nodes)


@pytest.mark.parametrize("name", GRAPHS)
def test_they_survive_an_analysis_and_every_format(read, data, tmp_path, name):
    given = read(GRAPHS[name])
    result = cg.analyze(data, graph=given)
    for suffix in FORMATS:
        cg.write_report(result, tmp_path / f"out.{suffix}")
        back = cg.read_graph(tmp_path / f"out.{suffix}")
        assert marks(back) == marks(given), suffix
        assert (back.latent, back.selection) == (given.latent, given.selection), suffix


@pytest.mark.parametrize(
    ("name", "unknown"),
    [("bow", {"xy"}), ("latent", {"xy", "zy"}), ("selection", {"zx", "xy"})],
)
def test_an_unidentified_strength_has_no_number(read, data, name, unknown):
    result = cg.analyze(data, graph=read(GRAPHS[name]))
    arrows = {a.cause + a.effect: a for a in result.arrows if a.directed}
    assert {pair for pair, arrow in arrows.items() if arrow.bits is None} == unknown
    assert all(arrows[pair].identified is False for pair in unknown)
    assert all(arrows[pair].robustness is None for pair in unknown)
    assert any("Not identified" in note and "x -> y" in note for note in result.notes)


def test_a_fitted_model_knows_what_it_cannot_measure(read, data):
    model = cg.fit(data, read(GRAPHS["bow"]))
    assert cg.strength(model, [("z", "x")]).bits == pytest.approx(math.log2(1.5) / 2, abs=0.1)
    unknown = cg.strength(model, [("z", "x"), ("x", "y")])
    assert unknown.to_dict()["bits"] is None
    assert "x -> y" in unknown.notes[0]


def test_a_hidden_cause_that_no_parent_shares_is_only_noise(read, data):
    result = cg.analyze(data, graph=read("dag { z -> x x <-> y y -> w }"))
    assert all(arrow.bits for arrow in result.arrows if arrow.directed)


def test_a_circle_mark_is_neither_decided_nor_measured(read, data):
    arrows = cg.analyze(data, graph=read(GRAPHS["pag"])).arrows
    assert {a.cause + a.effect for a in arrows if a.directed or a.bits or a.reverse_bits} == {"xy"}


def test_check_expects_the_dependence_that_hidden_causes_make(data):
    arrows = [("z", "x"), ("x", "y"), ("y", "w")]
    assert {(a.cause, a.effect) for a in cg.check_graph(data, arrows).missing} & {
        ("z", "y"),
        ("y", "z"),
    }
    assert not cg.check_graph(data, cg.Graph(arrows, bidirected=[("x", "y")])).missing
    [lacking] = cg.check_graph(data, cg.Graph(arrows[:2], bidirected=[("x", "y")])).missing
    assert {lacking.cause, lacking.effect} == {"y", "w"}


def test_a_damaged_list_of_hidden_causes_is_refused(read):
    with pytest.raises(cg.InputError, match='"hidden" needs'):
        read('{"arrows": [], "hidden": [{"kind": "trait"}]}')
