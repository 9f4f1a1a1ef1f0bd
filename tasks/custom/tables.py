"""A user's file as rows of cells, in whichever format it was saved."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

lazy import pyarrow.parquet
lazy from python_calamine import CalamineError, CalamineWorkbook

from mad_eval.errors import MadError
from mad_eval.tasks.sources import check_size, read_json, read_text

Cell = str | list[str]
Rows = list[tuple[str, list[Cell]]]
"""Each with where it is, such as `line 3`."""
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXTS = (".csv", ".tsv", ".tab", ".txt")
_TITLE_ROWS = 50


def read_table(path: Path, is_header: Callable[[list[Cell]], bool]) -> tuple[Rows, str | None]:
    """Its rows from the header on, less empty ones, and a text file's delimiter."""
    check_size(path)
    if path.suffix.lower() not in _TEXTS:
        return _from_header(path, list(_readings(path)), is_header), None
    text = read_text(path)
    delimiter = _delimiter(text, is_header)
    return _from_header(path, [_delimited(path, text, delimiter)], is_header), delimiter


def _from_header(path: Path, readings: list[Rows], is_header: Callable[[list[Cell]], bool]) -> Rows:
    found = []
    for rows in readings:
        filled = [(where, cells) for where, cells in rows if any(cells)]
        places = (n for n, (_, cells) in enumerate(filled[:_TITLE_ROWS]) if is_header(cells))
        if (place := next(places, None)) is not None:
            found.append(filled[place:])
    if len(found) > 1:
        raise MadError(f"{path}: {len(found)} sheets hold questions; keep one, or join them")
    if found:
        return found[0]
    # The caller says what its header lacks.
    firsts = [(where, cells) for rows in readings for where, cells in rows if any(cells)]
    if not firsts:
        raise MadError(f"{path} is empty")
    return [max(firsts[:_TITLE_ROWS], key=lambda row: sum(map(bool, row[1])))]


def _readings(path: Path) -> Iterator[Rows]:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        yield from _sheets(path)
    elif suffix in (".jsonl", ".ndjson"):
        yield _from_records(path, list(_json_lines(path)))
    elif suffix == ".json":
        records = read_json(path)
        listed = enumerate(records if isinstance(records, list) else [records], 1)
        yield _from_records(path, [(f"record {n}", record) for n, record in listed])
    elif suffix == ".parquet":
        yield _from_records(path, [(f"row {n}", row) for n, row in enumerate(_parquet(path), 1)])
    else:
        raise MadError(f"{path}: need a name that ends in .csv, .tsv, .xlsx, .jsonl or .parquet")


def _delimiter(text: str, is_header: Callable[[list[Cell]], bool]) -> str:
    opening = text[:20_000].splitlines()[:_TITLE_ROWS]

    def has_header(delimiter: str) -> bool:
        rows = (next(csv.reader([line], delimiter=delimiter), []) for line in opening)
        return any(is_header([*map(_cell, row)]) for row in rows)

    commonest = max(",;\t|", key="".join(opening[:2]).count)
    return next(filter(has_header, ",;\t|"), commonest)


def _delimited(path: Path, text: str, delimiter: str) -> Rows:
    rows = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    found: Rows = []
    limit, line = csv.field_size_limit(len(text) + 1), 1
    try:
        for cells in rows:
            found.append((f"line {line}", [*map(_cell, cells)]))
            line = rows.line_num + 1
    except csv.Error as error:
        raise MadError(f'{path}, line {line}: {error}; a " inside quotes is written ""') from None
    finally:
        csv.field_size_limit(limit)
    return found


def _sheets(path: Path) -> Iterator[Rows]:
    try:
        book = CalamineWorkbook.from_path(str(path))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = enumerate(sheet.to_python(skip_empty_area=False), 1)
            yield [(f"row {n}", [*map(_cell, cells)]) for n, cells in rows]
    except CalamineError as error:
        raise MadError(f"{path}: not a workbook that can be read ({error})") from None


def _json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(re.split(r"\r\n|\r|\n", read_text(path)), 1):
        try:
            if line.strip():
                yield f"line {number}", json.loads(line, strict=False, parse_float=str)
        except json.JSONDecodeError as error:
            raise MadError(f"{path}, line {number}: not valid JSON: {error.msg}") from None


def _parquet(path: Path) -> list[dict[str, Any]]:
    try:
        return pyarrow.parquet.read_table(path).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise MadError(f"{path}: not a Parquet file that can be read ({error})") from None


def _from_records(path: Path, records: list[tuple[str, Any]]) -> Rows:
    for where, record in records:
        if not isinstance(record, dict):
            raise MadError(f"{path}, {where}: need an object with a question and an answer")
    names = list(dict.fromkeys(name for _, record in records for name in record))
    rows = [(where, [_cell(record.get(name)) for name in names]) for where, record in records]
    return [("its fields", [*map(_cell, names)]), *rows]


def _cell(value: Any) -> Cell:
    """As the user sees it, so that 7 is not 7.0."""
    if isinstance(value, dict):
        value = value.get("text", list(value.values()))
    if isinstance(value, list):
        return [str(_cell(part)) for part in value]
    if isinstance(value, float):
        return format(Decimal(f"{value:.15g}"), "f") if value == value else ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = value.isoformat() if isinstance(value, date) else "" if value is None else str(value)
    return text.strip()
