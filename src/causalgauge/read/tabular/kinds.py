"""Which kind of variable a column is: continuous, a count, an ordinal or a category."""

import re
from typing import cast

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.table import Column, Kind
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.read.tabular.categories import levelled, on_scale
from causalgauge.read.tabular.choices import DATE_TYPES, Stated
from causalgauge.read.tabular.notes import Notes
from causalgauge.read.tabular.sheet import Instants, Words, as_words, excerpt, label, name_words

_SCALE_STEPS = 11  # A 0-10 scale.
_MOST_CODES = 60
_LARGEST_COUNT = 200  # Larger ones have so many values that they behave as measurements.
_COUNT_WORDS = {"count", "counts", "n", "num", "#", "visits", "children", "kids", "cases"}
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "fips"}
_LABELS = {"region", "district", "county", "province", "country", "race", "ethnicity", "religion"}
_LABELS |= {"variety", "cultivar", "breed", "brand", "operator"}
# Things that a study numbers, and that may have several rows each.
UNIT_WORDS = {
    *("subject", "participant", "patient", "person", "individual", "respondent", "animal", "unit"),
    *("family", "household", "litter", "school", "hospital", "clinic", "center", "centre", "firm"),
    *("company", "store", "country", "state", "county", "region", "district", "city", "village"),
    *("community", "site", "plot", "cluster", "station", "sensor", "device", "machine", "batch"),
    *("subj", "child", "pupil", "student", "teacher", "doctor", "nurse", "employee", "worker"),
    *("customer", "client", "user", "player", "team", "rater", "judge", "operator", "driver"),
    *("class", "classroom", "ward", "lab", "laboratory", "provider", "prov"),
    *("plant", "farm", "herd", "venue", "shop", "branch", "office", "municipality", "town"),
    *("nest", "brood", "cage", "tank", "tree", "block", "lot", "replicate", "couple", "pair"),
    *("rep", "blk", "wholeplot", "mainplot", "pot", "pen", "tray", "dish", "flask", "jar", "vial"),
    *("plate", "wafer", "chamber", "quadrat", "transect", "pond", "hive", "colony", "specimen"),
    *("rat", "mouse", "chick", "cow", "pig", "dog", "bird", "entity", "engine", "recording"),
}

_DOUBT = (
    "Numbers that may be codes were read as amounts in {}. For labels, give --types NAME=category."
)


def typed(
    name: str, cells: Floats | Words | Instants, stated: Stated | None, notes: Notes
) -> Column:
    """Return a column of the stated type, or else of the one that its values suggest."""
    stated = None if stated in DATE_TYPES else stated
    if isinstance(cells, Instants):
        cells = cells.seconds
    if isinstance(stated, tuple):
        return on_scale(name, cells if isinstance(cells, Words) else as_words(cells), stated)
    if isinstance(cells, Words):
        coded = cells.declared and not cells.ordered and stated is None
        coded = coded and all(label(entry).isdecimal() for entry in cells.entries)
        column = levelled(name, cells, notes, in_order=stated != "category" and not coded)
        if stated == "ordinal" and column.kind != "ordinal" and len(column.levels) > 2:
            raise InputError(
                f"The order of {quoted(map(excerpt, column.levels), 5)} in column '{name}' is "
                "not known. Give its type as the levels in order, like 'low<mid<high'."
            )
        return column
    if stated == "continuous" or (stated is None and _plainly_continuous(cells[:50])):
        return Column(name, "continuous", cells)
    distinct, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if stated == "count" and len(wrong := distinct[(distinct < 0) | (distinct % 1 != 0)]):
        raise InputError(
            f"Column '{name}' cannot be a count, as it holds {label(wrong[0])}. "
            "Give it the type continuous, or use --missing."
        )
    kind = cast(Kind, stated) if stated else _kind_of_numbers(name, distinct, counts)
    if stated is None and numbers_units(name, cells):
        kind = "category"
    if stated is None and kind == "continuous" and _may_be_codes(name, distinct, counts):
        notes.add(_DOUBT, name, f"{len(distinct):,} distinct")
    if kind != "category":
        return Column(name, kind, cells)
    places = np.where(np.isnan(cells), np.nan, np.searchsorted(distinct, cells))
    return Column(name, kind, places, tuple(map(label, distinct.tolist())))


def is_whole(values: Floats) -> bool:
    """Return whether every value that is present is a whole number."""
    return not np.any(np.floor(values[:50]) < values[:50]) and not np.any(np.floor(values) < values)


def has_unit_name(name: str) -> bool:
    """Return whether a name is like "school", "patient_id" or "childid"."""
    words = [word for word in name_words(name) if word not in ("name", "no", "nr", "num", "number")]
    stem = re.sub(r"(?<=.)(id|no|nr|num|code)$", "", "".join(words))
    return stem in UNIT_WORDS or "id" in (*words[:1], *words[-1:]) or stem == "id"


def numbers_units(name: str, values: Floats) -> bool:
    """Return whether a column such as "subject" numbers things, which have their rows together."""
    if " ".join(name_words(name)) not in UNIT_WORDS or not is_whole(values):
        return False
    present = values[~np.isnan(values)]
    return np.count_nonzero(np.diff(present)) + 1 == len(np.unique(present))


def _plainly_continuous(values: Floats) -> bool:
    return len(set(values[np.floor(values) < values].tolist())) > _SCALE_STEPS


def _kind_of_numbers(name: str, distinct: Floats, counts: Ints) -> Kind:
    if len(distinct) <= 2:
        return "category"
    words = name_words(name)
    whole = is_whole(distinct)
    repeated = 2 * len(distinct) <= counts.sum()
    if whole and repeated and (_names_codes(name) or _are_codes(distinct, counts)):
        return "category"
    if whole and distinct[0] >= 0 and distinct[-1] <= _LARGEST_COUNT:
        named = bool(_COUNT_WORDS.intersection(words)) and len(words) > 1
        if (named and words[-1] not in ("n", "num")) or _thins_like_a_count(distinct, counts):
            return "count"
    few = len(distinct) <= _SCALE_STEPS
    compact = whole and distinct[-1] < distinct[0] + _SCALE_STEPS
    return "ordinal" if few and (repeated or compact) else "continuous"


def _names_codes(name: str) -> bool:
    words = name_words(name)
    return bool(_CODE_WORDS.intersection(words[-1:])) or " ".join(words) in _LABELS


def _may_be_codes(name: str, distinct: Floats, counts: Ints) -> bool:
    """Return whether whole numbers are named like codes, or pile up on scattered values."""
    steps = np.diff(distinct)
    scattered = distinct[0] > 0 and np.median(counts) >= 5 and np.median(steps) > steps.min()
    return is_whole(distinct) and bool(scattered or _names_codes(name))


def _are_codes(distinct: Floats, counts: Ints) -> bool:
    """Return whether numbers 0, 1, 2, ... label categories in no order.

    The frequencies of a scale or a count rise and fall smoothly. Those of codes jump: one value
    is four times rarer than both its neighbours, or three values are twice as rare.
    """
    size = len(distinct)
    if not 4 <= size <= _MOST_CODES or distinct[0] not in (0, 1) or np.ptp(distinct) != size - 1:
        return False
    commonest = distinct[np.argsort(-counts, kind="stable")[:3]]
    if size > _SCALE_STEPS - 1 and np.sum(commonest % 5 == 0) >= 2:
        return False  # People round their answers to fives.
    neighbours = np.minimum(counts[:-2], counts[2:])
    # Two standard errors are added to each dip, so that chance makes none.
    depths = neighbours / (counts[1:-1] + 2 * np.sqrt(counts[1:-1]) + 2)
    return bool(np.any(depths >= 4) or np.sum(depths >= 2) >= 3)


def _thins_like_a_count(distinct: Floats, counts: Ints) -> bool:
    """Return whether whole numbers start near 0 and tail off, where a scale would just end."""
    shares = counts / counts.sum()
    mean = shares @ distinct
    variance = shares @ (distinct - mean) ** 2
    skewness = shares @ (distinct - mean) ** 3 / variance**1.5
    if distinct[-1] <= 4:
        return bool(distinct[0] == 0 and shares[-1] < 0.01 and np.all(np.diff(counts[1:]) < 0))
    if distinct[-1] < _SCALE_STEPS:
        return bool(distinct[0] == 0 and shares[-1] < 0.025 and skewness > 0)
    return bool(distinct[0] <= 5 and (skewness > 0.5 or (skewness > 0 and variance < 2 * mean)))
