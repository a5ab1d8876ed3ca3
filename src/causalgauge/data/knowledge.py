"""What the user knows about the graph beforehand."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Graph, Pair, as_pairs


@dataclass(frozen=True)
class Knowledge:
    """Constraints by column name.

    No column causes one in an earlier tier, even through others; columns in no tier are free.
    Forbidding (a, b) leaves b -> a open.
    """

    tiers: Sequence[Sequence[str]] = ()
    required: Sequence[Pair] = ()
    forbidden: Sequence[Pair] = ()
    source: str = field(default="", compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        tiers = ([tier] if isinstance(tier, str) else tier for tier in self.tiers)
        object.__setattr__(self, "tiers", tuple(tuple(map(str, tier)) for tier in tiers))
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
        """Return whether tiers and forbidden arrows leave cause -> effect open."""
        return (cause, effect) not in self._forbidden and not self.precedes(effect, cause)

    def matched_to(self, names: Collection[str], where: str = "") -> "Knowledge":
        """Return the same knowledge in the spelling of `names`."""

        def spell(name: str) -> str:
            return match_name(name, names, where=where)

        def spelled(pairs: Sequence[Pair]) -> list[Pair]:
            # In Tetrad's format "#a b" is a comment, unless a column is called "#a".
            return [(spell(a), spell(b)) for a, b in pairs if a in names or a[:1] not in "#/"]

        return Knowledge(
            [[spell(name) for name in tier] for tier in self.tiers],
            spelled(self.required),
            spelled(self.forbidden),
            source=self.source,
        )
