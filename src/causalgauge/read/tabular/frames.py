"""Frames, dicts, arrays and Parquet files to a Sheet."""

import io
import re
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from causalgauge.data.errors import InputError
from causalgauge.read.tabular.dates import to_seconds
from causalgauge.read.tabular.sheet import (
    Cells,
    Instants,
    Sheet,
    Words,
    as_entry,
    as_words,
    check_size,
    excerpt,
    filled,
    make_sheet,
)

_IN_MEMORY = "the data"
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_LEFT_BY_PANDAS = re.compile(r"Unnamed: \d+|__index_level_\d+__")


def sheet_of(data: Any, source: str = _IN_MEMORY) -> Sheet:
    """Return the columns of a frame, a dict, an array, or a list of rows or of records."""
    named = _named_columns(data, source)
    check_size(source, max((_length(values) for _, values in named), default=0), len(named))
    columns = [cells_of(values, name or f"x{p + 1}") for p, (name, values) in enumerate(named)]
    lengths = [len(filled(cells)) for cells in columns]
    for (name, _), length in zip(named, lengths, strict=True):
        if length != lengths[0]:
            raise InputError(
                f"Column '{name}' has {length:,} values but '{named[0][0]}' has {lengths[0]:,}. "
                "Give every column one value for each row."
            )
    names = ["" if _LEFT_BY_PANDAS.fullmatch(name) else name for name, _ in named]
    return make_sheet(source, names, columns)


def read_parquet(content: bytes, source: str) -> Sheet:
    """Return the table in a Parquet file."""
    if find_spec("pyarrow") is None:
        raise InputError(f"{source}: Parquet needs pyarrow. Install causalgauge[parquet].")
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read(use_threads=False).to_pandas(use_threads=False)
    except (pyarrow.ArrowException, OSError) as error:
        reason = excerpt(str(error), 80)
        raise InputError(f"{source}: is damaged Parquet ({reason}). Save it again.") from None
    return sheet_of(frame, source)


def cells_of(values: Any, name: str) -> Cells:
    """Return a copy of one column, whatever holds it."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iuf":
        return values.astype(np.float64)
    series = _as_series(values, name)
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        entries = [as_entry(level) for level in dtype.categories]
        return Words(entries, series.cat.codes.to_numpy(np.intp), True, bool(dtype.ordered))
    if isinstance(dtype, pd.PeriodDtype):
        return Instants(to_seconds(series.dt.start_time))
    if dtype.kind == "M":
        return Instants(to_seconds(series))
    if dtype.kind == "m":
        return series.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if dtype.kind == "c":
        raise InputError(f"Column '{name}' holds complex numbers. Give their parts as columns.")
    try:
        if dtype.kind in "iuf" or pd.api.types.infer_dtype(series) in _NUMBERS:
            return np.array(series.to_numpy(np.float64, na_value=np.nan))
        return as_words(series)
    except (TypeError, OverflowError, NotImplementedError):
        return Words([], np.full(len(series), -1), nested=True)


def _named_columns(data: Any, source: str) -> list[tuple[str, Any]]:
    if isinstance(data, pd.Series):
        data = data.to_frame("" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return _pandas_columns(data)
    if isinstance(data, Mapping):
        return [(str(name), values) for name, values in data.items()]
    if isinstance(data, np.ndarray):
        return _array_columns(data)
    if isinstance(data, list | tuple):
        return _row_columns(data)
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        raise InputError(
            f"{source} must be a frame, a dict of columns, an array or a path, "
            f"not {type(data).__name__}."
        )
    return [(name, frame[name]) for name in frame.columns]


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    """Return the columns, after any levels of the index that have a name or hold dates."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [
        ("time" if level.name is None else str(level.name), level)
        for level in levels
        if level.name is not None or isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
        if level.name not in frame.columns
    ]
    index = [("" if name in frame.columns else name, level) for name, level in index]
    return index + [
        (" ".join(map(str, name)) if isinstance(name, tuple) else str(name), values)
        for name, values in frame.items()
    ]


def _array_columns(array: np.ndarray) -> list[tuple[str, Any]]:
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names]
    if array.ndim not in (1, 2):
        raise InputError(f"An array must have rows and columns, not the shape {array.shape}.")
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    table = array[:, None] if array.ndim == 1 else array
    check_size(_IN_MEMORY, *table.shape)
    return [(f"x{place}", values) for place, values in enumerate(table.T, start=1)]


def _row_columns(rows: list[Any] | tuple[Any, ...]) -> list[tuple[str, Any]]:
    if rows and all(isinstance(row, Mapping) for row in rows):
        return _pandas_columns(pd.DataFrame(list(rows)))
    lengths = {_length(row) for row in rows}
    if len(lengths) > 1:
        raise InputError("The rows differ in length. Give each row a value for every column.")
    columns = zip(*rows, strict=True) if any(lengths) else [rows]
    return [(f"x{place}", values) for place, values in enumerate(columns, start=1)]


def _length(values: Any) -> int:
    scalar = isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0
    return len(values) if hasattr(values, "__len__") and not scalar else 0


def _as_series(values: Any, name: str) -> Any:
    """Return one variable as a pandas Series, or refuse what is not one."""
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    if isinstance(values, str | bytes | set | frozenset) or not isinstance(values, Iterable):
        raise InputError(f"'{name}' must be a list, array or Series, not {type(values).__name__}.")
    if not isinstance(values, np.ndarray | list | tuple | range | Mapping | pd.DataFrame):
        values = _foreign_series(values)
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"'{name}' must be one column of values, not of shape {shape}.")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        values = np.ma.filled(values.astype(np.float64, copy=False), np.nan)
    return pd.Series(values, dtype=None if isinstance(values, np.ndarray | pd.Series) else object)


def _foreign_series(values: Any) -> Any:
    """Return a Polars or Arrow column in a form that pandas takes without pyarrow."""
    import narwhals

    series = narwhals.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, narwhals.DataFrame):
        return series.to_numpy()
    if not isinstance(series, narwhals.Series):
        return np.asarray(values) if hasattr(values, "__array__") else list(values)
    if isinstance(series.dtype, narwhals.Enum):
        levels = series.dtype.categories
        return pd.Series(pd.Categorical(series.to_list(), levels, ordered=True))
    if isinstance(series.dtype, narwhals.Datetime) and series.dtype.time_zone:
        return (
            pd.Series(series.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(series.dtype.time_zone)
        )
    plain = series.dtype.is_numeric() or series.dtype in (narwhals.Datetime, narwhals.Duration)
    return series.to_numpy() if plain else series.to_list()
