"""Matrix products inside the loop, with the processor's vector instructions.

A plain triple loop loads and stores a partial sum for every multiplication. Here a tile of the result stays
in registers while the whole sum is added up. Numba cannot say that in Python, so this writes LLVM's own code.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

_VECTOR_BYTES = 32
_REGISTERS = 12  # of 16; the rest hold the two factors
_LONGEST_SIDE = 6
_FUSED = ("contract",)  # lets a * b + c be one instruction
_INDEX = ir.IntType(64)
_LANE = ir.IntType(32)


class Run(NamedTuple):
    """Neighbouring values of one loop variable, which are worked on as one vector."""

    start: ir.Value
    lanes: int


def matrix_product(
    result: str, left: str, right: str, lengths: dict[str, int], along: str, adds: bool
) -> Callable[..., None]:
    """A function (result, left, right, first, count) for compiled code, which stores or adds left @ right.

    Each array has a letter for each axis, as in np.einsum, or 0 for an axis of length 1. The letter r counts
    the rows of a block, and i is first + r. Vectors run `along` one letter, which is best the last in memory.
    """

    def write(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> None:
        first, count = values[3:]
        arrays = [
            _Array(context, builder, signature.args[at], values[at], letters, first)
            for at, letters in enumerate((result, left, right))
        ]
        _Product(builder, arrays, lengths, count, along, adds).write()

    @intrinsic
    def function(typing_context, result, left, right, first, count):  # type: ignore[no-untyped-def]
        return types.void(result, left, right, types.int64, types.int64), write

    return function


class _Array:
    """Loads and stores runs of entries."""

    def __init__(
        self,
        context: BaseContext,
        builder: ir.IRBuilder,
        kind: types.Array,
        value: ir.Value,
        letters: str,
        first: ir.Value,
    ) -> None:
        self.builder, self.letters, self.first = builder, letters, first
        self.variables = letters.replace("i", "r").replace("0", "")
        self.number = context.get_data_type(kind.dtype)
        self.itemsize = context.get_abi_sizeof(self.number)
        array = context.make_array(kind)(context, builder, value)
        self.data = array.data
        self.strides = cgutils.unpack_tuple(builder, array.strides)
        self.contiguous = {"C": self.variables[-1:], "F": self.variables[:1]}.get(kind.layout)

    def load(self, at: dict[str, Run], along: str) -> ir.Value:
        lanes = at[along].lanes
        vector = ir.Constant(ir.VectorType(self.number, lanes), None)
        if along not in self.variables:
            single = self.builder.insert_element(
                vector, self.builder.load(self.pointer(at), align=1), _LANE(0)
            )
            return _shuffle(self.builder, single, [0] * lanes)
        if along == self.contiguous:
            return self.builder.load(
                self.builder.bitcast(self.pointer(at), vector.type.as_pointer()), align=1
            )
        for lane in range(lanes):
            entry = self.builder.load(self.pointer(at, along, lane), align=1)
            vector = self.builder.insert_element(vector, entry, _LANE(lane))
        return vector

    def store(self, vector: ir.Value, at: dict[str, Run], along: str) -> None:
        if along == self.contiguous:
            self.builder.store(
                vector, self.builder.bitcast(self.pointer(at), vector.type.as_pointer()), align=1
            )
            return
        for lane in range(vector.type.count):
            entry = self.builder.extract_element(vector, _LANE(lane))
            self.builder.store(entry, self.pointer(at, along, lane), align=1)

    def pointer(self, at: dict[str, Run], moved: str = "", by: int = 0) -> ir.Value:
        builder, offset = self.builder, _INDEX(0)
        for letter, stride in zip(self.letters, self.strides, strict=True):
            variable = letter.replace("i", "r")
            if letter != "0":
                position = builder.add(at[variable].start, _INDEX(by if variable == moved else 0))
                position = builder.add(position, self.first) if letter == "i" else position
                stride = _INDEX(self.itemsize) if variable == self.contiguous else stride
                offset = builder.add(offset, builder.mul(position, stride))
        address = builder.gep(builder.bitcast(self.data, cgutils.voidptr_t), [offset])
        return builder.bitcast(address, self.number.as_pointer())


class _Product:
    def __init__(
        self,
        builder: ir.IRBuilder,
        arrays: list[_Array],
        lengths: dict[str, int],
        count: ir.Value,
        along: str,
        adds: bool,
    ) -> None:
        self.builder, self.count, self.along, self.adds = builder, count, along, adds
        self.result, self.left, self.right = arrays
        self.lanes = _VECTOR_BYTES // self.left.itemsize
        # A product with a vector has fewer than three variables. Those that are missing run once.
        self.lengths = {"a": 1, "b": 1, "s": 1} | lengths
        self.summed = next((x for x in lengths if x not in self.result.variables), "s")
        # The tile's long side is on the vector's axis, or else on the rows.
        sides = sorted(self.result.variables, key=lambda x: (x != along, x != "r", -lengths[x]))
        self.outer, self.inner = [*sides, "a", "b"][:2]

    def write(self) -> None:
        length = self.lengths[self.inner]
        across = math.ceil(
            length / math.ceil(length / _LONGEST_SIDE)
        )  # 7 is better cut into 4 + 3 than 6 + 1
        down = min(_REGISTERS // across, _LONGEST_SIDE, self.lengths[self.outer])
        if self.along == self.summed and across * down < 4 and self.lengths[self.summed] > 256:
            self.lanes *= 4  # so that the processor has other sums to work on while it waits for one
        if self.lengths["r"] > _LONGEST_SIDE:
            self.write_tiles(down, across)
            return
        # With the number of rows fixed, LLVM unrolls the loop over them.
        whole = _INDEX(self.lengths["r"])
        with self.builder.if_else(self.builder.icmp_signed("==", self.count, whole)) as (is_whole, is_last):
            with is_last:
                self.write_tiles(down, across)
            with is_whole:
                self.count = whole
                self.write_tiles(down, across)

    def write_tiles(self, down: int, across: int) -> None:
        for outer in self.loops(self.outer, down):
            for inner in self.loops(self.inner, across):
                tile = [{self.outer: a, self.inner: b} for b, a in product(inner, outer)]
                self.write_tile(tile)

    def loops(self, variable: str, runs: int) -> Iterator[list[Run]]:
        """Write loops over a variable, so many runs at a time and then the rest. The caller fills them in."""
        builder = self.builder
        lanes = self.lanes if variable == self.along else 1
        length = self.lengths[variable]
        if variable == "r":  # the last block may have any number of rows
            end, steps = self.count, dict.fromkeys([runs * lanes, lanes, 1])
        else:
            end, steps = _INDEX(length), dict.fromkeys([runs * lanes, length % (runs * lanes)])
        done = _INDEX(0)
        for step in (step for step in steps if 0 < step <= length):
            stop = builder.sub(end, builder.srem(builder.sub(end, done), _INDEX(step)))
            with cgutils.for_range_slice(builder, done, stop, _INDEX(step)) as (start, _):
                offsets = range(0, step, lanes)
                yield [Run(builder.add(start, _INDEX(at)), min(lanes, step - at)) for at in offsets]
            done = stop

    def write_tile(self, tile: list[dict[str, Run]]) -> None:
        builder, along = self.builder, self.along
        widths = [at[along].lanes if along in at else self.lanes for at in tile]
        sums = [cgutils.alloca_once_value(builder, ir.VectorType(self.left.number, n)(None)) for n in widths]
        for (run,) in self.loops(self.summed, 1):
            for entry, total, width in zip(tile, sums, widths, strict=True):
                at = entry | {self.summed: run}
                factors = [_padded(builder, x.load(at, along), width) for x in (self.left, self.right)]
                term = builder.fmul(*factors, flags=_FUSED)
                builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)
        for at, total in zip(tile, sums, strict=True):
            value = builder.load(total)
            if along == self.summed:
                value = _sum_of_lanes(builder, value)
                at = at | {along: Run(_INDEX(0), 1)}
            if self.result.number != self.left.number:
                value = builder.fpext(value, ir.VectorType(self.result.number, value.type.count))
            if self.adds:
                value = builder.fadd(self.result.load(at, along), value)
            self.result.store(value, at, along)


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """The given lanes of the vector. A lane past its end is 0."""
    order = ir.VectorType(_LANE, len(lanes))([min(lane, vector.type.count) for lane in lanes])
    return builder.shuffle_vector(vector, vector.type(None), order)


def _padded(builder: ir.IRBuilder, vector: ir.Value, width: int) -> ir.Value:
    return vector if vector.type.count == width else _shuffle(builder, vector, range(width))


def _sum_of_lanes(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    while half := vector.type.count // 2:
        vector = builder.fadd(*(_shuffle(builder, vector, range(at, at + half)) for at in (0, half)))
    return vector
