"""The CPU time and peak memory of reading each kind of file, at a usual size and at ten times that.

The time to start is taken off. It is steadier in the analysis build, which reads all but weights and tokens.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from executable import EXECUTABLE, ROOT
from large_files import LLAMA, LOG_FORMATS, Format, event, offers, safetensors, write_log

PROGRAM = os.path.abspath(EXECUTABLE)
TRAIN = "convergence --accelerator cpu --threads 1"
THROUGHPUT = "tests/formats/271cee9/throughput.json"
CONVERGENCE = "configs/reference/convergence.json"


class Kind(NamedTuple):
    name: str
    unit: str
    usual: int
    prepare: Callable[[int], str]  # writes files of that size here, and gives the command that reads them
    limit_s: float = math.inf  # at ten times the usual size


def write(name: str, content: object) -> None:
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def logs(form: Format, steps: int) -> str:
    for phase, name in enumerate("ab"):
        write_log(Path(name), form, steps, phase)
    return "compare --strict a b"


def patterned(steps: int) -> str:
    command = logs(Format("it={step},L={loss},norm={norm}\n"), steps)
    return command + r" --pattern it=(?P<step>\d+),L=(?P<loss>[^,]+),norm=(?P<grad_norm>\S+)"


def events(steps: int) -> str:
    content = b"".join(event(step, "train/loss", 8 - 6 * step / steps) for step in range(1, steps + 1))
    for name in "ab":
        Path(name).write_bytes(content)
    return "compare --strict a b"


def wide_table(columns: int) -> str:
    header = "step,loss" + "".join(f",metric {i}" for i in range(columns))
    for name in "ab":
        write(name, header + "".join(f"\n{step},2" + ",0.5" * columns for step in range(1000)))
    return "compare a b"


def results(command: str, steps: int) -> str:
    losses = [8 - 6 * step / steps for step in range(steps)]
    fields = {"schema": "accelbench.result/1", "kind": "convergence", "status": "complete", "workload": {"digest": ""}}
    for name in "ab":
        write(name, {**fields, "loss_trajectory": losses, "grad_norm_trajectory": losses})
    return f"{command} a b"


def many_results(source: str, setups: int, count: int) -> str:
    """Copies of a real result from successive days, which take turns among that many set-ups."""
    result = json.loads((ROOT / source).read_text())
    for index in range(count):
        result["started_at"] = f"{date(2024, 1, 1) + timedelta(days=index)}T00:00:00Z"
        result["loss_trajectory"] = [loss * (1 + 1e-7) for loss in result["loss_trajectory"]]
        result["environment"]["driver"] = str(index // 100)
        result["execution"]["batch_size"] = 1 + index % setups % 40
        result["workload"]["seq_len"] = 64 * (1 + index % setups // 40)
        write(f"{index}.json", result)
    return "report --strict " + " ".join(f"{index}.json" for index in range(count))


def fleet(source: str, count: int) -> str:
    """Copies of a real result from that many hosts, with 1% of noise in their speeds."""
    result = json.loads((ROOT / source).read_text())
    rates = dict(result["throughput"] or {})
    for index in range(count):
        result["environment"]["host"] = f"node-{index}"
        for key in [key for key in rates if key.endswith("_per_sec_per_accelerator")]:
            result["throughput"][key] = rates[key] * (1 + 0.014 * math.sin(index))
        write(f"{index}.json", result)
    return "compare --fleet " + " ".join(f"{index}.json" for index in range(count))


def model(layers: int) -> str:
    write("a", {"model_type": "llama", "num_hidden_layers": layers})
    return "plan --accelerator h100 --model a"


def cost(count: int) -> str:
    write("a", offers(count))
    return "cost --config a"


def entries(count: int) -> str:
    write("models.json", [{"name": f"entry{i}", "scripts": "run.sh"} for i in range(count)])
    return "discover"


def sweep(points: int) -> str:
    write("models.json", [{"name": "a", "scripts": "run.sh", "sweep": {"n": list(range(points))}}])
    return "discover"


def baseline(rows: int) -> str:
    for name, prefix in (("rows.csv", ""), ("old.csv", "a_")):
        write(name, "model,performance,metric,size\n" + "".join(f"{prefix}m,5,tps,{i}\n" for i in range(rows)))
    write("run.sh", "cp rows.csv out.csv")
    write("models.json", [{"name": "a", "scripts": "run.sh", "multiple_results": "out.csv"}])
    return "run --tags a --baseline old.csv"


def tensors(count: int) -> str:
    write("config.json", LLAMA)
    Path("model.safetensors").write_bytes(safetensors(count))
    return f"{TRAIN} --steps 0 --model ."


def tokens(name: str, samples: int) -> str:
    """The last sample is outside the vocabulary, so all are read and checked, and none is trained on."""
    rows = [list(range(256))] * (samples - 1) + [[999] * 256]
    if name == "a.jsonl":
        write(name, "".join(f'{{"input_ids": {row}}}\n' for row in rows))
    else:
        header = f"{{'descr': '<u2', 'shape': ({samples}, 256)}}".encode()
        data = b"\1\0" * 256 * (samples - 1) + b"\xff\xff" * 256
        Path(name).write_bytes(b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + data)
    return f"{TRAIN} --seq-len 256 --steps {samples} --data {name}"


KINDS = [
    *(Kind(name, "steps", 100_000, partial(logs, form)) for name, form in LOG_FORMATS.items()),
    Kind("Log with --pattern", "steps", 100_000, patterned),
    Kind("TensorBoard events", "steps", 100_000, events),
    Kind("Wide CSV", "columns", 1000, wide_table),
    Kind("Results in compare", "steps", 100_000, partial(results, "compare")),
    Kind("Results in report", "steps", 100_000, partial(results, "report")),
    Kind("Report on nightly speeds", "files", 100, partial(many_results, THROUGHPUT, 4), limit_s=5),
    Kind("Report on a sweep", "files", 100, partial(many_results, THROUGHPUT, 1000), limit_s=5),
    Kind("Report on convergence", "files", 100, partial(many_results, CONVERGENCE, 1), limit_s=5),
    Kind("Fleet of throughput results", "files", 100, partial(fleet, THROUGHPUT), limit_s=5),
    Kind("Fleet of convergence results", "files", 100, partial(fleet, CONVERGENCE), limit_s=5),
    Kind("config.json in plan", "layers", 80, model),
    Kind("Cost config", "offers", 20, cost),
    Kind("models.json", "entries", 1000, entries),
    Kind("Sweep", "points", 1000, sweep),
    Kind("perf.csv as a baseline", "rows", 2000, baseline),
]
ENGINE_KINDS = [
    Kind("safetensors", "tensors", 20_000, tensors),
    Kind("Tokens as JSON Lines", "samples", 10_000, partial(tokens, "a.jsonl")),
    Kind("Tokens as .npy", "samples", 200_000, partial(tokens, "a.npy")),
]

# A child's peak memory starts at its parent's, so a small parent starts the command and reports on it.
REPORTER = """import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
sys.exit(code)"""


def measure(kind: Kind, size: int, repeats: int) -> tuple[float, float]:
    """The least CPU seconds of several runs, and that run's peak megabytes."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        command = [sys.executable, "-S", "-c", REPORTER, PROGRAM, *kind.prepare(size).split()]
        for _ in range(repeats):
            Path("perf.csv").unlink(missing_ok=True)
            done = subprocess.run(command, capture_output=True, text=True)
            # Made-up runs may be inconclusive, which takes all the work of a pass.
            if done.returncode not in (0, 4) and "outside the model's vocabulary" not in done.stderr:
                sys.exit(f"{kind.name}: accelbench exited with {done.returncode}:\n{done.stderr}")
            seconds, megabytes = map(float, done.stdout.split())
            found.append((seconds, megabytes))
    return min(found)


def time_reading(names: list[str], repeats: int) -> None:
    has_engine = "analysis" not in subprocess.check_output([PROGRAM, "--version"], text=True)
    start_up, _ = measure(Kind("Starting", "", 0, lambda _: "--version"), 0, 5)
    print("| File | Usual size | CPU time | At ten times | Ratio | Peak memory then |\n|---|---|---|---|---|---|")
    for kind in KINDS + ENGINE_KINDS * has_engine:
        if not any(text in kind.name for text in names):
            continue
        (usual, _), (large, megabytes) = (measure(kind, kind.usual * factor, repeats) for factor in (1, 10))
        usual, large = usual - start_up, large - start_up
        figures = f"{usual:.3f} s | {large:.2f} s | {large / usual:.1f} | {megabytes:.0f} MB"
        print(f"| {kind.name} | {kind.usual:,} {kind.unit} | {figures} |", flush=True)
        if large >= kind.limit_s:
            sys.exit(f"{kind.name} must take under {kind.limit_s} s.")
