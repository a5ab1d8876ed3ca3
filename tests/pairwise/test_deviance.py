import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalgauge as cg
from causalgauge.kernels import RBF, Gram, Log, RationalQuadratic, expansion
from causalgauge.pairwise.kcdc import embedding
from causalgauge.pairwise.kcdc import rules as kcdc
from causalgauge.pairwise.variables import observe
from tests.pairwise import dense


def setting(scaling, input_kernel, response_kernel, regularization):
    return locals()


SECTION_4_1 = setting("standard", Log(1), RationalQuadratic(1), 0.1)
DEFAULT = setting("minmax", Log(0.2), RBF(1), 1e-5)
GAUSSIAN = setting("standard", RBF(1), RBF(1), 1e-3)


def both(found):
    return found.forward, found.backward


def curve(seed, shape):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(5, shape)
    return x, np.tanh(x) + 0.3 * rng.normal(size=shape)


# The values are those of the dense form.
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (SECTION_4_1, (1.202784e-03, 6.043655e-03)),
        (DEFAULT, (1.006899e-07, 5.687130e-06)),
        (GAUSSIAN, (1.381148e-03, 9.628765e-04)),
        ({}, (1.006899e-07, 5.687130e-06)),
    ],
)
def test_reference_values(options, expected):
    i = np.arange(1, 201)
    x = np.sin(1.7 * i) + np.sin(0.37 * i)
    found = cg.kernel_deviance(x, x**3 + x + np.cos(2.9 * i), **options)
    assert both(found) == pytest.approx(expected, rel=1e-4)
    assert found.confidence == pytest.approx(max(expected) / min(expected) - 1, rel=1e-3)


@given(
    st.integers(0, 999),
    st.sampled_from(["standard", "minmax", "none"]),
    st.sampled_from([RBF(0.5), Log(0.3), Log(1, 3), Log(1, 1), RationalQuadratic(2)]),
    st.sampled_from([RBF(1), RationalQuadratic(0.5)]),
    st.sampled_from([1e-5, 1e-3, 0.02]),
)
def test_scalars_agree_with_the_dense_form(seed, scaling, inputs, responses, regularization):
    x, y = curve(seed, 300)
    options = setting(scaling, inputs, responses, regularization)
    found = cg.kernel_deviance(x, y, **options)
    assert both(found) == pytest.approx(dense.deviance(x, y, **options), rel=1e-4)
    assert found.error <= 1e-4


@pytest.mark.parametrize("options", [DEFAULT, GAUSSIAN, setting("minmax", Log(1), RBF(1), 1e-3)])
@pytest.mark.parametrize("width", [2, 10])
def test_vectors_agree_with_the_dense_form(options, width):
    x, y = curve(0, (600, width))
    found = cg.kernel_deviance(x, y, **options)
    assert both(found) == pytest.approx(dense.deviance(x, y, **options), rel=1e-4)


def test_two_numbers_keep_their_distance_without_scaling():
    x, y = curve(0, 100)
    x = 3.0 * (x > 0)
    options = setting("none", RBF(2), RBF(2), 0.01)
    expected = dense.deviance(x, y, **options)
    assert both(cg.kernel_deviance(x, y, **options)) == pytest.approx(expected, rel=1e-4)


def test_a_category_has_the_kernel_of_equality():
    x, y = curve(0, 120)
    words = np.array(["red", "green", "blue"])[np.digitize(x, [-0.5, 1])]
    same, near = (words[:, None] == words) * 1.0, RBF(1)(y, y)
    found = cg.kernel_deviance(words, y, **setting("none", RBF(1), RBF(1), 0.01))
    expected = dense.spread(same, near, 0.01), dense.spread(near, same, 0.01)
    assert both(found) == pytest.approx(expected, rel=1e-4)


def test_objects_take_kernel_functions_or_gram_matrices():
    rng = np.random.default_rng(0)
    x = ["".join(rng.choice(list("abcde"), 4)) for _ in range(60)]
    y = [set(word[:2]) | {rng.choice(list("xyz"))} for word in x]

    def shared(a, b):
        return len(set(a) & set(b))

    def squared(a, b):
        return shared(a, b) ** 2

    first, second = (np.array([[shared(a, b) for b in side] for a in side]) for side in (x, y))
    found = cg.kernel_deviance(
        x, y, input_kernel=shared, response_kernel=squared, regularization=0.1
    )
    expected = dense.spread(first, second**2, 0.1), dense.spread(second, first**2, 0.1)
    assert both(found) == pytest.approx(expected)
    found = cg.kernel_deviance(Gram(first), Gram(second), regularization=0.1)
    assert both(found) == pytest.approx(
        (dense.spread(first, second, 0.1), dense.spread(second, first, 0.1))
    )


def test_the_log_kernel_as_response_needs_consent():
    x, y = curve(0, 150)
    options = setting("standard", RBF(1), Log(1), 0.01)
    with pytest.raises(cg.InputError, match="negative squared norms"):
        cg.kernel_deviance(x, y, **options)
    found = cg.kernel_deviance(x, y, allow_indefinite=True, **options)
    assert both(found) == pytest.approx(dense.deviance(x, y, **options), rel=1e-4)


def test_blocks_are_averaged_and_named_where_no_compact_form_exists(monkeypatch):
    monkeypatch.setattr(expansion, "MOST_NODES", 250)
    monkeypatch.setattr(embedding, "_BLOCK_ROWS", 200)
    x, y = curve(0, (600, 6))
    found = cg.kernel_deviance(x, y, **SECTION_4_1)
    assert "averages over 3 blocks" in found.notes[0]
    missed = np.abs(np.divide(dense.deviance(x, y, **SECTION_4_1), both(found)) - 1).max()
    assert 0.1 < missed < found.error < 2
    assert both(cg.kernel_deviance(x[::-1], y[::-1], **SECTION_4_1)) == pytest.approx(both(found))


def test_settings_measured_together_equal_those_measured_alone():
    x, y = curve(0, 200)
    together = kcdc.measure(observe(x, y))
    for each, found in zip(kcdc.SETTINGS, together, strict=True):
        assert both(found) == pytest.approx(dense.deviance(x, y, **vars(each)), rel=5e-3)


def test_memory_is_linear_in_rows():
    x, y = curve(0, 40_000)
    cg.kernel_deviance(x[:100], y[:100])
    tracemalloc.start()
    cg.kernel_deviance(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(x)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"regularization": 0}, "regularization must be above 0"),
        ({"scaling": "robust"}, "scaling must be one of"),
        ({"input_kernel": "rbf"}, "kernels.RBF"),
        ({"input_kernel": RBF}, "kernels.RBF"),
        ({"input_kernel": lambda a, b: "near"}, "one number"),
    ],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(cg.InputError, match=complaint):
        cg.kernel_deviance(*curve(0, 30), **options)
