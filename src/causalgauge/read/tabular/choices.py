"""What the user said about the columns, checked and matched to their names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, get_args

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.table import Kind
from causalgauge.read.tabular.dates import ORDERS
from causalgauge.read.tabular.sheet import Sheet, as_entry, label

Types: TypeAlias = Mapping[str, str | Sequence[Any]]
Groups: TypeAlias = str | Sequence[str]
Stated: TypeAlias = str | tuple[str, ...]  # The name of a type, or the levels of a scale.

KINDS = get_args(Kind)
DATE_TYPES = ("date", *(f"date-{order}" for order in ORDERS))

_SYNONYMS = {"categorical": "category", "nominal": "category", "binary": "category"}
_SYNONYMS |= {"numeric": "continuous", "number": "continuous", "ordered": "ordinal"}


@dataclass(frozen=True)
class Choices:
    """The stated types and roles, and the columns to `keep` if they can be used at all."""

    types: Mapping[str, Stated] = field(default_factory=dict)
    time: str | None = None
    groups: tuple[str, ...] = ()
    keep: frozenset[str] = frozenset()
    counts: str | None = None
    weights: str | None = None
    ungrouped: bool = False

    @property
    def roles(self) -> list[str]:
        """The columns that describe the rows, and are no variables."""
        named = (self.time, *self.groups, self.counts, self.weights)
        return [name for name in named if name is not None]

    @property
    def variables(self) -> frozenset[str]:
        """The columns that the user wants as variables."""
        typed = {name for name, stated in self.types.items() if stated not in DATE_TYPES}
        return (self.keep | typed) - set(self.roles)

    def updated(
        self,
        sheet: Sheet,
        types: Types | None = None,
        time: str | None = None,
        group: Groups | None = None,
        keep: Any = (),
        counts: str | None = None,
        weights: str | None = None,
    ) -> "Choices":
        """Return these choices with further ones, in the spelling of the sheet's names."""
        names, source = sheet.columns, sheet.source
        if types is not None and not isinstance(types, Mapping):
            raise InputError("types must map names to types, as in {'dose': 'ordinal'}.")
        stated = {
            match_name(name, names, where=source): stated_type(name, kind)
            for name, kind in (types or {}).items()
        }

        def matched(name: str | None, earlier: str | None) -> str | None:
            return earlier if name is None else match_name(name, names, where=source)

        asked = [] if group is None else listed(group)
        ungrouped = asked == ["none"] and not among(asked, names)
        asked = [] if ungrouped else asked
        groups = tuple(dict.fromkeys(match_name(name, names, where=source) for name in asked))
        if len(groups) > 2:
            raise InputError(f"--group takes one column or two, not {quoted(groups)}.")
        time = matched(time, self.time)
        counts, weights = matched(counts, self.counts), matched(weights, self.weights)
        if group is None:
            groups, ungrouped = self.groups, self.ungrouped
        options: dict[str | None, str] = {}
        roles = [(time, "time"), *((name, "group") for name in groups)]
        for name, option in (*roles, (counts, "counts"), (weights, "weights")):
            if name is not None and options.setdefault(name, option) != option:
                raise InputError(
                    f"'{name}' cannot be both --{options[name]} and --{option}. Name two columns."
                )
        kept = self.keep | among(keep, names)
        return Choices({**self.types, **stated}, time, groups, kept, counts, weights, ungrouped)


def stated_type(name: str, kind: object) -> Stated:
    """Return a column's stated type: one of the kinds, a date, or a scale's levels in order."""
    if isinstance(kind, str) and "<" in kind:
        kind = kind.split("<")
    if isinstance(kind, list | tuple):
        levels = tuple(label(as_entry(level)) for level in kind)
        if len(set(levels)) < max(len(levels), 2) or "" in levels:
            raise InputError(f"The scale of '{name}' needs two or more levels, each given once.")
        return levels
    word = str(kind).strip().lower()
    if (word := _SYNONYMS.get(word, word)) not in (*KINDS, *DATE_TYPES):
        raise InputError(
            f"The type of '{name}' must be one of {quoted((*KINDS, *DATE_TYPES))} "
            f"or a scale like 'low<mid<high', not {kind!r}."
        )
    return word


def listed(items: Any) -> list[Any]:
    """Return an option that takes several items as a list, even if it was given just one."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def among(wanted: Iterable[str], names: Collection[str]) -> frozenset[str]:
    """Return those of `names` that are wanted, up to letter case and outer spaces."""
    texts = {str(name) for name in listed(wanted)}
    loose = {text.strip().casefold() for text in texts if text not in names}
    return frozenset(name for name in names if name in texts or name.casefold() in loose)
