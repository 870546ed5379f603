"""tiletune.torch: fp8 and grouped products. It runs on the fake GPU, and beside PyTorch's own kernels on Hopper."""

import contextlib
import functools
import unittest
from pathlib import Path
from unittest import mock

import torch
import torch.nn.functional as F
from support import FAKE, Graph
from torch_support import TorchCase, tune, whole

import tiletune
from tiletune.torch import record, use

if FAKE:
    import torch_hopper  # noqa: F401

E4M3, BF16, N, K, GROUPS = torch.float8_e4m3fn, torch.bfloat16, 144, 512, 3
TENSOR, ROW = F.ScalingType.TensorWise, F.ScalingType.RowWise
RECIPES = {
    "tensor": (TENSOR, TENSOR),
    "row": (ROW, ROW),
    "block": (F.ScalingType.BlockWise1x128, F.ScalingType.BlockWise128x128),
}
HOPPER = {"family": "wgmma", "tile_m": 64, "tile_n": 64, "cluster_m": 1, "cluster_n": 1, "stages": 3, "split_k": 1}
HOPPER |= dict.fromkeys(["tile_k", "warps_m", "warps_n"])
FP8 = {"n": N, "k": K, "dtype": "e4m3", "trans_b": True}


def powers(*shape):
    """Scales that leave the sums exact."""
    return 2.0 ** torch.randint(-1, 2, shape)


def scaled(m, scales):
    of_a, of_b = {
        "tensor": (torch.tensor(0.5), torch.tensor([4.0])),
        "row": (powers(m, 1), powers(1, N)),
        "block": (powers(K // 128, m).T, powers(2, K // 128).T),
    }[scales]
    return whole(m, K, dtype=E4M3), whole(N, K, dtype=E4M3).T, of_a, of_b


def ends(*rows):
    return torch.tensor(rows, dtype=torch.int32)


def grouped(m, n=24):
    return whole(m, 64, dtype=BF16), whole(GROUPS, n, 64, dtype=BF16).mT, ends(m // 3, m // 3, m)


def scaled_grouped(m):
    a, b = whole(m, K, dtype=E4M3), whole(GROUPS, N, K, dtype=E4M3).mT
    return a, b, powers(m), powers(GROUPS, N), ends(0, 16, m)


def scaled_mm(*operands, **options):
    return torch._scaled_mm(*operands, **{"out_dtype": BF16, **options})


def outcome(call):
    """The result as bytes, or PyTorch's refusal."""
    try:
        return call().contiguous().view(torch.uint8).tolist()
    except (RuntimeError, ValueError, TypeError) as error:
        return str(error).splitlines()[0]


@contextlib.contextmanager
def captured():
    """The fake's graph has no memory pool, so its results must be kept."""
    graph = Graph() if FAKE else torch.cuda.CUDAGraph()
    with graph if FAKE else torch.cuda.graph(graph):
        yield graph


@functools.cache
def bundle():
    problems = [{**FP8, "m": 8}, {**FP8, "m": 8, "scales": "block"}, {**FP8, "m": 8, "scales": "row"}]
    problems += [{**FP8, "m": 8, "scales": "row", "bias": True}, {**FP8, "m": 32, "scales": "row", "groups": GROUPS}]
    experts = {"m": 9, "k": 64, "dtype": "bf16", "trans_b": True, "groups": GROUPS}
    problems += [{**experts, "n": 24, "routing": "even"}, {**experts, "n": 20, "ldc": 24}]
    tune(problems, "all.bundle", **HOPPER)
    return "all.bundle"


@unittest.skipUnless(FAKE or torch.cuda.get_device_capability()[0] == 9, "the fp8 kernels need Hopper")
class Products(TorchCase):
    def test_calls_are_recorded_as_problems(self):
        row, bias = scaled(8, "row"), whole(N)
        with record("calls.csv") as recorded:
            scaled_mm(*scaled(8, "tensor"))
            scaled_mm(*scaled(8, "tensor"), use_fast_accum=True)
            scaled_mm(*scaled(8, "tensor"), bias=bias, out_dtype=torch.float16)
            F.scaled_mm(*row[:3], ROW, row[3], ROW)
            scaled_mm(*scaled(8, "block"))
            torch._scaled_grouped_mm(*scaled_grouped(32))
            torch._grouped_mm(*grouped(9, n=20))
        self.assertCountEqual(
            # On the CPU, PyTorch multiplies each group with mm.
            [row for row in recorded.problems if row["dtype"] == "e4m3" or "groups" in row],
            [
                {**FP8, "m": 8, "weight": 2},
                {**FP8, "m": 8, "out_dtype": "f16", "bias": True, "weight": 1},
                {**FP8, "m": 8, "scales": "row", "weight": 1},
                {**FP8, "m": 8, "scales": "block", "weight": 1},
                {**FP8, "m": 32, "scales": "row", "groups": GROUPS, "weight": 1},
                {"m": 9, "n": 20, "k": 64, "dtype": "bf16", "trans_b": True, "ldc": 24, "groups": GROUPS, "weight": 1},
            ],
        )

    def test_every_form_of_a_call_is_served(self):
        calls, bias = [], whole(N, dtype=BF16)
        for scales, (for_a, for_b) in RECIPES.items():
            x = scaled(8, scales)
            calls += [lambda x=x: scaled_mm(*x), lambda x=x: scaled_mm(*x, out=torch.empty(8, N, dtype=BF16))]
            calls += [functools.partial(F.scaled_mm, *x[:3], for_a, x[3], for_b)]
        row, experts, plain, padded = scaled(8, "row"), scaled_grouped(32), grouped(9), grouped(9, n=20)
        calls += [
            lambda: scaled_mm(*row, bias=bias, use_fast_accum=True),
            lambda: F.scaled_mm(*row[:3], ROW, row[3], ROW, swizzle_a=F.SwizzleType.NO_SWIZZLE, bias=bias),
            lambda: torch._scaled_grouped_mm(*experts),
            lambda: F.scaled_grouped_mm(*experts[:3], ROW, experts[3], ROW, offs=experts[4]),
            lambda: F.grouped_mm(*plain[:2], offs=plain[2], out_dtype=BF16),
            lambda: torch._grouped_mm(*padded),
        ]
        want = [call() for call in calls]
        with use(bundle()) as used:
            got = [call() for call in calls]
        self.counted(used, len(calls), 0)
        self.same(got, want)
        self.assertEqual([c.stride() for c in got], [c.stride() for c in want])

    def test_other_calls_are_left_to_pytorch_with_a_reason(self):
        a, b, one, other = scaled(8, "tensor")
        row, block, experts, (x, w, offs) = scaled(8, "row")[2:], scaled(8, "block")[2:], scaled_grouped(32), grouped(9)
        short = a[:, :256], b[:256], powers(2, 8).T, powers(2, 2).T
        bias, flipped, wide = whole(N, dtype=BF16), whole(64, 16, dtype=BF16).T, powers(GROUPS, 2 * N)[:, :N]
        left = {
            "A and B differ in type": lambda: scaled_mm(a.float().to(torch.float8_e5m2), b, one, other),
            "`scale_result` is given": lambda: scaled_mm(a, b, one, other, scale_result=one),
            "the result is float8_e4m3fn": lambda: torch._scaled_mm(a, b, one, other),
            "the result is float32": lambda: scaled_mm(a, b, one, other, out_dtype=torch.float32),
            "differs in type from the result": lambda: scaled_mm(a, b, one, other, bias=bias.half()),
            "the bias is not a contiguous row": lambda: scaled_mm(a, b, one, other, bias=bias[:1]),
            "the scales are not float32": lambda: scaled_mm(a, b, row[0].half(), row[1].half()),
            "a multiple of 16 bytes": lambda: scaled_mm(a, b, row[1][0, 1], other),
            "strides (4, 1) and (1, 4), are not": lambda: scaled_mm(a, b, block[0].contiguous(), block[1]),
            "strides (1, 1) and (1,), are not": lambda: scaled_mm(a, b, row[0], other),
            "the recipes are not those of tensor": lambda: F.scaled_mm(a, b, one, ROW, other, ROW),
            "`scale_a` has several tensors": lambda: F.scaled_mm(a, b, [one] * 2, [TENSOR] * 2, other, TENSOR),
            "`contraction_dim` is given": lambda: F.scaled_mm(a, b, one, TENSOR, other, TENSOR, contraction_dim=[1, 0]),
            "only a 2-D A with a 3-D B": lambda: torch._grouped_mm(w.mT, w),
            "fewer than two groups": lambda: torch._grouped_mm(x, w[:1], ends(9)),
            "groups have a bias": lambda: torch._grouped_mm(x, w, offs, bias),
            "groups have a transposed A": lambda: torch._grouped_mm(flipped, w, ends(8, 8, 16)),
            "`offs` is not a contiguous int32": lambda: torch._grouped_mm(x, w, offs.float()),
            "not by row and contiguous": lambda: torch._scaled_grouped_mm(*experts[:3], wide, experts[4]),
        }
        want = [outcome(call) for call in left.values()]
        with record("left.csv"), use(bundle()) as used:
            self.assertEqual([outcome(call) for call in left.values()], want)
            # The second time, a miss no longer enters Python.
            self.assertEqual([outcome(call) for call in left.values()], want)
            self.counted(used, 0, 2 * len(left))
            self.assertEqual(sum(decision.bypassed.value for decision in used._decisions), len(left))
            # A call that differs from a miss only in its options is still served.
            scaled_mm(a, b, one, other)
            # On a GPU, cuBLASLt would read past these scales.
            if FAKE:
                scaled_mm(*short)
                self.assertIn("K / 128 is not a multiple of 4", used.report())
        self.assertEqual(used.hits, 1)
        for reason in left:
            self.assertIn(reason, used.report())
            self.assertIn(reason, Path("left.csv").read_text())

    def test_only_the_operators_that_a_bundle_can_serve_are_intercepted(self):
        with use(bundle()) as used:
            whole(3, 8) @ whole(8, 5)
        self.counted(used, 0, 0, "nothing for mm, addmm, bmm;")
        tune([{"m": 3, "n": 5, "k": 8}], "plain.bundle")
        with use("plain.bundle") as used:
            scaled_mm(*scaled(8, "tensor"))
        self.counted(used, 0, 0, "nothing for addmm, _scaled_mm, _grouped_mm, _scaled_grouped_mm;")

    def test_one_graph_serves_any_routing(self):
        a, b, offs = grouped(9)
        with use(bundle()) as used:
            torch._grouped_mm(a, b, offs)
            with captured() as graph:
                c = torch._grouped_mm(a, b, offs)
        self.counted(used, 2, 0)
        for routing in (ends(0, 0, 9), ends(1, 8, 9), ends(9, 9, 9)):
            offs.copy_(routing)
            graph.replay()
            self.same(c, torch._grouped_mm(a, b, offs))

    def test_compiled_code_and_gradients_are_served(self):
        def step(row, experts):
            return scaled_mm(*row) * 2, torch._grouped_mm(*experts)

        row, (a, b, offs) = scaled(8, "row"), grouped(9)
        want = step(row, (a, b, offs))
        with use(bundle()) as used:
            self.same(torch.compile(step, fullgraph=True, backend="aot_eager")(row, (a, b, offs)), want)
        self.counted(used, 2, 0)

        def gradient():
            return torch.autograd.grad(torch._grouped_mm(a.requires_grad_(), b, offs), a, want[1].sign())

        with record("backward.csv") as recorded:
            slope = gradient()
        tune([row for row in recorded.problems if "groups" in row], "backward.bundle", **HOPPER)
        with use("backward.bundle") as used:
            self.same(gradient(), slope)
        self.counted(used, 2, 0)

    def test_constant_experts_are_repacked(self):
        a, b, *rest = scaled_grouped(32)
        weights = torch.nn.Parameter(b.mT.clone(), requires_grad=False)
        with record("weights.csv", repack=True) as recorded:
            want = torch._scaled_grouped_mm(a, weights.mT, *rest)
        self.assertEqual(recorded.problems[0]["scenario"], "weights")
        tune("weights.csv", "weights.bundle", **HOPPER, pack_b=True)
        with (
            use("weights.bundle") as used,
            mock.patch.object(tiletune.driver, "synchronize", wraps=tiletune.driver.synchronize) as waits,
        ):
            self.same([torch._scaled_grouped_mm(a, weights.mT, *rest) for _ in range(2)], [want, want])
        self.counted(used, 2, 0)
        self.assertEqual(waits.call_count, 1)

    def test_many_sizes_become_ranges_that_serve_other_sizes(self):
        def calls(m):
            yield from (functools.partial(scaled_mm, *scaled(m, scales)) for scales in RECIPES)
            yield functools.partial(torch._grouped_mm, *grouped(m))

        with record("sizes.csv") as recorded:
            for m in (4, 8, 16, 32, 72):
                for call in calls(m):
                    call()
        # On the CPU, PyTorch multiplies each group with mm.
        lines = Path("sizes.csv").read_text().splitlines(keepends=True)
        wanted = (line for line, row in zip(lines[2:], recorded.problems) if row["k"] == K or "groups" in row)
        Path("sizes.csv").write_text("".join([*lines[:2], *wanted]))
        finals = tune("sizes.csv", "sizes.bundle", flags={"time": 1}, **HOPPER)
        self.assertEqual([final["problem"]["m"] for final in finals], ["4:72"] * 4)

        # With block scales, PyTorch needs a multiple of four rows on a GPU.
        unseen = [call for m in (12, 68, 76, *([5] if FAKE else [])) for call in calls(m)]
        want = [call() for call in unseen]
        with use("sizes.bundle") as used:
            self.same([call() for call in unseen], want)
        self.counted(used, len(unseen) - 4, 4, "m=76 n=144 k=512 dtype=e4m3 trans_b=true scales=block: it is not in")

        gemm = tiletune.load("sizes.bundle")
        for call, c in zip(unseen[4:7], want[4:7]):
            a, b, of_a, of_b = call.args
            self.same(gemm(a=a, b=b.T, a_scales=of_a.t(), b_scales=of_b.t()), c)
        a, b, offs = unseen[7].args
        self.same(gemm(a=a, b=b.mT, ends=offs), want[7])


unittest.main()
