from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from causalgauge.discovery.search.dag import Dag
from causalgauge.discovery.search.pattern import Pattern

PAIRS = list(combinations(range(5), 2))
graphs = st.sets(st.sampled_from(PAIRS), min_size=1, max_size=8).map(sorted)


def colliding(arrows):
    joined = {frozenset(arrow) for arrow in arrows}
    return {
        (first, second)
        for first, second in combinations(sorted(arrows), 2)
        if first[1] == second[1] and {first[0], second[0]} not in joined
    }


def is_acyclic(arrows):
    try:
        TopologicalSorter({n: [a for a, b in arrows if b == n] for n in range(5)}).prepare()
    except CycleError:
        return False
    return True


@settings(max_examples=150)
@given(graphs, st.data())
def test_propagation_draws_what_all_equivalent_graphs_with_the_known_arrows_share(arrows, data):
    known = data.draw(st.sets(st.sampled_from(arrows), max_size=2))
    members = [
        set(turned)
        for turned in product(*((arrow, arrow[::-1]) for arrow in arrows))
        if known <= set(turned) and colliding(turned) == colliding(arrows) and is_acyclic(turned)
    ]
    pattern = Pattern(5, arrows)
    for arrow in known.union(*colliding(arrows)):
        pattern.orient(*arrow)
    pattern.propagate()
    drawn = {(a, b) for b, parents in enumerate(pattern.parents) for a in parents}
    assert drawn == set.intersection(*members)


def test_an_arrow_that_would_close_a_cycle_is_refused():
    pattern = Pattern(3, [(0, 1), (1, 2), (0, 2)])
    assert [pattern.orient(*arrow) for arrow in [(0, 1), (1, 2), (2, 0)]] == [True, True, False]


@given(graphs, st.data())
def test_a_reversal_turns_only_arrows_at_one_of_its_ends(arrows, data):
    cause, effect = data.draw(st.sampled_from(arrows))
    dag = Dag(range(5), {n: frozenset(a for a, b in arrows if b == n) for n in range(5)})
    for order in dag.reversals(cause, effect):
        turned = {(a, b) for a, b in arrows if order.index(a) > order.index(b)}
        assert (cause, effect) in turned
        assert all(a == cause or b == effect for a, b in turned)
