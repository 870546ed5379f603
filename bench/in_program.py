"""Runs a bundle's GEMM winners from PyTorch, in a CUDA graph, beside torch.matmul and torch.compile.

It also sets the sustained gain over `default_cublas` that the bundle states against the gain measured here. Usage:
    TILETUNE_LIBRARY=PREFIX/lib/libtiletune.so python3 bench/in_program.py BUNDLE...
"""

import argparse
import csv
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import graphs
import torch
from harness import print_table

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "examples"))
import tiletune

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
SHORT_US = 40  # The gap between kernels makes little difference to a product that takes longer.
PLAIN_KEYS = {"m", "n", "k", "dtype", "trans_b", "scenario"}
COLUMNS = (
    "M x N x K | type | scenario | ours, us | torch.matmul | the same, exact sums | gain over torch.compile "
    "| over the best | over torch.matmul | stated | difference | with the short gap"
)


def plain_products(bundle: tiletune.Bundle) -> Iterator[dict[str, Any]]:
    """The problems that are one bare product on the caller's own arrays."""
    for about in bundle.entries():
        problem = about["problem"]
        here = about["job"] == "gemm" and about["gpu"] == torch.cuda.get_device_name()
        if here and set(problem) <= PLAIN_KEYS and problem["scenario"] != "stored":
            yield problem


def check(c: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> None:
    rows = torch.linspace(0, len(a) - 1, min(len(a), 64), device="cuda").long()
    want = a[rows].float() @ b.float()
    if not (c[rows].float() - want).abs().le(2 * torch.finfo(c.dtype).eps * (want.abs() + want.std()) + 1e-3).all():
        sys.exit(f"the product of {tuple(a.shape)} and {tuple(b.shape)} is wrong")


def with_exact_sums(call: graphs.Call) -> graphs.Call:
    """By default PyTorch lets cuBLAS add partial sums in the 16-bit type, which tiletune's `cublas` forbids."""

    def exact(number: int) -> None:
        matmul = torch.backends.cuda.matmul
        matmul.allow_fp16_reduced_precision_reduction = matmul.allow_bf16_reduced_precision_reduction = False
        call(number)
        matmul.allow_fp16_reduced_precision_reduction = matmul.allow_bf16_reduced_precision_reduction = True

    return exact


def compiled_product() -> Any:
    torch.compiler.reset()
    return torch.compile(lambda a, b: a @ b, dynamic=False)


def operands(problem: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """B is as it lies in memory."""
    m, n, k, kind = problem["m"], problem["n"], problem["k"], TYPES[problem["dtype"]]
    a = torch.randn(m, k, dtype=kind, device="cuda")
    b = torch.randn((n, k) if problem["trans_b"] else (k, n), dtype=kind, device="cuda")
    return a, b, torch.empty(m, n, dtype=kind, device="cuda")


def measure(winner: tiletune.Winner, problem: dict[str, Any], args: argparse.Namespace) -> dict[str, float]:
    sets = [operands(problem) for _ in range(graphs.set_count(winner.bytes))]
    right = [b.T if problem["trans_b"] else b for _, b, _ in sets]
    # What a plan prepares once lives in its workspace. Any other workspace is shared, as in a program.
    spaces = len(sets) if winner.prepares else 1
    workspaces = [torch.empty(winner.workspace_bytes, dtype=torch.uint8, device="cuda") for _ in range(spaces)]
    stream = torch.cuda.current_stream
    bindings = [
        winner.bind({"a": a, "b": b, "c": c}, workspaces[number % spaces], stream().cuda_stream)
        for number, (a, b, c) in enumerate(sets)
    ]
    bindings[-1].launch(stream().cuda_stream)
    check(sets[-1][2], sets[-1][0], right[-1])

    def matmul(number: int) -> None:
        torch.matmul(sets[number][0], right[number], out=sets[number][2])

    product, results = compiled_product(), {}

    def compiled(number: int) -> None:
        results[number] = product(sets[number][0], right[number])  # kept, so that its outputs rotate too

    def ours(number: int) -> None:
        bindings[number].launch(stream().cuda_stream)

    calls = {"ours": ours, "matmul": matmul, "exact": with_exact_sums(matmul)}
    us = graphs.time_in_turns(calls, len(sets), args.turn_ms)

    def against_ours(call: graphs.Call, prelude: graphs.Prelude = graphs.launch_ordinary_kernels) -> float:
        """Its time in a contest with ours alone, scaled to the first contest."""
        pair = graphs.time_in_turns({"ours": ours, "other": call}, len(sets), args.turn_ms, prelude)
        return pair["other"] * us["ours"] / pair["ours"]

    if us["ours"] < SHORT_US:
        # Our kernels are dependent launches, so one outside a graph shortens the gap.
        us["short_gap"] = against_ours(matmul, lambda: ours(0))
    if not args.no_compile:
        # Contenders that take turns share a clock, and the copies of torch.compile would lend ours their spare power.
        us["compiled"] = against_ours(compiled)
    return us


def gain_over(us: dict[str, float], name: str) -> str:
    return f"{us[name] / us['ours']:.3f}x" if name in us else ""


def report(path: Path, args: argparse.Namespace) -> list[list[str]]:
    bundle, rows, gains = tiletune.Bundle(path), [], []
    for problem in plain_products(bundle):
        winner = bundle.find("gemm", **problem)
        us = measure(winner, problem, args)
        best, gain = min(us["matmul"], us.get("compiled", us["matmul"])) / us["ours"], us["matmul"] / us["ours"]
        stated = winner.about.get("sustained", {}).get("baselines", {}).get("default_cublas", {}).get("gain")
        gains.append((best, gain))
        rows.append(
            [f"{problem['m']} x {problem['n']} x {problem['k']}", problem["dtype"], problem["scenario"]]
            + [f"{us[name]:.2f}" for name in ("ours", "matmul", "exact")]
            + [gain_over(us, "compiled")]
            + [f"{best:.3f}x", f"{gain:.3f}x"]
            + ([f"{stated:.3f}x", f"{stated / gain - 1:+.1%}"] if stated else ["", ""])
            + [gain_over(us, "short_gap")]
        )
    if rows:
        means = [f"{statistics.geometric_mean(column):.3f}x" for column in zip(*gains, strict=True)]
        print_table(COLUMNS, [*rows, ["geometric mean", *[""] * 6, *means, *[""] * 3]], path.stem)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundles", type=Path, nargs="+")
    parser.add_argument("--turn-ms", type=float, default=6, help="how long each contender runs at a time")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    parser.add_argument("--csv", type=Path, help="also write the rows to this file")
    args = parser.parse_args()
    torch.zeros(1, device="cuda")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    rows = [row for path in args.bundles for row in report(path, args)]
    if args.csv:
        with args.csv.open("w", newline="") as file:
            csv.writer(file).writerows([[name.strip() for name in COLUMNS.split("|")], *rows])


if __name__ == "__main__":
    main()
