"""Comma-, semicolon-, tab- and space-separated text to a Sheet."""

import csv
import re
from itertools import islice, zip_longest

from causalgauge.data.errors import InputError
from causalgauge.read.tabular import layout as lay
from causalgauge.read.tabular.body import Body, lines_of, read_columns
from causalgauge.read.tabular.dates import is_date
from causalgauge.read.tabular.layout import Row, width_of
from causalgauge.read.tabular.numbers import evident_mark, looks_grouped
from causalgauge.read.tabular.separator import SPACES, find_separator, named_separator, split_lines
from causalgauge.read.tabular.sheet import MAX_COLUMNS, Sheet, check_size, make_sheet

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)
# "# of visits" is a name, and "#N/A" or "#12" a cell.
_COMMENT = r"(?:[#%]+(?! of )(?: [^\n]*)?|//[^\n]*|(?!#+[,;\t])[#%][-=*#%!][^\n]*)"
_RULE = r"[ |+:]*(?:--[-+]|===)[-=+|: ]*|```\w*"
_LEADING_COMMENT = re.compile(rf"(?:{_COMMENT}|{_RULE}|[ \t]*)\n")
_NOT_A_ROW = re.compile(rf'\n(?=[^\d\n])(?:(?:[ \t,;|]|"")+|{_COMMENT}|{_RULE})(?=\n)')
_OTHER_FORMAT = re.compile(r'\s*(\{\s*"|\[\s*[{\[]|<(\?xml|!doctype|html|table))', re.IGNORECASE)
_LONGEST_LINE = 200 * MAX_COLUMNS
_SAMPLED_CELLS = 4_000


def read_delimited(
    text: str, source: str, sep: str | None, decimal: str | None, header: int | bool | None
) -> Sheet:
    """Return the table in some text, finding whichever of the options is None."""
    if text.count("\0", 0, 1000) > 2:
        raise InputError(f"{source}: is not a text table. Save it as CSV, or give --encoding.")
    if sep is None and _OTHER_FORMAT.match(text):
        raise InputError(f"{source}: is JSON, XML or a web page, not a table. Save it as CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\0", "").rstrip("\x1a")
    text = text if text.endswith("\n") else text + "\n"
    if told := _SEP_LINE.match(text):
        sep, text = sep or told[1], text[told.end() :]
    try:
        sep = None if sep is None else named_separator(sep)
        body, names, sample, notes = _find_body(text, source, sep, header)
        lay.check_one_table(body.after_gaps(), sample, source)
        sample = [row for row in sample if any(row)][: max(_SAMPLED_CELLS // body.width, 10)]
        mark = decimal or _shared_mark(sample)
        columns, ragged = read_columns(body, sample, mark)
    except csv.Error:
        raise InputError(
            f"{source}: has a cell that runs on and on. Look for an unclosed quote, or give --sep."
        ) from None
    known = mark or ("." if body.sep == "," else None)
    return make_sheet(source, names, columns, notes + ragged, known)


def _find_body(
    text: str, source: str, sep: str | None, header: int | None
) -> tuple[Body, list[str], list[Row], list[str]]:
    """Return the stretch that holds the data, its names, its first rows and notes on the rest."""
    text, comments = _blank_out_comments(text)
    head = list(islice(lines_of(text, 0, len(text)), lay.HEAD_ROWS + len(comments) + (header or 0)))
    if max(map(len, head)) > _LONGEST_LINE:
        raise InputError(
            f"{source}: has a line too long for the limit of {MAX_COLUMNS:,} columns. "
            "Check that it is a table with one row on each line."
        )
    sep = sep or find_separator(head[max((header or 0) - 1, 0) :])
    numbered = list(islice(split_lines(lines_of(text, 0, len(text)), sep), len(head)))
    lines, rows = [line for line, _ in numbered], [row for _, row in numbered]
    check_size(source, text.count("\n") - 1, max(map(width_of, rows)))
    layout = _find_layout(rows, lines, comments, sep, header, source)
    if not any(map(any, rows[layout.start :])):
        raise InputError(f"{source}: has names but no rows. Check that it was saved in full.")
    top = list(islice(lines_of(text, 0, len(text)), lines[layout.start] - 1))
    start = sum(map(len, top))
    if layout.header is not None and not any(map(lay.is_value, rows[layout.header])):
        text = _without_repeats(text, top[lines[layout.header] - 1], start)
    end, footer = _find_footer(text, start, sep, rows[layout.start :])
    sample = [row for _, row in islice(split_lines(lines_of(text, start, end), sep), lay.HEAD_ROWS)]
    names = _names(rows, layout, sample, quoted_start=text.startswith('"', start) or sep != ",")
    body = Body(source, text, start, end, lines[layout.start], sep, len(names))
    return body, names, sample, lay.layout_notes(rows, lines, layout, footer)


def _shared_mark(sample: list[Row]) -> str | None:
    """Return the decimal mark that the rows show, unless a column has the other or groups by it."""
    mark = evident_mark(cell for row in sample for cell in row)
    for cells in zip_longest(*sample, fillvalue="") if mark else ():
        grouped = str(mark) in "".join(cells) and looks_grouped(cells)
        if grouped or evident_mark(cells) not in (mark, None):
            return None
    return mark


def _without_repeats(text: str, header: str, start: int) -> str:
    """Return the text with the header made empty wherever joined files have left it again."""
    if header == "\n" or text.find("\n" + header, start) < 0:
        return text
    return text[:start] + text[start:].replace("\n" + header, "\n\n")


def _blank_out_comments(text: str) -> tuple[str, list[str]]:
    """Return the text with all lines that are no rows made empty, and the comments at its top."""
    comments, end = [], 0
    while match := _LEADING_COMMENT.match(text, end):
        comments.append(match[0])
        end = match.end()
    if comments:
        text = "\n" * len(comments) + text[end:]
    return _NOT_A_ROW.sub("\n", text), comments


def _find_layout(
    rows: list[Row],
    lines: list[int],
    comments: list[str],
    sep: str,
    header: int | None,
    source: str,
) -> lay.Layout:
    """Find the layout, restoring to `rows` a header that is written as a comment: "# x y z"."""
    line = len(comments) if header is None or header is True else header
    if 1 <= line <= len(comments):
        marker = r"^(#+|//) *" if sep != SPACES else r"^[#%/]+"
        names = next(split_lines([re.sub(marker, "", comments[line - 1])], sep))[1]
        if line is header:
            rows[line - 1] = names
        elif (found := lay.find_layout(rows, lines, None, source)).header is None:
            fits = width_of(names) == width_of(rows[found.start])
            if fits and not any(map(lay.is_value, names)):
                rows[line - 1], header = names, line
    return lay.find_layout(rows, lines, header, source)


def _find_footer(text: str, start: int, sep: str, head: list[Row]) -> tuple[int, list[Row]]:
    """Return where the data end, and the rows that follow."""
    end = len(text)
    while end > start and text[end - 2 : end] == "\n\n":
        end -= 1
    edges = [end]
    while edges[0] > start and len(edges) <= lay.FOOT_ROWS:
        edges.insert(0, max(text.rfind("\n", start, edges[0] - 1) + 1, start))
    last = list(lines_of(text, edges[0], end))
    # Lines that belong to a quoted cell of several lines are no rows of their own.
    whole = max((place + 1 for place, line in enumerate(last) if line.count('"') % 2), default=0)
    foot = [next(split_lines([line], sep))[1] for line in last[whole:]]
    count = lay.count_footer(foot, head)
    return edges[-1 - count], foot[len(foot) - count :]


def _names(rows: list[Row], layout: lay.Layout, sample: list[Row], quoted_start: bool) -> list[str]:
    """Return a name for every column, empty where the file gives none."""
    widths = sorted(len(row) for row in sample if any(row)) or [1]
    if layout.header is None:
        return [""] * widths[len(widths) // 2 if len(set(widths)) > 2 else -1]
    names = [re.sub(r"^'(.+)'$", r"\1", name) for name in rows[layout.header]]
    # R writes row names without a name above them.
    labels = [row[0] for row in sample if any(row)]
    shifted = widths[0] == widths[-1] == max(map(width_of, sample), default=0) == len(names) + 1
    if shifted and all(is_date(" ".join(row[:2])) for row in sample if any(row)):
        return [names[0], "", *names[1:]]  # A space has split the time from its date.
    return ["", *names] if shifted and quoted_start and len(set(labels)) == len(labels) else names
