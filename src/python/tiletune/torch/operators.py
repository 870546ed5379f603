"""PyTorch's operators for matrix products, and what the signature of a call asks of one."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from ..arrays import TYPE_NAMES, Array, decode
from .product import FP8, Product, Unsupported

# `scaled_mm` and `scaled_grouped_mm` of torch.nn.functional end in those with _v2.
_SCALED, _SCALED_GROUPED = ("_scaled_mm", "_scaled_mm_v2"), ("_scaled_grouped_mm", "_scaled_grouped_mm_v2")
OPERATORS = ("mm", "addmm", "bmm", *_SCALED, "_grouped_mm", *_SCALED_GROUPED)

# An option is a positional argument after B. router.c says how a signature's first word holds their codes.
_CODE_BITS, _OTHER = 5, 31
# The numbers of c10::ScalarType, as which bypass.cc sees the types.
_TYPES = {5: "f16", 6: "f32", 7: "f64", 15: "bf16", 23: "e5m2", 24: "e4m3"}
CODES: dict[Any, int] = {number: number + 1 for number in range(_OTHER - 1)}
CODES |= {getattr(torch, TYPE_NAMES[kind]): number + 1 for number, kind in _TYPES.items()}

# The options that are buffers of the gemm job.
_BUFFERS = {"scale_a": "a_scales", "scale_b": "b_scales", "offs": "ends", "bias": "bias"}
# The numbers of torch.nn.functional.ScalingType, for A and for B.
_RECIPES = {"tensor": (0, 0), "row": (1, 1), "block": (4, 5)}


def overloads(operator: str, key: str) -> list[str]:
    """Those that this version of PyTorch has for the dispatch key."""
    known = getattr(torch.ops.aten, operator).overloads() if hasattr(torch.ops.aten, operator) else []
    names = [name for overload, name in (("default", operator), ("out", f"{operator}.out")) if overload in known]
    return [name for name in names if torch._C._dispatch_has_computed_kernel_for_dispatch_key(f"aten::{name}", key)]


def place_of_b(operator: str) -> int:
    return 2 if operator == "addmm" else 1


@functools.cache
def options(operator: str) -> dict[str, bool]:
    """Each option's name, and whether it takes tensors."""
    arguments = getattr(torch.ops.aten, operator).default._schema.arguments[place_of_b(operator) + 1 :]
    return {argument.name: "Tensor" in str(argument.type) for argument in arguments if not argument.kwarg_only}


def operators_for(product: Product) -> tuple[str, ...]:
    """Those that can ask for this product."""
    if product.dtype in FP8 and product.groups > 1:
        return _SCALED_GROUPED if product.scales == "row" and not product.addend else ()
    if product.dtype in FP8:
        return _SCALED if product.scales != "none" and product.addend in (None, "bias") else ()
    if product.out_dtype != product.dtype:
        return ()
    if product.groups > 1:
        return () if product.addend else ("_grouped_mm",)
    return ("addmm",) if product.addend else ("mm", "bmm")


class Request(NamedTuple):
    """What all the calls with one signature ask for."""

    operator: str
    operands: dict[str, Array]  # the inputs in the order of the call, by the names of the job's buffers or as "addend"
    product: Product | None
    reason: str  # why it is not a product that can be tuned

    @property
    def device(self) -> int:
        return self.operands["b"].device or 0

    @property
    def type(self) -> str:
        return self.operands["b"].type

    def __str__(self) -> str:
        shapes = ", ".join("x".join(map(str, operand.shape)) or "1" for operand in self.operands.values())
        return f"{self.operator}({shapes}) in {TYPE_NAMES.get(self.type, self.type)}"


def request(name: str, signature: bytes) -> Request:
    operator, arrays, mark = name.removesuffix(".out"), decode(signature), memoryview(signature).cast("q")[0]
    out = arrays.pop() if name != operator else None
    names = ["addend", "a", "b"] if operator == "addmm" else ["a", "b"]
    values: dict[str, int] = {}  # of the options that are given and are no buffers
    for place, (option, takes_tensors) in enumerate(options(operator).items()):
        code = mark >> (1 + _CODE_BITS * place) & _OTHER
        if takes_tensors and code == 1:
            names.append(_BUFFERS.get(option, option))
        if code and not (option in _BUFFERS and code == 1):
            values[option] = code - 1
    operands = dict(zip(names, arrays))
    try:
        if mark & 1:
            raise Unsupported("alpha or beta is not 1")
        return Request(operator, operands, _product(operator, operands, values, out), "")
    except Unsupported as unsupported:
        return Request(operator, operands, None, str(unsupported))


def _product(operator: str, operands: Mapping[str, Array], values: dict[str, int], out: Array | None) -> Product:
    recipes = values.pop("recipe_a", None), values.pop("recipe_b", None)
    out_type = out.type if out else "bf16" if operator in _SCALED_GROUPED else operands["a"].type
    if "out_dtype" in values:
        out_type = _TYPES.get(values.pop("out_dtype"), "of another type")
    for option, value in values.items():
        if option in _BUFFERS:
            raise Unsupported(f"`{option}` has several tensors")
        # Fast sums are allowed and not demanded, and a swizzle of 0 is none.
        if option != "use_fast_accum" and not (option.startswith("swizzle") and value == 0):
            raise Unsupported(f"`{option}` is given")
    grouped, scaled = "grouped" in operator, "scaled" in operator
    if grouped and ([len(operands[name].shape) for name in "ab"] != [2, 3] or "ends" not in operands):
        raise Unsupported("only a 2-D A with a 3-D B and `offs` can be grouped")
    if scaled and not {"a_scales", "b_scales"} <= operands.keys():
        raise Unsupported("a scale is missing")
    product = Product.of_operands(3 if operator == "bmm" else 2, operands, out_type, out)
    if operator.endswith("_v2") and recipes != _RECIPES[product.scales]:
        raise Unsupported(f"the recipes are not those of {product.scales} scales")
    return product
