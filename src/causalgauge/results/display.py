"""Results as grids of text, which plain text, notebooks, the terminal and the page all show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from causalgauge.data.errors import quoted
from causalgauge.data.grid import Grid
from causalgauge.results.arrow import Arrow, strict
from causalgauge.results.wording import (
    CAUTIONS,
    HIDDEN,
    NO_ARROWS,
    POOR_OVERLAP,
    REASONS,
    UNDECIDED,
    bits_text,
    change_text,
    interval_text,
    link_text,
    percent_text,
    sign_text,
    standing_of,
)

if TYPE_CHECKING:
    from causalgauge.results.arrow_results import ArrowResult

# A repr stops here, as a data frame's does.
_MOST_ROWS = 60
_EXACT_DECIMALS = 6


@dataclass(frozen=True)
class Field:
    """How one field of an arrow is headed and written."""

    name: str
    heading: str
    write: Callable[[Any], str] = bits_text
    numeric: bool = True

    def text(self, arrow: Arrow) -> str:
        """Return this field of an arrow, or nothing where it does not apply."""
        if self.name in ("low", "sign"):
            return (interval_text if self.name == "low" else sign_text)(arrow)
        if self.name in ("reason", "probability") and standing_of(arrow) is HIDDEN:
            return HIDDEN.label if self.name == "reason" else ""
        value = getattr(arrow, self.name)
        return "" if value is None else self.write(value)


_FIELDS = (
    Field("lag", "lag", str),
    Field("bits", "bits"),
    Field("low", "95% interval"),
    Field("true_bits", "true bits"),
    Field("reverse_bits", "if reversed"),
    Field("transfer_entropy", "transfer entropy"),
    Field("granger_ratio", "Granger ratio"),
    Field("directed_information", "directed information"),
    Field("sign", "sign", numeric=False),
    Field("reason", "direction", str, numeric=False),
    Field("probability", "probability", percent_text),
    Field("present", "present", percent_text),
    Field("same_direction", "same way", percent_text),
    Field("rows", "rows", "{:,}".format),
)
_SPARE = ("rows", "granger_ratio", "reverse_bits", "present", "same_direction", "reason")
_MOST_DRIVERS, _MOST_NAMED = 15, 12
_BYSTANDERS = {
    "associated": "Only go along with it:",
    "consequence": "Follow from it:",
    "unrelated": "No link found:",
}


def fields_of(arrows: Sequence[Arrow]) -> list[Field]:
    """Return the fields that say something about any of these arrows."""
    fields = [field for field in _FIELDS if any(field.text(arrow) for arrow in arrows)]
    if any(arrow.low != arrow.high for arrow in arrows):
        return fields
    exact = partial(bits_text, decimals=_EXACT_DECIMALS)
    return [replace(field, write=exact) if field.write is bits_text else field for field in fields]


def reasons_of(arrows: Sequence[Arrow]) -> dict[str, str]:
    """Return the reasons that these arrows give for their directions, with their meanings."""
    used = {arrow.reason for arrow in arrows if standing_of(arrow) is not HIDDEN}
    return {reason: meaning for reason, meaning in REASONS.items() if reason in used}


def driver_records(result: "ArrowResult") -> list[dict[str, Any]]:
    """Return the rows of a result's `drivers`, with None for what is missing."""
    return [] if result.drivers is None else strict(result.drivers.to_dict("records"))


def drivers_grid(drivers: Sequence[Mapping[str, Any]]) -> Grid:
    """Return the causes of an outcome, with the other columns named beneath."""
    causes = [row for row in drivers if row["role"] not in _BYSTANDERS]
    rows = [
        [
            row["column"],
            "" if row["effect"] is None else f"{row['from_value']} to {row['to_value']}",
            _change(row),
            "" if row["total_bits"] is None else bits_text(row["total_bits"]),
            " ".join([row["role"], *_marks(row)]),
        ]
        for row in causes[:_MOST_DRIVERS]
    ]
    legend = [] if causes else [("", "No column was found to cause it.")]
    marks = (_marks(row) for row in causes[:_MOST_DRIVERS])
    legend += {mark: meaning for own in marks for mark, meaning in own.items()}.items()
    others = {"Weaker drivers:": causes[_MOST_DRIVERS:]}
    rest = [row for row in drivers if row["role"] in _BYSTANDERS]
    others["May be causes, by a link whose direction is open:"] = [
        row for row in rest if not row["decided"]
    ]
    for role, words in _BYSTANDERS.items():
        others[words] = [row for row in rest if row["decided"] and row["role"] == role]
    for words, some in others.items():
        if some:
            legend.append(("", f"{words} {quoted([row['column'] for row in some], _MOST_NAMED)}."))
    level = next((row["level"] for row in causes if row["level"] is not None), None)
    moved = "change" if level is None else f"change in P({level})"
    headings = ["driver", "going from", f"{moved}, 95% interval", "total bits", "path"]
    return Grid(headings, rows, numeric=(3,), spare=(3,), legend=legend)


def extrapolates(driver: Mapping[str, Any]) -> bool:
    """Return whether too few of the rows have their like at both of a driver's values."""
    return driver.get("overlap") is not None and driver["overlap"] < POOR_OVERLAP


def _marks(driver: Mapping[str, Any]) -> dict[str, str]:
    if driver["effect"] is None:
        return {}
    marks = {}
    if driver["role"] == "direct" and driver["bits"] is None:
        marks["+"] = "found by its effect: the graph lacks this link, and its direction is assumed"
    elif not driver["decided"]:
        marks["--"] = "this rests on a link whose direction is open"
    if extrapolates(driver):
        marks["!"] = "extrapolated: rows that are otherwise alike seldom have both values"
    return marks


def _change(driver: Mapping[str, Any]) -> str:
    if driver["effect"] is None:
        return "not identified"
    ends = [driver[end] for end in ("low", "high") if driver[end] is not None]
    return change_text(driver["effect"], ends, chance=driver["level"] is not None, sign="+")


def hidden_grid(hidden: Sequence[Mapping[str, Any]]) -> Grid:
    """Return each unmeasured cause with the columns in which it shows."""

    def shown_in(cause: Mapping[str, Any]) -> str:
        if "mark" in cause:
            return f" {cause['mark']} ".join(cause["columns"])
        pairs = zip_longest(cause["columns"], cause.get("loadings") or ())
        return ", ".join(name + ("" if x is None else f" ({x:.2f})") for name, x in pairs)

    loaded = any(cause.get("loadings") for cause in hidden)
    legend = [("", "loading: how closely a column follows the cause, from -1 to 1")] * loaded
    if any("mark" in cause for cause in hidden):
        legend.append(("o", "this end may or may not be an arrowhead"))
    return Grid(
        ["unmeasured cause", "kind", "shows in (loading)" if loaded else "shows in"],
        [[cause.get("name", ""), cause["kind"], shown_in(cause)] for cause in hidden],
        legend=legend,
    )


def arrows_grid(arrows: Sequence[Arrow]) -> Grid:
    """Return one row per arrow, with a mark for each caution and a legend for the marks."""
    counts = {arrow.rows for arrow in arrows}
    fields = [field for field in fields_of(arrows) if field.name != "rows" or len(counts) > 1]
    cautions = [caution for caution in CAUTIONS if any(map(caution.applies, arrows))]
    rows = [
        [
            arrow.cause,
            f"{link_text(arrow)} {arrow.effect}",
            *(field.text(arrow) for field in fields),
            *(["".join(c.mark for c in cautions if c.applies(arrow))] if cautions else []),
        ]
        for arrow in arrows
    ]
    legend = [(caution.mark, f"{caution.label}: {caution.meaning}") for caution in cautions]
    standings = [s for s in (UNDECIDED, HIDDEN) if s in map(standing_of, arrows)]
    legend[:0] = [(s.mark, f"{s.label}: {s.meaning}") for s in standings]
    legend += [("", f"{reason}: {meaning}") for reason, meaning in reasons_of(arrows).items()]
    place = {field.name: index for index, field in enumerate(fields, start=2)}
    return Grid(
        ["cause", "   effect", *(field.heading for field in fields), *([""] if cautions else [])],
        rows,
        numeric=[place[field.name] for field in fields if field.numeric],
        spare=[place[name] for name in _SPARE if name in place],
        legend=legend,
    )


def result_parts(result: "ArrowResult") -> Iterator[Grid | str]:
    """Yield a result's tables, with a line before those that need one."""
    if drivers := driver_records(result):
        yield from (f"What drives {result.outcome}:", drivers_grid(drivers))
    yield from _first_rows(result.arrows, "to_frame()") if result.arrows else [NO_ARROWS]
    if result.lagged:
        yield from ("By lag:", *_first_rows(result.lagged, "by_lag"))
    if result.hidden:
        yield hidden_grid(result.hidden)


def _first_rows(arrows: Sequence[Arrow], home: str) -> list[Grid | str]:
    rest = len(arrows) - _MOST_ROWS
    more = [f"... and {rest:,} more, which {home} lists."] if rest > 0 else []
    return [arrows_grid(arrows[:_MOST_ROWS]), *more]
