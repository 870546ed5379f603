"""What the package does at every call. The source is in src/python/native."""

from collections.abc import Callable
from typing import Any

version: str

def describe(arrays: list[Any], /) -> tuple[bytes, list[int]]:
    """The arrays' signature, and their addresses. Each has DLPack's C interface, or is a DLPack capsule."""

def snapshot(array: Any, /) -> bytes:
    """The array's address and signature, which can be read in its place without touching it."""

def stream(array: Any, /) -> int:
    """The stream that the array's framework is using on its device."""

class Call:
    """An entry at given sizes. The entry and its program, in `context`, must outlive it."""

    config: str
    scratch_bytes: int
    prepared_bytes: int

    def __init__(self, entry: int, program: int, context: int, sizes: tuple[int, ...], /) -> None: ...
    def run(self, addresses: list[int], scratch: int, stream: int, /) -> None:
        """Queues a whole run, with whatever the plan prepares."""

    def prepare(self, addresses: list[int], scratch: int, stream: int, prepared: int, /) -> None:
        """Fills `prepared`, which has `prepared_bytes` and 256 more, for later runs."""

class Route:
    """What to do with the products of one signature. With neither `call` nor `choose`, they are only counted."""

    calls: int
    hits: int

    def __init__(
        self,
        call: Call = ...,
        order: bytes = ...,
        new_output: Callable[[], Any] = ...,
        new_scratch: Callable[[], Any] | None = ...,
        is_constant: Callable[[Any], bool] | None = ...,
        choose: Callable[[Any], tuple[Route, int] | None] = ...,
    ) -> None: ...

class Router:
    """Stands in for `original`, a function such as addmm. router.c explains the last two arguments."""

    def __init__(
        self,
        original: Callable[..., Any],
        routes: dict[bytes, Route],
        resolve: Callable[[bytes], Route],
        stand_in: Callable[[Any], Any] | None,
        place_of_b: int,
        array_options: int,
        codes: dict[Any, int],
        /,
    ) -> None: ...
    def __call__(self, *operands: Any, **options: Any) -> Any: ...
