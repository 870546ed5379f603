"""Times GPU work as a program runs it, with PyTorch alone: it shares no timing code with tiletune.

Each contender's calls go into a CUDA graph, on operand sets that total several times L2. After the clock has settled
under the load, the graphs take turns. The clock takes a tenth of a second to follow a kernel's power draw, so
contenders that are far slower than the fastest have their turns apart from it. At the power cap the clock never stays
still, so there the turns go on for longer, and contenders are compared round by round.
"""

import functools
import math
import operator
import statistics
import time
from collections.abc import Callable, Mapping

import torch

# A call on the operand set with this number.
Call = Callable[[int], object]
Prelude = Callable[[], object]

L2_MULTIPLE, MOST_SETS, GRAPH_MS, FAR_SLOWER = 4, 512, 2.0, 1.25
ROUNDS, SETTLE_MS = 11, 200
# A time this far above its least means that the clock has come down. Its dips then last a few tenths of a second.
SLOWED, SLOWED_MS = 1.02, 1200


@functools.cache
def only_stream() -> torch.cuda.Stream:
    """The default stream cannot be captured. All the graphs share this other one, so that they are treated alike."""
    return torch.cuda.Stream()


def set_count(set_bytes: int) -> int:
    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    return max(1, min(MOST_SETS, math.ceil(L2_MULTIPLE * l2_bytes / set_bytes)))


def milliseconds(graph: torch.cuda.CUDAGraph, replays: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    graph.replay()  # so that the GPU is busy by the first event
    start.record()
    for _ in range(replays):
        graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / replays


def capture(call: Call, sets: int, calls: int) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    # torch.cuda.graph would collect garbage and empty the allocator's cache for each graph, which is slow.
    graph.capture_begin()
    for number in range(calls):
        call(number % sets)
    graph.capture_end()
    return graph


class Contender:
    def __init__(self, call: Call, sets: int, turn_ms: float) -> None:
        call(0)
        torch.cuda.synchronize()
        self.graph = capture(call, sets, sets)
        cycles = max(1, round(GRAPH_MS / milliseconds(self.graph, 1)))
        self.calls = sets * cycles
        if cycles > 1:
            self.graph = capture(call, sets, self.calls)
        graph_ms = milliseconds(self.graph, 1)
        self.replays, self.guess = max(1, round(turn_ms / graph_ms)), graph_ms / self.calls

    def turn(self) -> float:
        """The time of one call, in microseconds."""
        return 1e3 * milliseconds(self.graph, self.replays) / self.calls


def launch_ordinary_kernels() -> None:
    """Gives the process the usual gap between kernels, which docs/timing.md describes.

    A dependent launch outside a graph shortens it until eight ordinary launches have followed. Some warm-up calls are
    such launches, cuBLAS's among them, so the gap would otherwise depend on which contender was warmed up last.
    """
    counter = torch.zeros(1, device="cuda")
    for _ in range(16):
        counter.add_(1)


def take_turns(
    group: Mapping[str, Contender], rounds: int, settle_ms: float, prelude: Prelude = launch_ordinary_kernels
) -> dict[str, float]:
    if not group:
        return {}
    prelude()
    times: dict[str, list[float]] = {name: [] for name in group}
    first = next(iter(times.values()))

    def go_on(more_rounds: int, more_ms: float) -> None:
        last, end = len(first) + more_rounds, time.perf_counter() + more_ms / 1e3
        while len(first) < last or time.perf_counter() < end:
            for name in list(group)[:: -1 if len(first) % 2 else 1]:
                times[name].append(group[name].turn())

    go_on(0, settle_ms)
    settling = len(first)
    go_on(rounds, 0)
    if statistics.median(first[settling:]) > SLOWED * min(first):
        go_on(0, SLOWED_MS)
    kept = first[settling:]
    return {
        name: statistics.median(kept) * statistics.median(map(operator.truediv, values[settling:], kept))
        for name, values in times.items()
    }


def time_in_turns(
    calls: Mapping[str, Call], sets: int, turn_ms: float = 6, prelude: Prelude = launch_ordinary_kernels
) -> dict[str, float]:
    """The median time of one call of each contender, in microseconds. The prelude runs after the last capture."""
    torch.cuda.synchronize()
    with torch.cuda.stream(only_stream()):
        contenders = {name: Contender(call, sets, turn_ms) for name, call in calls.items()}
        limit = FAR_SLOWER * min(contender.guess for contender in contenders.values())
        near = {name: it for name, it in contenders.items() if it.guess <= limit}
        far = {name: it for name, it in contenders.items() if it.guess > limit}
        times = take_turns(near, ROUNDS, SETTLE_MS, prelude) | take_turns(far, ROUNDS // 2, SETTLE_MS, prelude)
    return {name: times[name] for name in calls}
