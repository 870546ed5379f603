"""Arrays of any framework: what their signatures say, and how to read and make them."""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

from . import _native, driver
from .bindings import Error

GPU_MEMORY = {2, 13}  # DLPack's kDLCUDA and kDLCUDAManaged

# Each of tiletune's types, with its name in NumPy and PyTorch.
TYPE_NAMES = {
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}
# By DLPack's type codes. A boolean is a byte.
_TYPES = {0: "i{}", 1: "u{}", 2: "f{}", 4: "bf{}", 5: "complex{}", 6: "u{}", 10: "e4m3", 12: "e5m2"}
_TYPES |= {11: "float8_e4m3fnuz", 13: "float8_e5m2fnuz", 14: "float8_e8m0fnu", 17: "float4_e2m1fn"}


class Array(NamedTuple):
    """What a signature says of one array."""

    device: int | None  # None unless it is on a GPU
    type: str
    misalign: int  # its address modulo 16
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        steps = enumerate(zip(self.shape, self.strides))
        return self.size == 0 or all(size == 1 or step == math.prod(self.shape[i + 1 :]) for i, (size, step) in steps)


def decode(signature: bytes) -> list[Array]:
    """The arrays that follow the signature's first word."""
    words, arrays = memoryview(signature).cast("q").tolist(), []
    at = 1
    while at < len(words):
        memory, device, code, bits, misalign, rank = words[at : at + 6]
        extents, at = tuple(words[at + 6 : at + 6 + 2 * rank]), at + 6 + 2 * rank
        kind = _TYPES.get(code, f"DLPack's type {code}").format(bits)
        arrays.append(Array(device if memory in GPU_MEMORY else None, kind, misalign, extents[:rank], extents[rank:]))
    return arrays


class Framework:
    """Any library with DLPack. Its stream is not known, so a call that is given none waits until it has ended."""

    def stream(self, array: Any) -> int | None:
        return None

    def export(self, array: Any, stream: int) -> Any:
        """What _native.describe can read, once the array is ready for work on `stream`."""
        if not hasattr(array, "__dlpack__"):
            raise Error(f"a {type(array).__name__} is not an array with DLPack")
        on_gpu = array.__dlpack_device__()[0] in GPU_MEMORY
        return array.__dlpack__(stream=(stream or 1) if on_gpu else None)  # DLPack calls the default stream 1.

    def empty(self, like: Any, shape: tuple[int, ...], kind: str) -> Any:
        if not hasattr(like, "__array_namespace__"):
            raise Error(f"a {type(like).__name__} cannot make new arrays, so the outputs must be given")
        space = like.__array_namespace__()
        return space.empty(shape, dtype=getattr(space, TYPE_NAMES[kind]), device=like.device)

    def scratch(self, like: Any, size: int, device: int, stream: int) -> tuple[object, int]:
        """An object that keeps memory for work on `stream`, and the address of that memory."""
        return None, driver.scratch(device, stream, size)

    def written(self, arrays: list[Any]) -> None:
        """Hears that a kernel has changed these arrays."""


class CuPy(Framework):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def stream(self, array: Any) -> int | None:
        return int(self.cupy.cuda.get_current_stream(array.device.id).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], kind: str) -> Any:
        with like.device:
            return self.cupy.empty(shape, TYPE_NAMES[kind])

    def scratch(self, like: Any, size: int, device: int, stream: int) -> tuple[object, int]:
        if stream != self.stream(like):
            return super().scratch(like, size, device, stream)
        array = self.empty(like, (size,), "u8")
        return array, array.data.ptr


class PyTorch(Framework):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.has_c_interface = hasattr(self.torch.Tensor, "__dlpack_c_exchange_api__")
        self.types = {kind: getattr(self.torch, name) for kind, name in TYPE_NAMES.items()}

    def stream(self, array: Any) -> int | None:
        if self.has_c_interface:
            return _native.stream(array)
        return int(self.torch.cuda.current_stream(array.device).cuda_stream) if array.is_cuda else 0

    def export(self, array: Any, stream: int) -> Any:
        if not isinstance(array, self.torch.Tensor):
            return super().export(array, stream)
        return array if self.has_c_interface else self.torch.utils.dlpack.to_dlpack(array.detach())

    def empty(self, like: Any, shape: tuple[int, ...], kind: str) -> Any:
        return like.new_empty(shape, dtype=self.types[kind])

    def scratch(self, like: Any, size: int, device: int, stream: int) -> tuple[object, int]:
        if stream != self.stream(like):
            return super().scratch(like, size, device, stream)
        array = self.empty(like, (size,), "u8")
        return array, array.data_ptr()

    def written(self, arrays: list[Any]) -> None:
        for array in arrays:
            if isinstance(array, self.torch.Tensor):
                self.torch.autograd.graph.increment_version(array)


_frameworks: dict[type, Framework] = {}


def framework_of(array: Any) -> Framework:
    kind = type(array)
    if kind not in _frameworks:
        packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
        _frameworks[kind] = PyTorch() if "torch" in packages else CuPy() if "cupy" in packages else Framework()
    return _frameworks[kind]
