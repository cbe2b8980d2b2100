"""One SIMD operation, spelled out. LLVM leaves a loop over a few classes scalar."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 4


@intrinsic
def add_scaled(typing_context: Any, target: Any, at: Any, source: Any, start: Any, by: Any) -> Any:
    """target.flat[at:][:LANES] += by * source.flat[start:][:LANES], for C-ordered float64."""
    vector = ir.VectorType(ir.DoubleType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(place: int) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            first = builder.gep(array.data, [arguments[place + 1]])
            return builder.bitcast(first, vector.as_pointer())

        factors = vector(ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], ir.IntType(32)(lane))
        scaled = builder.fmul(factors, builder.load(pointer(2), align=8), flags=["contract"])
        total = builder.fadd(builder.load(pointer(0), align=8), scaled, flags=["contract"])
        builder.store(total, pointer(0), align=8)

    return types.void(target, types.int64, source, types.int64, types.float64), generate
