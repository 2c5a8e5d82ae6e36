"""A Numba type for a SIMD vector of eight float32 values, with its arithmetic.

The solver's inner loops run over a few classes, too few for the compiler to vectorize. Matrices are
therefore padded to a multiple of VECTOR_WIDTH columns, and loops process VECTOR_WIDTH columns per step.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from autofs.utils.jit import jit_inline

VECTOR_WIDTH = 8

_LLVM_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_WIDTH)
_LLVM_SHUFFLE_MASK = ir.VectorType(ir.IntType(32), VECTOR_WIDTH)
_FLOAT32_ALIGNMENT = 4
_MAX_EXPONENT = 30.0

# Takes an IR builder and two vectors, and emits the instructions of a binary operation.
_Emitter = Callable[[Any, Any, Any], Any]


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x8")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


def pad_columns(matrix: np.ndarray) -> np.ndarray:
    """Return a float32 copy of `matrix`, padded with zero columns to a multiple of VECTOR_WIDTH."""
    row_count, column_count = matrix.shape
    padded = np.zeros((row_count, column_count + -column_count % VECTOR_WIDTH), np.float32)
    padded[:, :column_count] = matrix
    return padded


def _emit_vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit a pointer to the vector at the (matrix, row, column) that `arguments` starts with."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, index)
    return builder.bitcast(pointer, _LLVM_VECTOR.as_pointer())


def _emit_broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _VECTOR:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    vector = builder.insert_element(_LLVM_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _LLVM_SHUFFLE_MASK(None))


def _is_float32_matrix(numba_type: Any) -> bool:
    return (numba_type.dtype, numba_type.ndim, numba_type.layout) == (types.float32, 2, "C")


@intrinsic
def load(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return `matrix[row, column : column + VECTOR_WIDTH]`, without a bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_vector_pointer(context, builder, signature, arguments), align=_FLOAT32_ALIGNMENT)

    return (_VECTOR(matrix, row, column), generate_code) if _is_float32_matrix(matrix) else None


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Set `matrix[row, column : column + VECTOR_WIDTH]` to `vector`, without a bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_vector_pointer(context, builder, signature, arguments)
        builder.store(arguments[3], pointer, align=_FLOAT32_ALIGNMENT)

    return (types.void(matrix, row, column, vector), generate_code) if _is_float32_matrix(matrix) else None


@intrinsic
def broadcast(typing_context: Any, scalar: Any) -> Any:
    """Return the vector whose elements all equal `scalar`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_broadcast(context, builder, arguments[0], scalar)

    return _VECTOR(scalar), generate_code


@intrinsic
def find_first_index(typing_context: Any, vector: Any, value: Any) -> Any:
    """Return the index of the first element of `vector` that equals `value`, or VECTOR_WIDTH."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_equal = builder.fcmp_ordered("==", arguments[0], _emit_broadcast(context, builder, arguments[1], value))
        return builder.cttz(builder.bitcast(is_equal, ir.IntType(VECTOR_WIDTH)), ir.IntType(1)(0))

    return types.uint8(vector, value), generate_code


def _make_elementwise(emit: _Emitter) -> Any:
    """Return an element-wise intrinsic of two operands, either of which may be a scalar."""

    @intrinsic
    def apply_elementwise(typing_context: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            left_vector = _emit_broadcast(context, builder, arguments[0], left)
            right_vector = _emit_broadcast(context, builder, arguments[1], right)
            return emit(builder, left_vector, right_vector)

        return _VECTOR(left, right), generate_code

    return apply_elementwise


def _make_reduction(emit: _Emitter) -> Any:
    """Return an intrinsic that reduces a vector to a scalar by butterfly shuffles."""

    @intrinsic
    def reduce_vector(typing_context: Any, vector: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            partial = arguments[0]
            for stride in (4, 2, 1):
                mask = _LLVM_SHUFFLE_MASK([index ^ stride for index in range(VECTOR_WIDTH)])
                partial = emit(builder, partial, builder.shuffle_vector(partial, partial, mask))
            return builder.extract_element(partial, ir.IntType(32)(0))

        return types.float32(vector), generate_code

    return reduce_vector


def _make_arithmetic_emitter(instruction: str) -> _Emitter:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])


def _make_select_emitter(comparison: str) -> _Emitter:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _overload_operator(python_operator: Any, instruction: str) -> None:
    apply_elementwise = _make_elementwise(_make_arithmetic_emitter(instruction))

    @overload(python_operator)
    def get_implementation(left, right):  # type: ignore[no-untyped-def]  # Numba requires the lambda's signature
        return (lambda left, right: apply_elementwise(left, right)) if _VECTOR in (left, right) else None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")
maximum = _make_elementwise(_make_select_emitter(">"))
minimum = _make_elementwise(_make_select_emitter("<"))
reduce_sum = _make_reduction(_make_arithmetic_emitter("fadd"))
reduce_product = _make_reduction(_make_arithmetic_emitter("fmul"))
reduce_max = _make_reduction(_make_select_emitter(">"))


@jit_inline
def exp(x: Any) -> Any:
    """Return e**x for x clipped to ±30, by scaling and squaring: a Taylor series at x / 32, squared five times."""
    x = minimum(maximum(x, -_MAX_EXPONENT), _MAX_EXPONENT) * (1 / 32)
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(5):
        y = y * y
    return y
