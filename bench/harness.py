"""What the GPU benchmarks share: running tiletune in a scratch folder, and printing tables."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

JOBS = Path(__file__).resolve().parent / "jobs"


class Scratch:
    """A folder with its own store and caches, all empty at first."""

    def __init__(self, program: str, timeout: float = 300) -> None:
        self.program, self.timeout = program, timeout
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name)
        self.seconds = 0.0

    def start(self, *words: str) -> "subprocess.Popen[str]":
        env = {**os.environ, "XDG_CACHE_HOME": f"{self.path}/cache", "CUDA_CACHE_PATH": f"{self.path}/driver"}
        command = [self.program, *words, "--json", "--quiet"]
        return subprocess.Popen(command, cwd=self.path, env=env, stdout=subprocess.PIPE, text=True)

    def run(self, *words: str) -> Any:
        """The JSON on the command's last lines; `seconds` becomes its wall time."""
        start = time.perf_counter()
        with self.start(*words) as process:
            try:
                out, _ = process.communicate(timeout=self.timeout)
            finally:
                process.kill()
        self.seconds = time.perf_counter() - start
        if process.returncode != 0:
            sys.exit(f"{self.program} {' '.join(words)} exited with {process.returncode}: {out[-2000:]}")
        return json.loads(out[out.rfind("\n{") + 1 :])


def pairs(config: Mapping[str, object], separator: str = ",") -> str:
    """As --config takes it."""
    words = {name: str(value).lower() if isinstance(value, bool) else value for name, value in config.items()}
    return separator.join(f"{name}={word}" for name, word in sorted(words.items()))


def set_flags(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("--set", pairs({key: value}))]


def config_flags(configs: Iterable[str]) -> list[str]:
    return [word for config in configs for word in ("--config", config)]


def markdown_cell(value: object) -> str:
    """A configuration gets spaces, so that a browser can wrap it."""
    text = str(value)
    return f"`{text.replace(',', ' ')}`" if re.fullmatch(r"(\w+=\w+,)+\w+=\w+", text) else text


def print_table(columns: str, rows: Iterable[Iterable[object]], title: str | None = None) -> None:
    """`columns` are separated by bars. A column of numbers is aligned to the right."""
    cells = [[markdown_cell(value) for value in row] for row in rows]
    number = re.compile(r"([-+]?[\d.,]+(%|x| us)?)?")
    rule = [
        "---:" if all(number.fullmatch(row[i]) for row in cells if i < len(row)) else "---"
        for i in range(columns.count("|") + 1)
    ]
    print(f"\n## {title}\n" if title else "")
    for row in [[columns], rule, *cells]:
        print("| " + " | ".join(row) + " |", flush=True)


def print_machine(tiletune: str) -> None:
    """Says what the benchmark runs on, or exits if there is no GPU."""
    doctor = json.loads(subprocess.check_output([tiletune, "doctor", "--json"]))
    if not doctor["can_tune"]:
        sys.exit("this needs a GPU; see tiletune doctor")
    driver, nvrtc = (doctor["checks"][name]["detail"] for name in ("driver", "NVRTC"))
    print(f"{doctor['gpus'][0]['name']}, driver {driver}, NVRTC {nvrtc.split(',')[0]}, tiletune {doctor['version']},")
    print(f"{len(os.sched_getaffinity(0))} host cores, {time.strftime('%Y-%m-%d')}.")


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
    print_machine(tiletune)
    for name in args.parts or by_name:
        by_name[name](tiletune)
