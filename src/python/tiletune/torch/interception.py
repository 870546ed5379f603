"""Standing in for PyTorch's own matrix products.

The kernels that the dispatcher calls for mm, addmm, bmm and the scaled and grouped products on a GPU are replaced.
Every `linear`, `matmul` and `einsum` ends in one of them, after autograd and autocast have done their part, and so does
the code that torch.compile writes. So nothing else is slowed, every thread is served, and neither autograd nor the
compiler can tell.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch

from .. import _native
from ..bindings import Error
from . import bypass
from .operators import CODES, OPERATORS, Request, options, overloads, place_of_b, request

DISPATCH_KEY = "CUDA"

_Self = TypeVar("_Self", bound="Interception")


def untraced(callback: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """After a graph break, torch.compile would otherwise try to compile the Python that an eager product calls."""
    return torch.compiler.disable(callback)


def uses_tf32() -> bool:
    """Whether PyTorch multiplies float32 on tensor cores, with which exact float32 cannot compete."""
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


class Decision:
    """What is done with one signature. Until it gets a route of its own, its calls are only counted."""

    def __init__(self, request: Request) -> None:
        self.request, self.reason = request, request.reason
        self.route = self.idle = _native.Route()
        self.bypassed = ctypes.c_uint64()

    @property
    def misses(self) -> int:
        return self.route.calls - self.route.hits + self.bypassed.value


class Interception:
    """Between `start` and `stop`, or as a context manager, it sees the products of every thread."""

    operators: Iterable[str] = OPERATORS
    stand_in: Callable[[torch.Tensor], Any] | None = None

    def __init__(self, bypasses: bool) -> None:
        if not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
            raise Error(f"tiletune.torch needs PyTorch 2.10 or later, and this is {torch.__version__}")
        library = bypass.library() if bypasses else None
        names = [name for operator in OPERATORS for name in overloads(operator, DISPATCH_KEY)]
        self._routes: dict[str, dict[bytes, _native.Route]] = {name: {} for name in names}
        self._bypasses = {name: bypass.Bypass(library) for name in names} if library else {}
        self._decisions: list[Decision] = []
        self._undo: contextlib.ExitStack | None = None

    def _decide(self, decision: Decision) -> None:
        """Gives a product that can be tuned its route, or the reason why it has none."""
        raise NotImplementedError

    def start(self: _Self) -> _Self:
        if self._undo:
            raise Error("it has been started already")
        with contextlib.ExitStack() as undo, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            library = torch.library.Library("aten", "IMPL")
            undo.callback(library._destroy)
            for name in self._routes:
                if name.removesuffix(".out") in self.operators:
                    self._register(name, library, undo)
            self._undo = undo.pop_all()
        _active.append(self)
        return self

    def _register(self, name: str, library: torch.library.Library, undo: contextlib.ExitStack) -> None:
        keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, DISPATCH_KEY))
        original = functools.partial(torch.library.get_kernel(f"aten::{name}", DISPATCH_KEY).call_boxed, keys)
        resolve = untraced(lambda signature: self._resolve(name, signature))
        operator, shortcut = name.removesuffix(".out"), self._bypasses.get(name)
        b, takes_tensors = place_of_b(operator), options(operator).values()
        array_options = sum(takes << place for place, takes in enumerate(takes_tensors))
        router = _native.Router(original, self._routes[name], resolve, self.stand_in, b, array_options, CODES)
        places = range(b + 1, b + 1 + len(takes_tensors))
        with shortcut.around(name, DISPATCH_KEY, places, undo) if shortcut else contextlib.nullcontext():
            library.impl(name, router, DISPATCH_KEY, allow_override=True)

    def stop(self) -> None:
        if not self._undo:
            return
        # A later interception passes its misses to this one.
        if _active[-1] is not self:
            raise Error("stop the `record` or `use` that was started last first")
        self._undo.close()
        self._undo = None
        _active.pop()

    def __enter__(self: _Self) -> _Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _resolve(self, name: str, signature: bytes) -> _native.Route:
        decision = Decision(request(name, signature))
        if decision.request.product:
            self._decide(decision)
        if self._bypasses and decision.route is decision.idle and signature not in self._routes[name]:
            decision.bypassed = self._bypasses[name].add(signature)
        self._decisions.append(decision)
        self._routes[name][signature] = decision.route
        return decision.route


_active: list[Interception] = []


@atexit.register
def _stop_all() -> None:
    """PyTorch removes the kernels that are written in Python at exit, and a bypass must not outlive them."""
    while _active:
        _active[-1].stop()
