"""Computed columns are found, with the right result, and noisy or collinear ones are not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgauge as cg
from causalgauge.data.table import Column, Table
from causalgauge.discovery.formulas import Formula, find_formulas
from causalgauge.read.table import as_table


def table_of(**columns):
    return Table(tuple(Column(n, "continuous", np.array(v, float)) for n, v in columns.items()))


def measured(rows=500, seed=0):
    """Return three correlated positive columns written to one decimal, and an indicator."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=rows)
    a, b, c = (np.exp(3 + 0.2 * common + 0.4 * rng.normal(size=rows)).round(1) for _ in range(3))
    return {"a": a, "b": b, "c": c, "d": rng.integers(2, size=rows).astype(float)}


def bodies(rows=600):
    rng = np.random.default_rng(1)
    height = rng.normal(170, 9, rows)
    return height, rng.lognormal(3.2, 0.15, rows) * (height / 100) ** 2


FORMULAS = {
    "a / b": lambda a, b, c, d: (a / b).round(3),
    "a * b": lambda a, b, c, d: (a * b).round(2),
    "a * b / c": lambda a, b, c, d: a * b / c,
    "100 * a / b": lambda a, b, c, d: (100 * a / b).round(1),
    "a / b^2": lambda a, b, c, d: [float(f"{v:.4g}") for v in a / b**2],
    "a^0.425 * b^0.725": lambda a, b, c, d: a**0.425 * b**0.725,
    "a / (a + b)": lambda a, b, c, d: (a / (a + b)).round(2),
    "100 * b / (b + c)": lambda a, b, c, d: 100 * b / (b + c),
    "100 * (a - b) / b": lambda a, b, c, d: (100 * (a - b) / b).round(1),
    "log(a)": lambda a, b, c, d: np.log(a).astype(np.float32),
    "log10(a)": lambda a, b, c, d: np.log10(a).round(4),
    "log(a) - log(b)": lambda a, b, c, d: np.log(a / b),
    "a^2": lambda a, b, c, d: a**2,
    "sqrt(a)": lambda a, b, c, d: np.sqrt(a),
    "a + b + c": lambda a, b, c, d: a + b + c,
    "a - b": lambda a, b, c, d: a - b,
    "(a + b + c) / 3": lambda a, b, c, d: ((a + b + c) / 3).round(2),
    "an increasing function of a": lambda a, b, c, d: np.arctan(a / 20),
    "a cut at 15, 25": lambda a, b, c, d: np.digitize(a, [15, 25]),
    "a * d": lambda a, b, c, d: a * d,
}


@pytest.mark.parametrize("flaw", ["none", "typo", "gaps"])
@pytest.mark.parametrize("text", FORMULAS)
def test_a_formula_and_its_result_are_found_from_the_numbers_alone(text, flaw):
    columns = measured(1000)
    columns["y"] = y = np.array(FORMULAS[text](**columns), float)
    if flaw == "typo":
        y[7] = y.max() if "cut" in text else 10 * y[7] + 1
    if flaw == "gaps":
        for place, values in enumerate(columns.values()):
            values[place::11] = np.nan
    (formula,) = find_formulas(table_of(**columns))
    assert (formula.result, formula.text, formula.sure) == ("y", text, True)


def test_bmi_is_computed_from_weight_though_height_says_nothing_of_it():
    height, weight = bodies()
    height, weight = height.round(), weight.round(1)
    frame = pd.DataFrame({"u": height, "v": weight, "w": (1e4 * weight / height**2).round(1)})
    assert find_formulas(as_table(frame)) == [Formula("w", ("u", "v"), "10000 * v / u^2", True)]


@pytest.mark.parametrize("digits", [1, 12])
def test_names_tell_the_result_where_rounding_cannot(digits):
    height, weight = bodies()
    exact = {"height": height, "weight": weight, "bmi": 1e4 * weight / height**2}
    table = table_of(**{name: values.round(digits) for name, values in exact.items()})
    assert [(f.result, f.sure) for f in find_formulas(table)] == [("bmi", True)]
    assert [f.sure for f in find_formulas(table, names=False)] == [False]


def test_formulas_that_build_on_each_other_come_once_each_and_in_order():
    columns = measured()
    ratio = columns["a"] / columns["b"]
    table = table_of(**columns, r=ratio, log_r=np.log(ratio), high=ratio >= 1, a2=columns["a"] ** 2)
    found = [(formula.result, formula.inputs) for formula in find_formulas(table)]
    assert found == [("a2", ("a",)), ("r", ("a", "b")), ("high", ("r",)), ("log_r", ("r",))]


def test_zeros_and_negative_numbers_keep_their_formulas():
    rng = np.random.default_rng(2)
    n, z, w = rng.poisson(3, 400), rng.normal(size=400).round(2), rng.integers(1, 50, 400)
    table = table_of(n=n, z=z, w=w, p=n / w, q=z**2, s=np.log1p(n))
    assert {f.result: f.text for f in find_formulas(table)} == {
        "p": "n / w",
        "q": "z^2",
        "s": "log(1 + n)",
    }


@pytest.mark.parametrize("rows", [15, 60, 1000])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_noise_and_near_collinearity_are_no_formula(rows, digits):
    rng = np.random.default_rng(rows + digits)
    a, b, size = rng.normal(30, 5, (3, rows))
    noise = iter(rng.normal(size=(9, rows)) * max(10.0**-digits, 0.01))
    dose, arm = rng.integers(1, 30, rows), rng.integers(2, size=rows)
    columns = {
        "a": a,
        "b": b,
        "sum": a + b + next(noise),
        "product": a * b + 30 * next(noise),
        "left": size + 0.2 * next(noise),
        "right": size + 0.2 * next(noise),
        "dose": dose,
        "response": 30 * dose + 3 * next(noise),
        "arm": arm,
        "separated": 40 * arm + rng.normal(0, 5, rows),
        "sales_to_date": rng.exponential(9, rows).cumsum(),
        "costs_to_date": rng.exponential(9, rows).cumsum(),
    }
    assert find_formulas(table_of(**{n: v.round(digits) for n, v in columns.items()})) == []


def test_smooth_spectra_and_numbered_units_are_no_formula():
    rng = np.random.default_rng(3)
    peaks = np.exp(-((np.linspace(0, 1, 40) - rng.random((12, 1))) ** 2) / 0.05)
    spectra = (rng.lognormal(size=(240, 12)) @ peaks).round(4)
    subject = np.arange(240) // 10
    columns = {f"band{place}": values for place, values in enumerate(spectra.T)}
    assert find_formulas(table_of(**columns, subject=subject, diet=subject >= 12)) == []


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([0.01, 1000.0]), st.sampled_from(list(FORMULAS)[:4]))
def test_order_and_units_change_only_the_text(seed, unit, text):
    columns = measured(300, seed)
    columns["y"] = FORMULAS[text](**columns)
    rows = np.random.default_rng(seed).permutation(300)
    changed = {n: v[rows] * (unit if n == "a" else 1) for n, v in reversed(columns.items())}
    (before,), (after,) = find_formulas(table_of(**columns)), find_formulas(table_of(**changed))
    assert replace(after, text=before.text) == before


def test_a_formula_is_found_in_a_wide_table_and_in_a_long_one():
    rng = np.random.default_rng(4)
    for rows, width in ((600, 200), (200_000, 3)):
        columns = {f"v{i}": rng.lognormal(3, 0.5, rows).round(1) for i in range(width)}
        table = table_of(**columns, y=columns["v1"] / columns["v2"])
        assert [formula.text for formula in find_formulas(table)] == ["v1 / v2"]


@pytest.mark.parametrize("rows", [0, 3, 12, 200])
def test_awkward_columns_give_no_formula_and_no_warning(rows):
    rng = np.random.default_rng(5)
    table = table_of(
        empty=np.full(rows, np.nan),
        constant=np.ones(rows),
        rare=np.arange(rows) == 1,
        huge=rng.normal(size=rows) * 1e200,
        tiny=rng.normal(size=rows) * 1e-200,
        plain=rng.normal(size=rows),
    )
    assert find_formulas(table) == []


def test_a_cut_in_a_short_table_needs_the_names_to_agree():
    age = np.random.default_rng(6).uniform(20, 80, 80).round(1)
    assert find_formulas(table_of(age=age, retired=age >= 60)) == []
    assert [f.result for f in find_formulas(table_of(age=age, age_group=age >= 60))] == [
        "age_group"
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_through_the_thick_of_a_short_column_needs_no_name(seed):
    rng = np.random.default_rng(seed)
    grams, treated = rng.normal(2900, 700, 150).round(), rng.random(150) < 0.5
    assert [f.result for f in find_formulas(table_of(bwt=grams, low=grams < 2500))] == ["low"]
    assert find_formulas(table_of(bwt=grams + 3500 * treated, fed=treated)) == []


def _spending(rows=600):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"store": rng.choice(list("ABCDEFGHIJKL"), rows)})
    data = data.assign(
        currency=rng.choice(["USD", "EUR", "GBP"], rows), visits=rng.poisson(4, rows)
    )
    level = rng.normal(40, 5, 12)[pd.factorize(data.store)[0]]
    return data.assign(spend=(level + 5 * data.visits + rng.normal(0, 8, rows)).round(1))


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("rank", lambda d: d.spend.rank(ascending=False, method="first")),
        ("rank", lambda d: d.spend.rank()),
        ("place", lambda d: d.groupby("store").spend.rank(method="min")),
        ("gap", lambda d: d.spend - d.groupby("store").spend.transform("mean")),
        ("z", lambda d: d.groupby("store").spend.transform(lambda x: (x - x.mean()) / x.std())),
        ("share", lambda d: 100 * d.spend / d.groupby("store").spend.transform("sum")),
        ("local", lambda d: d.spend * d.currency.map({"USD": 1, "EUR": 0.92, "GBP": 0.79})),
    ],
)
def test_what_is_computed_from_the_outcome_by_group_or_order_does_not_drive_it(name, made):
    data = _spending()
    found = cg.analyze(data.assign(**{name: made(data).round(3)}), outcome="spend")
    drivers = found.drivers.set_index("column")
    assert drivers.role[name] == "consequence"
    assert drivers.effect["visits"] == pytest.approx(10, rel=0.2)


def test_columns_that_stand_still_in_each_unit_have_no_rate_between_them():
    rng, unit = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    data = {"person": unit, "a": rng.lognormal(size=60)[unit], "b": rng.lognormal(size=60)[unit]}
    found = cg.discover(data | {"c": rng.normal(size=300)}, group="person")
    assert not any("Formulas" in note for note in found.notes)


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("growth", lambda d: 100 * d.groupby("store").sales.pct_change()),
        ("change", lambda d: d.groupby("store").sales.diff()),
        ("cum_sales", lambda d: d.groupby("store").sales.cumsum()),
        ("market_share", lambda d: 100 * d.sales / d.groupby("year").sales.transform("sum")),
        ("rank", lambda d: d.groupby("year").sales.rank(ascending=False)),
    ],
)
def test_what_a_panel_computes_from_its_outcome_follows_from_it(name, made):
    rng, store = np.random.default_rng(0), np.repeat(np.arange(40), 8)
    data = pd.DataFrame({"store": store, "year": np.tile(np.arange(2010, 2018), 40)})
    data["staff"] = (rng.normal(20, 4, 40)[store] + rng.normal(0, 2, 320)).round(1)
    data["sales"] = (rng.normal(100, 20, 40)[store] + rng.normal(3 * data.staff, 5)).round(1)
    data[name] = made(data).round(3)
    found = cg.discover(data.sample(frac=1, random_state=0), outcome="sales")
    assert [a.reason for a in found.arrows if (a.cause, a.effect) == ("sales", name)] == ["formula"]
    assert not any(a.cause == name for a in found.arrows)


def test_tomorrows_value_does_not_cause_todays():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=300)})
    data["ads"] = rng.normal(50, 8, 300).round(1)
    data["sales"] = (2 * data.ads.shift(fill_value=50) + rng.normal(0, 9, 300)).round(1)
    found = cg.discover(data.assign(next_sales=data.sales.shift(-1)))
    assert set(found.graph.arrows) == {("ads", "sales"), ("sales", "next_sales")}


def test_a_product_named_after_both_inputs_is_their_effect():
    rng = np.random.default_rng(0)
    pupils = np.exp(rng.normal(3, 0.1, 300))
    pct = np.exp(rng.normal(6, 0.4, 300)) / pupils
    table = {"PT_RATIO": pupils, "PCT_AF": pct, "PT_RATIO_PCT_AF": pupils * pct}
    found = [a for a in cg.discover(table).arrows if a.reason == "formula"]
    assert len(found) == 2 and {arrow.effect for arrow in found} == {"PT_RATIO_PCT_AF"}


def test_a_question_asked_at_one_value_of_another_column_is_no_bin_of_it():
    rng = np.random.default_rng(0)
    children = rng.poisson(1.5, 4000)
    asked = (children == 0) & (rng.random(4000) < 0.1)
    wanted = np.where(asked, rng.integers(2, size=4000), np.nan)
    assert cg.discover({"children": children, "wants_any": wanted}).arrows == ()
