"""tiletune.torch.use: a model's matrix products, run by the winners in a bundle."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from .. import _native, driver
from ..arrays import TYPE_NAMES
from ..bindings import Error
from ..entries import Entry, as_pairs, open_entries
from . import interception, weights
from .interception import Decision, Interception, untraced, uses_tf32
from .operators import OPERATORS, Request, operators_for
from .product import KEYS, Product, result_strides

_SIZES = ("m", "n", "k", "batch")


class _Option(NamedTuple):
    """A winner that fits a signature."""

    entry: Entry
    call: _native.Call
    route: _native.Route


def _needs_weights(entry: Entry) -> bool:
    return bool(entry.problem.get("scenario") == "weights")


def _repacks(entry: Entry) -> bool:
    return _needs_weights(entry) and entry.has_once_phase


def _operators(entry: Entry) -> tuple[str, ...]:
    """PyTorch's operators that compute what the entry does, on the caller's own arrays."""
    keys = {key for key in entry.problem if not key.startswith("label_")}
    is_plain = (
        entry.job == "gemm"
        and {"m", "n", "k", "dtype"} <= keys <= set(KEYS)
        and entry.problem.get("scenario") != "stored"
        and entry.ranges.keys() <= set(_SIZES)
    )
    largest = {key: span[-1] for key, span in entry.ranges.items()}
    return operators_for(Product.of_problem(entry.problem | largest)) if is_plain else ()


class _Chooser:
    """Picks among the options where that depends on more than the signature. It notes why it last picked none."""

    def __init__(self, request: Request, options: list[_Option], known: weights.Weights, frozen: bool) -> None:
        self.is_f32, self.device = request.type == "f32", request.device
        self.options, self.known, self.frozen, self.reason = options, known, frozen, ""

    def choose(self, b: torch.Tensor) -> tuple[_native.Route, int] | None:
        if self.is_f32 and uses_tf32():
            self.reason = "PyTorch is allowed to use TF32"
            return None
        for entry, call, route in self.options:
            if not _repacks(entry):
                return route, 0
            try:
                if b not in self.known:
                    raise weights.Declined("the winner repacks B, which is not a parameter")
                return route, weights.repacked(b, entry, call, self.device, self.frozen)
            except weights.Declined as declined:
                self.reason = str(declined)
        return None


class Serving(Interception):
    """Counts its `hits` and `misses` over all the time that it has been active."""

    def __init__(self, bundle: str | os.PathLike[str], frozen: bool, count_all: bool) -> None:
        entries = [entry for entry in open_entries(bundle) if _operators(entry)]
        if not entries:
            raise Error(f"{bundle} has no winner of the gemm job that could stand in for PyTorch's products")
        super().__init__(bypasses=True)
        self._path, self._frozen, self._weights = bundle, frozen, weights.Weights()
        self._gpus = {entry.gpu for entry in entries}
        self._ranges = [entry for entry in entries if entry.ranges]
        self._exact: dict[Product, list[Entry]] = {}
        for entry in entries:
            if not entry.ranges:
                self._exact.setdefault(Product.of_problem(entry.problem), []).append(entry)
        self._choosers: dict[Decision, _Chooser] = {}
        self._configs: dict[Decision, str] = {}
        served = {name for entry in entries for name in _operators(entry)}
        self.operators = [name for name in OPERATORS if count_all or name in served]
        self.stand_in = untraced(weights.stand_in) if any(map(_repacks, entries)) else None

    def _fitting(self, product: Product) -> Iterator[tuple[Entry, dict[str, int]]]:
        for entry in self._exact.get(product, ()):
            yield entry, {}
        for entry in self._ranges:
            sizes = {key: getattr(product, key) for key in entry.ranges}
            holds = all(sizes[key] in span for key, span in entry.ranges.items())
            if holds and Product.of_problem({**entry.problem, **sizes}) == product:
                yield entry, sizes

    def _decide(self, decision: Decision) -> None:
        request, gpu = decision.request, driver.model(decision.request.device)
        assert request.product
        options = []
        decision.reason = "it is not in the bundle"
        if gpu not in self._gpus:
            decision.reason = f"the bundle is for {', '.join(sorted(self._gpus))}, and this GPU is {gpu}"
            warnings.warn(f"{self._path}: {decision.reason}", stacklevel=3)
        for entry, sizes in self._fitting(request.product):
            if entry.gpu != gpu:
                continue
            if entry.beaten_by(sizes):
                decision.reason = f"{' and '.join(entry.beaten_by(sizes))} beat the winner"
            elif entry.about.get("range", entry.about).get("verified") is False:
                decision.reason = "the winner is unverified"
            else:
                try:
                    options.append(_option(request, entry, sizes, self._weights))
                except Error as error:
                    decision.reason = str(error)
                    warnings.warn(f"{self._path}: {error}", stacklevel=3)
        if not options:
            return
        options.sort(key=lambda option: (bool(option.entry.ranges), not _needs_weights(option.entry)))
        decision.reason, self._configs[decision] = "`out` overlaps an operand", options[0].call.config
        chooser = _Chooser(request, options, self._weights, self._frozen)
        if chooser.is_f32 or _repacks(options[0].entry):
            self._choosers[decision], decision.route = chooser, _native.Route(choose=untraced(chooser.choose))
        else:
            decision.route = options[0].route

    @property
    def hits(self) -> int:
        return sum(decision.route.hits for decision in self._decisions)

    @property
    def misses(self) -> int:
        return sum(decision.misses for decision in self._decisions)

    def products(self) -> list[dict[str, Any]]:
        """Each product, the most frequent first, as {product, problem, hits, misses, config, reason}.

        `problem` is None if it cannot be tuned, `config` if it had no hit, and `reason` if it had no miss.
        """
        rows: dict[tuple[str, str], dict[str, Any]] = {}
        for decision in self._decisions:
            request, route, chooser = decision.request, decision.route, self._choosers.get(decision)
            problem = request.product.problem() if request.product else None
            name = as_pairs(problem) if problem else str(request)
            blank = {"product": name, "problem": problem, "hits": 0, "misses": 0, "config": None, "reason": None}
            row = rows.setdefault((name, request.reason), blank)
            row["hits"] += route.hits
            row["misses"] += decision.misses
            if route.hits:
                row["config"] = self._configs[decision]
            if decision.misses:
                row["reason"] = (chooser and chooser.reason) or decision.reason
        return sorted(rows.values(), key=lambda row: -row["hits"] - row["misses"])

    def report(self) -> str:
        """The same, as text."""
        lines = [f"{'hits':>8} {'misses':>8}  product"]
        for row in self.products():
            lines.append(
                f"{row['hits']:8} {row['misses']:8}  {row['product']}" + f": {row['reason']}" * bool(row["misses"])
            )
        ignored = [name for name in OPERATORS if name not in self.operators and not name.endswith("_v2")]
        if ignored:
            lines.append(f"The bundle has nothing for {', '.join(ignored)}; count_all=True counts those calls too.")
        return "\n".join(lines)


def _option(request: Request, entry: Entry, sizes: dict[str, int], known: weights.Weights) -> _Option:
    call, a, b, product = (
        entry.call(request.device, sizes),
        request.operands["a"],
        request.operands["b"],
        request.product,
    )
    assert product
    device = torch.device(interception.DISPATCH_KEY.lower(), request.device)
    shape, dtype = (*a.shape[:-1], b.shape[-1]), getattr(torch, TYPE_NAMES[product.out_dtype])
    new_output = functools.partial(torch.empty, shape, dtype=dtype, device=device)
    if product.groups > 1:
        strides = result_strides(shape, product.out_dtype, grouped=True)
        new_output = functools.partial(torch.empty_strided, shape, strides, dtype=dtype, device=device)
    scratch_bytes = call.scratch_bytes - (call.prepared_bytes if _repacks(entry) else 0)
    places = {product.addend if name == "addend" else name: at for at, name in enumerate([*request.operands, "c"])}
    if {buffer.name for buffer in entry.buffers} != places.keys():
        raise Error(f"'{entry.label}' does not have the buffers of the bundled gemm job")
    route = _native.Route(
        call,
        bytes(places[buffer.name] for buffer in entry.buffers),
        new_output,
        functools.partial(torch.empty, (scratch_bytes,), dtype=torch.uint8, device=device) if scratch_bytes else None,
        untraced(known.__contains__) if _needs_weights(entry) and not _repacks(entry) else None,
    )
    return _Option(entry, call, route)


def use(bundle: str | os.PathLike[str], *, frozen: bool = False, count_all: bool = False) -> Serving:
    """A context manager that sends the products which the bundle has to its winners, and all others to PyTorch.

    `frozen` promises that no weight changes, so that CUDA graphs may use repacked copies. `count_all` also counts the
    calls of operators for which the bundle has nothing, at the cost of a miss each.
    """
    return Serving(bundle, frozen, count_all)
