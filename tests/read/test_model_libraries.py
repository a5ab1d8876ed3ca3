"""Other libraries' objects: stand-ins with the same attributes, and the real ones."""

from types import SimpleNamespace

import numpy as np
import pytest

from causalgauge import InputError, read_model, strength, strengths
from tests.read.model_samples import BIF, PARENTS, STATES, TABLES, assert_is_the_sample


def pgmpy_like(cpds, parents=PARENTS):
    return SimpleNamespace(get_cpds=lambda: cpds, nodes=parents.keys, predecessors=parents.get)


def tabular_cpds():
    return [
        SimpleNamespace(
            variable=node,
            variables=[node, *PARENTS[node]],
            values=np.moveaxis(np.array(table), -1, 0),
            state_names=dict(STATES),
        )
        for node, table in TABLES.items()
    ]


def test_pgmpy_table_may_order_a_parents_states_its_own_way():
    cpds = tabular_cpds()
    cpds[2].values = cpds[2].values[:, :, [2, 0, 1]]
    cpds[2].state_names["age"] = ["old", "young", "middle"]
    cpds[1].state_names["age"] = [0, 1, 2]
    assert_is_the_sample(read_model(pgmpy_like(cpds)))


def test_pgmpy_gaussian_noise_is_a_standard_deviation():
    cpds = [
        SimpleNamespace(variable="x", variables=["x"], beta=[0], std=6),
        SimpleNamespace(variable="y", variables=["y", "x"], beta=[5, 0.5], std=3),
    ]
    model = pgmpy_like(cpds, {"x": [], "y": ["x"]})
    assert strength(model, [("x", "y")]).bits == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (pgmpy_like(tabular_cpds()[:2]), "no table for 'ill'"),
        (pgmpy_like(tabular_cpds(), PARENTS | {"ill": ("age",)}), "'ill' name different parents"),
        (
            pgmpy_like([*tabular_cpds()[:2], SimpleNamespace(variable="ill")]),
            "'ill' is of the kind 'SimpleNamespace'",
        ),
        ({"x": [0.5, 0.5]}, "dict is not a model"),
    ],
)
def test_incomplete_and_foreign_objects_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        strengths(model)


class PyAgrumLike:
    def names(self):
        return set(STATES)

    def nodes(self):
        return {0, 1, 2}

    def variable(self, node):
        name = list(STATES)[node]
        return SimpleNamespace(name=lambda: name, labels=lambda: STATES[name])

    def cpt(self, node):
        name = list(STATES)[node]
        names = (name, *reversed(PARENTS[name]))
        return SimpleNamespace(names=names, toarray=lambda: np.array(TABLES[name]))


def test_pyagrum_axes_run_opposite_to_its_names():
    assert_is_the_sample(read_model(PyAgrumLike()))


def test_real_pgmpy():
    from pgmpy.readwrite import BIFReader

    assert_is_the_sample(read_model(BIFReader(string=BIF).get_model()))


def test_real_pyagrum():
    import pyagrum as gum

    network = gum.fastBN("age{young|middle|old}->shot{yes|no}->ill{yes|no}<-age")
    for node, table in TABLES.items():
        for row in np.ndindex(np.shape(table)[:-1]):
            network.cpt(node)[dict(zip(PARENTS[node], row, strict=True))] = np.array(table)[row]
    for given in ({"age": "old"}, {"shot": "yes", "age": "middle"}):
        expected = gum.getPosterior(network, evs=given, target="ill").toarray()
        assert read_model(network).query("ill", given).to_numpy() == pytest.approx(expected)
    with pytest.raises(InputError, match="'d' is of the kind 'decision'"):
        read_model(gum.fastID("a->*d->$u"))
