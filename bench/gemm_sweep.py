#!/usr/bin/env python3
"""Tunes the 40 shapes of bench/gemm/sweep.csv in a short time each, from an empty cache and store. Prints Markdown.

The gains over cuBLAS stand beside those of release 0.1.0, which the cold time decided. With --release, it runs here
first, with its own limits and an empty cache. Otherwise its gains are those of its recorded sweep on an H100.
"""

import argparse
import csv
import statistics
from pathlib import Path
from typing import Any

from harness import Scratch, print_machine, print_table
from workloads import baseline

ROOT = Path(__file__).resolve().parents[1]
Shape = tuple[int, ...]
RECORDED_SECONDS = 140
# Starting up and the finals' overruns come on top of the limits, so those add up to a little under half.
TIME_SHARE = 0.475


def shape_of(problem: dict[str, Any]) -> Shape:
    return tuple(int(problem[side]) for side in "mnk")


def sweep(program: Path, checkout: Path, problems: Path, *flags: str) -> tuple[list[Any], float]:
    """The finals of a checkout's gemm job, and the seconds that they took."""
    scratch = Scratch(str(program.resolve()), timeout=600)
    job = checkout.resolve() / "scripts/gemm.lua"
    return scratch.run("tune", str(job), "--problems", str(problems.resolve()), *flags)["problems"], scratch.seconds


def released_sweep(args: argparse.Namespace) -> tuple[dict[Shape, float], float]:
    """The release's gains, and the seconds that they took."""
    if args.release:
        finals, seconds = sweep(args.release / "build/tiletune", args.release, args.problems)
        print(f"The release's sweep took {seconds:.1f} s.", flush=True)
        return {shape_of(final["problem"]): baseline(final, "cublas")["gain"] for final in finals}, seconds
    with (ROOT / "results/gemm/release_sweep_h100.csv").open() as file:
        return {shape_of(row): float(row["vs cublas"]) for row in csv.DictReader(file)}, RECORDED_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiletune", type=Path, help="the tiletune program")
    parser.add_argument("--release", type=Path, help="a checkout of release 0.1.0, with its program in build/")
    parser.add_argument("--problems", type=Path, help="other shapes; needs --release")
    parser.add_argument("--time", help="our limit for each shape (default: just under half of the release's mean)")
    args = parser.parse_args()
    if args.problems and not args.release:
        parser.error("--problems needs --release, since only the 40 shapes are recorded")
    args.problems = args.problems or ROOT / "bench/gemm/sweep.csv"
    print_machine(str(args.tiletune.resolve()))
    released, released_seconds = released_sweep(args)
    flags = ["--method", "cold", "--time", args.time or f"{TIME_SHARE * released_seconds / len(released):.2f}s"]
    finals, seconds = sweep(args.tiletune, ROOT, args.problems, *flags)
    rows, columns = [], []
    for final in finals:
        shape, cublas = shape_of(final["problem"]), baseline(final, "cublas")
        columns.append((released[shape], cublas["gain"], cublas["sustained_ms"] / final["sustained"]["time_ms"]))
        gains = [f"{gain:.3f}x" for gain in columns[-1]]
        rows.append([" x ".join(map(str, shape)), final["measured"], final["best"]["via"], *gains])
    means = [f"{statistics.geometric_mean(column):.3f}x" for column in zip(*columns, strict=True)]
    print_table(
        "M x N x K | tried | via | 0.1.0, cold | cold | sustained",
        [*rows, ["geometric mean", "", "", *means]],
        f"`{' '.join(flags)}`: {seconds:.1f} s, or {seconds / released_seconds:.1%} of the release's time",
    )


if __name__ == "__main__":
    main()
