"""Compiling and loading bypass.cc, which makes a miss cost next to nothing."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import subprocess
import sys
import tempfile
import warnings
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, c_char_p, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import torch

_SOURCE = Path(__file__).with_suffix(".cc")
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "tt_misses_new": (c_void_p,),
    "tt_misses_free": (None, c_void_p),
    "tt_misses_add": (POINTER(c_uint64), c_void_p, c_char_p, c_size_t),
    "tt_present_kernel": (c_void_p, c_char_p, c_char_p),
    "tt_bypass_register": (c_void_p, c_char_p, c_char_p, c_void_p, c_void_p, c_size_t, c_size_t),
    "tt_bypass_remove": (None, c_void_p),
}


def _compile(target: Path) -> None:
    from torch.utils.cpp_extension import include_paths, library_paths

    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        made = Path(folder, target.name)
        command = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", "-shared", "-fPIC", abi, str(_SOURCE)]
        command += [f"-I{path}" for path in include_paths()] + [f"-L{path}" for path in library_paths()]
        command += ["-ltorch_cpu", "-lc10", "-o", str(made)]
        subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
        made.replace(target)


@functools.cache
def library() -> ctypes.CDLL | None:
    """None if it cannot be had. All then works as before, but each miss goes through Python."""
    build = f"{torch.__version__} {torch.version.git_version} {os.uname().machine}".encode()
    name = f"bypass-{hashlib.sha256(build + _SOURCE.read_bytes()).hexdigest()[:16]}.so"
    path = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tiletune", "torch", name)
    try:
        if not path.exists():
            print(f"tiletune: compiling a helper for PyTorch {torch.__version__}, once", file=sys.stderr)
            _compile(path)
        loaded = ctypes.PyDLL(str(path))
    except (ImportError, OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", "")[-500:] or error
        warnings.warn(f"each miss will cost the host microseconds, since {_SOURCE.name} failed: {cause}", stacklevel=4)
        return None
    for function, (result, *arguments) in _SIGNATURES.items():
        getattr(loaded, function).restype, getattr(loaded, function).argtypes = result, arguments
    return loaded


class Bypass:
    """The signatures that one operator passes straight to PyTorch."""

    def __init__(self, loaded: ctypes.CDLL) -> None:
        self._library, self._misses = loaded, loaded.tt_misses_new()
        weakref.finalize(self, loaded.tt_misses_free, self._misses).atexit = False

    def add(self, signature: bytes) -> c_uint64:
        """Gives the number of the signature's calls from now on, which lives as long as this object."""
        return self._library.tt_misses_add(self._misses, signature, len(signature)).contents

    @contextmanager
    def around(self, name: str, key: str, options: range, undo: ExitStack) -> Iterator[None]:
        """Lets misses go round the kernel that the block registers, until `undo` is closed.

        `options` has the places of the operator's positional arguments after B.
        """
        original = self._library.tt_present_kernel(name.encode(), key.encode())
        yield
        registration = self._library.tt_bypass_register(
            name.encode(), key.encode(), self._misses, original, options.start, options.stop
        )
        undo.callback(self._library.tt_bypass_remove, registration)
