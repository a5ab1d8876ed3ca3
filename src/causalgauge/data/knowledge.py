"""What the user knows about the graph beforehand."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Graph, Pair, as_pairs

ROLES = ("exogenous", "randomized", "outcomes")
GROUPS = ("targets", "traits")


@dataclass(frozen=True)
class Knowledge:
    """Constraints by column name.

    No column causes one in an earlier tier, even through others; columns in no tier are free.
    Forbidding (a, b) leaves b -> a open. Nothing in the table causes an `exogenous` or a
    `randomized` column, and a randomized one shares no hidden cause either. `outcomes` cause only
    each other. `targets` gives the columns that each experimental condition acted on, and `traits`
    the columns that are readings of one hidden quantity.
    """

    tiers: Sequence[Sequence[str]] = ()
    required: Sequence[Pair] = ()
    forbidden: Sequence[Pair] = ()
    exogenous: Sequence[str] = ()
    randomized: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    targets: Mapping[str, Sequence[str]] = field(default_factory=dict, hash=False)
    traits: Mapping[str, Sequence[str]] = field(default_factory=dict, hash=False)
    source: str = field(default="", compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tiers", tuple(_names(tier, "Each tier") for tier in self.tiers))
        for key in ROLES:
            object.__setattr__(self, key, _names(getattr(self, key), key))
        for key in GROUPS:
            if not isinstance(groups := getattr(self, key), Mapping):
                raise InputError(f"{key} must map names to columns, as in {{'a': ['x', 'y']}}.")
            object.__setattr__(self, key, {str(k): _names(v, key) for k, v in groups.items()})
        if both := [name for name in self.outcomes if name in self._roots]:
            raise InputError(
                f"The knowledge calls '{both[0]}' an outcome, and also says that nothing causes "
                "it. Drop one of the two."
            )
        object.__setattr__(self, "required", as_pairs(self.required, "required"))
        object.__setattr__(self, "forbidden", as_pairs(self.forbidden, "forbidden"))
        for position, tier in enumerate(self.tiers):
            for name in tier:
                if self._tier[name] != position:
                    raise InputError(f"The knowledge puts '{name}' in two tiers. Keep it in one.")
        self._check_required()

    @cached_property
    def _tier(self) -> dict[str, int]:
        return {name: position for position, tier in enumerate(self.tiers) for name in tier}

    @cached_property
    def _forbidden(self) -> frozenset[Pair]:
        return frozenset(self.forbidden)

    @cached_property
    def _roots(self) -> frozenset[str]:
        return frozenset((*self.exogenous, *self.randomized))

    def _check_required(self) -> None:
        for cause, effect in self.required:
            if not self.allows(cause, effect):
                clash = (
                    f"puts '{effect}' in an earlier tier than '{cause}'"
                    if self.precedes(effect, cause)
                    else "also forbids it"
                )
                raise InputError(
                    f"The knowledge requires {cause} -> {effect} but {clash}. Drop one of the two."
                )
        try:
            parents = Graph(tuple(self.required)).parents
        except InputError as error:
            raise InputError(f"The required arrows contradict each other. {error}") from None
        for effect in parents:
            for cause in with_ancestors(parents, [effect]):
                if self.precedes(effect, cause):
                    raise InputError(
                        f"The required arrows lead from '{cause}' to '{effect}', which is in an "
                        "earlier tier. Drop one of those arrows, or change the tiers."
                    )

    def precedes(self, first: str, second: str) -> bool:
        """Return whether the first column is in an earlier tier than the second."""
        tier = self._tier
        return first in tier and second in tier and tier[first] < tier[second]

    def allows(self, cause: str, effect: str) -> bool:
        """Return whether the knowledge leaves cause -> effect open."""
        if effect in self._roots or (cause in self.outcomes and effect not in self.outcomes):
            return False
        return (cause, effect) not in self._forbidden and not self.precedes(effect, cause)

    def matched_to(self, names: Collection[str], where: str = "") -> "Knowledge":
        """Return the same knowledge in the spelling of `names`."""

        def spell(name: str) -> str:
            return match_name(name, (*names, *self.traits), where=where)

        def spelled(pairs: Sequence[Pair]) -> list[Pair]:
            # In Tetrad's format "#a b" is a comment, unless a column is called "#a".
            return [(spell(a), spell(b)) for a, b in pairs if a in names or a[:1] not in "#/"]

        return Knowledge(
            [[spell(name) for name in tier] for tier in self.tiers],
            spelled(self.required),
            spelled(self.forbidden),
            exogenous=[*map(spell, self.exogenous)],
            randomized=[*map(spell, self.randomized)],
            outcomes=[*map(spell, self.outcomes)],
            targets={level: [*map(spell, own)] for level, own in self.targets.items()},
            traits={trait: [*map(spell, own)] for trait, own in self.traits.items()},
            source=self.source,
        )


def _names(given: object, what: str) -> tuple[str, ...]:
    """Return one name, or a list of them, as a tuple."""
    if isinstance(given, str):
        return (given,)
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{what} must be a list of column names, not {given!r}.")
    return tuple(map(str, given))
