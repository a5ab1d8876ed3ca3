"""Everything that is measured of a link in order to orient it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from scipy.special import chdtrc

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.table import Column
from causalgauge.discovery.imputation import first_features, linear_likelihood
from causalgauge.discovery.orientation.hidden import Signs, hidden_signs
from causalgauge.discovery.score import NONE, ParentSet, Score
from causalgauge.discovery.search.rivals import Link
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.pairwise.default import vote_on
from causalgauge.pairwise.measures.whole_numbers import additive_asymmetry
from causalgauge.pairwise.names import Stage, dated_order, sequence_order, stage_of
from causalgauge.pairwise.vote import Tally
from causalgauge.read.tabular.timelines import calendar_part

Measures: TypeAlias = dict[str, float]

# A column is recorded finely if the log of its distinct values is this share of that of its rows.
_FINE = 0.85
# Marginal measures that show how values were recorded, which the model leaves out.
_RECORDING = (
    "normal",
    "skew",
    "balanced",
    "nominal",
    "binary",
    "rare_event",
    "filled",
    "heaped",
    "at_ends",
    "on_a_grid",
)


# Beside a shared parent, a straight cause and its noise are the same model, to within this.
_TIE = 0.25
_LEAK_LEVEL = 0.01


@dataclass(frozen=True)
class Evidence:
    """A link's measures. Those of the `graph`, `marginals` and `names` change sign with it.

    `fit` says how well the model fits, and `hidden` holds the signs of a hidden cause. `spared` are
    the effect's parents that such a cause would make needless. `votes` are the pair methods'.
    The link is `inert` if the names say that nothing changes either end. `level` numbers the
    search that found it, within units or between them.
    """

    link: Link
    graph: Measures = field(default_factory=dict)
    marginals: Measures = field(default_factory=dict)
    names: Measures = field(default_factory=dict)
    fit: Measures = field(default_factory=dict)
    hidden: Measures = field(default_factory=dict)
    spared: ParentSet = NONE
    votes: Measures = field(default_factory=dict)
    inert: bool = False
    level: int = 0

    @property
    def shows_hidden(self) -> bool:
        """Whether a hidden cause leaves a mark: a stand-in that wins, or dependent noise."""
        return self.sign("stand_in") > _TIE or self.sign("dependence") > 1

    @property
    def is_lone(self) -> bool:
        """Whether the link touches no other."""
        return "lone_constant" in self.fit

    def sign(self, name: str) -> float:
        """Return one sign of a hidden cause, or 0 where it was not measured."""
        return self.hidden.get(f"lone_{name}" if self.is_lone else name, 0.0)


def gather(score: Score, links: Sequence[Link], marginals: Sequence[Measures]) -> list[Evidence]:
    """Return the evidence on each link of one search, given each column's marginal measures."""
    if all(link.basis == "knowledge" for link in links):
        return [Evidence(link) for link in links]
    design, arrows = score.design, [link[:2] for link in links]
    parents = [frozenset(a for a, b in arrows if b == target) for target in range(len(design))]
    signs = hidden_signs(score, parents, arrows)
    pairs = list(zip(links, signs, strict=True))
    marks = design.each(lambda pair: _link_signs(score, *pair, parents), pairs, "weighing links")
    fit, table_signs = (
        _table_fit(score, links, parents, signs, marginals),
        _table_signs(signs, marks),
    )
    degree = Counter(end for link in links if link.basis != "knowledge" for end in link[:2])
    spared = {
        (parent, link.effect): mark.get("wins", 0.0)
        for link, own, mark in zip(links, signs, marks, strict=True)
        for parent in own.spared
    }

    def evidence(link: Link, own: Signs, mark: Measures) -> Evidence:
        if link.basis == "knowledge":
            return Evidence(link)
        a, b = link[:2]
        # A link that touches no other has no graph to go by, and is a case for the pair methods.
        alone = degree[a] == degree[b] == 1 and parents[b] - {a} == parents[a]
        tally, additive = _as_pair(score, a, b, parents[a]) if alone else (None, 0.0)
        ends = [design.variables[end] for end in (a, b)]
        named = [design.columns[end] for end in (a, b) if score.prior.use_names]
        measured = sum(end.warps is not None for end in ends)
        differences = {name: marginals[a][name] - marginals[b][name] for name in marginals[a]}
        ends_measured = {"measured_ends": measured / 2}
        doubts = table_signs | mark | ends_measured | {"spared": spared.get((a, b), 0.0)}
        if tally is not None:
            left = math.tanh(max(own.dependence or 0, 0) / 30)
            doubts |= {"arrow": math.asinh(tally.arrow), "pair_dependence": left}
            doubts["vote"] = math.asinh(abs(tally.score))
        if alone:  # One link shows less of its table, so its signs have weights of their own.
            fine = sum(marginals[end]["distinct"] > _FINE for end in (a, b)) / 2
            own_fit = fit | {"fine_ends": fine, "additive": abs(additive)}
            own_fit, doubts = _lone(own_fit), _lone(doubts | own_fit)
        else:
            own_fit, doubts = fit, doubts | {name: fit[name] for name in ("firm", "tied")}
        graph = _graph(link, tally, measured, any(end.ordered for end in ends))
        unfair = _leaks(score, link, parents) or _is_lopsided(score, link, parents)
        return Evidence(
            link,
            {} if unfair else graph | {"additive": additive},
            differences | {"degree": math.log(degree[a] / degree[b])},
            name_measures(*named) if named else {},
            own_fit | ends_measured,
            doubts,
            own.spared,
            tally.votes if tally else {},
            bool(named)
            and (all(map(_is_fixed, named)) or all(calendar_part(c.name) for c in named)),
        )

    return list(map(evidence, links, signs, marks))


def _leaks(score: Score, link: Link, parents: Sequence[ParentSet]) -> bool:
    """Return whether the absent links that orient an arrow are there, though each is too weak.

    Many faint common causes get shared out between its ends, and then look like colliders.
    """
    if link.basis == "shape":
        return False
    design = score.design
    for end, other in (link[:2], link[1::-1]):
        apart = {k for k in parents[other] - parents[end] - {end} if end not in parents[k]}
        # They can account for no more of the rival's loss than they would have cost it.
        if len(apart) < 2 or link.loss > len(apart) * score.prior.cost(other, end, design.size):
            continue
        rows, lines = design.complete([end, *parents[end], *apart]), first_features(design)
        if design.count(rows) < FEWEST_ROWS:
            continue
        more, fewer = (linear_likelihood(lines, end, parents[end] | k, rows) for k in (apart, NONE))
        if chdtrc(len(apart), 2 * (more - fewer).sum()) < _LEAK_LEVEL:
            return True
    return False


def _is_lopsided(score: Score, link: Link, parents: Sequence[ParentSet]) -> bool:
    """Return whether only shapes orient a link, and within units a discrete column has none.

    Reversing the link may take reversing those above it, so they count too.
    """
    if link.basis != "shape" or not score.design.is_centred:
        return False
    above = with_ancestors(dict(enumerate(parents)), [link.cause])
    return any(score.design.variables[k].warps is None for k in (*above, link.effect))


def _lone(measures: Measures) -> Measures:
    return {f"lone_{name}": value for name, value in measures.items()}


def _as_pair(score: Score, a: int, b: int, given: ParentSet) -> tuple[Tally | None, float]:
    """Return the pair methods' vote, and the scaled asymmetry of additive whole-number noise."""
    rows = score.design.complete([a, b, *given])
    x, y, *others = (score.design.columns[k].take(rows) for k in (a, b, *sorted(given)))
    varying = tuple(column for column in others if np.ptp(column.values))
    if not (len(x.values) and np.ptp(x.values) and np.ptp(y.values)):
        return None, 0.0
    return vote_on(x, y, varying), 0.0 if varying else 4 * additive_asymmetry(x, y)


def _graph(link: Link, tally: Tally | None, measured: int, ordered: bool) -> Measures:
    """Return the score's evidence, apart for each case in which it is worth another weight."""
    loss, margin = math.asinh(link.loss), math.asinh(_margin(link))
    if link.basis != "shape":
        # A few nats are worth more here than between equivalent graphs.
        return {
            "structure": loss,
            "structure_margin": margin,
            "structure_led": math.tanh(link.loss / 2),
        }
    if not ordered:
        return {}  # A table of categories fits either way.
    # Equivalent graphs differ by a few nats through the choice of forms alone.
    loss = math.asinh(link.loss * abs(link.loss) / 16)
    case = ("steps", "mixed", "shape")[measured]
    if tally is None:
        return {case: loss, f"{case}_margin": margin}
    vote = 2 * math.asinh(tally.score / 2)
    return {f"pair_{case}": loss, f"pair_{case}_margin": margin, f"vote_{case}": vote}


def _margin(link: Link) -> float:
    """Return the loss in standard errors, of which the choice of forms adds one nat."""
    error = link.loss / link.margin if link.margin else 0.0
    return link.loss / math.hypot(error, 1)


def name_measures(cause: Column, effect: Column) -> Measures:
    """Return what two columns' names say of their order."""
    found: Counter[str] = Counter(sequence=sequence_order(cause.name, effect.name))
    found["dated"] = dated_order(cause.name, effect.name)
    first, second = _stage(cause), _stage(effect)
    for stage, sign in ((first, 1), (second, -1)):
        if stage:
            hint = "" if stage.sure else "_hint"
            found[stage.name + hint] += sign
            # A line through the stages lets a rare one borrow from its neighbours.
            found["stage" + hint] += sign * (3 - stage.stage)
    if first and second:
        order = int(np.sign(second.stage - first.stage))
        found["surely_earlier" if first.sure and second.sure else "earlier"] = order
    return {name: float(value) for name, value in found.items()}


def _stage(column: Column) -> Stage | None:
    return stage_of(column.name, measured=column.kind in ("continuous", "count"))


def _is_fixed(column: Column) -> bool:
    stage = _stage(column)
    return stage is not None and stage.sure and stage.name == "fixed"


def _table_fit(
    score: Score,
    links: Sequence[Link],
    parents: Sequence[ParentSet],
    signs: Sequence[Signs],
    marginals: Sequence[Measures],
) -> Measures:
    """Return how far the whole table is like one that the model could have made."""
    design = score.design
    linked = sorted({end for link in links for end in link[:2]})
    nodes = [
        score.node(t, own) for t, own in enumerate(parents) if own and design.variables[t].warps
    ]
    left = [sign.dependence for sign in signs if sign.dependence is not None]
    distinct = np.array([marginals[k]["distinct"] for k in linked])
    finest = max((marginals[k] for k in linked), key=lambda own: (own["distinct"], own["normal"]))
    fine = float(distinct.max() > _FINE)
    rows = math.log(min(design.size, 2000) / 500)
    return {
        "constant": 1.0,
        "rows": rows,
        "fine": float(np.mean(distinct > _FINE)),
        "untied": float(np.mean(distinct > 0.99)),
        "most_normal": max(marginals[k]["normal"] for k in linked),
        "any_untied": float(distinct.max() > 0.99),
        # A finely recorded column shows best whether its values are as regular as a model's.
        "any_fine": fine,
        "fine_rows": fine * rows,
        **{f"fine_{name}": fine * finest[name] for name in ("normal", "skew", "heaped")},
        "finest": math.log(design.size) * distinct.max() - 5,
        **{name: float(np.mean([marginals[k][name] for k in linked])) for name in _RECORDING},
        "uneven": float(np.mean([1.0 * node.uneven for node in nodes] or [0.5])),
        "dependent": float(np.mean(np.tanh(np.maximum(left or [0], 0) / 8))),
        # Only straight lines with normal noise fit both ways exactly alike.
        "tied": float(np.mean([abs(k.loss) < 0.5 and distinct.min() > _FINE for k in links])),
        "firm": float(np.mean([math.tanh(_margin(link) / 3) for link in links])),
    }


def _table_signs(signs: Sequence[Signs], own: Sequence[Measures]) -> Measures:
    """Return the signs that a table has any hidden cause, which puts all its links in doubt."""
    gains = [sign.stand_in for sign in signs if sign.stand_in is not None]
    left = [sign.dependence for sign in signs if sign.dependence is not None]
    means = {
        f"mean_{name}": float(np.mean([each[name] for each in own]))
        for name in ("shielded", "earned", "loss", "dependence")
    }
    return {
        "constant": 1.0,
        "best_stand_in": math.tanh(max(gains, default=0.0) / 8),
        "any_stand_in": math.tanh(max([0.0, *gains]) / 3),
        "most_dependence": math.tanh(max(left, default=0.0) / 15),
        **means,
        "mean_earned_by_loss": means["mean_earned"] * means["mean_loss"],
    }


def _link_signs(score: Score, link: Link, signs: Signs, parents: Sequence[ParentSet]) -> Measures:
    cause, effect = link[:2]
    others = parents[effect] - {cause}
    earned = max(score.earned(effect, others, parents[effect]), 0.0)
    found = {
        "earned": math.log(earned + 0.01) + 2,
        "dependence": math.asinh((signs.dependence or 0.0) / 4),
        "loss": math.asinh(link.loss / 4),
        "margin": math.asinh(_margin(link)),
        "shielded": float(any(o in parents[cause] or cause in parents[o] for o in others)),
    }
    if signs.stand_in is None:
        return found | {"root": 1.0}
    wins = math.tanh(max(signs.stand_in, 0) / 3)
    spares = wins * bool(signs.spared)
    # The more that the spared parents earned, the less likely it is that they cancel by chance.
    cancelled = score.earned(effect, parents[effect] - signs.spared, parents[effect])
    return found | {
        "earned": found["earned"] * (1 - spares),
        "stand_in": math.asinh(signs.stand_in / 2),
        "wins": wins,
        "spares": spares,
        "cancelled": spares * math.tanh(max(cancelled, 0.0) * score.design.size / 40),
    }
