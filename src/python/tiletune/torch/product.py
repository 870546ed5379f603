"""A matrix product as PyTorch asks for it, and as a problem of the gemm job."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..arrays import TYPE_NAMES, Array

# The problem keys that are understood here. `data` and `routing` only choose what a winner was tuned on.
KEYS = ["m", "n", "k", "dtype", "trans_a", "trans_b", "lda", "ldb", "ldc", "batch", "stride_a", "stride_b", "stride_c"]
KEYS += ["groups", "out_dtype", "scales", "bias", "residual", "scenario", "repack", "data", "routing"]

FP8 = ("e4m3", "e5m2")
_SCALE_BLOCK = 128

Strides = tuple[int, int, int]  # between the matrices of a batch, between rows, and between columns


class Unsupported(Exception):
    """The gemm job has no such product."""


def _significant(shape: Sequence[int], strides: Sequence[int]) -> Strides:
    """A dimension of one element may have any stride, so that is made 0."""
    batch, rows, cols = ([0, 0, 0] + [step if size > 1 else 0 for size, step in zip(shape, strides)])[-3:]
    return batch, rows, cols


def _layout(name: str, batch: int, rows: int, cols: int, strides: Strides) -> dict[str, Any]:
    """The problem keys for one matrix, but for those that have their defaults."""
    between, down, across = strides
    if (cols == 1 or across == 1) and (rows == 1 or down >= cols):
        keys, pitch = {}, down or cols
    elif name != "c" and (rows == 1 or down == 1) and (cols == 1 or across >= rows):
        keys, pitch, rows, cols = {f"trans_{name}": True}, across or rows, cols, rows
    else:
        raise Unsupported(f"{name.upper()} has the strides {down} and {across}")
    defaults = {f"ld{name}": (pitch, cols), f"stride_{name}": (between if batch > 1 else rows * pitch, rows * pitch)}
    return {**keys, **{key: value for key, (value, default) in defaults.items() if value != default}}


def _lies(array: Array, shape: tuple[int, ...], *strides: int) -> bool:
    return array.shape == shape and _significant(shape, array.strides) == _significant(shape, strides)


def _scaling(of_a: Array, of_b: Array, groups: int, m: int, n: int, k: int) -> str:
    """What each scale covers. As in PyTorch, the shapes tell, and the simplest that fits is meant."""
    steps, blocks = math.ceil(k / _SCALE_BLOCK), math.ceil(n / _SCALE_BLOCK)
    if not of_a.type == of_b.type == "f32":
        raise Unsupported("the scales are not float32")
    if groups > 1:
        if _lies(of_a, (m,), 1) and _lies(of_b, (groups, n), n, 1):
            return "row"
        raise Unsupported("the scales of groups are not by row and contiguous")
    if of_a.size == of_b.size == 1:
        return "tensor"
    if _lies(of_a, (m, 1), 1, 1) and _lies(of_b, (1, n), n, 1):
        return "row"
    # PyTorch hands these to cuBLASLt, which takes each column of B's scales to be padded to a multiple of four.
    if of_a.shape == (m, steps) and of_b.shape[1:] == (blocks,) and steps % 4:
        raise Unsupported("with block scales, K / 128 is not a multiple of 4")
    if _lies(of_a, (m, steps), 1, m) and _lies(of_b, (steps, blocks), 1, steps):
        return "block"
    raise Unsupported(f"the scales, of strides {of_a.strides} and {of_b.strides}, are not by tensor, row or block")


def _count_groups(operands: Mapping[str, Array]) -> int:
    groups, ends = operands["b"].shape[0], operands["ends"]
    if ends.type != "i32" or not _lies(ends, (groups,), 1):
        raise Unsupported("`offs` is not a contiguous int32 for each group")
    if groups < 2:
        raise Unsupported("there are fewer than two groups")
    if "bias" in operands:
        raise Unsupported("groups have a bias")
    return groups


def _check_types(operands: Mapping[str, Array], out_type: str, out: Array | None) -> None:
    a, scaled = operands["a"], "a_scales" in operands
    like_c = [array for array in (operands.get("addend"), operands.get("bias"), out) if array]
    if a.device is None or any(array.device != a.device for array in (*operands.values(), *like_c)):
        raise Unsupported("the operands are not on one GPU")
    if operands["b"].type != a.type:
        raise Unsupported("A and B differ in type")
    if a.type not in (FP8 if scaled else ("f16", "bf16", "f32")):
        raise Unsupported(f"the type is {TYPE_NAMES.get(a.type, a.type)}")
    if out_type not in (("f16", "bf16") if scaled else (a.type,)):
        raise Unsupported(f"the result is {TYPE_NAMES.get(out_type, out_type)}")
    if any(array.type != out_type for array in like_c):
        raise Unsupported("the addend or `out` differs in type from the result")


def _defaults(dtype: str) -> dict[str, Any]:
    """Of the keys that a stored problem leaves out, but for the layouts."""
    fp8 = dtype in FP8
    return {"batch": 1, "groups": 1, "out_dtype": "bf16" if fp8 else dtype, "scales": "tensor" if fp8 else "none"}


def result_strides(shape: Sequence[int], out_type: str, grouped: bool) -> tuple[int, ...]:
    """Those that PyTorch gives a new result. It pads the rows of a grouped one to multiples of 16 bytes."""
    unit = 1 if not grouped else 4 if out_type == "f32" else 8
    pitch = math.ceil(shape[-1] / unit) * unit
    return (shape[-2] * pitch, pitch, 1)[-len(shape) :]


class Product(NamedTuple):
    """Two products are equal if a kernel for one is right for the other."""

    dtype: str
    m: int
    n: int
    k: int
    addend: str | None  # "bias" or "residual"
    a: Strides
    b: Strides
    c: Strides
    batch: int
    groups: int
    out_dtype: str
    scales: str

    @staticmethod
    def of_operands(rank: int, operands: Mapping[str, Array], out_type: str, out: Array | None) -> Product:
        """The operands have the names of the job's buffers, but an "addend" may be a bias or a residual."""
        a, b, grouped = operands["a"], operands["b"], "ends" in operands
        _check_types(operands, out_type, out)
        groups, b_shape = (_count_groups(operands), b.shape[1:]) if grouped else (1, b.shape)
        if not len(a.shape) == len(b_shape) == rank or (*a.shape[:-2], a.shape[-1]) != b_shape[:-1]:
            raise Unsupported("the shapes do not agree")
        shape, (batch, m, k), n = (*a.shape[:-1], b.shape[-1]), (1, *a.shape)[-3:], b.shape[-1]
        if 0 in (batch, m, n, k):
            raise Unsupported("a matrix is empty")
        if out and out.shape != shape:
            raise Unsupported("`out` must be resized")
        if any(array and array.misalign for array in (*operands.values(), out)):
            raise Unsupported("an operand does not start at a multiple of 16 bytes")
        c = _significant(shape, out.strides if out else result_strides(shape, out_type, grouped))
        kind = None
        if addend := operands.get("addend"):
            fits = len(addend.shape) <= 2 and (1, 1, *addend.shape)[-2:] in ((1, n), (m, n))
            strides = _significant(addend.shape, addend.strides) if fits else None
            kind = "bias" if strides == (0, 0, int(n > 1)) else "residual" if strides == c else None
            if not kind:
                raise Unsupported("the addend is neither a row nor laid out as the result")
        if bias := operands.get("bias"):
            kind = "bias"
            if bias.size != n or not bias.is_contiguous:
                raise Unsupported("the bias is not a contiguous row")
        scales = _scaling(operands["a_scales"], operands["b_scales"], groups, m, n, k) if a.type in FP8 else "none"
        layouts = _significant(a.shape, a.strides), _significant(b.shape, b.strides), c
        product = Product(a.type, m, n, k, kind, *layouts, batch, groups, out_type, scales)
        if product.problem().get("trans_a") and grouped:
            raise Unsupported("groups have a transposed A")
        return product

    @staticmethod
    def of_problem(problem: Mapping[str, Any]) -> Product:
        more = {key: problem.get(key, default) for key, default in _defaults(problem["dtype"]).items()}
        batch, m, n, k = more["batch"], problem["m"], problem["n"], problem["k"]

        def strides(name: str, count: int, rows: int, cols: int) -> Strides:
            flipped = problem.get(f"trans_{name}", False)
            pitch = problem.get(f"ld{name}", rows if flipped else cols)
            between = problem.get(f"stride_{name}", pitch * (cols if flipped else rows))
            return _significant((count, rows, cols), (between, 1, pitch) if flipped else (between, pitch, 1))

        addend = "+".join(key for key in ("bias", "residual") if problem.get(key)) or None
        layouts = strides("a", batch, m, k), strides("b", batch * more["groups"], k, n), strides("c", batch, m, n)
        return Product(problem["dtype"], m, n, k, addend, *layouts, **more)

    def problem(self) -> dict[str, Any]:
        keys: dict[str, Any] = {"m": self.m, "n": self.n, "k": self.k, "dtype": self.dtype, "trans_b": False}
        keys |= {key: getattr(self, key) for key, usual in _defaults(self.dtype).items() if getattr(self, key) != usual}
        keys |= _layout("a", self.batch, self.m, self.k, self.a)
        keys |= _layout("b", self.batch * self.groups, self.k, self.n, self.b)
        keys |= _layout("c", self.batch, self.m, self.n, self.c)
        keys |= {self.addend: True} if self.addend else {}
        return {key: keys[key] for key in KEYS if key in keys}
