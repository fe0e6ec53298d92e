"""Checks of what the scikit-learn estimators are given; each fault is an InputError."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from chaingraph.errors import InputError, Notices, check_number, listing
from chaingraph.tables.converting import is_extreme, row
from chaingraph.tables.prepare.layered.alleles import alleles_of, to_fitted_alleles
from chaingraph.tables.prepare.oddities import Cells, warn_of_values
from chaingraph.tables.values import GAP


def names(table: object, count: int) -> np.ndarray:
    """A table's column labels, or the positions of an array's columns."""
    if isinstance(table, pd.Series):
        table = table.to_frame()
    return pd.Index(table.columns).to_numpy() if hasattr(table, "columns") else np.arange(count)


def features(estimator: BaseEstimator, X: object, *, fitting: bool) -> np.ndarray:
    """``X`` as finite float64, or int8 if it is that, under scikit-learn's rules for names."""
    with _as_input_error("X", X):
        values = validate_data(
            estimator,
            X,
            reset=fitting,
            dtype=[np.float64, np.int8],
            ensure_all_finite=False,
            ensure_min_samples=2 if fitting else 1,
        )
    return _same_alleles(estimator, X, _finite("X", X, values), fitting)


def _same_alleles(
    estimator: BaseEstimator, X: object, values: np.ndarray, fitting: bool
) -> np.ndarray:
    """Keep the alleles that a genotype file names, and count the same ones in new data."""
    own = alleles_of(X) if isinstance(X, pd.DataFrame) else None
    if fitting:
        estimator._alleles = own
    if fitting or own is None or (fitted := getattr(estimator, "_alleles", None)) is None:
        return values
    return to_fitted_alleles("X", values, own, fitted.reindex(own.index), Notices())


def targets(y: object, n_samples: int, expected: tuple[str, ...] | None = None) -> np.ndarray:
    """``y`` as finite float64 with one row a sample, and any ``expected`` column names."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    with _as_input_error("y", y):
        values = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    if len(values) != n_samples:
        raise InputError(f"X has {n_samples:,} rows, but y has {len(values):,}.")
    if expected is not None and tuple(map(str, getattr(y, "columns", expected))) != expected:
        raise InputError(f"y must have the columns of the fit, in order: {listing(expected)}.")
    return _finite("y", y, values)


def look_over(what: str, table: object, values: np.ndarray, notices: Notices) -> None:
    if values.dtype != np.int8:
        values = values.reshape(len(values), -1)
        columns = [*map(str, names(table, values.shape[1]).tolist())]
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(values))
        warn_of_values(Cells(values, columns, partial(row, index), f" in {what}"), notices)


def note_row_order(X: object, y: object, notices: Notices) -> None:
    if isinstance(X, pd.DataFrame | pd.Series) and isinstance(y, pd.DataFrame | pd.Series):
        labelled = not any(isinstance(table.index, pd.RangeIndex) for table in (X, y))
        if labelled and not X.index.equals(y.index):
            notices.add(
                "X and y have different row labels, and were matched by position. "
                "GaussianChainGraph matches samples by label."
            )


def refuse_constant(constant: np.ndarray, labels: np.ndarray) -> None:
    if constant.any():
        culprits = listing(labels[constant])
        raise InputError(f"A constant column has no finite precision. Leave out {culprits}.")


def covariance(estimator: BaseEstimator, table: object) -> np.ndarray:
    """A symmetric, positive semidefinite matrix with a positive diagonal."""
    with _as_input_error("The covariance", table):
        matrix = validate_data(estimator, table, dtype=np.float64, ensure_all_finite=False)
    _finite("The covariance", table, matrix)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"A covariance must be square, not {matrix.shape[0]} x {matrix.shape[1]}.")
    if (flat := matrix.diagonal() <= 0).any():
        culprits = listing(names(table, len(matrix))[flat])
        raise InputError(f"Every variance must be positive, unlike that of {culprits}.")
    scales = np.sqrt(matrix.diagonal())
    correlation = matrix / np.outer(scales, scales)
    if not linalg.issymmetric(correlation, atol=1e-6):
        raise InputError("A covariance must be symmetric, with rows and columns in one order.")
    try:  # the allowance admits a singular matrix that was rounded to a few decimals
        linalg.cholesky(correlation + 0.01 * np.eye(len(matrix)), check_finite=False)
    except linalg.LinAlgError:
        raise InputError(
            "The matrix has a negative eigenvalue, so it is no covariance. "
            "Correlations that were each taken on different samples can cause this."
        ) from None
    return (matrix + matrix.T) / 2


def penalty(
    option: str, value: Any, outputs: np.ndarray, inputs: np.ndarray | None = None
) -> tuple[float, sparse.coo_array | None]:
    """A number or a matrix of penalties, as a usual value and the factors that are not 1."""
    if not pd.api.types.is_list_like(value):
        check_number(option, value, least=0)
        return float(value), None
    sources = outputs if inputs is None else inputs
    if isinstance(value, pd.DataFrame):
        absent = [name for name in outputs if name not in value.index]
        absent += [name for name in sources if name not in value.columns]
        if absent:
            raise InputError(f"{option} lacks a row or a column for {listing(absent)}.")
        value = value.loc[outputs, sources]
    try:
        matrix = np.array(value, dtype=float)
    except (ValueError, TypeError):
        raise InputError(f"{option} must be a number or a dense matrix of numbers.") from None
    if matrix.shape != (len(outputs), len(sources)):
        raise InputError(
            f"{option} must be a number or a {len(outputs)} x {len(sources)} matrix, "
            f"one row an output, not of shape {matrix.shape}."
        )
    counted = (
        np.ones(matrix.shape, bool) if inputs is not None else ~np.eye(len(matrix), dtype=bool)
    )
    if not (matrix[counted] >= 0).all():
        raise InputError(f"{option} must hold no negative or missing penalty.")
    if inputs is None and not np.allclose(matrix[counted], matrix.T[counted], rtol=1e-6, atol=0):
        raise InputError(f"{option} must be symmetric.")
    ordinary = matrix[counted & (matrix > 0) & (matrix < np.inf)]
    usual = float(np.quantile(ordinary, 0.5, method="lower")) if len(ordinary) else 1.0
    special = np.nonzero(counted & (matrix != usual))
    return usual, sparse.coo_array((matrix[special] / usual, special), shape=matrix.shape)


@contextmanager
def _as_input_error(what: str, table: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        if isinstance(table, pd.DataFrame):
            others = table.select_dtypes(exclude=["number", "bool"]).columns
            if len(others):
                raise InputError(f"{what} must be numeric, unlike {listing(others)}.") from error
        if isinstance(error, TypeError):
            raise
        raise InputError(str(error)) from error


def _finite(what: str, table: object, values: np.ndarray) -> np.ndarray:
    columns = values.reshape(len(values), -1)
    least, most = columns.min(0), columns.max(0)

    def refuse(faulty: np.ndarray, fault: str, remedy: str) -> None:
        if faulty.any():
            culprits = listing(names(table, len(faulty))[faulty])
            raise InputError(f"{what} has {fault} in column {culprits}. {remedy}")

    fill = "Drop or fill those cells; GaussianChainGraph accepts data with gaps."
    kinds = table.dtypes if isinstance(table, pd.DataFrame) else values.dtype
    refuse((least == GAP) & np.asarray(kinds == np.int8), f"a missing genotype ({GAP})", fill)
    size = np.maximum(-least.astype(float), most)
    refuse(~np.isfinite(size), "NaN or infinity", fill)
    extreme = is_extreme(size)
    refuse(extreme, "numbers whose squares cannot be stored", "Use other units.")
    return values
