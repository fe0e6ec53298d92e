"""CSV files that are safe to open in a spreadsheet."""

import os

import pandas as pd

from chaingraph.tables.files import replacing
from chaingraph.tables.values import is_numeric

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str], *, index: bool = False) -> None:
    """Write UTF-8, atomically, with an apostrophe before any text that would be a formula."""
    safe = frame.rename(columns=_as_text).rename_axis(index=_as_text)
    if index:
        safe = safe.rename(index=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if not is_numeric(dtype):
            cells = [_as_text(cell) for cell in safe.iloc[:, position]]
            safe.isetitem(position, pd.Series(cells, index=safe.index, dtype=object))
    with replacing(path) as temporary:
        # Only with this line end does Python quote a cell that holds a bare carriage return.
        safe.to_csv(temporary, index=index, encoding="utf-8", lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return "'" + cell
    return cell
