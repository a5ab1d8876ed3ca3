"""The groups of options that commands share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter, validators

from causalgauge.data.errors import InputError

# An option that takes several values, in one go or by being repeated.
Words: TypeAlias = Annotated[list[str] | None, Parameter(consume_multiple=1)]
Columns: TypeAlias = Annotated[Words, Parameter(metavar="COLUMN...")]
OneColumn: TypeAlias = Annotated[str | None, Parameter(metavar="COLUMN")]
Flag: TypeAlias = Annotated[bool, Parameter(show_default=False)]
Count: TypeAlias = Annotated[int, Parameter(validator=validators.Number(gte=0))]


@Parameter(name="*", group=Group("Reading the table", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table.

    Parameters
    ----------
    columns
        Use only these columns.
    drop
        Leave these columns out.
    types
        continuous, count, ordinal, category, date, date-dmy/mdy/ymd, or levels: 'low<mid<high'.
    missing
        Cell values that mean "missing". No code such as -999 is then guessed.
    sep
        The character between cells, or "tab" or "space".
    decimal
        The decimal mark: "." or ",".
    header
        The number of the line with the column names, or "none".
    encoding
        The text encoding, if not UTF-8, UTF-16 or Windows-1252.
    sheet
        The workbook's sheet, by name or number.
    """

    columns: Columns = None
    drop: Columns = None
    types: Annotated[Words, Parameter(metavar="COLUMN=TYPE...")] = None
    missing: Words = None
    sep: str | None = None
    decimal: str | None = None
    header: Annotated[str | None, Parameter(metavar="LINE")] = None
    encoding: str | None = None
    sheet: str | None = None

    def given(self) -> dict[str, Any]:
        """Return the options that were given, as `read_table` takes them."""
        options = {name: value for name, value in vars(self).items() if value is not None}
        if self.types is not None:
            options["types"] = dict(map(_column_and_type, self.types))
        if self.missing is not None:
            options["missing"] = [marker for marker in self.missing if marker]
        if self.header is not None:
            options["header"] = _whole_number("--header", self.header, "none") or False
        return options


@Parameter(name="*", group=Group("How rows are related", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Ordering:
    """How rows belong together.

    Parameters
    ----------
    time
        The column that says when each row was recorded.
    group
        The unit that each row is from, such as a school: one column, two, or "none".
    counts
        The column that says how many times each row occurred.
    weights
        The column of survey weights.
    """

    time: OneColumn = None
    group: Columns = None
    counts: OneColumn = None
    weights: OneColumn = None

    @property
    def roles(self) -> dict[str, Any]:
        """The options as `read_table` takes them."""
        return {name: getattr(self, name) for name in ("time", "group", "counts", "weights")}


@Parameter(name="*", group=Group("How rows are related", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Timing(Ordering):
    """Whether rows are a series, and how far back to look.

    Parameters
    ----------
    lags
        How many steps back to look. "auto" recognises a series; 0 forces independent rows.
    """

    lags: Annotated[str, Parameter(metavar="N")] = "auto"

    @property
    def steps(self) -> Any:
        """The `lags` of the library's calls: a number, or "auto"."""
        return "auto" if self.lags == "auto" else _whole_number("--lags", self.lags, "auto")


@Parameter(name="*", group=Group("What you know", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Knowing:
    """What is known of the graph beforehand.

    Parameters
    ----------
    knowledge
        A file of tiers, required and forbidden arrows, and columns' roles.
    exogenous
        Columns that nothing in the table causes, such as age.
    randomized
        Columns that were assigned at random.
    condition
        The column that says which experiment each row is from.
    ignore_names
        Give the columns' names no say in the directions.
    """

    knowledge: Path | None = None
    exogenous: Columns = None
    randomized: Columns = None
    condition: OneColumn = None
    ignore_names: Flag = False

    def given(self) -> dict[str, Any]:
        """Return the options as `analyze` takes them, with the roles added to the file's."""
        from causalgauge.read.knowledge import as_knowledge

        knowledge: Any = self.knowledge
        if self.exogenous or self.randomized:
            known = as_knowledge(knowledge)
            exogenous = [*known.exogenous, *(self.exogenous or ())]
            randomized = [*known.randomized, *(self.randomized or ())]
            knowledge = replace(known, exogenous=exogenous, randomized=randomized)
        return {
            "knowledge": knowledge,
            "condition": self.condition,
            "use_names": not self.ignore_names,
        }


@Parameter(name="*", group=Group("Output and running", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Running:
    """Where the result goes and where the work runs.

    Parameters
    ----------
    output
        Write .html, .svg, .png, .pdf, .json, .csv, or a graph such as .dot. May be repeated.
    json
        Print JSON in place of the table.
    show_rows
        Draw single rows as dots. Without it, no page or figure holds a row of the table.
    seed
        The seed of whatever is random.
    jobs
        How many cores to use; -1 is all of them.
    scheduler
        The address of a Dask scheduler whose workers do the work.
    """

    output: Annotated[list[Path] | None, Parameter(alias="-o", metavar="FILE")] = None
    json: Flag = False
    show_rows: Flag = False
    seed: Count = 0
    jobs: int = -1
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None

    def __post_init__(self) -> None:
        if self.jobs == 0:
            raise InputError("--jobs cannot be 0. Use 1 or more, or -1 for all cores.")

    @property
    def long_work(self) -> dict[str, Any]:
        """The options of the library's calls that may take long."""
        return {"rng": self.seed, "n_jobs": self.jobs, "progress": True}


def _column_and_type(text: str) -> tuple[str, str]:
    column, equals, kind = text.rpartition("=")
    if not (equals and column and kind):
        raise InputError(f"--types takes COLUMN=TYPE, such as year=ordinal, not '{text}'.")
    return column, kind


def _whole_number(option: str, text: str, word: str) -> int:
    """Return an option's number, or 0 where it is given as its one word."""
    if text.lower() != word and not text.isdecimal():
        raise InputError(f"{option} takes a whole number or '{word}', not '{text}'.")
    return int(text) if text.isdecimal() else 0
