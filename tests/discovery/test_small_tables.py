"""On few rows, links are found nearly as often as the textbook's tests find them."""

import numpy as np
import pytest
from scipy import stats

import causalgauge as cg
from benchmarks.discovery.small_tables import DESIGNS, is_significant, links_of, table_of
from causalgauge.data.rows import Independent
from causalgauge.data.table import Column
from causalgauge.mechanisms.within import WithinDesign
from tests.discovery.tables import noises


@pytest.mark.parametrize("design", DESIGNS)
def test_most_of_what_the_f_test_finds_is_linked(design):
    significant = [t for seed in range(30) if is_significant(t := table_of(design, 1, seed))]
    assert np.mean([frozenset("xy") in links_of(table) for table in significant]) >= 0.6


def test_small_tables_without_a_link_seldom_get_one():
    found = [bool(links_of(table_of(design, 0, seed))) for design in DESIGNS for seed in range(30)]
    assert np.mean(found) <= 0.05


def test_the_reference_is_the_analysis_of_variance():
    tables = [table_of("five groups of 6", 0.7, seed) for seed in range(20)]
    groups = ([own["y"] for _, own in table.groupby("x")] for table in tables)
    assert [*map(is_significant, tables)] == [stats.f_oneway(*g).pvalue < 0.05 for g in groups]


def test_a_pair_is_independent_only_where_the_graph_has_no_link():
    tables = [table_of("a line, 30 rows", 0.8, seed) for seed in range(30)]
    dependent = [cg.direction(t["x"], t["y"]).verdict != "independent" for t in tables]
    assert dependent == [bool(links_of(table)) for table in tables]
    assert 5 < sum(dependent) < 25


@pytest.mark.parametrize(("rows", "linked"), [(60, True), (2000, False)])
def test_a_dependence_that_barely_shows_counts_on_few_rows_only(rows, linked):
    x, noise = stats.zscore(noises(2, rows), axis=1)
    noise = stats.zscore(noise - x * (x @ noise) / rows)
    y = noise + x * stats.t.isf(0.012 / 2, rows - 2) / np.sqrt(rows - 2)
    assert stats.pearsonr(x, y).pvalue == pytest.approx(0.012)
    assert bool(cg.discover({"x": x, "y": y}).arrows) == linked
    assert (cg.direction(x, y).verdict != "independent") == linked


def test_causes_of_one_effect_are_not_joined_by_holding_it_fixed():
    tables = (table_of("factorial, 24 rows", 1, seed) for seed in range(40))
    assert sum("y" not in link for table in tables for link in links_of(table)) <= 2


def test_subjects_who_each_get_every_treatment_are_blocks_however_alike():
    table = table_of("two treatments in 15 subjects", 0, 0)
    assert "15 groups of 'subject'" in cg.discover(table).notes[0]


def test_rows_within_units_keep_the_sums_of_products_of_centred_rows():
    unit, (x, y) = np.arange(8.0).repeat([2, 3, 4, 5] * 2), noises(2, 28)
    columns = [Column(name, "continuous", values) for name, values in (("x", x), ("y", y))]
    design = WithinDesign(columns, Independent(28), [unit])
    lines = design.features[[variable.lines[-1] for variable in design.variables]]
    centred = [v - [v[unit == own].mean() for own in unit] for v in stats.zscore([x, y], axis=1)]
    assert lines @ lines.T == pytest.approx(np.inner(centred, centred), rel=1e-3)


def p_value_of(table):
    return cg.strengths(cg.fit(table, [("x", "y")])).arrows[0].p_value


def test_a_paired_difference_is_tested_as_by_the_paired_t_test():
    def ratio(table):
        paired = stats.ttest_rel(*table.pivot(index="subject", columns="x").to_numpy().T)
        return p_value_of(table) / paired.pvalue

    ratios = [ratio(table_of("two treatments in 15 subjects", 1, seed)) for seed in range(9)]
    # The line in the mean gets about half of the level, and other shapes the rest.
    assert 1 < np.median(ratios) < 4


def test_a_paired_design_without_an_effect_is_seldom_significant():
    tables = (table_of("two treatments in 15 subjects", 0, seed) for seed in range(60))
    found = [p_value_of(table) for table in tables]
    assert np.mean(np.less(found, 0.05)) <= 0.07


@pytest.mark.parametrize("seed", [1, 9])
def test_a_treatment_does_not_cause_the_baseline(seed):
    rng, treated = np.random.default_rng(seed), np.arange(50) >= 25
    pre = rng.normal(50, 10, 50)
    post = 0.9 * pre + 3 * treated + rng.normal(0, 3, 50)
    found = cg.discover(
        {"group": np.where(treated, "treated", "control"), "pre": pre, "post": post}
    )
    assert ("group", "pre") not in found.graph.arrows
    assert ("pre", "post") in found.graph.arrows
