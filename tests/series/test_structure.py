"""Clusters, panels, repeats, counts and weights: how each is recognised, said and overridden."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causalgauge as cg
from causalgauge.data.rows import Clusters
from causalgauge.read.table import as_table
from causalgauge.series.structure import with_order_settled


def settled(data, lags="auto", **options):
    return with_order_settled(as_table(data, **options), lags)[0]


def units(data, **options):
    return [(g.name, len(g.levels)) for g in settled(data, **options).groupings]


def clustered(count=60, each=8, seed=0):
    rng, unit = np.random.default_rng(seed), np.arange(count * each) // each
    x, y = rng.normal(size=count)[unit] + rng.normal(size=(2, count * each))
    return unit, pd.DataFrame({"x": x, "y": y})


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("name", "label", "count"),
    [
        ("school", "S{}".format, 60),
        ("school", lambda k: 100 + 7 * k, 60),
        ("Subject", lambda k: 300 + k, 18),
        ("childid", int, 200),
        ("v3", "S{}".format, 60),
        ("v3", int, 60),
    ],
)
def test_units_are_found_as_words_or_numbers_in_any_order(name, label, count):
    unit, frame = clustered(count)
    frame[name] = [label(k) for k in unit]
    listed, mixed = settled(frame), settled(shuffled(frame))
    assert not listed.serial and listed.names == ("x", "y")
    assert listed.notes[0] == mixed.notes[0]
    assert f"clustered in {count} groups of '{name}'" in listed.notes[0]
    assert listed.canonical().to_frame().equals(mixed.canonical().to_frame())
    assert units(frame, group="none") == []


def test_measurements_and_small_categories_are_no_units():
    rng = np.random.default_rng(0)
    age, family, kind = rng.integers(20, 70, 900), rng.poisson(4, 900), rng.integers(12, size=900)
    x, y = age / 9 + family + rng.normal(size=12)[kind] + rng.normal(size=(2, 900))
    frame = {"v0": age, "old": age > 50, "family": family, "kind": kind.astype(str), "x": x, "y": y}
    assert settled(frame).notes[0].startswith("Rows: independent.")


@pytest.mark.parametrize("seed", range(3))
def test_evenly_spread_months_with_mild_smooth_effects_are_no_units(seed):
    rng = np.random.default_rng(seed)
    tenure = rng.integers(73, size=1200)
    effects = tenure[:, None] / 80 + rng.normal(size=(1200, 8))
    assert units(pd.DataFrame(effects).assign(tenure=tenure)) == []


def test_a_cause_of_many_levels_that_acts_through_one_column_stays_a_column():
    unit, frame = clustered(count=120)
    frame = frame.assign(y=frame.x + np.random.default_rng(1).normal(size=960))
    assert "kind" in settled(frame.assign(kind=[f"k{k}" for k in unit])).names


def test_a_stated_type_keeps_units_as_a_column_and_a_stated_group_implies_no_time():
    unit, frame = clustered(count=5, each=60)
    assert units(frame.assign(who=unit), group="who") == [("who", 5)]
    assert not settled(frame.assign(who=unit), group="who").serial
    unit, frame = clustered()
    assert "school" in settled(frame.assign(school=unit), types={"school": "category"}).names


def test_two_groupings_may_be_nested_or_crossed():
    rng, row = np.random.default_rng(0), np.arange(1200)
    for other, count in ((row // 60, 20), (row % 20, 20)):
        _, frame = clustered(count=120, each=10)
        frame += 2 * rng.normal(size=(count, 2))[other]
        frame = frame.assign(pupil=row // 10, teacher=other)
        for options in ({}, {"group": ["teacher", "pupil"]}):
            assert units(frame, **options) == [("pupil", 120), ("teacher", count)]


def test_two_way_variance_counts_each_pair_of_related_rows_once():
    rng = np.random.default_rng(0)
    first, second = rng.integers(40, size=600), rng.integers(30, size=600)
    terms = rng.normal(size=40)[first] + rng.normal(size=30)[second] + rng.normal(size=600)
    related = (first[:, None] == first) | (second[:, None] == second)
    found = Clusters.of(first, second).variance_of_sum(terms)
    assert found == pytest.approx(terms @ related @ terms, rel=0.04)


@pytest.mark.parametrize("waves", [2, 4, 12, 20])
@pytest.mark.parametrize("options", [{}, {"time": "year", "group": "firm_id"}])
def test_a_short_panel_keeps_its_wave_as_a_column_that_nothing_causes(waves, options):
    unit, frame = clustered(each=waves)
    frame = frame.assign(y=frame.y + frame.x, firm_id=unit, year=2000 + frame.index % waves)
    table = settled(shuffled(frame), **options)
    assert (table.serial, table.exogenous, set(table.names)) == (False, ("year",), {*"xy", "year"})
    assert "a panel of 60 groups of 'firm_id' over 'year'" in table.notes[0]


def test_rows_that_share_dates_are_clustered_by_them():
    unit, frame = clustered()
    days = pd.Timestamp("2020") + pd.to_timedelta(unit, unit="D")
    assert units(frame.assign(date=days)) == [("date", 60)]


@pytest.mark.parametrize("copies", [2, 5])
def test_rows_repeated_by_a_join_count_once(copies):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=list("abcd"))
    joined = pd.concat([frame] * copies)
    for rows in (joined, shuffled(joined), joined.sort_index()):
        assert settled(rows).canonical().to_frame().equals(settled(frame).canonical().to_frame())
    result = cg.discover(joined)
    assert not result.arrows and any("repeat another exactly" in note for note in result.notes)
    assert len(settled(joined, group="none", lags=0)) == 100 * copies


def test_rows_that_repeat_by_chance_are_kept():
    rng = np.random.default_rng(0)
    amounts = rng.exponential(size=(500, 3)) * (rng.random((500, 1)) < 0.5)
    for values in (rng.poisson(3, (500, 3)), amounts, rng.normal(size=(500, 2)).round(1)):
        assert len(settled(values)) == 500 and not settled(values).groupings


def test_columns_that_repeat_together_make_units_without_a_label():
    rng = np.random.default_rng(0)
    height, income = rng.normal(size=(2, 120)).round(2).repeat(4, axis=1)
    table = settled(shuffled(pd.DataFrame({"h": height, "i": income, "p": rng.normal(size=480)})))
    assert (table.rows.units, table.names) == (120, ("h", "i", "p"))


CELLS = pd.DataFrame(
    {"a": list("xxxxyyyy"), "b": list("ppqqppqq"), "c": list("uvuvuvuv")}
    | {"Freq": [90, 10, 30, 0, 25, 35, 12, 80]}
)


@pytest.mark.parametrize(("name", "options"), [("Freq", {}), ("people", {"counts": "people"})])
def test_a_frequency_table_is_its_expanded_rows(name, options):
    rows = CELLS.loc[CELLS.index.repeat(CELLS.Freq)].drop(columns="Freq")
    table = as_table(CELLS.rename(columns={"Freq": name}), **options)
    assert cg.discover(table).arrows == cg.discover(rows).arrows != ()
    assert len(as_table(CELLS, types={"Freq": "count"})) == 8


def test_columns_that_group_the_levels_of_a_frequency_table_do_not_hide_it():
    age, way = np.divmod(np.arange(72), 6)
    frame = {"age": 20 + 5 * age, "band": age // 3, "way": way, "kind": way // 2}
    assert len(as_table(frame | {"Freq": 3 + age + way})) == (3 + age + way).sum()


def test_weights_follow_their_rows_and_bad_ones_are_refused():
    frame = clustered()[1].assign(w=lambda rows: rows.x.clip(0))
    table = settled(frame, weights="w").canonical()
    assert table.weights == pytest.approx(table["x"].values / table["x"].values.mean())
    with pytest.raises(cg.InputError, match="'x' cannot be --weights"):
        as_table(frame, weights="x")
    with pytest.raises(cg.InputError, match="no count of rows"):
        as_table(frame, counts="w")


def test_an_index_that_counts_down_puts_the_newest_row_first():
    steps = cg.VectorAutoregression({("a", "a"): 0.5, ("a", "b"): 0.7}).sample(400)
    result = cg.discover(steps.assign(obs=range(1, 401))[::-1])
    assert [(arrow.cause, arrow.effect) for arrow in result.arrows] == [("a", "b")]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("MathAchieve", "clustered in 160 groups of 'School'"),
        ("close_college", "independent"),
        ("Fatalities", "a panel of 48 groups of 'state' over 'year'"),
        ("ChickWeight", "a panel of 50 groups of 'Chick' over 'Time'"),
        ("sleepstudy", "a panel of 18 groups of 'Subject' over 'Days'"),
        ("Seatbelts", "taken as a series"),
    ],
)
def test_textbook_tables(public, name, verdict):
    assert settled(public / f"data/tables/{name}.csv").notes[0].startswith(f"Rows: {verdict}")


@pytest.mark.parametrize("levels", [2, 5])
def test_the_row_numbers_of_a_frequency_table_are_set_aside(levels):
    father, son = np.divmod(np.arange(levels**2), levels)
    frame = {
        "rownames": np.arange(levels**2) + 1,
        "father": np.array(list("abcde"))[father],
        "son": np.array(list("abcde"))[son],
        "Freq": 20 + 60 * (father == son),
    }
    found = cg.discover(frame)
    assert [{a.cause, a.effect} for a in found.arrows] == [{"father", "son"}]


def states_by_year(**labels):
    rng, (state, year) = np.random.default_rng(0), np.divmod(np.arange(300), 12)
    x, y = 3 * rng.normal(size=(2, 25))[:, state] + rng.normal(size=(2, 300))
    named = {name: values[state] for name, values in labels.items()}
    return pd.DataFrame(named | {"year": 1990 + year, "x": x, "y": y})


def test_numbers_with_gaps_under_any_name_are_units_if_each_has_every_year_once():
    table = settled(states_by_year(statefip=np.arange(25) * 3 // 2))
    assert "a panel of 25 groups of 'statefip' over 'year'" in table.notes[0]


def test_a_second_label_of_the_units_is_set_aside():
    names = np.array([f"place {k}" for k in range(25)])
    table = settled(states_by_year(country=names, iso=np.char.upper(names[::-1])))
    assert table.set_aside["iso"] == "a relabelling of 'country'"


def test_doses_crossed_with_days_are_no_units():
    dose, day = np.divmod(np.arange(120), 12)
    size = dose + 0.3 * day + 0.3 * np.random.default_rng(0).normal(size=120)
    assert "dose" in settled({"dose": 5 * dose, "day": day, "size": size}).names


def test_a_panel_whose_unit_is_kept_as_a_column_is_not_one_long_series():
    frame = states_by_year(statefip=np.arange(25) * 3 // 2)
    frame["income"] = np.exp(0.05 * (frame.year - 1990) + 0.001 * frame.x + frame.statefip % 3)
    assert not settled(frame, keep=["statefip", "year"]).serial


def test_numbers_written_as_text_stay_in_a_table_with_counts():
    prices = [f"${price}.50" for price in range(100, 400, 10)]
    table = as_table({"price": prices, "sold": [0, 1] * 15, "seen": [3, 4, 5] * 10}, counts="seen")
    assert table["price"].values[0] == 100.5


@pytest.mark.parametrize("name", ["subject", "v3"])
def test_a_measurement_of_each_unit_does_not_hide_the_units(name):
    unit, frame = clustered()
    frame[name], frame["height"] = (
        [f"S{k}" for k in unit],
        np.random.default_rng(1).random(60)[unit],
    )
    assert units(frame) == [(name, 60)]
    assert settled(frame).names == ("x", "y", "height")


@pytest.mark.parametrize(("firms", "years"), [(60, 10), (200, 6)])
def test_memory_within_a_panels_units_makes_no_link(firms, years):
    firm, year = np.divmod(np.arange(firms * years), years)
    found = []
    for seed in range(4):
        shocks = np.random.default_rng(seed).normal(size=(4, firms, years + 30))
        a, b, c, d = lfilter([1], [1, -0.9], shocks)[..., 30:].reshape(4, -1)
        data = {"firm": firm, "year": 2000 + year, "a": a, "b": b + 0.6 * a, "c": c, "d": d}
        found += ["".join(sorted((x.cause, x.effect))) for x in cg.discover(data).arrows]
    # One table in twenty may have a false link.
    assert found.count("ab") == 4 and len(found) <= 5


def school_table():
    """Return 80 schools of 6 pupils, in which a school's funds raise its pupils' marks."""
    rng, school = np.random.default_rng(0), np.arange(480) // 6
    funds, hours = rng.normal(size=80).round(1)[school], rng.normal(size=480)
    marks = funds + hours + 0.5 * rng.normal(size=80)[school] + rng.normal(size=480)
    names = [f"S{k}" for k in school]
    return pd.DataFrame({"school": names, "funds": funds, "hours": hours, "marks": marks})


def linked(result):
    return {frozenset((arrow.cause, arrow.effect)) for arrow in result.arrows}


@pytest.mark.parametrize("group", [None, "school"])
def test_rows_without_a_unit_do_not_hide_the_links_between_units(group):
    frame = school_table()
    blank = frame.assign(school=frame.school.mask(frame.index % 40 == 7))
    found = cg.analyze(blank, group=group)
    assert linked(found) == linked(cg.discover(frame)) and len(found.arrows) == 2
    assert "Each of the 12 rows without a 'school' is its own group." in found.notes
    assert found.to_frame().equals(cg.analyze(shuffled(blank), group=group).to_frame())


def test_rows_without_a_unit_leave_a_panel_a_panel():
    frame = school_table().assign(year=2000 + np.arange(480) % 6)
    assert settled(frame.assign(school=frame.school.mask(frame.index % 24 < 1))).exogenous == (
        "year",
    )


@pytest.mark.parametrize("kind", ["walks", "totals"])
def test_missing_cells_leave_a_series_a_series(kind):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        steps = rng.normal(size=(1500, 4)) + rng.normal(size=(1500, 1))
        steps = steps if kind == "walks" else 1 + 0.1 * steps[:40]
        frame = pd.DataFrame(steps.cumsum(axis=0)).add_prefix("v")
        assert settled(frame.mask(rng.random(frame.shape) < 0.05)).serial


def test_one_slip_in_a_units_constant_changes_no_link():
    frame = school_table()
    slipped = frame.assign(funds=frame.funds + (frame.index == 7))
    assert linked(cg.discover(slipped)) == linked(cg.discover(frame))
    clean, found = (cg.analyze(own, graph=[("marks", "funds")]) for own in (frame, slipped))
    assert found.arrows[0].bits == pytest.approx(clean.arrows[0].bits, abs=0.02)


def test_what_goes_with_a_units_size_is_linked_to_no_mean_of_noise():
    rng = np.random.default_rng(0)
    sizes = 1 + rng.lognormal(1, 1, 300).astype(int).clip(max=40)
    school = np.arange(300).repeat(sizes)
    staff, funds = (np.log(sizes) + 0.3 * rng.normal(size=300)).round(2), rng.normal(size=300)
    height, noise, coin = rng.normal(size=(3, len(school)))
    data = {"school": school, "staff": staff[school], "funds": funds[school], "girl": coin > 0.3}
    data |= {"height": height, "marks": 0.5 * funds[school] + noise}
    assert linked(cg.discover(data, group="school")) == {frozenset(("funds", "marks"))}


def boom_and_bust(seed, slope=0.0):
    """Return 60 firms over 10 years, in which all columns follow the same yearly shocks."""
    rng, (firm, year) = np.random.default_rng(seed), np.divmod(np.arange(600), 10)
    a, b, c = (
        rng.normal(size=(3, 600)) + rng.normal(size=(3, 60))[:, firm] + rng.normal(size=10)[year]
    )
    return pd.DataFrame({"firm": firm, "year": 2000 + year, "a": a, "b": b + slope * a, "c": c})


def test_a_missed_link_of_the_wave_decides_no_direction():
    found = [cg.discover(boom_and_bust(seed, 0.5)).arrows for seed in range(20)]
    assert all(any({x.cause, x.effect} == {"a", "b"} for x in arrows) for arrows in found)
    assert (
        sum((x.cause, x.effect, x.directed) == ("b", "a", True) for own in found for x in own) <= 1
    )


def test_a_column_that_only_the_wave_changes_causes_nothing_by_chance():
    for seed in range(5):
        frame = boom_and_bust(seed)
        frame["oil"] = np.random.default_rng(seed).random(10).round(3)[frame.year - 2000]
        assert all("year" in pair for pair in linked(cg.discover(frame)))


def test_a_graph_is_checked_within_the_units_too():
    unit, frame = clustered()
    noise = np.random.default_rng(1).normal(size=(2, len(unit)))
    frame = frame.assign(school=unit, z=frame.x + noise[0], w=noise[1])
    assert cg.check_graph(frame, [("x", "z")]).missing == ()
    # Within units w follows y, and between them it does the opposite.
    frame["w"] += frame.y - 2 * frame.groupby("school").y.transform("mean")
    missing = cg.check_graph(frame, [("x", "z")]).missing
    assert [{arrow.cause, arrow.effect} for arrow in missing] == [{"y", "w"}]


def test_pc_compares_within_the_units_too():
    unit, frame = clustered()
    frame = frame.assign(school=unit, z=frame.x + np.random.default_rng(1).normal(size=len(unit)))
    frame["z"] -= 2 * frame.groupby("school").x.transform("mean")
    for pairwise in (None, "anm"):
        assert linked(cg.discover(frame, method="pc", pairwise=pairwise)) == {frozenset("xz")}


def test_deflated_amounts_make_no_units_with_their_year():
    rng = np.random.default_rng(0)
    year, male = rng.integers(1992, 1999, 6000), rng.random(6000) < 0.5
    pay = np.exp(rng.normal(2.5 + 0.2 * male, 0.5)).round() * rng.uniform(1, 1.5, 7)[year - 1992]
    assert "independent" in cg.discover({"year": year, "male": male, "pay": pay}).notes[0]


def test_among_many_columns_shared_first_names_seldom_make_units():
    taken = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(320, 28))).add_prefix("x")
        table["name"] = [f"n{k}" for k in rng.zipf(1.15, 320) % 400]
        taken += bool(with_order_settled(as_table(table), 0)[0].groupings)
    assert taken <= 3


def catches(rows=3000):
    rng = np.random.default_rng(0)
    year, month = np.divmod(rng.integers(1990 * 12 + 8, 1994 * 12 + 3, rows), 12)
    month, site = month + 1, rng.integers(0, 20, rows)
    weight = rng.normal(size=20)[site] + 0.1 * year + rng.normal(size=rows)
    return pd.DataFrame({"month": month, "year": year, "site": site, "weight": weight})


def test_beside_a_year_a_month_is_no_wave():
    table = catches().assign(site=lambda table: "s" + table.site.astype(str))
    assert "over 'year'" in cg.discover(table).notes[0]


def test_the_parts_of_a_date_do_not_cause_each_other():
    year, noise = np.random.default_rng(0).normal(size=(2, 500))
    table = {"year": (2000 + 4 * year).round(), "day": (16 + 3 * year + 3 * noise).round()}
    (link,) = cg.discover(table).arrows
    assert not link.directed


def test_columns_of_states_and_of_counties_make_the_same_units_in_any_order():
    rng = np.random.default_rng(0)
    county = rng.integers(120, size=2000)
    wage, fee = rng.normal(size=(2, 20)).round(2)[:, county % 20]
    jobless = rng.normal(size=120).round(2)[county]
    frame = pd.DataFrame({"wage": wage, "fee": fee, "jobless": jobless, "y": rng.normal(size=2000)})
    orders = frame, frame.sort_values("wage"), frame.sort_values("y")
    (verdict,) = {cg.discover(each, lags=0).notes[0] for each in orders}
    assert "groups that share" in verdict
