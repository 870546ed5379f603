#!/usr/bin/env python3
"""Tunes the many-tensor copy, times torch._foreach_copy_ on the same list, and prints Markdown tables."""

import math
import tempfile
from functools import partial
from pathlib import Path

import workloads
from harness import pairs, print_table
from workloads import Record, Tiletune

REPEATS, BUDGET = 10, 40
TITLES = {
    "aligned": "The list as published",
    "misaligned": "Misaligned floats",
    "ragged": "Misaligned bytes in odd sizes, every tenth tensor empty",
}


def published_counts() -> list[int]:
    lines = (workloads.SCRIPTS / "foreach_sizes.txt").read_text().splitlines()
    return [math.prod(map(int, line.split())) for line in lines if not line.startswith("#")]


def time_peer(counts: list[int], element: str, misalign: bool) -> Record:
    """Each tensor is an allocation of its own, misaligned as the job's is."""
    import torch

    dtype = {"f32": torch.float32, "u8": torch.uint8}[element]

    def tensor(count: int, offset: int) -> torch.Tensor:
        return (torch.rand(count + offset, device=workloads.DEVICE) * 100).to(dtype)[offset:]

    src = [tensor(count, misalign * (i % 16)) for i, count in enumerate(counts, 1)]
    dst = [tensor(count, misalign * (5 * i % 17)) for i, count in enumerate(counts, 1)]
    work = partial(torch._foreach_copy_, dst, src)
    peer = {"held": workloads.time_torch(work, 5), "unheld": workloads.time_torch(work, 5, hold=False)}
    assert all(map(torch.equal, dst, src))
    return peer | {"tensors": len(counts), "bytes": sum(t.nbytes for t in src)}


def measure(kind: str, tiletune: Tiletune) -> Record:
    counts, element, misalign = published_counts(), "f32", kind != "aligned"
    with tempfile.TemporaryDirectory() as folder:
        settings: Record = {"repeats": REPEATS, "misalign": misalign}
        if kind == "ragged":
            counts, element = [4 * count + i % 13 if i % 10 else 0 for i, count in enumerate(counts)], "u8"
            settings |= {"type": element, "sizes": Path(folder) / "sizes.txt"}
            settings["sizes"].write_text("".join(f"{count}\n" for count in counts))
        final = tiletune("tune", settings, "--budget", str(BUDGET))
    return {"final": final, "peer": time_peer(counts * REPEATS, element, misalign)}


def report_part(title: str, final: Record, peer: Record) -> None:
    best, flat = final["best"], workloads.baseline(final, "flat")
    rows = [
        ("**tuned**", best),
        ("one flat copy of the same bytes", flat),
        ("`torch._foreach_copy_`", peer["held"]),
        ("the same, stream not held", peer["unheld"]),
        ("one copy call a tensor, too many to hold", workloads.baseline(final, "per_tensor")),
    ]
    print(f"\n## {title}\n\n{peer['tensors']:,} tensors, {peer['bytes'] / 1e6:.0f} MB.")
    print(workloads.describe_search(final))
    print(f"The winner is `{pairs(best['config'], ' ')}`.")
    print_table(
        "copy | device us | host us | GB/s | share of flat | time over tuned",
        (
            (
                name,
                f"{r['time_ms'] * 1e3:,.1f}",
                f"{r['enqueue_ms'] * 1e3:,.0f}",
                f"{2 * peer['bytes'] / r['time_ms'] / 1e6:,.0f}",
                f"{flat['time_ms'] / r['time_ms']:.1%}",
                f"{r['time_ms'] / best['time_ms']:.2f}x",
            )
            for name, r in rows
        ),
    )


def report(run: Record) -> bool:
    finals = [part["final"] for part in run["parts"].values()]
    workloads.print_heading("Copying a list of tensors", "foreach_copy", run, finals[0])
    print("GB/s counts bytes read and written. The tuned copy's tables of addresses and sizes are built and uploaded")
    print("once, outside both times; PyTorch builds its own in every call.")
    for name, part in run["parts"].items():
        report_part(TITLES[name], part["final"], part["peer"])
    return not any(final["counts"].get("wrong") for final in finals)


if __name__ == "__main__":
    workloads.main("foreach_copy", __doc__, {kind: partial(measure, kind) for kind in TITLES}, report)
