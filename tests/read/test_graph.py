import json
import re

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgauge as cg
from causalgauge.read.graph import as_graph
from causalgauge.report.graph_formats import GRAPH_WRITERS
from causalgauge.results.arrow import Arrow

WRITERS = GRAPH_WRITERS | {".json": lambda result: json.dumps(result.to_dict())}

# Each says a -> b, with b and c joined in no direction.
SPELLINGS = {
    "csv": "cause,effect,directed\na,b,true\nb,c,false\n",
    "spreadsheet": "My graph;;\r\n;;\r\n Effect ; Cause ;DIRECTED\r\nb;a;TRUE\r\n\r\nc;b;FALSE\r\n",
    "both ways": '"","from","to"\n"1","a","b"\n"2","b","c"\n"3","c","b"\n',
    "no header": "a\tb\nb\tc\nc\tb\n",
    "title": "My causal graph\n\na,b\nb,c\nc,b\n",
    "title and spaces": "My causal graph\n\na b\nb c\nc b\n",
    "weights": "a;b;0,5\nb;c;1\nc;b;-2e-3\n",
    "remarks": "a,b,from the trial\nb,c,guess\nc,b,guess\n",
    "bare marks": "b,a,<-\nb,c,--\n",
    "separator line": "sep=;\na;b\nb;c\nc;b\n",
    "pasted": "```dot\ndigraph { a -> b -> c -> b }\n```\n",
    "marks": "node1,edge,node2\nb,<--,a\nb,---,c\n",
    "typed": "# my graph\na->b\nb -- c\n",
    "dot": "// mine\ndigraph G { subgraph s { a -> b } b -> c [dir=none] }",
    "causal-learn dot": """digraph { 0 [label=a]; 1 [label=b]; 2 [label=c];
        1 -> 0 [dir=both, arrowtail=normal, arrowhead=none];
        1 -> 2 [dir=both, arrowtail=none, arrowhead=none]; }""",
    "dagitty": 'pdag {\nbb="0,0,1,1"\na [exposure,pos="1,u"]\nc -- b <- {a} }',
    "tetrad": "Graph Nodes:\na,b,c\n\nGraph Edges:\n1. a --> b dd nl\n2. b --- c\n\n"
    "Graph Attributes:\nBIC: -1.5\n",
    "gml": 'Creator "x"\ngraph [ directed 1 node [id 0 label "a"] node [id 1 label "b"] '
    'node [id 2 label "c"] edge [source 0 target 1] edge [source 1 target 2 directed 0] ]',
    "graphml": '<graphml><graph edgedefault="directed"><edge source="a" target="b"/>'
    '<edge source="b" target="c" directed="false"/></graph></graphml>',
    "named dagitty": '// {mine}\nstrict pdag "my {graph}"\n{ a [label=u] a -> { b [x=l] } c -- b }',
    "nested dagitty": "dag G { {{a}} -> {b} { {b -- c} } }",
    "dot over lines": 'strict\ndigraph /* a\nb */\n"G [1]" // mine\n\n{\na -> b\nb -> c -> b }',
    "igraph dot": """digraph { 0 [name=a, label="A thing"]; 1 [name="b"]; 2 [name=c];
        0 -> 1 [weight="1e-05"]; 1 -> 2; 2 -> 1; }""",
    "graphml defaults": """<graphml><key id="d" attr.name="directed"><default>false</default></key>
        <key id="n" for="node" attr.name="label"><default>unnamed</default></key>
        <key id="l" for="edge" attr.name="latent"><default>true</default></key>
        <graph edgedefault="directed"><node id="a"/><node id="b"/><edge source="b" target="c"/>
        <edge source="a" target="b"><data key="d">true</data></edge></graph></graphml>""",
    "nested graphml": """<graphml><graph edgedefault="directed"><edge source="a" target="b"/>
        <node id="b"><graph edgedefault="undirected"><edge source="b" target="c"/></graph></node>
        </graph></graphml>""",
    "json": '{"format": 1, "arrows": [{"cause": "a", "effect": "b", "directed": true}, '
    '{"cause": "b", "effect": "c", "directed": false}]}',
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("graphs") / "graph.txt"

    def from_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return cg.read_graph(path)

    return from_text


def edges(graph):
    return set(graph.arrows), {frozenset(edge) for edge in graph.undirected}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_graph(read, spelling, encoding):
    assert edges(read(SPELLINGS[spelling], encoding)) == ({("a", "b")}, {frozenset("bc")})


@pytest.mark.parametrize("extension", WRITERS)
def test_written_graph_reads_back_with_awkward_names(read, extension):
    names = ["<script>", "=1+1", 'a"b', "[red]x", "a->b", "温度", "% fat", "end\\", "x, y", "7"]
    if GRAPH_WRITERS.get(extension) is GRAPH_WRITERS[".tetrad"]:
        names = [re.sub("[ ,]", "", name) for name in names]
    arrows = [
        Arrow(names[i], names[i + 1], directed=i % 3 > 0, bits=float("inf") if i else 0.5)
        for i in range(len(names) - 1)
    ]
    result = cg.Analysis(tuple(arrows), ({"name": "alone"},))
    graph = read(WRITERS[extension](result))
    assert edges(graph) == edges(result.graph)
    assert set(graph.nodes) == {*names, "alone"}


@pytest.mark.parametrize("extension", WRITERS)
def test_empty_graph_reads_back(read, extension):
    graph = read(WRITERS[extension](cg.Discovery((), ({"name": "a"}, {"name": "b"}))))
    assert graph == cg.Graph(nodes=("a", "b"))


def test_stored_series_result_keeps_its_feedback(read):
    arrows = (Arrow("x", "y"), Arrow("y", "x"))
    graph = read(WRITERS[".json"](cg.Analysis(arrows, lagged=())))
    assert graph.arrows == (("x", "y"), ("y", "x"))
    with pytest.raises(cg.InputError, match="cycle"):
        as_graph(graph)


@pytest.mark.parametrize(
    "text",
    [
        "dag { a -> s s [selected] }",
        "dag { a -> { s [s] } }",
        "Graph Nodes:\na;[s]\n\nGraph Edges:\n1. a --> s dd\n",
    ],
)
def test_selection_node_is_read_as_a_node(read, text):
    graph = read(text)
    assert (graph.nodes, graph.arrows, graph.selection) == (("a", "s"), (("a", "s"),), ("s",))
    assert graph.matched_to(["a"]).selection == ("s",)


def test_dagitty_group_takes_the_edge_for_each_of_its_nodes(read):
    graph = read("dag { a -> { b -> { c d } } -> e }")
    assert sorted(map("".join, graph.arrows)) == ["ab", "ac", "ad", "bc", "bd", "be", "ce", "de"]


def test_tetrad_text_may_have_spaces_commas_and_brackets_in_names(read):
    text = "Graph Nodes:\nx, y;a b;[mg];mg\n\nGraph Edges:\n1. x, y --> a b\n2. mg --> [mg]\n"
    assert read(text).arrows == (("x, y", "a b"), ("mg", "[mg]"))


@pytest.mark.parametrize(
    ("extension", "name"),
    [
        *((".tetrad", name) for name in ("a;b", "a b", "a,b", "a\tb", "(a)", "[a]", "-->")),
        *((".graphml", name) for name in ("a\x01", "a\x0bb", "a\x1b", "\uffff")),
        *((".dagitty", name) for name in ("a\nb", "graph")),
    ],
)
def test_name_that_the_formats_own_tools_misread_is_refused(tmp_path, extension, name):
    with pytest.raises(cg.InputError, match=re.escape(repr(name))):
        cg.write_report(cg.Discovery((Arrow(name, "c"),)), tmp_path / f"graph{extension}")
    assert list(tmp_path.iterdir()) == []


def test_networkx_reads_graphml_with_line_breaks_in_names(tmp_path):
    cg.write_report(cg.Discovery((Arrow("a\nb", "c\td\x85"),)), tmp_path / "graph.graphml")
    assert list(nx.read_graphml(tmp_path / "graph.graphml").edges) == [("a\nb", "c\td\x85")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nb,c\nc,a\n", r"graph\.txt: .*cycle: a -> b -> c -> a"),
        ("a,b,c\nb,c,d\n", "Line 1 is not a pair"),
        ("a raises b\nb lowers c\n", "Line 1 is not a pair"),
        ("0,1,0\n0,0,1\n0,0,0\n", "Line 1 is not a pair"),
        ("a,b,1\nb,c,2\nTotal,,3\n", "Line 3 is not a pair"),
        ("<graphml><graph><hyperedge/></graph></graphml>", "<hyperedge>"),
        pytest.param(f"digraph {'{' * 5000} a -> b {'}' * 5000}", "too deeply", id="deep"),
        pytest.param(f"digraph {{ {'->'.join(map(str, range(6000)))} }}", "too deeply", id="long"),
        ("dag { a -> { b -> c }", "no closing }"),
        ("dag { a -> { b -> } }", "stray }"),
        ("digraph { a -> }", "not valid DOT"),
        ("dag { a -> }", "no second node"),
        ("cause,effect\na,b\nc\n", "Line 3 lacks its effect"),
        (",a,b\na,0,1\nb,0,0\n", "Line 2 is not a pair"),
        ('{"arrows": [{"cause": "a", "effect": null}]}', "Arrow 1 lacks"),
        ('{"format": 2, "arrows": []}', "Upgrade"),
        ('<!DOCTYPE g [<!ENTITY e "x">]><graphml><graph>&e;</graph></graphml>', "not plain"),
    ],
)
def test_refusal_names_the_cause(read, text, message, capfd):
    with pytest.raises(cg.InputError, match=message):
        read(text)
    assert capfd.readouterr() == ("", "")


def test_networkx_pair_of_opposite_arrows_is_one_undirected_edge():
    graph = nx.DiGraph([("a", "b"), ("b", "c"), ("c", "b")])
    assert edges(as_graph(graph)) == ({("a", "b")}, {frozenset("bc")})
    assert as_graph(graph, over_time=True).undirected == ()
    assert as_graph(nx.Graph([(0, 1)])).undirected == (("0", "1"),)


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(SPELLINGS)),
    st.lists(st.text("xyZ_é温9", min_size=1, max_size=5), min_size=3, max_size=3, unique=True),
    st.sampled_from(["\n", "\r\n", " \n", "\n\n"]),
)
def test_any_names_and_line_ends_give_the_right_graph(read, spelling, endings, line_end):
    a, b, c = (f"v{ending}" for ending in endings)
    text = re.sub(r"\b[abc]\b", lambda old: {"a": a, "b": b, "c": c}[old[0]], SPELLINGS[spelling])
    assert edges(read(text.replace("\n", line_end))) == ({(a, b)}, {frozenset((b, c))})


@settings(max_examples=400)
@given(st.sampled_from(sorted(SPELLINGS)), st.data())
def test_damaged_file_gives_a_graph_or_an_input_error(read, spelling, data):
    text = SPELLINGS[spelling]
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text('ab "{}[]<>-,;:=\\\n\0#é1', max_size=4))
    try:
        graph = read(text[:start] + patch + text[start + data.draw(st.integers(0, 9)) :])
    except cg.InputError as error:
        assert "graph.txt" in str(error)
    else:
        assert {name for arrow in graph.arrows for name in arrow} <= set(graph.nodes)


@pytest.mark.parametrize(
    ("name", "arrows", "one"),
    [
        ("Shrier_2008.txt", 19, ("Coach", "FitnessLevel")),
        ("asia_pyagrum.dot", 8, ("asia", "tub")),
        ("mediator.txt", 5, ("I", "Y")),
        ("sachs_consensus.csv", 17, ("Erk", "Akt")),
        ("sachs_networkx.graphml", 17, ("Plcg", "PIP3")),
        ("sachs_tetrad.txt", 20, ("raf", "mek")),
        ("simple_graph_example.dot", 3, ("Z", "X")),
        ("simple_graph_example.gml", 3, ("Z", "X")),
    ],
)
def test_public_graph_files(public, name, arrows, one):
    graph = cg.read_graph(public / "data/graphs" / name)
    assert (len(graph.arrows), graph.undirected) == (arrows, ())
    assert one in graph.arrows


def test_public_graph_with_hidden_causes_keeps_them(public):
    graph = cg.read_graph(public / "data/graphs/M-bias.txt")
    assert graph.bidirected == (("D", "Z"), ("E", "Z"))
