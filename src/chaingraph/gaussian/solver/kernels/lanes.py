"""Sixteen neighbours in a row of a matrix, as one value that stays in the processor's registers.

numba has no such type, and the loops that it vectorises by itself must go through memory. Each
function here says in NumPy what it does, which is also what runs when compiling is switched off.
A kernel gets LLVM's portable vectors in its place. Lanes can be added, subtracted and multiplied,
by other lanes of their type or by a number. Matrices are C-ordered. Those of int16 have twice as
many lanes, to fill a cache line, and their only arithmetic is to be added and subtracted.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16


def padded(length: int) -> int:
    """The length, rounded up to whole lanes."""
    return length + -length % LANES


def aligned(rows: int, columns: int, dtype: Any = float) -> np.ndarray:
    """Zeros in ``padded`` rows that start on a cache line, which doubles the speed of loads."""
    width = padded(columns)
    buffer = np.zeros(rows * width + 32, dtype)
    first = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[first : first + rows * width].reshape(rows, width)


def load(matrix: np.ndarray, row: int, column: int) -> np.ndarray:
    return matrix[row, column : column + len(zeros(matrix))].copy()


def store(matrix: np.ndarray, row: int, column: int, lanes: np.ndarray) -> None:
    matrix[row, column : column + len(lanes)] = lanes


def zeros(matrix: np.ndarray) -> np.ndarray:
    """Lanes of the matrix's type."""
    return np.zeros(max(LANES, 64 // matrix.itemsize), matrix.dtype)


def singles(matrix: np.ndarray, row: int, column: int) -> np.ndarray:
    """Load whole numbers as lanes of float32."""
    return matrix[row, column : column + LANES].astype(np.float32)


def total(lanes: np.ndarray) -> float:
    return lanes.sum()


def beyond(lanes: np.ndarray, bounds: np.ndarray) -> int:
    """A bit for each lane whose size exceeds its bound."""
    return int((abs(lanes) > bounds) @ 2 ** np.arange(LANES))


def lowest(bits: int) -> int:
    """The place of the lowest set bit."""
    return (bits & -bits).bit_length() - 1


def transpose(matrix: np.ndarray, row: int, column: int) -> None:
    """Copy the square whose corner is at this entry to the other side of the diagonal."""
    rows, columns = slice(row, row + LANES), slice(column, column + LANES)
    matrix[columns, rows] = matrix[rows, columns].T


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(
            manager, kind, ir.VectorType(element, max(LANES, 512 // kind.dtype.bitwidth))
        )


def _compiled(function: Callable, result: Callable) -> Callable:
    """Give a function its code. ``result`` gives its type from those of the arguments."""
    type_callable(function)(lambda context: result)
    return lower_builtin(function, types.VarArg(types.Any))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, down: int = 0) -> Any:
    """Of the lanes at a matrix, a row and a column, or so many rows further ``down``."""
    kinds = signature.args
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[i], kinds[i], types.intp) for i in (1, 2))
    start = builder.mul(builder.add(row, row.type(down)), builder.extract_value(array.shape, 1))
    entry = builder.gep(array.data, [builder.add(start, column)])
    return builder.bitcast(entry, context.get_value_type(_Lanes(kinds[0].dtype)).as_pointer())


def _shuffled(builder: Any, first: Any, second: Any, places: Any) -> Any:
    places = list(places)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(places))(places))


@_compiled(load, lambda matrix, row, column: _Lanes(matrix.dtype))
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=1)


@_compiled(store, lambda matrix, row, column, lanes: types.none)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[3], _address(context, builder, signature, arguments), align=1)
    return context.get_dummy_value()


@_compiled(zeros, lambda matrix: _Lanes(matrix.dtype))
def _zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_value_type(signature.return_type)(None)


@_compiled(singles, lambda matrix, row, column: _Lanes(types.float32))
def _singles(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = _address(context, builder, signature, arguments)
    narrow = ir.VectorType(context.get_value_type(signature.args[0].dtype), LANES)
    whole = builder.load(builder.bitcast(place, narrow.as_pointer()), align=1)
    return builder.sitofp(whole, context.get_value_type(signature.return_type))


@_compiled(total, lambda lanes: lanes.dtype)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    [lanes] = arguments
    while half := lanes.type.count // 2:
        halves = (_shuffled(builder, lanes, lanes, range(i, i + half)) for i in (0, half))
        lanes = builder.fadd(*halves)
    return builder.extract_element(lanes, ir.IntType(32)(0))


@_compiled(beyond, lambda lanes, bounds: types.int64)
def _beyond(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, bounds = arguments
    over = (builder.fcmp_ordered(">", side, bounds) for side in (lanes, builder.fneg(lanes)))
    return builder.zext(builder.bitcast(builder.or_(*over), ir.IntType(LANES)), ir.IntType(64))


@_compiled(lowest, lambda bits: types.int64)
def _lowest(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], ir.IntType(1)(0))


@_compiled(transpose, lambda matrix, row, column: types.none)
def _transpose(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Four perfect shuffles of the square's cells exchange their rows and columns."""
    matrix, row, column = arguments
    places = (_address(context, builder, signature, arguments, i) for i in range(LANES))
    rows, half = [builder.load(place, align=1) for place in places], LANES // 2
    riffle = np.arange(2 * LANES).reshape(2, LANES).T.reshape(2, LANES).tolist()
    for _ in range(LANES.bit_length() - 1):
        pairs = zip(rows[:half], rows[half:], strict=True)
        rows = [_shuffled(builder, a, b, part) for a, b in pairs for part in riffle]
    for i, lanes in enumerate(rows):
        builder.store(lanes, _address(context, builder, signature, (matrix, column, row), i), 1)
    return context.get_dummy_value()


def _arithmetic(function: Callable, name: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _Lanes)), None)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, operands = signature.return_type, []
        for value, kind in zip(arguments, signature.args, strict=True):
            if not isinstance(kind, _Lanes):
                number, empty = (
                    context.cast(builder, value, kind, lanes.dtype),
                    context.get_value_type(lanes)(None),
                )
                first = builder.insert_element(empty, number, ir.IntType(32)(0))
                value = _shuffled(builder, first, empty, [0] * LANES)
            operands.append(value)
        if isinstance(lanes.dtype, types.Integer):
            return getattr(builder, name)(*operands)
        return getattr(builder, f"f{name}")(*operands, flags=["contract"])  # but never reordered

    type_callable(function)(lambda context: result)
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(function, *kinds)(generate)


for _name in "add", "sub", "mul":
    _arithmetic(getattr(operator, _name), _name)
