"""What the package's tests share. test_package.c runs each file on the fake GPU, and one on a real GPU too."""

import ctypes
import os
import re
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import tiletune

QUICK = {"quiet": True, "finals": "20ms", "sustain": 0}
HERE = os.path.dirname(os.path.abspath(__file__))

# The fake's folders are not on this process's own path, where PyTorch would take the fake's cuBLAS for NVIDIA's.
FAKE = "FAKE_LIBRARY_PATH" in os.environ
if FAKE:
    os.environ["LD_LIBRARY_PATH"] = os.environ["FAKE_LIBRARY_PATH"]
    (_driver,) = (
        path for folder in os.environ["LD_LIBRARY_PATH"].split(":")[:2] for path in Path(folder).glob("libcuda.so.1")
    )
    # In this process the fake works on NumPy's and PyTorch's own memory. In the tuner's processes it is as usual.
    with mock.patch.dict(os.environ, TT_FAKE_HOST_MEMORY="1", TT_FAKE_LOG="calls"):
        cuda = ctypes.CDLL(str(_driver))

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class OnGpu:
    """A NumPy array that tells DLPack that it is on a GPU. It is its own array namespace."""

    float32, int32 = np.float32, np.int32

    def __init__(self, values, device=0):
        self.values, self.device = values, device

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, stream=None):
        self.stream = stream
        capsule = self.values.__dlpack__()
        (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, b"dltensor") + 8)[:] = self.__dlpack_device__()
        return capsule

    def __array_namespace__(self):
        return self

    def empty(self, shape, dtype, device):
        return OnGpu(np.full(shape, 77, dtype), device)


def new_stream():
    tiletune.driver.context(0)
    stream = ctypes.c_void_p()
    with tiletune.driver.current(0):
        assert cuda.cuStreamCreate(ctypes.byref(stream), 1) == 0
    return stream.value


class Graph:
    """Captures the fake's stream, as a context manager."""

    def __init__(self, stream=None):
        self.stream, self.runnable = ctypes.c_void_p(stream), ctypes.c_void_p()

    def __enter__(self):
        with tiletune.driver.current(0):
            assert cuda.cuStreamBeginCapture_v2(self.stream, 0) == 0
        return self

    def __exit__(self, *exception):
        graph = ctypes.c_void_p()
        with tiletune.driver.current(0):
            assert cuda.cuStreamEndCapture(self.stream, ctypes.byref(graph)) == 0
            assert cuda.cuGraphInstantiateWithFlags(ctypes.byref(self.runnable), graph, ctypes.c_uint64(0)) == 0

    def replay(self):
        with tiletune.driver.current(0):
            assert cuda.cuGraphLaunch(self.runnable, self.stream) == cuda.cuStreamSynchronize(self.stream) == 0


class Case(unittest.TestCase):
    def refused(self, words, kind=tiletune.Error):
        return self.assertRaisesRegex(kind, re.escape(words))
