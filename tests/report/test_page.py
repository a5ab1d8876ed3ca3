"""The page, as a real browser shows it."""

import re
from dataclasses import replace
from importlib.metadata import version

import pandas as pd
import pytest

import causalgauge as cg
from tests.report import samples

PHONE = {"width": 390, "height": 700}
ON_PHONE = {"viewport": PHONE, "has_touch": True, "is_mobile": True}


def shown_claims(page):
    return page.locator("article:visible .claim").all_inner_texts()


def colour(page, selector, part):
    return page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{part}")


def in_view(locator):
    box, window = locator.bounding_box(), locator.page.viewport_size
    sides = (("x", "width"), ("y", "height"))
    return all(-1 <= box[start] <= window[size] - box[size] + 1 for start, size in sides)


def test_page_runs_from_findings_to_the_command_that_made_it(show):
    page = show(samples.shop(), command="causalgauge analyze 'my shop.csv'")
    assert page.title() == "Causes and their strengths in shop.csv"
    assert page.locator("h2").all_inner_texts() == [
        "Findings",
        "What drives an outcome",
        "The graph",
        "Every link",
        "Link by link",
        "Your corrections",
        "How this was made",
    ]
    closing = page.locator("#closing").inner_text()
    for part in ("order_id: an identifier", "No hidden common cause", version("causalgauge")):
        assert part in closing
    assert closing.endswith("causalgauge analyze 'my shop.csv'")


def test_arrow_is_chosen_from_the_graph_the_table_or_the_list(show):
    page = show(samples.shop())
    assert shown_claims(page) == ["price lowers sales."]
    assert page.locator("article:visible svg[role=img]").count() == 3
    page.locator("#graph text", has_text="0.50").click()
    assert shown_claims(page) == ["advertising raises sales."]
    assert 0 < page.locator("article:visible").bounding_box()["y"] < 200
    page.locator("#arrows a", has_text="region → price").click()
    assert shown_claims(page) == ["region influences price."]
    page.go_back()
    page.locator("#arrow-2").wait_for()
    page.select_option("#choice", index=0)
    page.click("#previous")
    assert shown_claims(page) == ["region may influence churn."]


def test_table_sorts_by_value_and_by_name(show):
    sizes = {"b": 10.0, "c": float("inf"), "a": 2.0, "d": 0.5}
    page = show(cg.Strengths(tuple(samples.arrow(name, "y", bits) for name, bits in sizes.items())))

    def order_after(heading):
        page.get_by_role("button", name=heading, exact=True).click()
        return "".join(text[0] for text in page.locator("#arrows tbody th").all_inner_texts())

    assert [order_after(h) for h in ("bits", "bits", "link")] == ["cbad", "dabc", "abcd"]


def test_interval_bars_and_true_strengths_share_one_scale(show):
    arrows = samples.arrow("a", "b", 0.8), samples.arrow("b", "c", 0.4, true_bits=0.45)
    row = show(cg.Analysis(arrows)).locator("#arrows tbody tr").nth(1)
    bar, interval, truth = (row.locator(s).bounding_box() for s in (".bar", ".interval", ".truth"))
    places = interval["x"], interval["x"] + interval["width"], truth["x"]
    shares = [(x - bar["x"]) / bar["width"] for x in places]
    assert shares == pytest.approx([0.32, 0.5, 0.45], abs=0.01)


def test_awkward_names_stay_text(show):
    name = samples.AWKWARD_NAMES[0]
    page = show(replace(samples.awkward(), source="<i>.csv"), command=name)
    table = page.locator("#arrows").inner_text()
    assert all(name in table for name in samples.AWKWARD_NAMES)
    assert set(samples.AWKWARD_NAMES) <= set(page.locator("#graph g > title").all_text_contents())
    assert page.locator("script").count() == 1
    assert page.locator("h1").inner_text().endswith("<i>.csv")


@pytest.mark.parametrize(
    "result", [samples.awkward(), samples.series(), samples.direction(), samples.clinic()]
)
def test_phone_needs_no_sideways_scrolling(show, result):
    page = show(result, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_fifty_variables_are_legible_and_can_be_found(show):
    page = show(samples.network(50, 80))
    spare = page.eval_on_selector_all(
        "#graph g[data-nodes]",
        """nodes => nodes.map(node => {
            const [, , box, text] = [...node.children].map(child => child.getBoundingClientRect());
            return [box.width - text.width, text.height];
        })""",
    )
    assert min(room for room, _ in spare) > 0
    assert min(height for _, height in spare) >= 9
    page.fill("#find", "VARIABLE_4")
    near = [a for a in samples.network(50, 80).arrows if "variable_4" in (a.cause, a.effect)]
    assert page.locator("#graph .lit title").text_content() == "variable_4"
    assert page.locator("#graph a[data-nodes]:not(.dim)").count() == len(near)


@pytest.mark.parametrize("settings", [{}, ON_PHONE])
def test_search_brings_its_match_into_view(show, settings):
    result = samples.network(120, 140, reach=8)
    page = show(replace(result, columns=({"name": "alone"},)), **settings)
    for name in (result.nodes[0], result.nodes[-1], "alone"):
        page.fill("#find", name)
        assert in_view(page.locator("#graph .lit")) and in_view(page.locator("#find"))
    page.fill("#find", "nowhere")
    assert page.inner_text("#found") == "No such variable is drawn"


def test_print_says_which_panels_it_leaves_out_and_can_hold_them_all(show):
    page = show(samples.network(12, 20), color_scheme="dark")
    page.select_option("#choice", index=17)
    page.emulate_media(media="print")
    assert len(shown_claims(page)) == 13
    assert "Of 20 links, the first 12 and the chosen one" in page.inner_text("#details")
    assert "Only this outcome is printed" in page.inner_text("#drivers")
    assert page.locator(".tools:visible, #corrections:visible").count() == 0
    assert colour(page, "body", "backgroundColor") == "rgb(255, 255, 255)"
    page.emulate_media(media="screen")
    page.check("#print-all")
    page.emulate_media(media="print")
    assert len(shown_claims(page)) == 20
    assert not page.is_visible("#unprinted")


def test_dark_theme_follows_the_system_reaches_the_charts_and_can_be_switched(show):
    page = show(samples.clinic(), color_scheme="dark")

    def looks():
        return colour(page, "body", "backgroundColor"), colour(page, "#graph g text", "fill")

    assert looks() == ("rgb(20, 26, 34)", "rgb(230, 234, 240)")
    page.click("#theme")
    assert looks() == ("rgb(255, 255, 255)", "rgb(28, 36, 48)")


def test_top_of_the_page_has_the_decisions_and_the_findings_in_units(show):
    page = show(samples.clinic())
    assert page.locator("header .decision").all_inner_texts() == [
        "Rows: in 12 clusters of 'ward'.",
        "Set aside: id (an identifier).",
        "Combined: grip and gait into frailty.",
    ]
    first = page.locator("#findings .amount").first
    assert first.inner_text() == "With dose at 2 rather than 0, pain averages 7.5 rather than 10."
    assert in_view(first)
    assert "grip (-0.80), gait (0.70)" in page.inner_text("#hidden")


def test_any_column_can_be_the_outcome(show):
    page = show(samples.clinic())

    def drivers():
        tables = page.locator(".outcome:visible table").all()
        return [table.locator("th").all_inner_texts() for table in tables]

    assert drivers() == [["dose", "frailty", "age"], ["mood", "sleep"]]
    assert "through frailty rests on a name" in page.inner_text(".outcome:visible")
    page.select_option("#outcome", label="frailty")
    assert drivers() == [["age"]]
    page.reload()
    assert drivers() == [["age"]]
    page.select_option("#outcome", label="weight")
    assert drivers() == []
    assert "only by a hidden cause: sleep." in page.inner_text(".outcome:visible")


def test_driver_gets_its_total_effect_in_the_outcomes_units(show):
    model = cg.LinearGaussian({("a", "b"): 2.0, ("b", "c"): -3.0}, noise=dict.fromkeys("abc", 1.0))
    page = show(cg.strengths(cg.fit(model.sample(2000), [("a", "b"), ("b", "c")])))
    row = page.locator(".outcome:visible tr", has_text="through b").inner_text()
    low, high, fall = map(
        float, re.search(r"from (\S+) to (\S+) lowers c by (\S+)\.", row).groups()
    )
    assert fall / (high - low) == pytest.approx(6, rel=0.06)


def test_no_amount_counts_a_path_through_a_hidden_cause(show):
    graph = [("a", "b"), ("b", "c"), ("a", "c")]
    model = cg.LinearGaussian(dict.fromkeys(graph, 1.0), noise=dict.fromkeys("abc", 1.0))
    result = cg.strengths(cg.fit(model.sample(400), graph))
    shared = {"directed": False, "maybe_confounded": True}
    arrows = [replace(a, **shared) if a.cause == "b" else a for a in result.arrows]
    page = show(replace(result, arrows=tuple(arrows)))
    page.select_option("#outcome", label="c")
    assert "By how much is not identified." in page.inner_text(".outcome:visible")
    page.select_option("#outcome", label="b")
    assert "raises b by" in page.inner_text(".outcome:visible")


def test_named_outcome_comes_first_with_intervals_and_with_drivers_that_the_graph_lacks(show):
    row = {"role": "direct", "from_value": "0", "to_value": "1", "level": None, "total_bits": None}
    rows = [
        row | {"column": "dose", "effect": -2.0, "low": -2.5, "high": -1.5, "decided": True},
        row | {"column": "height", "effect": 0.3, "low": 0.2, "high": 0.4, "decided": False},
    ]
    rows[0] |= {"bits": 0.9, "overlap": 0.5}
    result = replace(samples.clinic(), outcome="pain", drivers=pd.DataFrame(rows))
    page = show(result)
    assert page.locator("h2").first.inner_text() == "What drives an outcome"
    text = page.inner_text(".outcome:visible")
    assert "Going from 0 to 1 lowers pain by 2 (1.5 to 2.5)." in text
    assert "raises pain by 0.3 (0.2 to 0.4)." in text and "found by its effect" in text
    assert text.count("This is extrapolated") == 1
    assert "direct !" in str(result) and "direct +" in str(result)
    assert str(result).startswith("What drives pain") and "-2 (-2.5 to -1.5)" in str(result)


def test_undecided_neighbour_is_not_called_a_cause(show):
    assert show(samples.clinic()).locator("article:visible .others").all_inner_texts() == [
        "Other causes of pain: frailty",
        "Linked to pain, direction undecided: sleep, mood",
    ]


def test_sliders_hide_weak_and_unsure_links_and_say_so(show):
    page = show(samples.clinic())

    def left():
        drawn = page.locator("#graph .canvas a:not(.gone)").evaluate_all(
            "all => all.map(a => a.href.baseVal)"
        )
        rows = page.locator("#arrows tbody tr:visible").count()
        assert len(set(drawn)) == rows
        return rows

    page.fill("#least-probability", "90")
    assert left() == 3
    page.focus("#least-bits")
    page.keyboard.press("End")
    assert left() == 1
    assert "5 of 6 links are hidden, as under 0.75 bits or less than 90%" in page.inner_text(
        "#graph"
    )


def test_address_always_names_the_link_that_is_shown(show):
    page = show(samples.shop())

    def agree(anchor):
        page.locator(anchor).wait_for()
        return page.url.endswith(anchor) and page.input_value("#choice") == anchor[1:]

    page.click("#arrows a[href='#arrow-2']")
    page.click("#next")
    assert agree("#arrow-3")
    page.select_option("#choice", index=4)
    assert agree("#arrow-5")
    page.click("#arrows a[href='#arrow-2']")
    page.go_back()
    assert agree("#arrow-5")
    page.reload()
    assert agree("#arrow-5")


def test_phone_can_tap_every_node_and_keeps_every_column(show):
    page = show(samples.clinic(), **ON_PHONE)
    for name in samples.clinic().nodes:
        node = page.locator("#graph").get_by_role("button", name=name, exact=True)
        box = node.bounding_box()
        assert min(box["width"], box["height"]) >= 24
        node.tap()
        assert page.inner_text("#card b") == name
        assert in_view(page.locator("#card"))
        page.tap("#card-close")
    cells = page.locator("#arrows tbody tr").nth(3).locator("td[data-label]")
    assert cells.count() == 7
    for box in (cell.bounding_box() for cell in cells.all()):
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]


def test_keyboard_alone_reaches_a_node_its_link_and_a_saved_correction(show):
    page = show(samples.clinic())

    def tab_to(selector):
        for _ in range(80):
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        return pytest.fail(f"Tab never reached {selector}")

    tab_to("#graph g[data-nodes*=mood]")
    assert page.locator("#graph .lit title").text_content() == "mood"
    tab_to("#card p a")
    page.locator("#arrow-5:focus").wait_for()
    tab_to("[data-does=reverse]")
    with page.expect_download() as saved:
        tab_to("#save")
    assert ("pain", "mood") in cg.read_knowledge(saved.value.path()).required


@pytest.mark.parametrize(
    ("result", "settings"),
    [
        (samples.clinic(), {}),
        (samples.clinic(), {"color_scheme": "dark", **ON_PHONE}),
        (samples.series(), {"color_scheme": "dark"}),
        (samples.direction(), {}),
    ],
)
def test_accessibility_checker_finds_nothing_serious(show, result, settings):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = show(result, **settings)
    if page.locator("#choice").count():
        page.locator("article:visible [data-does=reverse]").click()
        page.locator("#graph g[data-nodes]").first.click()
    violations = axe.run(page).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(v["id"], [node["html"] for node in v["nodes"][:3]]) for v in serious] == []


def test_page_explains_the_terms_that_it_uses_and_no_others(show):
    page = show(replace(samples.shop(), notes=("A link needs 3 nats.",)))
    terms = page.locator("#terms + dl dt").all_inner_texts()
    assert {"bits", "nats", "collider", "confounded", "p-value", "extrapolated"} <= set(terms)
    assert "transfer entropy" not in terms
    assert "correlation of" not in page.content() and "log-likelihood" not in page.content()


def test_without_scripts_every_panel_shows(show):
    assert len(shown_claims(show(samples.shop(), java_script_enabled=False))) == 6


def test_series_page_has_strength_by_lag(show):
    page = show(samples.series())
    panel, lags = page.inner_text("article:visible"), page.locator("#lags")
    assert "When heart is 2 higher, breath is 1.5 lower, 1 step later." in panel
    assert "Lag 1 alone, pictured\n0.50 bits" in panel and "Lag 2 alone\n0.30 bits" in panel
    assert lags.locator("svg[role=img]").count() == 2
    assert lags.locator("tbody tr").count() == 4


def test_empty_graph_is_explained(show):
    page = show(samples.empty())
    assert "No variable was found to influence another" in page.locator("#findings").inner_text()
    assert page.locator("#graph g[data-nodes]").count() == 3


def test_large_network_lists_every_arrow_in_a_page_of_modest_size(tmp_path):
    cg.write_report(samples.network(724, 1125, reach=100), tmp_path / "large.html")
    html = (tmp_path / "large.html").read_text(encoding="utf-8")
    assert html.count("<article") == 1125
    assert "The strongest 20 of 1,125 arrows are drawn." in html
    assert len(html) < 3e6
