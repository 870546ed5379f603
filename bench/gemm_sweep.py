#!/usr/bin/env python3
"""Tunes the 40 shapes of bench/gemm/sweep.csv in a short time each, from an empty cache and store. Prints Markdown.

The gains over cuBLAS stand beside those of release 0.1.0's recorded sweep on an H100, which the cold time decided.
"""

import csv
import statistics
from pathlib import Path
from typing import Any

from harness import Scratch, main, print_table

ROOT = Path(__file__).resolve().parents[1]
TIME_A_SHAPE = "1.65s"


def released_gains() -> dict[tuple[int, ...], float]:
    with (ROOT / "results/gemm/release_sweep_h100.csv").open() as file:
        return {tuple(int(row[side]) for side in "mnk"): float(row["vs cublas"]) for row in csv.DictReader(file)}


def gains_of(final: Any) -> tuple[float, float]:
    """Over cuBLAS, cold and sustained."""
    (cublas,) = (baseline for baseline in final["baselines"] if baseline["baseline"] == "cublas")
    return cublas["gain"], cublas["sustained_ms"] / final["sustained"]["time_ms"]


def cold(tiletune: str) -> None:
    scratch, released = Scratch(tiletune), released_gains()
    flags = ["--problems", str(ROOT / "bench/gemm/sweep.csv"), "--method", "cold", "--time", TIME_A_SHAPE]
    finals = scratch.run("tune", str(ROOT / "scripts/gemm.lua"), *flags)["problems"]
    rows, columns = [], []
    for final in finals:
        shape = tuple(final["problem"][side] for side in "mnk")
        columns.append((released[shape], *gains_of(final)))
        gains = [f"{gain:.3f}x" for gain in columns[-1]]
        rows.append([" x ".join(map(str, shape)), final["measured"], final["best"]["via"], *gains])
    means = [f"{statistics.geometric_mean(column):.3f}x" for column in zip(*columns, strict=True)]
    print_table(
        "M x N x K | tried | via | 0.1.0, cold | cold | sustained",
        [*rows, ["geometric mean", "", "", *means]],
        f"`--method cold --time {TIME_A_SHAPE}`: {scratch.seconds:.1f} s",
    )


if __name__ == "__main__":
    main(__doc__, [cold])
