"""Unedited fp8 and grouped calls through tiletune.torch, beside PyTorch's own kernels. It needs Hopper.

It installs a wheel, records the calls, and tunes our kernels briefly. It then checks each product in eager mode, in a
CUDA graph and under torch.compile, and times it. A range is checked at sizes that were never timed. Usage:
    pip wheel --no-deps git+file://$PWD
    python3 bench/pytorch_fp8.py tiletune-*.whl [--cases tensor,row,...]
"""

import argparse
import contextlib
import importlib
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import graphs
import torch
from gemm_products import Operands, Product, group_ends
from harness import print_table, set_flags
from pytorch_models import install

FP8, BF16 = {"dtype": "e4m3", "trans_b": True}, {"dtype": "bf16", "trans_b": True}
# Each case's problem, and the values of m at which it is recorded. Five of them make a range.
CASES: dict[str, tuple[dict[str, Any], list[int]]] = {
    "tensor": ({**FP8, "n": 6144, "k": 4096}, [16]),
    "row": ({**FP8, "n": 4096, "k": 4096, "scales": "row", "bias": True}, [64]),
    "block": ({**FP8, "n": 4096, "k": 7168, "scales": "block"}, [128]),
    "grouped": ({**BF16, "n": 1536, "k": 2048, "groups": 16}, [1024]),
    "fp8_grouped": ({**FP8, "n": 1536, "k": 2048, "groups": 16, "scales": "row"}, [1024]),
    "fp8_range": ({**FP8, "n": 6144, "k": 4096, "scales": "row"}, [4, 8, 16, 32, 64]),
    "grouped_range": ({**BF16, "n": 1536, "k": 2048, "groups": 16}, [32, 64, 128, 256, 512]),
}
# With no baselines, every winner is a kernel of ours and is used.
FLAGS = [*set_flags({"library": False, "baselines": False, "guesses": 4}), "--budget", "4", "--quiet", "--json"]
RANGE_FLAGS = ["--time", "4s", "--max-configs", "2"]
# The seconds from the start by which each phase must have ended.
DEADLINES = {"record": 20, "sizes": 28, "ranges": 42, "check": 54}
UNSEEN_SIZES, TOLERANCE = 3, 1e-2

START = time.monotonic()
FORK = multiprocessing.get_context("fork")
TUNED = FORK.Event()
tiletune: Any = None


def seconds_left(phase: str) -> float:
    return max(0, START + DEADLINES[phase] - time.monotonic())


def note(text: str) -> None:
    print(f"{time.monotonic() - START:4.1f} s: {text}", file=sys.stderr, flush=True)


def isolated(phase: str, work: Callable[[str], Any], cases: Iterable[str]) -> dict[str, Any]:
    """What `work` gives for each case. A failure may ruin CUDA's context, so the next case gets a new process."""
    waiting, results = list(cases), {}

    def serve(pipe: Any) -> None:
        for case in waiting:
            pipe.send(work(case))

    while waiting and seconds_left(phase):
        receiver, sender = FORK.Pipe(duplex=False)
        child = FORK.Process(target=serve, args=(sender,))
        child.start()
        sender.close()
        with contextlib.suppress(EOFError):
            while waiting and receiver.poll(seconds_left(phase)):
                results[waiting[0]] = receiver.recv()
                waiting.pop(0)
        child.kill()
        child.join()
        if waiting:
            note(f"{waiting.pop(0)} failed to {phase}")
    return results


def routed(product: Product, routing: str) -> torch.Tensor:
    """Some versions of PyTorch need 8-bit groups in multiples of 16 rows."""
    unit = 16 if product.scales != "none" else 1
    return unit * group_ends(product.m // unit, product.groups, routing)


def operands(product: Product) -> Operands:
    x = product.operands()
    x["b"] = torch.nn.Parameter(x["b"], requires_grad=False)
    return x | ({"ends": routed(product, "skewed")} if "ends" in x else {})


def record(case: str) -> list[dict[str, Any]]:
    problem, sizes = CASES[case]
    products = [Product({**problem, "m": m}) for m in sizes]
    given = [operands(product) for product in products]
    with tiletune.torch.record(f"{case}.csv") as recorded:
        for product, x in zip(products, given):
            product.eager(x)
    torch.cuda.synchronize()
    assert len(recorded.problems) == len(sizes) and not recorded.untunable, Path(f"{case}.csv").read_text()
    return list(recorded.problems)


def write_list(path: str, problems: Iterable[dict[str, Any]]) -> str:
    Path(path).write_text("".join(json.dumps(problem) + "\n" for problem in problems))
    return path


def compile_ahead(program: Path, cases: list[str]) -> "subprocess.Popen[bytes]":
    """Starts to compile the likeliest kernels, which needs no GPU."""
    weights = {"scenario": "weights", "repack": False}
    listed = write_list("ahead.jsonl", (CASES[case][0] | weights | {"m": m} for case in cases for m in CASES[case][1]))
    return subprocess.Popen([program, "compile", "gemm", "--problems", listed, *FLAGS], stdout=subprocess.DEVNULL)


def tune_lists(program: Path, lists: list[str], flags: list[str], deadline: str) -> None:
    """Tunes the lists side by side, and exports what has been found by the deadline."""
    running = {}
    for problems in lists:
        name = Path(problems).stem
        with open(f"{name}.json", "w") as finals:
            command = [str(program), "tune", "gemm", "--problems", problems, "--db", f"{name}.db", "--finals", "100ms"]
            running[name] = subprocess.Popen([*command, *FLAGS, *flags], stdout=finals)
    for name, process in running.items():
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(seconds_left(deadline))
        process.kill()
        note(f"tuning {name} ended with status {process.wait()}")
        export = ["export", "--db", f"{name}.db", "--format", "bundle", "--output", f"{name}.bundle"]
        subprocess.run([program, *export], stdout=sys.stderr, check=False)


def tune(program: Path, recorded: dict[str, list[dict[str, Any]]]) -> None:
    exact = [problems[0] for problems in recorded.values() if len(problems) == 1]
    ranges = [f"{case}.csv" for case, problems in recorded.items() if len(problems) > 1]
    try:
        tune_lists(program, [write_list("exact.jsonl", exact)] if exact else [], [], "sizes")
        tune_lists(program, ranges, RANGE_FLAGS, "ranges")
    finally:
        TUNED.set()


def distance(got: torch.Tensor, want: torch.Tensor) -> float:
    """The relative distance of the worst row."""
    return float(((got.float() - want.float()).norm(dim=1) / want.float().norm(dim=1)).max())


def in_eager_mode(product: Product, x: Operands, used: Any) -> float:
    with used:
        got = product.eager(x)
    return distance(got, product.eager(x))


def in_a_graph(product: Product, x: Operands, used: Any) -> float:
    """Each replay has new rows of A, and another routing."""
    results, distances = [], []
    with used:
        graph = graphs.capture(lambda _: results.append(product.eager(x)), 1, 1)
    for routing in ("even", "skewed"):
        x["a"].copy_(product.operands()["a"])
        if "ends" in x:
            x["ends"].copy_(routed(product, routing))
        graph.replay()
        distances.append(distance(results[0], product.eager(x)))
    return float(torch.tensor(distances).max())


def compiled(product: Product, x: Operands, used: Any) -> float:
    torch.compiler.reset()
    with used:
        got = torch.compile(lambda x: product.eager(x), fullgraph=True, backend="aot_eager", dynamic=False)(x)
    return distance(got, product.eager(x))


def verdict(way: Callable[[Product, Operands, Any], float], product: Product, x: Operands, bundle: str) -> str:
    used = tiletune.torch.use(bundle)
    try:
        apart = way(product, x, used)
    except Exception:
        traceback.print_exc()
        return "FAILED"
    if (used.hits, used.misses) != (1, 0):
        note(used.report())
        return "FAILED: a miss"
    return f"{apart:.1e}" if apart < TOLERANCE else f"FAILED: {apart:.1e}"


def measure(product: Product, bundle: str) -> list[str]:
    x = operands(product)
    row = [verdict(way, product, x, bundle) for way in (in_eager_mode, in_a_graph, compiled)]
    sets = [x, *(operands(product) for _ in range(1, graphs.set_count(x["b"].nbytes)))]

    def contender() -> graphs.Contender:
        return graphs.Contender(lambda number: product.eager(sets[number]), len(sets), turn_ms=4)

    with tiletune.torch.use(bundle):
        ours, error = contender(), product.error(x, product.eager(x))
    us = graphs.take_turns({"ours": ours, "PyTorch": contender()}, rounds=7, settle_ms=100)
    row += [f"{error:.2e}", f"{product.error(x, product.eager(x)):.2e}"]
    return [*row, f"{us['ours']:.2f}", f"{us['PyTorch']:.2f}", f"{us['PyTorch'] / us['ours']:.2f}x"]


def check(case: str) -> list[list[str]]:
    importlib.import_module("torch._dynamo")  # It takes seconds, which would otherwise be spent waiting.
    TUNED.wait()
    (problem, sizes), bundle = CASES[case], "exact.bundle"
    if len(sizes) > 1:
        (final,), bundle = json.loads(Path(f"{case}.json").read_text())["problems"], f"{case}.bundle"
        timed = {site["sizes"]["m"] for site in final["range"]["sizes"]}
        sizes = sorted(random.Random(0).sample(sorted(set(range(sizes[0], sizes[-1])) - timed), UNSEEN_SIZES))
    products = [Product({**problem, "m": m}, "skewed") for m in sizes]
    with torch.cuda.stream(graphs.only_stream()):
        return [[case, product.label(), *measure(product, bundle)] for product in products]


def main() -> None:
    global tiletune
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--cases", default=",".join(CASES))
    options = parser.parse_args()
    wheel, cases = options.wheel.absolute(), options.cases.split(",")
    if not set(cases) <= set(CASES):
        parser.error("the cases are " + ", ".join(CASES))
    # Only child processes use CUDA, which does not survive a fork.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_CACHE_HOME"] = folder  # Every kernel is compiled anew.
        program = install(wheel) / "tiletune"
        tiletune = importlib.import_module("tiletune")
        FORK.Process(target=importlib.import_module("tiletune.torch.bypass").library).start()
        with compile_ahead(program, cases):
            recorded = isolated("record", record, cases)
        note(f"recorded {', '.join(recorded)}")
        FORK.Process(target=tune, args=(program, recorded)).start()
        checked = isolated("check", check, recorded)
        for child in FORK.active_children():
            child.join()
    rows = [row for case in cases for row in checked.get(case, [[case, "FAILED"]])]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, in {time.monotonic() - START:.0f} s.")
    print("Three columns give the worst row's distance from PyTorch's result. Errors are against float64.")
    columns = "eager | graph | torch.compile | our error | PyTorch's error | ours, us | PyTorch, us | gain"
    print_table(f"case | product | {columns}", rows)
    sys.exit(any("FAILED" in cell for row in rows for cell in row))


if __name__ == "__main__":
    main()
