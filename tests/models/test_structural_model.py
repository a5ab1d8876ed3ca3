import numpy as np
import pytest

from causalgauge import InputError, StructuralModel


def uniform(rng, n):
    return rng.uniform(1, 2, n)


class FrozenDistribution:
    def rvs(self, size, random_state):
        return random_state.uniform(1, 2, size)


FORK = StructuralModel({"y": lambda x: x, "z": lambda x: -x}, {"x": uniform})


@pytest.mark.parametrize(
    "model",
    [
        StructuralModel({"y": lambda noise, x: x + 2 * noise}, {"x": uniform}),
        StructuralModel({"y": lambda x, rng: rng.normal(x, 2)}, {"x": FrozenDistribution()}),
        StructuralModel({"y": lambda a, noise: a + 2 * noise}, {"x": uniform}, parents={"y": "x"}),
        StructuralModel(
            {"y": lambda *causes, noise: sum(causes) + noise[:, 0]},
            {"x": uniform, "y": lambda rng, n: rng.normal(0, 2, (n, 1))},
            parents={"y": ["x"]},
        ),
    ],
)
def test_every_way_to_write_an_equation_gives_the_same_draws(model):
    rng = np.random.default_rng(5)
    x = rng.uniform(1, 2, 20)
    frame = model.sample(20, rng=5)
    assert frame["x"].tolist() == x.tolist()
    assert frame["y"].to_numpy() == pytest.approx(rng.normal(x, 2))


def test_equation_cannot_change_its_parent():
    def doubled(x):
        x *= 2
        return x

    frame = StructuralModel({"y": doubled}, {"x": uniform}).sample(5)
    assert frame["y"].equals(2 * frame["x"])


def test_each_cut_arrow_gets_its_own_copy():
    frame = FORK.cut([("x", "y"), ("x", "z")]).sample(20_000)
    assert frame.corr().to_numpy() == pytest.approx(np.eye(3), abs=0.03)
    assert frame.mean().tolist() == pytest.approx([1.5, 1.5, -1.5], abs=0.01)


def test_copy_comes_from_the_model_before_the_cut():
    after = FORK.cut([("x", "y")]).do({"x": 10}).sample(100)
    assert after["y"].between(1, 2).all()
    assert (after["z"] == -10).all()


def test_seeing_differs_from_doing():
    assert FORK.query("z", {"y": (1.9, 2)})["z"].between(-2, -1.9).all()
    assert FORK.do({"y": 2}).query("z", {"y": 2})["z"].mean() == pytest.approx(-1.5, abs=0.01)
    with pytest.raises(InputError, match="range"):
        FORK.query("z", {"y": 1.5})


@pytest.mark.parametrize(
    ("equation", "noise", "message"),
    [
        (lambda x: 1 if x > 0 else 0, {}, "Drawing 'y' raised ValueError.*np.where"),
        (lambda xx: xx, {}, "no node 'xx'.*parent of 'y'"),
        (lambda x, y: x, {}, "cycle"),
        (lambda x: np.log(-x), {}, "'y' gave NaN"),
        (lambda x: x.mean(), {}, "one value per row"),
        (lambda x: x * 1j, {}, "real numbers or words"),
        (lambda x: x, {"y": uniform}, "`noise` argument"),
        (lambda x, noise: x + noise, {"y": 0.5}, r"function of \(rng, n\)"),
        (lambda x, noise: x + noise, {"y": lambda rng, n: rng.normal()}, "must have n rows"),
        ("2 * x", {}, "must be a function"),
    ],
)
def test_mistakes_are_named_when_the_model_is_built(equation, noise, message):
    with pytest.raises(InputError, match=message):
        StructuralModel({"y": equation}, {"x": uniform} | noise)
