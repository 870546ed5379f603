"""On the fake GPU, whose memory is the host's, PyTorch's CPU tensors stand for those of a GPU."""

import contextlib
import io
import shutil

import torch
from support import FAKE, HERE, QUICK, Case

import tiletune
import tiletune.torch

if FAKE:
    tiletune.arrays.GPU_MEMORY.add(1)
    tiletune.torch.interception.DISPATCH_KEY = "CPU"
else:
    torch.set_default_device("cuda")
torch.set_num_threads(1)

# A copy of the gemm job and one configuration of it, which cuBLAS would beat. On the fake, C++ stands for the PTX.
for folder in ("scripts", "kernels/gemm"):
    shutil.copytree(f"{HERE}/../../{folder}", folder)
if FAKE:
    shutil.copytree(f"{HERE}/../kernels/gemm_cpu", "kernels/gemm", dirs_exist_ok=True)
ONE_KERNEL = {"family": "mma", "tile_m": 32, "tile_n": 64, "tile_k": 32, "warps_m": 1, "warps_n": 2, "stages": 2}
ONE_KERNEL |= {"baselines": False} | {f"pad_{name}": 1 for name in "abc"}


def tune(problems, bundle, flags=(), **settings):
    settings = {key: value for key, value in (ONE_KERNEL | settings).items() if value is not None}
    with contextlib.redirect_stderr(io.StringIO()):
        flags = dict(flags) | {**QUICK, "db": f"{bundle}.db", "method": "cold", "budget": 1, "repeats": 1, "warmup": 0}
        return tiletune.tune("scripts/gemm.lua", problems=problems, bundle=bundle, set=settings, **flags)


def whole(*shape, dtype=torch.float16):
    """Small whole numbers, whose products are exact in every type."""
    return torch.randint(-2, 3, shape).to(dtype)


def linear(k, n, bias=True, dtype=torch.float16):
    layer = torch.nn.Linear(k, n, bias, dtype=dtype)
    for parameter in layer.parameters():
        parameter.data = whole(*parameter.shape, dtype=dtype)
    return layer


class TorchCase(Case):
    def setUp(self):
        torch.manual_seed(0)

    def same(self, got, want):
        torch.testing.assert_close(got, want, rtol=0, atol=0)

    def counted(self, used, hits, misses, reason=None):
        self.assertEqual((used.hits, used.misses), (hits, misses), used.report())
        if reason:
            self.assertIn(reason, used.report())
