"""tiletune.torch.record: a model's matrix products, as a list of problems for the gemm job."""

from __future__ import annotations

import csv
import io
import os
import weakref
from collections import Counter
from pathlib import Path
from typing import Any

import torch

from .. import _native
from .interception import Decision, Interception, untraced, uses_tf32
from .product import KEYS
from .weights import parameters

# By this line, --problems knows that the list is a trace.
_TITLE = "# The matrix products of a program, recorded by tiletune. `weight` is the number of calls.\n"


class _Tally:
    """The calls of one signature, by the storage of B."""

    def __init__(self, is_f32: bool) -> None:
        self.is_f32, self.in_tf32, self.in_backward = is_f32, 0, False
        self.calls: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()

    def count(self, b: torch.Tensor) -> None:
        self.in_backward = self.in_backward or torch._C._current_graph_task_id() != -1
        if self.is_f32 and uses_tf32():
            self.in_tf32 += 1
        else:
            storage = b.untyped_storage()
            self.calls[storage] = self.calls.get(storage, 0) + 1


class Recording(Interception):
    """When it stops, it writes its file, and has `problems` and `untunable`."""

    def __init__(self, path: str | os.PathLike[str], repack: bool) -> None:
        super().__init__(bypasses=False)
        self.path, self.repack = Path(path).absolute(), repack
        self.problems: list[dict[str, Any]] = []  # each with its `weight`, those with the most work first
        self.untunable: Counter[str] = Counter()  # calls, by product and reason
        self._tallies: dict[Decision, _Tally] = {}

    def _decide(self, decision: Decision) -> None:
        tally = self._tallies[decision] = _Tally(decision.request.type == "f32")
        decision.route = _native.Route(choose=untraced(tally.count))

    def start(self) -> Recording:
        self.path.touch()  # A path that cannot be written must fail before the model has run.
        return super().start()

    def stop(self) -> None:
        super().stop()
        self._sum_up()
        columns = [key for key in (*KEYS, "weight") if any(key in row for row in self.problems)]
        text = io.StringIO()
        writer = csv.DictWriter(text, columns or ["m", "n", "k", "weight"], lineterminator="\n")
        writer.writeheader()
        for row in self.problems:
            writer.writerow({key: str(value).lower() for key, value in row.items()})
        notes = [f"# Cannot tune {calls} x {what}\n" for what, calls in self.untunable.most_common()]
        self.path.write_text(_TITLE + text.getvalue() + "".join(notes))

    def _sum_up(self) -> None:
        # A parameter is constant unless the program trains it.
        trains = any(tally.in_backward for tally in self._tallies.values())
        constant = {weight.untyped_storage() for weight in parameters() if not (trains and weight.requires_grad)}
        as_weights: dict[str, Any] = {"scenario": "weights"}
        as_weights |= {} if self.repack else {"repack": False}
        rows: Counter[tuple[tuple[str, Any], ...]] = Counter()
        self.untunable.clear()
        for decision in self._decisions:
            request, calls = decision.request, decision.route.calls
            if not request.product:
                self.untunable[f"{request}: {request.reason}"] += calls
                continue
            tally, problem = self._tallies[decision], request.product.problem()
            on_weights = sum(count for storage, count in tally.calls.items() if storage in constant)
            rows[tuple((problem | as_weights).items())] += on_weights
            rows[tuple(problem.items())] += calls - on_weights - tally.in_tf32
            self.untunable[f"{request}: PyTorch is allowed to use TF32"] += tally.in_tf32
        self.untunable = +self.untunable
        self.problems = sorted(({**dict(row), "weight": calls} for row, calls in (+rows).items()), key=_work)[::-1]


def _work(row: dict[str, Any]) -> int:
    """In flops. Fewer than 256 rows take about as long as 256, since B must be read."""
    return int(row["weight"] * row.get("batch", 1) * max(row["m"], 256) * row["n"] * row["k"])


def record(path: str | os.PathLike[str], *, repack: bool = False) -> Recording:
    """A context manager that writes the products on GPUs to `path`, for `tiletune tune gemm --problems`.

    With `repack`, winners may keep a second, rearranged copy of each constant weight.
    """
    return Recording(path, repack)
