"""Range tuning: its time from an empty cache, whether its bundles are right, their regret, and the cost of a call.

Build bench_bundle_call beside tiletune first. These variables shorten a run:
  RANGES_CHECKED   random sizes to check through the bundle (1000)
  RANGES_UNSEEN    unseen sizes to tune one by one (30)
  RANGES_SANITIZED sizes to check under compute-sanitizer (6)
  RANGES_SMALL=1   tiny problems and short timings, to try the script itself
RANGES_OUT names a folder that gets each job's store and bundle.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

SCRIPTS = Path(__file__).resolve().parent.parent / "scripts"
SMALL = os.environ.get("RANGES_SMALL") == "1"
QUICK = ["--finals", "1ms", "--budget", "3", "--time", "20s"] if SMALL else []


@dataclass
class Case:
    job: str
    key: str
    last: int
    settings: Mapping[str, object]
    kernels: str
    baseline: str

    def words(self, command: str) -> list[str]:
        return [command, str(SCRIPTS / f"{self.job}.lua"), *harness.set_flags(self.settings)]

    def range_flags(self) -> list[str]:
        return ["--range", f"{self.key}=1:{self.last}"]


def amount(name: str, usual: int) -> int:
    return int(os.environ.get(f"RANGES_{name}", usual))


def unseen_sizes(case: Case, rules: Any) -> list[int]:
    """Half are even over the sizes, and half over their logarithms. The tuner has timed none of them."""
    rng = random.Random(1)
    taken = {size["sizes"][case.key] for size in rules["sizes"]}
    sizes: list[int] = []
    while len(sizes) < min(amount("UNSEEN", 30), case.last - len(taken)):
        size = rng.randint(1, case.last) if len(sizes) % 2 else int((case.last + 1) ** rng.random())
        if size not in taken and size not in sizes:
            sizes.append(size)
    return sorted(sizes)


def count_right(report: Any) -> str:
    rows = report["problems"]
    return f"{sum(row['status'] == 'ok' and 'unverified_reason' not in row for row in rows)} of {len(rows)}"


def sanitize(scratch: harness.Scratch, case: Case) -> str:
    """Only the job's own kernels are watched. Counting a kernel's arguments makes a driver call fail on purpose."""
    if not shutil.which("compute-sanitizer") or SMALL:
        return "not run"
    tool = ["compute-sanitizer", "--target-processes", "all", "--report-api-errors", "no", "--error-exitcode", "9"]
    tool += ["--kernel-name", f"regex={case.kernels}", "--kernel-name-exclude", "regex=reference"]
    check = [*case.words("recheck"), *case.range_flags(), "--bundle", "bundle", "--timeout", "60s", "--quiet"]
    check += ["--sizes", str(amount("SANITIZED", 6)), "--seed", "2"]
    env = {**os.environ, "XDG_CACHE_HOME": f"{scratch.path}/cache"}
    ran = subprocess.run([*tool, scratch.program, *check], cwd=scratch.path, env=env, capture_output=True, text=True)
    return "; ".join(ran.stdout.replace("=", "").strip().splitlines()[-2:]) + f" (exit {ran.returncode})"


def compare_at(scratch: harness.Scratch, case: Case, size: int, config: Any, own: Any) -> tuple[float, float, float]:
    """The sustained times of the bundle's configuration, of this very size's own winner, and of the baseline."""
    at = ["--set", f"{case.key}={size}"]
    configs = harness.config_flags(sorted({harness.pairs(config), harness.pairs(own)}))
    length = ["--warmup", "1", "--repeats", "3"] if SMALL else ["--warmup", "130ms", "--repeats", "60ms"]
    report = scratch.run(*case.words("bench"), *at, *configs, "--method", "sustained", *length)
    results = report["problems"][0]["results"]
    times = {harness.pairs(each["config"]) if "config" in each else each["baseline"]: each for each in results}
    ours, best, theirs = (times[name]["time_ms"] for name in (harness.pairs(config), harness.pairs(own), case.baseline))
    return ours, best, theirs


def compare(scratch: harness.Scratch, case: Case, sizes: Sequence[int]) -> list[list[object]]:
    if not sizes:
        return []
    (scratch.path / "unseen.csv").write_text("\n".join([case.key, *map(str, sizes)]))
    served = scratch.run(*case.words("recheck"), "--bundle", "bundle", "--problems", "unseen.csv")["problems"]
    tuned = scratch.run(*case.words("tune"), "--problems", "unseen.csv", "--sustain", "0", *QUICK)["problems"]
    times = [
        compare_at(scratch, case, size, row["config"], final["best"]["config"])
        for size, row, final in zip(sizes, served, tuned, strict=True)
    ]
    harness.print_table(
        f"{case.key} | bundle | tuned alone | regret | {case.baseline} | gain",
        (
            [size, f"{1e3 * a:.2f} us", f"{1e3 * b:.2f} us", f"{a / b - 1:+.1%}", f"{1e3 * c:.2f} us", f"{c / a:.2f}x"]
            for size, (a, b, c) in zip(sizes, times)
        ),
    )
    regrets = [ours / best for ours, best, _ in times]
    return [
        [f"regret on {len(sizes)} unseen sizes, geometric mean", f"{statistics.geometric_mean(regrets) - 1:+.1%}"],
        ["the same, at worst", f"{max(regrets) - 1:+.1%}"],
        [f"gain over {case.baseline} there", f"{statistics.geometric_mean(c / a for a, _, c in times):.3f}x"],
    ]


def measure(tiletune: str, case: Case) -> None:
    """The cheap figures come first, and are printed as they come, so that a run that is cut short still has them."""
    scratch = harness.Scratch(tiletune, timeout=900)
    rules = scratch.run(*case.words("tune"), *case.range_flags(), *QUICK)["problems"][0]["range"]
    tuned_s = scratch.seconds
    subprocess.check_call([tiletune, "export", "--format", "bundle", "--output", "bundle"], cwd=scratch.path)
    table = subprocess.check_output([tiletune, "table", "--format", "md"], cwd=scratch.path, text=True)
    print(f"\n{table}")
    if "RANGES_OUT" in os.environ:
        for name in ("bundle", "tiletune.db"):
            shutil.copy(scratch.path / name, Path(os.environ["RANGES_OUT"]) / f"{case.job}.{name.split('.')[-1]}")
    cost = json.loads(subprocess.check_output([Path(tiletune).parent / "bench_bundle_call", scratch.path / "bundle"]))
    figures: list[list[object]] = [
        ["tuning from an empty cache", f"{tuned_s:.1f} s"],
        ["configurations; rules", f"{len(rules['configs'])}; {len(rules['rules'])}"],
        ["a call; the driver's own calls; the difference", "; ".join(f"{value:.2f} us" for value in cost.values())],
    ]
    harness.print_table("what | figure", figures)
    check = ["--bundle", "bundle", "--sizes", str(amount("CHECKED", 1000)), "--seed", "1"]
    with ThreadPoolExecutor() as pool:
        sanitized = pool.submit(sanitize, scratch, case)
        right = count_right(scratch.run(*case.words("recheck"), *case.range_flags(), *check))
    checks = [["sizes right through the bundle", right], ["under compute-sanitizer", sanitized.result()]]
    harness.print_table("what | figure", checks)
    harness.print_table("what | figure", compare(scratch, case, unseen_sizes(case, rules)))


def rmsnorm(tiletune: str) -> None:
    last, cols = (150, 8) if SMALL else (16384, 4096)
    measure(tiletune, Case("rmsnorm", "rows", last, {"cols": cols}, "add_rmsnorm", "unfused"))


def gemm(tiletune: str) -> None:
    side, last, more = (64, 150, {"cluster_m": 1, "cluster_n": 1}) if SMALL else (4096, 8192, {})
    settings = {"n": side, "k": side, "dtype": "bf16", "trans_b": True, **more}
    measure(tiletune, Case("gemm", "m", last, settings, "^gemm_", "cublas"))


if __name__ == "__main__":
    harness.main(__doc__, [rmsnorm, gemm])
