"""What reading decided, gathered so that columns with the same story share one sentence."""

from collections import defaultdict
from collections.abc import Mapping

from causalgauge.data.errors import quoted
from causalgauge.data.privacy import Private, shareable

_MOST_LISTED = 8


class Notes:
    """Stories such as "Values are missing in {}.", each with the items that fill its gap."""

    def __init__(self) -> None:
        self._items: dict[str, dict[str, str]] = defaultdict(dict)

    def add(self, story: str, name: str, detail: str) -> None:
        """Record that the story is true of this column."""
        self._items[story][name] = detail

    def forget(self, name: str) -> None:
        """Drop what was recorded about a column that turns out not to be used."""
        for items in self._items.values():
            items.pop(name, None)

    def sentences(self) -> tuple[str, ...]:
        """Return one note for each story, which can be shared without the cells it quotes."""
        return tuple(
            Private(
                story.format(in_brief(items)),
                story.format(in_brief({name: shareable(text) for name, text in items.items()})),
            )
            for story, items in self._items.items()
            if items
        )


def in_brief(details: Mapping[str, str]) -> str:
    """Return names with their details, each said once: "'a', 'b' (constant); 'c' (empty)"."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, detail in details.items():
        names[detail].append(name)
    shown = list(names.items())[:_MOST_LISTED]
    rest = len(details) - sum(len(group) for _, group in shown)
    parts = [f"{quoted(group, 2 * _MOST_LISTED)} ({detail})" for detail, group in shown]
    return "; ".join(parts) + (f"; and {rest} more" if rest else "")
