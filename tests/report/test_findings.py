from dataclasses import replace

from causalgauge.report.prose.findings import (
    caveats,
    direction_evidence,
    finding,
    findings,
    headline,
)
from tests.report import samples


def said(found):
    return f"{found.claim} {found.support}".strip()


def test_headline_counts_arrows_and_undecided_links_apart():
    assert (
        str(headline(samples.shop()))
        == "5 arrows and 1 link of undecided direction among 7 variables; 1 could be chance."
    )
    assert str(headline(samples.empty())) == "No arrows among 3 variables."


def test_finding_gives_sign_strength_interval_and_correlation():
    assert said(findings(samples.shop())[0]) == (
        "price lowers sales. 1.00 bits (95% interval 0.80 to 1.25), "
        "as much information as a correlation of 0.87."
    )


def test_undecided_link_names_no_cause_and_gives_both_strengths():
    assert said(finding(samples.shop(), 2)) == (
        "sales and stock are linked, but the data cannot say which is the cause. "
        "0.25 bits (95% interval 0.20 to 0.31) if it is sales, and 0.30 bits if it is stock."
    )


def test_arrow_that_is_not_significant_is_no_finding():
    shop = samples.shop()
    doubtful = replace(shop, arrows=shop.arrows[-1:])
    assert [said(f) for f in findings(doubtful)] == [
        "No arrow has a strength that can be told from zero."
    ]
    assert said(finding(doubtful, 0)).startswith("region may influence churn.")
    undecided = replace(shop, arrows=(replace(shop.arrows[-1], directed=False),))
    assert said(finding(undecided, 0)).startswith("region and churn may be linked")


def test_each_caution_is_in_the_finding_and_among_the_caveats():
    shop = samples.shop()
    assert said(finding(shop, 1)).endswith("The data do not pin this strength down.")
    assert said(finding(shop, 3)).endswith("A hidden common cause may be at work.")
    assert [str(sentence).split(".")[0] for sentence in caveats(shop.arrows)] == [
        "Not significant: region → churn",
        "Not pinned down: advertising → sales",
        "Maybe confounded: region → price",
    ]


def test_exact_zero_and_infinity_are_put_in_words():
    exact = samples.exact()
    assert "Infinitely many bits" in said(finding(exact, 0))
    assert said(finding(exact, 2)) == "a has no effect on c."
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


def test_evidence_gives_reason_firmness_and_stability():
    arrow = samples.arrow("a", "b", 1.0, firmness=12.34, present=0.9, same_direction=0.75)
    text = " ".join(map(str, direction_evidence(arrow)))
    assert all(part in text for part in ("if a produces b", "12.3 nats", "present 90%", "way 75%"))


def test_braces_in_a_name_are_not_taken_for_slots():
    assert str(finding(samples.awkward(), 6).claim) == "$x^{$ may influence {} {{ 7*7 }}."
