"""Results built by hand, so that tests of how they are shown need no fitting."""

import math
from itertools import pairwise

import numpy as np

from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Column
from causalgauge.models.causal_model import CausalModel
from causalgauge.queries.cuts import Contrast, Cuts, PartialDependence
from causalgauge.results.arrow import Arrow, Strength
from causalgauge.results.arrow_results import Analysis, Strengths
from causalgauge.results.direction import DirectedFit, Direction

AWKWARD_NAMES = (
    "<script>alert(1)</script>",
    "=1+1",
    'a"b',
    "[red]x",
    "a->b",
    "温度",
    "$x^{$",
    "{} {{ 7*7 }}",
    ":smile: & \\N",
    '"] = 1',
)


class Sketch(CausalModel, Cuts):
    """A model that only draws. The columns `region` and `churn` are categories."""

    def __init__(self, arrows=()):
        nodes = [name for a in arrows for name in (a.cause, a.effect)]
        parents = {node: tuple(a.cause for a in arrows if a.effect == node) for node in nodes}
        super().__init__(parents, {})
        self.model = self

    def cut_costs(self, target, cuts, rng):
        raise NotImplementedError

    def partial_dependence(self, cause, effect, lag=None):
        rng = np.random.default_rng(0)
        if cause == "region":
            x = Column(
                cause, "category", rng.integers(3, size=300) * 1.0, ("north", "south", "west")
            )
            grid = np.arange(3.0)
        else:
            x = Column(cause, "continuous", rng.normal(size=300))
            grid = np.linspace(-2.5, 2.5, 30)
        y = x.values + rng.normal(size=300)
        if effect == "churn":
            share = 1 / (1 + np.exp(-1.7 * grid))
            outcome = Column(effect, "category", (y > 0) * 1.0, ("no", "yes"))
            curve = np.column_stack([1 - share, share])
        else:
            outcome, curve = Column(effect, "continuous", y), grid[:, None] + [-1.28, 0, 1.28]
        means, level = ((0.25, 0.6), 1) if effect == "churn" else ((10.0, 7.5 + (lag or 0)), None)
        contrast = Contrast((0.0, 2.0), means, level)
        return PartialDependence(x, outcome, grid, curve, rng.permutation(outcome.values), contrast)


def arrow(cause, effect, bits, sign=1, **more):
    strength = Strength(bits, 0.8 * bits, 1.25 * bits, sign, rows=300)
    usual = {"directed": True, "reason": "shape", "significant": True}
    return Arrow(**vars(Arrow.measured(cause, effect, strength)) | usual | more)


def shop():
    """An analysis with one arrow of every kind."""
    arrows = (
        arrow("price", "sales", 1.0, -1, firmness=41.5, p_value=1e-30, model="linear"),
        arrow("advertising", "sales", 0.5, reason="collider", pinned_down=False, off_support=0.3),
        arrow("sales", "stock", 0.25, -1, directed=False, reason="undecided", reverse_bits=0.3),
        arrow("region", "price", 0.125, 0, maybe_confounded=True),
        arrow("price", "churn", 0.04),
        arrow("region", "churn", 0.004, 0, significant=False),
    )
    columns = (
        *(
            {"name": name, "type": "continuous", "missing": 0}
            for name in ("price", "sales", "advertising")
        ),
        *({"name": name, "type": "continuous", "missing": 3} for name in ("stock", "weather")),
        *({"name": name, "type": "category", "missing": 0} for name in ("region", "churn")),
        {"name": "order_id", "set_aside": "an identifier"},
    )
    notes = ("No hidden common cause is assumed.",)
    return Analysis(arrows, columns, notes, source="private/shop.csv", model=Sketch(arrows))


def clinic():
    """An analysis with one link of every standing, and a trait."""
    undecided = {"directed": False, "reason": "undecided"}
    arrows = (
        arrow("dose", "pain", 0.9, -1, reason="knowledge", probability=1.0),
        arrow("age", "frailty", 0.6, reason="name", probability=0.93),
        arrow("frailty", "pain", 0.45, reason="collider", probability=0.98),
        arrow("pain", "sleep", 0.3, -1, probability=0.7, reverse_bits=0.28, **undecided),
        arrow("mood", "pain", 0.12, -1, probability=0.55, reverse_bits=0.1, **undecided),
        arrow("sleep", "weight", 0.04, probability=0.1, maybe_confounded=True, **undecided),
    )
    names = ("dose", "age", "pain", "sleep", "mood", "weight", "height")
    columns = (
        *({"name": name, "type": "continuous", "missing": 0} for name in names),
        {"name": "frailty", "type": "trait"},
        {"name": "id", "set_aside": "an identifier"},
        *({"name": name, "set_aside": "a reading of 'frailty'"} for name in ("grip", "gait")),
    )
    trait = {
        "name": "frailty",
        "kind": "trait",
        "columns": ["grip", "gait"],
        "loadings": [-0.8, 0.7],
    }
    return Analysis(
        arrows,
        columns,
        ("Rows: in 12 clusters of 'ward'.",),
        model=Sketch(arrows),
        hidden=(trait,),
        knowledge=Knowledge(randomized=["dose"], tiers=[["age"], ["weight"]]),
    )


def awkward():
    pairs = pairwise(AWKWARD_NAMES)
    arrows = tuple(arrow(a, b, 1 / n, significant=n < 7) for n, (a, b) in enumerate(pairs, 1))
    columns = tuple({"name": name, "type": "continuous", "missing": 0} for name in AWKWARD_NAMES)
    return Analysis(
        arrows, columns, tuple(f"Read {n}." for n in AWKWARD_NAMES), model=Sketch(arrows)
    )


def penguins():
    """Signs between categories of two levels."""
    levels = {"sex": ["female", "male"], "nest": ["empty", "full"], "ringed": ["No", "Yes"]}
    arrows = arrow("sex", "mass", 0.5), arrow("mass", "nest", 0.2), arrow("ringed", "mass", 0.1, -1)
    columns = tuple({"name": name, "levels": both} for name, both in levels.items())
    return Analysis(arrows, columns, ("Rows: independent.", "Weighed in spring."))


def empty():
    return Analysis((), tuple({"name": name, "type": "continuous", "missing": 0} for name in "abc"))


def exact():
    strengths = {("a", "b"): math.inf, ("b", "c"): 0.5, ("a", "c"): 0.0}
    return Strengths(
        tuple(Arrow.measured(*ends, Strength.exact(b)) for ends, b in strengths.items())
    )


def series():
    """Two series that feed back on each other."""
    pairs = (
        arrow("heart", "breath", 0.6, 0, reason="time", transfer_entropy=0.31),
        arrow("breath", "heart", 0.2, reason="time", transfer_entropy=0.12),
    )
    lagged = (
        arrow("heart", "heart", 1.5, lag=1, reason="time"),
        arrow("heart", "breath", 0.5, lag=1, reason="time"),
        arrow("heart", "breath", 0.3, -1, lag=2, reason="time"),
        arrow("breath", "heart", 0.2, lag=3, reason="time"),
    )
    return Analysis(pairs, lagged=lagged, model=Sketch(pairs))


def network(nodes, arrows, reach=None):
    """A random graph in which no arrow passes over more than `reach` nodes of the causal order."""
    rng, edges = np.random.default_rng(0), set()
    while len(edges) < arrows:
        effect = int(rng.integers(1, nodes))
        edges.add((int(rng.integers(max(0, effect - (reach or nodes)), effect)), effect))
    sizes = np.sort(rng.exponential(0.3, arrows))[::-1].tolist()
    return Strengths(
        tuple(
            arrow(f"variable_{a}", f"variable_{b}", bits, (a + b) % 3 - 1)
            for (a, b), bits in zip(rng.permutation(sorted(edges)).tolist(), sizes, strict=True)
        )
    )


def direction(x="altitude", y="temperature"):
    rng = np.random.default_rng(0)
    cause = Column(x, "continuous", rng.uniform(-1, 1, 200))
    effect = Column(y, "continuous", cause.values**3 + 0.1 * rng.normal(size=200))
    fits = tuple(
        DirectedFit(f"{b.name} from {a.name}", a, b, fit, np.full(200, 0.1), (b.values - fit) / 0.1)
        for a, b, fit in ((cause, effect, cause.values**3), (effect, cause, np.cbrt(effect.values)))
    )
    summary, votes = f"{x} causes {y}.", {"anm": 1.5, "kcdc": -0.25}
    return Direction("forward", x, y, 2.5, 0.92, "auto", x, y, 200, summary, votes, fits=fits)
