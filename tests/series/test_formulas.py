import numpy as np
import pandas as pd
import pytest

import causalgauge as cg


@pytest.fixture(scope="module")
def market():
    rng = np.random.default_rng(0)
    demand, price = np.zeros((2, 400))
    for t in range(1, 400):
        demand[t] = 0.6 * demand[t - 1] + rng.normal()
        price[t] = 0.5 * price[t - 1] + 0.8 * demand[t - 1] + rng.normal()
    frame = pd.DataFrame({"time": np.arange(400), "demand": demand, "price": 20 + price})
    return frame.round(3)


FORMS = {
    "lprice": (np.log, "log(price)", {0}),
    "price_1": (lambda price: price.shift(), "price(t-1)", {1}),
    "dprice": (lambda price: price.diff(), "price - price(t-1)", {0, 1}),
    "growth": (lambda price: np.log(price).diff(), "log(price) - log(price(t-1))", {0, 1}),
    "return": (lambda p: 100 * p.pct_change(), "100 * (price - price(t-1)) / price(t-1)", {0, 1}),
}


def reasons(result):
    return {(a.cause, a.effect): a.reason for a in result.arrows}


@pytest.mark.parametrize("name", FORMS)
def test_a_computed_series_is_named_and_causes_nothing(market, name):
    form, text, lags = FORMS[name]
    found = cg.discover(market.assign(**{name: form(market["price"]).round(6)}))
    assert reasons(found) == {("demand", "price"): "time", ("price", name): "formula"}
    assert {a.lag for a in found.lagged if a.effect == name} == lags
    assert any(f"'{name}' is {text}." in note for note in found.notes)


def test_a_running_total_is_the_effect_of_its_flow(market):
    found = cg.discover(market.assign(cumulative=market["price"].cumsum()))
    assert reasons(found) == {("demand", "price"): "time", ("price", "cumulative"): "formula"}


def test_without_telling_names_a_difference_and_its_total_are_undecided(market):
    found = cg.discover(market.assign(other=market["price"].diff()))
    assert reasons(found)["price", "other"] == "undecided"


def test_a_switch_is_no_formula_of_a_series_that_only_rises(market):
    rising = (market["price"] ** 4).cumsum()
    found = cg.discover(market[["time", "demand"]].assign(x=rising, law=market["time"] > 150))
    assert "formula" not in reasons(found).values()


def test_computed_series_change_no_strength_and_reach_the_page(market, tmp_path):
    wider = market.assign(lprice=np.log(market["price"]), price_1=market["price"].shift())
    result = cg.analyze(wider)
    assert [a.bits for a in result.arrows if a.bits] == [a.bits for a in cg.analyze(market).arrows]
    cg.write_report(result, page := tmp_path / "page.html")
    assert "lprice" in page.read_text("utf-8")


def test_a_computed_series_may_be_the_outcome_of_an_effect(market):
    wider = market.assign(lprice=np.log(market["price"]))
    # The price settles 0.8 / (1 - 0.5) higher, from 20.
    found = cg.effect(wider, "demand", "lprice", values=(0, 1))
    assert found.estimate == pytest.approx(1.6 / 20, rel=0.2)
    drivers = cg.analyze(wider, outcome="lprice").drivers.set_index("column")
    assert drivers.loc["demand", "role"] != "unrelated"


def test_a_computed_series_may_be_the_cause_of_an_effect(market):
    wider = market.assign(ldemand=np.log(market["demand"] + 40), demand=market["demand"] + 40)
    found = cg.effect(wider, "ldemand", "price", values=(np.log(40), np.log(41)))
    assert found.estimate == pytest.approx(1.6, rel=0.2)


def test_weekday_indicators_of_trading_days_do_not_cause_each_other():
    rng = np.random.default_rng(0)
    day = np.flatnonzero(rng.random(330) > 0.08) % 5
    frame = {f"d{k}": 1 * (day == k) for k in range(4)}
    frame["sales"] = 2 * frame["d1"] + rng.normal(size=len(day))
    found = cg.discover(frame, lags=2)
    assert [(a.cause, a.effect) for a in found.arrows if a.directed] == [("d1", "sales")]
