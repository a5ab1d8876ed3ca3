import gzip
import re
import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalgauge import InputError, read_model, strengths
from causalgauge.read.model import is_model_file
from tests.read import model_samples as samples
from tests.read.model_samples import (
    BIF,
    GAUSSIAN_JSON,
    HUGIN,
    NOISY_XDSL,
    XDSL,
    XMLBIF,
    assert_is_the_sample,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def read(content, name="model"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_model(folder / name)

    return read


@pytest.mark.parametrize("name", samples.DISCRETE)
@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\n" + text).replace("\n", "\r").encode("utf-8-sig"),
    ],
)
def test_every_format_gives_the_same_network_whatever_its_name(read, name, saved):
    assert_is_the_sample(read(saved(samples.DISCRETE[name])))


def test_odd_names_stay_as_they_are(read):
    odd = {"young": "(0_5]", "middle": "very/Patchy 12+", "old": ">=7.5", "shot": '"温度, a|b"'}
    network = read(re.sub("|".join(odd), lambda found: odd[found[0]], BIF))
    assert network.states["age"] == ("(0_5]", "very/Patchy 12+", ">=7.5")
    assert network.parents["ill"] == ("温度, a|b", "age")
    assert network.tables["ill"] == pytest.approx(np.array(samples.TABLES["ill"]))


def test_hugin_states_without_labels_are_numbered(read):
    assert read(HUGIN.replace("(yes no)", '("" "")')).states["shot"] == ("0", "1")


def test_hugin_rows_may_be_weights(read):
    network = read(HUGIN.replace("0.5 0.3 0.2", "5 3 2").replace("0.4 0.6", "40 60"))
    assert_is_the_sample(network)
    assert network.notes == ("Weights were rescaled to sum to 1 in 'age', 'shot'.",)
    assert read(HUGIN.replace("0.5 0.3 0.2", "1 0 1")).tables["age"].tolist() == [0.5, 0, 0.5]
    assert read(HUGIN.replace("0.5 0.3 0.2", "1 0 0")).notes == ()


def test_noisy_max_is_the_highest_of_independent_effects(read):
    network = read(NOISY_XDSL)
    by_illness, leak = [[0.5, 0.3, 0.2], [0, 0, 1]], [0.01, 0.04, 0.95]
    by_age = [[0, 0, 1], [0, 0.1, 0.9], [0.2, 0.2, 0.6]]
    expected = np.zeros((2, 3, 3))
    for ill, age, a, b, c in product(range(2), *[range(3)] * 4):
        expected[ill, age, min(a, b, c)] += by_illness[ill][a] * by_age[age][b] * leak[c]
    assert network.tables["fever"] == pytest.approx(expected)
    assert network.tables["safe"][..., 1].tolist() == [[1, 1, 0], [1, 0, 0]]


def test_gaussian_json(read):
    model = read(GAUSSIAN_JSON)
    assert (model.coefficients, model.noise) == ({("x", "y"): -2}, {"x": 4, "y": 0.25})
    assert model.intercepts == {"x": 1, "y": 0.5}


def test_rounded_rows_are_noted_in_the_result(read):
    result = strengths(read(BIF.replace("0.5, 0.3, 0.2", "0.33, 0.33, 0.33")))
    assert result.notes == ("Rounded probabilities were rescaled to sum to 1 in 'age'.",)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (BIF, "0.2, 0.8", "0.2, 0.7", "row of 'ill' for shot = no, age = middle sums to 0.9,"),
        (BIF, "0.4, 0.6", "0.4, 0.5, 0.1", "line 17: .*'shot' has 3 numbers where it needs 2"),
        (BIF, "0.4, 0.6", "0,4, 0,6", "line 17: .*decimals with a point"),
        (BIF, "0.4, 0.6", "0.4, O.6", "line 17: .*'O.6', which is not a number"),
        (BIF, "0.4, 0.6;", "0.4, 0.6", "line 18: .*missing semicolon"),
        (BIF, "(middle) 0.4", "(midle) 0.4", "line 17: .*no state 'midle'.*Did you mean 'middle'"),
        (BIF, "(middle) 0.4", "(old) 0.4", r"line 18: .*\(old\) comes twice"),
        (BIF, "(middle) 0.4, 0.6;", "", "row of 'shot' for age = middle is missing"),
        (BIF, "(yes, old)", "(old)", "line 25: .*names 1 states for 2 parents"),
        (BIF, "[ 3 ]", "[ 4 ]", "line 4: Node 'age' declares 4 states and lists 3"),
        (BIF, "discrete [ 3 ]", "continuous", "line 4: Node 'age' is of the kind 'continuous'"),
        (BIF, "variable shot", "variable age", "line 7: Node 'age' is declared twice"),
        (BIF, "variable shot", "varible shot", "line 6: Found 'varible'"),
        (BIF, "shot | age", "shot | ages", "line 15: .*no node 'ages'.*parent of 'shot'"),
        (BIF, "( shot | age )", "( age )", "line 15: Node 'age' has two tables"),
        (BIF, BIF[BIF.index("probability ( ill") :], "", "no table for 'ill'"),
        (BIF, BIF[BIF.index("0.3, 0.7") :], "", "line 26: The file ends"),
        (HUGIN, "(age |) { data = (", "(age | ill) { data = (.5 .3 .2 ", "cycle: age -> "),
        (HUGIN, "node shot", "decision shot", "line 4: Node 'shot' is of the kind 'decision'"),
        (HUGIN, "node shot", "continuous node shot", "'shot' is of the kind 'continuous'"),
        (HUGIN, "{ data = (0.5", "{ model_data = (0.5", "'age' is of the kind 'expression'"),
        (HUGIN, "(yes no);", "(yes no)", "line 4: Found '}' where ';' should be"),
        (HUGIN, "0.4 0.6", "0.4 0.5", "row of 'shot' for age = middle sums to 0.9,"),
        (HUGIN, "0.4 0.6", "0.4 6", "row of 'shot' for age = middle .* not between 0 and 1"),
        (HUGIN, "0.4 0.6", "0 0", "row of 'shot' for age = middle sums to 0,"),
        (HUGIN, "net {", "class vaccine {", "Classes are not supported"),
        (XMLBIF, '"nature"', '"utility"', "'age' is of the kind 'utility'"),
        (XMLBIF, "</TABLE></DEFINITION>\n<", "</DEFINITION>\n<", "not valid XML.*line 8"),
        (XMLBIF, "0.3 0.7</", "0.3</", "'ill' has 11 numbers where it needs 12"),
        (XDSL, "</nodes>", '<noisyadder id="sum"/></nodes>', "'sum' is of the kind 'noisyadder'"),
        (XDSL, 'id="shot"', 'id="shot" dynamic="plate"', "'shot' is of the kind 'temporal'"),
        (XDSL, "<smile", "<!-- This network was created by pyAgrum --><smile", "Save it as BIF"),
        (XDSL, "smile", "graphml", "starts with <graphml>"),
        (NOISY_XDSL, "0 1 1 2 0", "0 1 1 1 0", "'fever' must list each parent's states once"),
        (GAUSSIAN_JSON, "0.25", '"small"', "'y' must be a finite number"),
        (GAUSSIAN_JSON, "0.25", "0.25.", r"not valid JSON.*line \d+"),
        (GAUSSIAN_JSON, '"nodes": [', '"nodes": ["z",', "no entry in \"cpds\" for 'z'"),
        (GAUSSIAN_JSON, '"arcs": [', '"arcs": [["y", "x"],', "y -> x is in only one of"),
        (GAUSSIAN_JSON, '"parents": []', '"parents": ["y"]', "'x' needs one coefficient for each"),
        (GAUSSIAN_JSON, "cpds", "arrows", 'no "cpds"'),
        ("a,b\n1,2\n", "", "", "not a model.*table"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_name_the_file_and_the_line_or_node(read, text, old, new, message):
    assert old in text
    with pytest.raises(InputError, match=f"model: .*{message}"):
        read(text.replace(old, new))


def test_entities_are_neither_expanded_nor_fetched(read, tmp_path):
    (tmp_path / "state.txt").write_text("young")
    for entity in ('"young"', f'SYSTEM "{(tmp_path / "state.txt").as_uri()}"'):
        text = XMLBIF.replace("<!ELEMENT", f"<!ENTITY e {entity}><!ELEMENT")
        with pytest.raises(InputError, match="entities"):
            read(text.replace(">young<", ">&e;<"))


def test_huge_table_in_a_small_file_is_refused_before_memory_is_spent(read):
    names = [f"v{i}" for i in range(30)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    text += f"probability (v0 | {', '.join(names[1:])}) {{ default 0.5, 0.5; }}"
    read(BIF)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"'v0' needs 1,073,741,824 .* limit of 10,000,000"):
        read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_models_are_told_from_tables(tmp_path):
    tables = ["network,variable\n1,2\n", "net node\n1 2\n", "class type\n1 {a}\n", "a,b\n<bif>,1\n"]
    for content in [*samples.EVERY.values(), *tables]:
        (tmp_path / "file.txt").write_text(content)
        assert is_model_file(tmp_path / "file.txt") == (content not in tables), content
    assert is_model_file("absent.BIF.gz")
    assert not any(map(is_model_file, ["absent.csv", "-", tmp_path]))


@pytest.mark.parametrize("name", samples.DISCRETE)
@given(seed=st.integers(0, 2**32 - 1))
def test_any_spacing_and_spelling_of_numbers_gives_the_same_network(read, name, seed):
    rng = np.random.default_rng(seed)

    def respelled(number):
        form = rng.choice(["{}", "{:.6f}", "{:e}", "{:E}", "+{}"])
        before, after = rng.choice(["", " ", "\t", "\r\n"], 2)
        return before + form.format(float(number[0])) + after

    assert_is_the_sample(read(re.sub(r'(?<!")\b0\.\d+', respelled, samples.DISCRETE[name])))


PIECES = [*'{}()[];,|="\\%<>/*-.0 \n', "/*", "nan", "1e999", "9" * 30, "null", "table", "age", "\0"]


@pytest.mark.parametrize("name", samples.EVERY)
@settings(max_examples=80)
@given(seed=st.integers(0, 2**32 - 1))
def test_damaged_file_gives_a_model_or_one_clear_line(read, name, seed):
    rng = np.random.default_rng(seed)
    tokens = re.findall(r"[\w.]+|\s+|.", samples.EVERY[name])
    for _ in range(rng.integers(1, 4)):
        at, other = rng.integers(len(tokens), size=2)
        replacement = [[], [PIECES[other % len(PIECES)]], tokens[other : other + 6]]
        tokens[at : at + rng.integers(3)] = replacement[rng.integers(3)]
    try:
        model = read("".join(tokens), name)
    except InputError as error:
        assert name in str(error)
        assert "\n" not in str(error)
    else:
        assert all(arrow.bits >= 0 for arrow in strengths(model).arrows)


def test_every_public_network_is_read_whole(public):
    sizes = {
        "alarm": (37, 46),
        "andes": (223, 338),
        "arth150": (107, 150),
        "asia": (8, 8),
        "asia_unbbayes": (8, 8),
        "barley": (48, 84),
        "cancer": (5, 4),
        "CancerOR2": (5, 4),
        "CancerOR2_CPT": (5, 4),
        "child": (20, 25),
        "dog-problem": (5, 4),
        "ecoli70": (46, 70),
        "insurance": (27, 52),
        "link": (724, 1125),
        "munin1": (186, 273),
        "pigs": (441, 592),
        "sachs": (11, 17),
    }
    for path in (public / "data/networks").glob("*/*"):
        model = read_model(path)
        arrows = strengths(model, n_jobs=1).arrows
        assert (len(model.parents), len(arrows)) == sizes[path.name.split(".")[0]]
        assert all(arrow.low == arrow.high for arrow in arrows)


def test_noisy_max_matches_the_table_that_genie_made_of_it(public):
    noisy, table = (
        read_model(public / f"data/networks/other/{name}.xdsl").tables["LungCancer"]
        for name in ("CancerOR2", "CancerOR2_CPT")
    )
    assert noisy == pytest.approx(table, abs=1e-12)


@pytest.mark.parametrize("name", samples.DISCRETE)
def test_model_pasted_with_its_code_fence(tmp_path, name):
    path = tmp_path / "pasted.txt"
    path.write_text(f"```text\n{samples.DISCRETE[name]}```\n")
    assert is_model_file(path)
    assert_is_the_sample(read_model(path))
