import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causalgauge as cg
from causalgauge.report.links import link_of
from causalgauge.report.prose.findings import (
    caveats,
    direction_evidence,
    finding,
    findings,
    headline,
)
from causalgauge.report.prose.sentence import joined
from tests.report import samples


def said(found):
    return str(joined([found.claim, found.amount, found.support]))


def about(result, position):
    return said(finding(link_of(result, position)))


def test_headline_counts_arrows_and_undecided_links_apart():
    assert (
        str(headline(samples.shop()))
        == "5 arrows and 1 link of undecided direction among 7 variables; 1 could be chance."
    )
    assert str(headline(samples.empty())) == "No arrows among 3 variables."


def test_finding_gives_sign_units_strength_and_grounds():
    assert said(findings(samples.shop())[0]) == (
        "price lowers sales. With price at 2 rather than 0, sales averages 7.5 rather than 10. "
        "Strength: 1.00 bits (95% interval 0.80 to 1.25). "
        "Direction: the relation fits better this way round."
    )


def test_undecided_link_names_no_cause_and_gives_both_strengths():
    assert about(samples.clinic(), 3) == (
        "pain and sleep move in opposite directions, but which is the cause is undecided. "
        "With pain at 2 rather than 0, sleep averages 7.5 rather than 10. "
        "It is 70% likely to be pain. Strength: 0.30 bits (95% interval 0.24 to 0.38) "
        "if it is pain, and 0.28 bits if it is sleep."
    )


def test_arrow_that_is_not_significant_is_no_finding():
    shop = samples.shop()
    doubtful = replace(shop, arrows=shop.arrows[-1:])
    assert [said(f) for f in findings(doubtful)] == [
        "No arrow has a strength that can be told from zero."
    ]
    assert about(doubtful, 0).startswith("region may influence churn.")
    undecided = replace(shop, arrows=(replace(shop.arrows[-1], directed=False),))
    assert about(undecided, 0).startswith("region and churn may be linked")


def test_each_caution_is_in_the_finding_and_among_the_caveats():
    shop = samples.shop()
    assert about(shop, 1).endswith("The data do not pin this strength down.")
    assert about(shop, 3).endswith("A hidden common cause may be at work.")
    assert [str(sentence).split(".")[0] for sentence in caveats(shop.arrows)] == [
        "Not significant: region → churn",
        "Not pinned down: advertising → sales",
        "Maybe confounded: region → price",
    ]


def test_exact_zero_and_infinity_are_put_in_words():
    exact = samples.exact()
    assert "infinitely many bits" in about(exact, 0)
    assert about(exact, 2) == "a has no effect on c."
    assert len(findings(exact)) == 2


def test_sign_between_two_levels_names_them():
    assert [str(found.claim) for found in findings(samples.penguins())] == [
        "sex (male rather than female) raises mass.",
        "mass raises the chance that nest is full.",
        "ringed (Yes rather than No) lowers mass.",
    ]


def test_series_finding_names_its_lags():
    claims = [str(found.claim) for found in findings(samples.series())]
    assert claims == ["heart influences breath at lags 1 and 2.", "breath raises heart at lag 3."]


def test_known_truths_are_counted_against_the_intervals():
    arrows = [
        samples.arrow("a", "b", 1.0, true_bits=1.1),
        samples.arrow("b", "c", 1.0, true_bits=2),
    ]
    assert "1 of 2 intervals" in str(caveats(arrows)[0])


def test_evidence_gives_reason_probability_and_stability():
    arrow = samples.arrow(
        "a", "b", 1.0, probability=0.96, firmness=12.3, present=0.9, same_direction=0.75
    )
    text = " ".join(map(str, direction_evidence(arrow)))
    assert all(
        part in text for part in ("if a produces b", "a causes b is 96%", "present 90%", "way 75%")
    )
    assert "12.3" not in text


def test_link_through_a_hidden_cause_claims_no_effect_and_a_name_is_owned_up_to():
    assert about(samples.clinic(), 5) == (
        "sleep and weight rise and fall together, probably through a cause that is not in the "
        "table. Changing one need not move the other."
    )
    assert about(samples.clinic(), 1).startswith("age raises frailty, going by their names.")


def test_amounts_are_those_of_the_true_mechanisms():
    rng = np.random.default_rng(0)
    dose, ward = rng.uniform(0, 8, 2000), rng.choice(["a", "b", "c"], 2000)
    ill = rng.random(2000) < pd.Series(ward).map({"a": 0.5, "b": 0.8, "c": 0.2})
    table = {"dose": dose, "pulse": 90 - 3 * dose + rng.normal(size=2000), "ward": ward}
    table["state"] = np.where(ill, "ill", "fit")
    result = cg.strengths(cg.fit(table, [("dose", "pulse"), ("ward", "state")]))
    pulse, state = (str(found.amount) for found in findings(result))
    assert [*map(float, re.findall(r"\d[\d.]*\d|\d", pulse))] == pytest.approx(
        [6, 2, 72, 84], abs=0.8
    )
    assert state.startswith("With ward at b rather than c, the chance that state is ill is ")
    assert [*map(int, re.findall(r"\d+", state))] == pytest.approx([80, 20], abs=4)


def test_braces_in_a_name_are_not_taken_for_slots():
    assert str(finding(link_of(samples.awkward(), 6)).claim) == "$x^{$ may influence {} {{ 7*7 }}."
