#!/usr/bin/env python3
"""Measures what the sustained timing after a cold final adds to a run of `tiletune tune`. Needs a GPU."""

import statistics
from pathlib import Path

from harness import JOBS, Scratch, main, print_table, set_flags

GEMM = Path(__file__).resolve().parent.parent / "scripts" / "gemm.lua"
REPEATS = 3
# The last is the worst case: it meets the power cap, and its four baselines are slow enough to be timed apart.
CASES = {
    "sgemm": [str(JOBS / "sgemm.lua")],
    "gemm, 4096^3": [str(GEMM), *set_flags(dict.fromkeys("mnk", 4096))],
    "gemm, 4095^3": [str(GEMM), *set_flags(dict.fromkeys("mnk", 4095))],
}


def second_timing(tiletune: str) -> None:
    """Each run has an empty store and a full cubin cache. The search and the final are short, to vary little."""
    scratch, rows = Scratch(tiletune), []
    for name, job in CASES.items():
        command = ["tune", *job, "--method", "cold", "--budget", "4", "--finals", "50ms", "--db", ":memory:"]
        scratch.run(*command, "--sustain", "0")
        without, both = [], []
        for _ in range(REPEATS):
            scratch.run(*command, "--sustain", "0")
            without.append(scratch.seconds)
            (final,) = scratch.run(*command)["problems"]
            both.append(scratch.seconds)
        off, on = statistics.median(without), statistics.median(both)
        rows.append([name, f"{final['sustained']['time_ms']:.3f}", f"{off:.2f}", f"{on:.2f}", f"{on - off:.2f}"])
    print_table("job | the winner's run, ms | with --sustain 0, s | by default, s | added, s", rows)


if __name__ == "__main__":
    main(__doc__, [second_timing])
