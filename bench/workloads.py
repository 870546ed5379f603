"""What the workload benchmarks share: timing tiletune and PyTorch by one method, and saving the measurements."""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness import Scratch, set_flags

Record = dict[str, Any]
SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
DEVICE = "cuda"
WARMUP, BATCH = 2, 9
HOLD_CYCLES = 60_000_000  # about 30 ms: longer than PyTorch takes to queue a batch of any call timed here


class Tiletune:
    """Runs a job's commands, with no rest since PyTorch gets none, and gives the final of the one problem."""

    def __init__(self, program: Path, job: str, timeout: float) -> None:
        self.scratch, self.job = Scratch(str(program.resolve()), timeout), str(SCRIPTS / f"{job}.lua")

    def __call__(self, command: str, settings: Mapping[str, object], *flags: str) -> Record:
        (final,) = self.scratch.run(command, self.job, "--rest", "0", *set_flags(settings), *flags)["problems"]
        final.pop("artifact", None)
        return dict(final)


def time_torch(work: Callable[[], object], batches: int, hold: bool = True) -> Record:
    """tiletune's default method: while the stream is held, queue a batch of samples, each a write of twice L2's size
    and then the work between events. Samples run back to back, since an idle card saves up power for the next."""
    import torch

    flush = torch.empty(2 * torch.cuda.get_device_properties(0).L2_cache_size, dtype=torch.uint8, device=DEVICE)
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(BATCH)]
    device_ms, host_ms = [], []
    for _ in range(WARMUP):
        work()
    for _ in range(batches):
        if hold:
            torch.cuda._sleep(HOLD_CYCLES)
        for start, stop in events:
            flush.zero_()
            start.record()
            before = time.perf_counter()
            work()
            host_ms.append((time.perf_counter() - before) * 1e3)
            stop.record()
        events[-1][1].synchronize()
        device_ms += [start.elapsed_time(stop) for start, stop in events]
    return {"time_ms": statistics.median(device_ms), "enqueue_ms": statistics.median(host_ms)}


def baseline(final: Record, name: str) -> Record:
    (found,) = (result for result in final["baselines"] if result["baseline"] == name)
    return dict(found)


def describe_search(final: Record) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in final["counts"].items() if count)
    search = final["search"]
    return f"Tried {final['measured']} of {search['space']:,.0f} configurations in {search['seconds']:.1f} s: {counts}."


def print_heading(title: str, job: str, run: Record, final: Record) -> None:
    print(f"# {title}\n\n    python3 bench/{job}.py build/tiletune{run['flags']}\n")
    print(f"{final['gpu']}, PyTorch {run['torch']}; one run.")
    print("Times are medians between events, queued while the stream is held, after a write of twice L2's size.")
    print("Samples run back to back (`--rest 0`).")


def main(
    job: str,
    about: str | None,
    parts: Mapping[str, Callable[[Tiletune], Record]],
    report: Callable[[Record], bool],
) -> None:
    """Measures each part, and prints the report. Exits with 1 if that finds a wrong result."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("tiletune", type=Path, nargs="?", help="the tiletune program")
    parser.add_argument("--only", nargs="+", choices=list(parts), help="measure just these parts")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for any one search (default 300)")
    parser.add_argument("--save", type=Path, help="also write the measurements to this JSON file")
    parser.add_argument("--load", type=Path, help="print the measurements in this file; needs no GPU")
    args = parser.parse_args()
    if bool(args.load) == bool(args.tiletune):
        parser.error("give either the tiletune program or --load")
    if args.load:
        sys.exit(not report(json.loads(args.load.read_text())))

    import torch

    run: Record = {"torch": torch.__version__, "parts": {}}
    run["flags"] = " --only " + " ".join(args.only) if args.only else ""
    for name in args.only or parts:
        torch.manual_seed(0)
        run["parts"][name] = parts[name](Tiletune(args.tiletune, job, args.timeout))
        torch.cuda.empty_cache()
        if args.save:
            args.save.write_text(json.dumps(run))
    sys.exit(not report(run))
