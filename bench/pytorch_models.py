"""Unedited transformers models through tiletune.torch, beside eager PyTorch, TunableOp and torch.compile.

It installs a wheel into a clean environment, and uses that. Usage:
    pip wheel --no-deps git+file://$PWD
    python3 bench/pytorch_models.py tiletune-*.whl [--parts install,gpt2,llama,host] [--peers tunableop,compile]
"""

import argparse
import contextlib
import copy
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import graphs
import torch
from harness import print_table

DEVICE = "cuda"
GPT2 = {"n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 50257, "bos_token_id": 0, "eos_token_id": 0}
GPT2_TOKENS = (8, 1024)
LLAMA = {"hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32, "num_key_value_heads": 8}
LLAMA |= {"vocab_size": 128256}
BATCHES, CONTEXT = (1, 7, 50), 127
HOST_SHAPE = (16, 1024, 1024)
TUNE_FLAGS: dict[str, Any] = {}

# It runs where empty folders cover the toolkits, so that only pip's libraries are in reach.
MAIN_JOB = """
for toolkit in /usr/local/cuda* /opt/cuda; do [ ! -d "$toolkit" ] || mount -t tmpfs none "$toolkit" || exit; done
unset CUDA_HOME CUDA_PATH CONDA_PREFIX PYTHONPATH
"$0/tiletune" doctor --json >doctor.json && "$0/tiletune" tune gemm --set m=1023 --set n=1023 --set k=1023 --time 1s &&
"$0/python" -c "import tiletune; tiletune.tune('gemm', problem=dict(m=16, n=1024, k=1024), time=1, bundle='a.bundle')"
"""

Step = Callable[[], torch.Tensor]
tiletune: Any = None


def install(wheel: Path) -> Path:
    """The wheel's needs and NVIDIA's packages are linked in from this environment, so that no network is needed."""
    global tiletune
    home = Path("env").absolute()
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(home / "bin/python")]
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", str(wheel)], check=True)
    (site,) = home.glob("lib/*/site-packages")
    for name in ("numpy", "numpy.libs", "ml_dtypes", "nvidia"):
        for found in [Path(folder, name) for folder in sys.path if Path(folder, name).is_dir()][:1]:
            (site / name).symlink_to(found)
    sys.path.append(str(site))
    tiletune = importlib.import_module("tiletune")
    return home / "bin"


def run_main_job(programs: Path) -> None:
    subprocess.run(["unshare", "--map-root-user", "--mount", "bash", "-c", MAIN_JOB, programs], check=True)
    for name, check in json.loads(Path("doctor.json").read_text())["checks"].items():
        print(f"{name}: {check['detail']}")


def record_and_tune(name: str, *steps: Step, repack: bool = False) -> Any:
    start = time.perf_counter()
    with tiletune.torch.record(f"{name}.csv", repack=repack):
        for step in steps:
            step()
    finals = tiletune.tune("gemm", problems=f"{name}.csv", db=f"{name}.db", bundle=f"{name}.bundle", **TUNE_FLAGS)
    print(f"{name}: {len(finals)} problems, from record to use in {time.perf_counter() - start:.0f} s")
    return tiletune.torch.use(f"{name}.bundle", frozen=repack)


@contextlib.contextmanager
def tunableop() -> Iterator[None]:
    torch.cuda.tunable.enable(True)
    yield
    torch.cuda.tunable.enable(False)


def within(context: Callable[[], Any], step: Step) -> Step:
    def call() -> torch.Tensor:
        with context():
            return step()

    return call


def contenders(make_step: Callable[[Any], Step], model: Any, used: Any, peers: list[str]) -> dict[str, Step]:
    steps = {"eager": make_step(model), "tiletune": within(lambda: used, make_step(model))}
    if "tunableop" in peers:
        steps["TunableOp"] = within(tunableop, make_step(model))
    if "compile" in peers:
        steps["torch.compile"] = make_step(torch.compile(model, dynamic=False))
        steps["torch.compile with tiletune"] = within(lambda: used, steps["torch.compile"])
    for name, step in steps.items():
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        print(f"the first step of {name} took {time.perf_counter() - start:.1f} s", file=sys.stderr)
    return steps


def wall_times(steps: Mapping[str, Step], rounds: int) -> dict[str, float]:
    """The median microseconds of a step, in turns."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for number in range(rounds):
        for name in list(steps)[:: -1 if number % 2 else 1]:
            start = time.perf_counter()
            steps[name]()
            torch.cuda.synchronize()
            times[name].append(1e6 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def distance(got: torch.Tensor, want: torch.Tensor) -> str:
    return f"{(got.float() - want.float()).norm() / want.float().norm():.2e}"


def show(title: str, times: Mapping[str, float], distances: Mapping[str, str]) -> None:
    print(f"\n{title}\n")
    rows = [
        [name, f"{us / 1e3:.3f}", f"{times['eager'] / us:.3f}x", distances.get(name, "")] for name, us in times.items()
    ]
    print_table("run by | ms | speed | relative distance from the model in f32", rows)


def build(family: str, sizes: Mapping[str, Any]) -> Any:
    import transformers

    torch.manual_seed(0)
    with torch.device(DEVICE):
        config = transformers.AutoConfig.for_model(family, **sizes)
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def in_f32(model: Any) -> Any:
    return copy.deepcopy(model).float()


def training_step(model: Any) -> Step:
    """It gives the gradient of the tied embedding. The learning rate is 0, so every step has the same weights."""
    tokens = torch.randint(GPT2["vocab_size"], GPT2_TOKENS, generator=torch.Generator().manual_seed(0)).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0, fused=True)

    def step() -> torch.Tensor:
        torch.manual_seed(0)
        optimizer.zero_grad()
        model(tokens, labels=tokens, use_cache=False).loss.backward()
        optimizer.step()
        return model.lm_head.weight.grad

    return step


def gpt2(peers: list[str]) -> None:
    model = build("gpt2", GPT2)
    used = record_and_tune("gpt2", training_step(model))
    # Dropout draws other numbers in another type, so results are compared without it.
    want = training_step(in_f32(model.eval()))()
    results = contenders(training_step, model, used, [peer for peer in peers if peer != "compile"])
    distances = {name: distance(step(), want) for name, step in results.items()}
    steps = contenders(training_step, model.train(), used, peers)
    padded = -(-GPT2["vocab_size"] // 64) * 64
    steps[f"eager, with a vocabulary of {padded}"] = training_step(build("gpt2", {**GPT2, "vocab_size": padded}))
    show(f"A training step of GPT-2 on {GPT2_TOKENS} tokens", wall_times(steps, 9), distances)
    print(used.report())


def decode_steps(model: Any, batch: int) -> Callable[[Any], Step]:
    """Each step decodes one token after the same context, in a static cache."""
    import transformers

    cache = transformers.StaticCache(config=model.config, max_cache_len=CONTEXT + 1)
    torch.manual_seed(batch)
    tokens = torch.randint(model.config.vocab_size, (batch, CONTEXT + 1), device=DEVICE)
    model(tokens[:, :-1], past_key_values=cache, logits_to_keep=1)
    token, position = tokens[:, -1:].clone(), torch.tensor([[CONTEXT]], device=DEVICE)
    # Some versions of transformers count the tokens in each layer, and others are told the position.
    lengths = [layer.cumulative_length for layer in cache.layers if hasattr(layer, "cumulative_length")]
    place = {"position_ids": position} if lengths else {"cache_position": position[0]}

    def make_step(runner: Any) -> Step:
        def step() -> torch.Tensor:
            logits = runner(token, past_key_values=cache, **place).logits
            if lengths:
                torch._foreach_sub_(lengths, 1)
            return logits

        return step

    return make_step


def exact_logits(model: Any) -> dict[int, torch.Tensor]:
    wide = in_f32(model)
    return {batch: decode_steps(wide, batch)(wide)() for batch in BATCHES}


def time_decoding(model: Any, used: Any, peers: list[str], repack: bool) -> Any:
    """It records and tunes first, unless `used` has the winners already. It gives what serves them."""
    wanted = exact_logits(model)
    torch.cuda.empty_cache()
    makers = {batch: decode_steps(model, batch) for batch in BATCHES}
    used = used or record_and_tune("llama", *(make_step(model) for make_step in makers.values()), repack=repack)
    for batch, make_step in makers.items():
        steps = contenders(make_step, model, used, peers)
        distances = {name: distance(step(), wanted[batch]) for name, step in steps.items()}
        times = graphs.time_in_turns({name: on_any_set(step) for name, step in steps.items()}, 1, turn_ms=20)
        layers = model.config.num_hidden_layers
        show(f"A decode step of Llama-3-8B's shape in a CUDA graph: {layers} layers, batch {batch}", times, distances)
    print(f"\nPyTorch has {torch.cuda.memory_allocated() / 2**30:.1f} GiB allocated.")
    return used


@torch.no_grad()
def llama(peers: list[str], options: argparse.Namespace) -> None:
    """torch.compile takes minutes on the whole model, so it gets a shallower one."""

    def model(layers: int) -> Any:
        return build("llama", {**LLAMA, "num_hidden_layers": layers}).eval()

    used = time_decoding(model(options.layers), None, [peer for peer in peers if peer != "compile"], options.repack)
    if "compile" in peers:
        time_decoding(model(options.compiled_layers), used, ["compile"], options.repack)
    print(used.report())


def on_any_set(step: Step) -> graphs.Call:
    return lambda _: step()


def host_time(call: Step, context: Any, calls: int) -> float:
    """The microseconds that the host takes to queue one call, while the GPU keeps up."""
    with context:
        call()
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return 1e6 * (time.perf_counter() - start) / calls


def compare_host_times(name: str, call: Step, used: Any, calls: int) -> list[str]:
    hits, misses = used.hits, used.misses
    pairs = [(host_time(call, contextlib.nullcontext(), calls), host_time(call, used, calls)) for _ in range(15)]
    theirs, ours = (statistics.median(times) for times in zip(*pairs))
    ratio = statistics.median(after / before for before, after in pairs)
    return [name, f"{theirs:.1f}", f"{ours:.1f}", f"{ratio:.3f}", str(used.hits - hits), str(used.misses - misses)]


@torch.no_grad()
def host() -> None:
    m, n, k = HOST_SHAPE
    layers = {bias: torch.nn.Linear(k, n, bias, device=DEVICE, dtype=torch.bfloat16) for bias in (False, True)}

    def linear(rows: int, bias: bool) -> Step:
        inputs = [torch.randn(rows, k, device=DEVICE, dtype=torch.bfloat16) for _ in range(64)]
        weight, addend = layers[bias].weight, layers[bias].bias

        def call() -> torch.Tensor:
            inputs.insert(0, inputs.pop())
            return torch.nn.functional.linear(inputs[0], weight, addend)

        return call

    used = record_and_tune("host", linear(m, False), linear(m, True))
    rows = [
        compare_host_times(f"F.linear{', with a bias' * bias}: a {outcome}", linear(size, bias), used, 200)
        for outcome, size in (("hit", m), ("miss", m + 1))
        for bias in (False, True)
    ]
    # One token in eager mode leaves the GPU idle, which is the worst case for a miss.
    token = torch.zeros(1, 1, dtype=torch.long, device=DEVICE)
    for family, sizes in (("gpt2", GPT2), ("llama", {**LLAMA, "num_hidden_layers": 4})):
        forward = build(family, sizes).eval().__call__
        rows.append(compare_host_times(f"{family}, one token: all miss", lambda: forward(token), used, 3))  # noqa: B023
    print("\nThe host's time\n")
    print_table("call | PyTorch, us | with tiletune | ratio | hits | misses", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--parts", default="install,gpt2,llama,host")
    parser.add_argument("--peers", default="tunableop,compile")
    parser.add_argument("--layers", type=int, default=32, help="of Llama")
    parser.add_argument("--compiled-layers", type=int, default=4, help="of the Llama that torch.compile gets")
    parser.add_argument("--repack", action="store_true", help="winners may keep packed copies of Llama's weights")
    parser.add_argument("--keep", type=Path, help="a folder that gets the recorded lists, the stores and the bundles")
    options = parser.parse_args()
    keep = options.keep and options.keep.absolute()
    wheel, peers = options.wheel.absolute(), options.peers.split(",")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_CACHE_HOME"] = folder  # Every kernel is compiled anew.
        programs = install(wheel)
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        parts = {
            "install": lambda: run_main_job(programs),
            "gpt2": lambda: gpt2(peers),
            "llama": lambda: llama(peers, options),
            "host": host,
        }
        for name in options.parts.split(","):
            parts[name]()
            torch.cuda.empty_cache()
            for path in Path().glob(f"{name}.*") if keep else ():
                shutil.copy(path, keep)


if __name__ == "__main__":
    main()
