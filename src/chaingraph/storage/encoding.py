"""Results as JSON, with their numbers set apart in NumPy arrays.

JSON's own values stand for themselves, and its arrays for tuples. Everything else is an object
with a ``type``. `decoding` is the inverse.
"""

import datetime
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from chaingraph.errors import InputError
from chaingraph.storage import schema

Json: TypeAlias = "str | float | Sequence[Json] | dict[str, Json] | None"

_LEAST_SPARSE_SIZE = 1000


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def encode(self, value: object) -> Json:
        if isinstance(value, str | bool) or value is None:
            return value
        if isinstance(value, np.number | np.bool_):
            return self.encode(value.item())
        if isinstance(value, int):
            # A count of DAGs can have more digits than JSON readers keep.
            return value if abs(value) <= 2**53 else _node("integer", hex=hex(value))
        if isinstance(value, float):
            return value if math.isfinite(value) else _node("float", text=repr(value))
        if isinstance(value, tuple):
            return self._each(value)
        if name := schema.name_of(value):
            fields = schema.fields_of(name, value)
            return _node(name, fields={key: self.encode(item) for key, item in fields.items()})
        return self._container(value)

    def _each(self, values: Iterable[object]) -> list[Json]:
        return [value if type(value) is str else self.encode(value) for value in values]

    def _container(self, value: object) -> Json:
        if isinstance(value, set | frozenset):
            return _node("set", items=self._each(sorted(value, key=repr)))
        if isinstance(value, Mapping):
            return _node("dict", keys=self._each(value), values=self._each(value.values()))
        if isinstance(value, np.ndarray):
            return self._array(value)
        if sparse.issparse(value):
            return self._sparse("sparse", value)
        if isinstance(value, pd.DataFrame):
            return self._table(value)
        if isinstance(value, pd.Index):
            return self._index(value)
        if value is pd.NA or value is pd.NaT:
            return None
        if isinstance(value, Collection):  # a list, or an option given as a Series or dict keys
            return _node("list", items=self._each(value))
        if isinstance(value, Fraction | Decimal):
            return self.encode(float(value))
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
            return str(value)
        raise InputError(f"A {type(value).__name__} cannot be saved: {value!r:.80}")

    def _array(self, array: np.ndarray) -> Json:
        if array.dtype.kind in "OUT":
            return _node("objects", shape=array.shape, items=self._each(array.ravel().tolist()))
        is_matrix = array.ndim == 2 and array.dtype == float and array.size >= _LEAST_SPARSE_SIZE
        if is_matrix and np.count_nonzero(array) < array.size / 4:
            return self._sparse("mostly zeros", array)
        self.arrays.append(array)
        return _node("array", number=len(self.arrays) - 1)

    def _sparse(self, kind: str, matrix: object) -> Json:
        rows = sparse.csr_array(matrix)
        parts = {part: self._array(getattr(rows, part)) for part in ("data", "indices", "indptr")}
        return _node(kind, shape=self._each(rows.shape), **parts)

    def _table(self, table: pd.DataFrame) -> Json:
        if len(set(table.dtypes)) == 1 and table.dtypes.iloc[0] == np.float64:
            values = self._array(table.to_numpy())
        else:
            values = [self._column(column) for _, column in table.items()]
        return _node(
            "table",
            index=self._index(table.index),
            columns=self._index(table.columns),
            values=values,
            attrs=self.encode(table.attrs),
        )

    def _index(self, index: pd.Index) -> Json:
        levels = [self._column(index.get_level_values(i)) for i in range(index.nlevels)]
        return _node("index", names=self._each(index.names), levels=levels)

    def _column(self, column: pd.Series | pd.Index) -> Json:
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            codes, levels = self._array(column.array.codes), self._index(dtype.categories)
            return _node("categories", codes=codes, levels=levels, ordered=bool(dtype.ordered))
        if isinstance(dtype, np.dtype):
            return self._array(column.to_numpy())
        if isinstance(dtype, pd.StringDtype) or dtype.kind not in "iufb":
            cells = zip(column.tolist(), pd.isna(column.array).tolist(), strict=True)
            texts = [None if gap else str(cell) for cell, gap in cells]
            return _node("text", items=texts)
        return _node("nullable", items=self._each(column.tolist()))


def _node(kind: str, **parts: Json) -> Json:
    return {"type": kind, **parts}
