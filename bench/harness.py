"""What the GPU benchmarks of the tuner itself share: running tiletune in a scratch folder, and printing tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

JOBS = Path(__file__).resolve().parent / "jobs"


class Scratch:
    """A folder with its own store and cubin cache, both empty at first."""

    def __init__(self, tiletune: str) -> None:
        self.tiletune = tiletune
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name)
        self.seconds = 0.0

    def start(self, *words: str) -> "subprocess.Popen[str]":
        env = {**os.environ, "XDG_CACHE_HOME": str(self.path / "cache")}
        command = [self.tiletune, *words, "--json", "--quiet"]
        return subprocess.Popen(command, cwd=self.path, env=env, stdout=subprocess.PIPE, text=True)

    def run(self, *words: str) -> Any:
        """The command's JSON; `seconds` becomes its wall time."""
        start = time.perf_counter()
        process = self.start(*words)
        out, _ = process.communicate(timeout=300)
        self.seconds = time.perf_counter() - start
        if process.returncode != 0:
            sys.exit(f"tiletune {' '.join(words)} exited with {process.returncode}: {out[-2000:]}")
        return json.loads(out)


def pairs(config: dict[str, Any]) -> str:
    """As --config takes it."""
    words = {name: str(value).lower() if isinstance(value, bool) else value for name, value in config.items()}
    return ",".join(f"{name}={word}" for name, word in words.items())


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n## {title}\n")
    for row in [columns, ["---"] * len(columns), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |", flush=True)


def main(description: str | None, parts: Sequence[Callable[[str], None]]) -> None:
    """Runs the parts named on the command line, or all."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tiletune", type=Path, help="the tiletune program")
    parser.add_argument("parts", nargs="*", help="any of: " + ", ".join(by_name))
    args = parser.parse_args()
    if not set(args.parts) <= set(by_name):
        parser.error("the parts are " + ", ".join(by_name))
    tiletune = str(args.tiletune.resolve())
    doctor = json.loads(subprocess.check_output([tiletune, "doctor", "--json"]))
    if not doctor["can_tune"]:
        sys.exit("this needs a GPU; see tiletune doctor")
    driver, nvrtc = (doctor["checks"][name]["detail"] for name in ("driver", "NVRTC"))
    print(f"{doctor['gpus'][0]['name']}, driver {driver}, NVRTC {nvrtc.split(',')[0]}, tiletune {doctor['version']},")
    print(f"{len(os.sched_getaffinity(0))} host cores, {time.strftime('%Y-%m-%d')}.")
    for name in args.parts or by_name:
        by_name[name](tiletune)
