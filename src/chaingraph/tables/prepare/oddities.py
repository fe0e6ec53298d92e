"""The check of values that every engine shares: codes for a gap, and far-out rows.

A few such cells outweigh all the others in a covariance, so they make edges and hide them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chaingraph.errors import Notices, Option, counted, joined, listing
from chaingraph.tables.advice import ReadOption, passing
from chaingraph.tables.values import FEW_VALUES, as_text, is_numeric

_NINES = [99, 999, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99, 9999.9]
_REFUSALS = [77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998]
_NEGATIVE = [-7, -8, -9, *(-code for code in _NINES + _REFUSALS)]
_CODES = np.sort(np.array([*_NINES, *_REFUSALS, 9, *_NEGATIVE], np.float32))
_WIDE = 50  # among more columns, some column ends in a customary code by chance
_FEWEST_ROWS = 20
_MOST_COLUMNS = 200  # a row that is far out in a fifth of all columns is so in a fifth of these
_FAR = 4.0  # deviations from the median
_APART = 1.75  # times as far out as any ordinary row
_SHARES = np.c_[[0, 0.1, 0.5, 0.9, 1]]
_DECILE = 1.2816  # of the normal distribution


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows by columns of floats with NaN for gaps. ``row`` names a row as its user knows it."""

    values: np.ndarray
    columns: Sequence[str]
    row: Callable[[int], str]
    where: str = ""


def by_sample(ids: pd.Index) -> Callable[[int], str]:
    return lambda row: f"sample {as_text(ids[row])!r}"


def cells_of(columns: Mapping[str, pd.Series], row: Callable[[int], str], where: str = "") -> Cells:
    """The columns that hold numbers, of which there may be none."""
    kept = {name: c.to_numpy(dtype=float) for name, c in columns.items() if is_numeric(c.dtype)}
    return Cells(np.array([*kept.values()], ndmin=2).T[:, : len(kept)], list(kept), row, where)


def warn_of_values(
    cells: Cells, notices: Notices, remedy: Option | None = None, but: Collection[str] = ()
) -> np.ndarray:
    """Name the odd cells, and return the values with gaps in their place.

    ``remedy`` is the option that makes far-out rows harmless. Those are sought in all columns
    ``but`` those that are not modelled in their own units.
    """
    values = warn_of_codes(cells, notices)
    columns = np.flatnonzero([name not in but for name in cells.columns])
    if len(columns) < 2:
        return values
    columns = columns[:: len(columns) // _MOST_COLUMNS + 1]
    scores = _deviations(values[:, columns])
    if scores.any(axis=0).sum() > 1:
        notices.checking("far_rows")
    if len(rows := _far_rows(scores)):  # A long tail that logarithms would tame is mere skew.
        scores = np.minimum(scores, _deviations(_logged(values[:, columns])))
        rows = _far_rows(scores)
    if not len(rows):
        return values
    worst = columns[np.argsort(-scores[rows[0]])[:2]]
    shown = " and ".join(f"{values[rows[0], j]:g} in {cells.columns[j]!r}" for j in worst)
    usual = " and ".join(f"{np.nanmedian(values[:, j]):.3g}" for j in worst)
    notices.add(
        f"{counted(len(rows), 'row')}{cells.where} {'is' if len(rows) == 1 else 'are'} far out in "
        f"many columns, which can make false edges: {joined(rows, 3, cells.row)}. "
        f"{'It' if len(rows) == 1 else 'The first'} has {shown}, whose medians are {usual}. "
        "Check for other units or a failed assay, and correct or remove such a row.",
        passing("If the values are right,", remedy) if remedy else "",
        check="far_rows",
    )
    values = values.copy()
    values[rows] = np.nan
    return values


def warn_of_codes(cells: Cells, notices: Notices) -> np.ndarray:
    """People who skip one question skip another, so a code taken for a value makes edges."""
    values = cells.values
    if not values.size:
        return values
    notices.checking("codes")
    ends = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    suspects = np.flatnonzero(_is_customary(np.array(ends)).any(axis=0)).tolist()
    found = {j: codes for j in suspects if (codes := _codes_in(values[:, j]))}
    if found and values.shape[1] > _WIDE:
        found = _beyond_chance(values, found)
    if not found:
        return values
    values = values.copy()
    rows = {j: np.flatnonzero(np.isin(values[:, j], codes)).tolist() for j, codes in found.items()}
    for j in found:
        values[rows[j], j] = np.nan
    named = [f"{cells.columns[j]}={','.join(map(as_text, codes))}" for j, codes in found.items()]
    places = "; ".join(
        f"{cells.columns[j]!r} in {joined(rows[j], 3, cells.row)}" for j in [*rows][:3]
    )
    notices.add(
        f"These values{cells.where} look like codes for a missing value, but are used as they "
        f"are: {listing(named)}. See {places}.",
        passing("If they are codes,", ReadOption("missing_codes")),
        check="codes",
    )
    return values


def _is_customary(values: np.ndarray) -> np.ndarray:
    """In single precision, since some files hold 99.9 in it."""
    single = np.clip(values, -1e9, 1e9).astype(np.float32)
    return _CODES.take(_CODES.searchsorted(single), mode="clip") == single


def _codes_in(column: np.ndarray) -> list[float]:
    """The customary codes that lie well away from all the other values."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    coded = _is_customary(values) | (values == 8) & (9 in values)
    codes, rest = values[coded], values[~coded]
    if len(rest) < 2:
        return []
    gap, spread = np.maximum(rest[0] - codes, codes - rest[-1]), np.ptp(rest)
    likely = gap >= max(spread, 3)
    if len(rest) > FEW_VALUES:
        # A measurement hardly ever ends in the same round number twice, or is negative just once.
        repeated, clear = counts[coded] > 1, gap > spread / 3
        likely |= (codes < 0) & (rest[0] >= 0) & (repeated | clear | (codes < -9))
        likely |= repeated & clear & (rest != np.round(rest)).any()
    return codes[likely].tolist()


def _beyond_chance(values: np.ndarray, found: dict[int, list[float]]) -> dict[int, list[float]]:
    """Leave out a code where it and its neighbours are ordinary values, as among read counts."""
    kept = set()
    for code in {code for codes in found.values() for code in codes}:
        columns = [j for j, codes in found.items() if code in codes]
        cells = np.count_nonzero(values[:, columns] == code)
        nearby = np.count_nonzero(abs(values - code) <= max(3, abs(code) / 10)) - cells
        if cells > nearby + (abs(code) < 999):
            kept.add(code)
    return {j: own for j, codes in found.items() if (own := [c for c in codes if c in kept])}


def _deviations(values: np.ndarray) -> np.ndarray:
    """Each cell's distance from the median, in units of the spread on its own side.

    It is zero in a gap, and in a column of ratings, genotypes or too few values.
    """
    ordered = np.sort(values.T)
    count, each = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    least, low, middle, high, most = ordered[each, np.round(_SHARES * (count - 1)).astype(int)]
    steps = np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    dosages = (least >= 0) & (most <= 2) & (abs(middle - np.round(middle)) < 0.1)
    usable = (count >= _FEWEST_ROWS) & (steps >= FEW_VALUES) & ~dosages & (high > low)
    spreads = np.maximum([high - middle, middle - low], (high - low) / 3)
    above, below = np.divide(_DECILE, spreads, out=np.zeros(spreads.shape), where=usable)
    distances = values - middle
    scores = distances * above
    np.maximum(scores, np.multiply(distances, -below, out=distances), out=scores)
    np.copyto(scores, 0, where=np.isnan(values))
    return scores


def _logged(values: np.ndarray) -> np.ndarray:
    """Logarithms of the columns with no negative value. Zero counts as the least other value."""
    least = np.where(values > 0, values, np.inf).min(axis=0)
    positive = ~(values < 0).any(axis=0) & np.isfinite(least)
    # The shift keeps a logarithm from passing for a dosage.
    return np.where(positive, np.log(np.maximum(values, least)) + 1000, values)


def _far_rows(scores: np.ndarray) -> np.ndarray:
    """The few rows that stand apart in a fifth of the columns, and at least two; farthest first."""
    many = max(2, -(-int(scores.any(axis=0).sum()) // 5))
    if np.count_nonzero(scores > _FAR, axis=1).max(initial=0) < many:
        return np.array([], dtype=int)
    reach = np.partition(scores, -many, axis=1)[:, -many]
    order = np.argsort(-reach, kind="stable")[: 2 + len(reach) // 20]
    top = reach[order]
    apart = np.flatnonzero((top[:-1] > _FAR) & (top[:-1] > _APART * top[1:]))
    return order[: apart[-1] + 1 if len(apart) else 0]
