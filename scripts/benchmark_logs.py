"""Times `accelbench compare --strict` on two long logs in each format, and takes its peak memory."""

import argparse
import math
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from executable import EXECUTABLE


class Format(NamedTuple):
    line: str
    start: str = ""
    end: str = ""


FORMATS = {
    "torchtitan loss file": Format("{step} {loss}\n"),
    "CSV": Format('"{step}","{loss}","{norm}"\n', '"Step","run - train/loss","run - train/grad_norm"\n'),
    "torchtitan log": Format(
        "[rank0]:[titan] 2026-01-01 00:00:00,000 - root - INFO - \x1b[31mstep: {step:2}  \x1b[32mloss: {loss:8.5f}  "
        "\x1b[33mgrad_norm: {norm:7.4f}  \x1b[36mmemory: 47.30GiB(49.80%)  \x1b[34mtps: 5,120  mfu: 41.00%\x1b[39m\n"
    ),
    "Megatron log": Format(
        " [2026-01-01 00:00:00] iteration {step:8}/ 1000000 | consumed samples: {samples:12} | elapsed time per "
        "iteration (ms): 912.4 | learning rate: 3.000000E-04 | global batch size:     8 | lm loss: {loss:.6E} | loss "
        "scale: 1.0 | grad norm: {norm:.3f} | number of skipped iterations:   0 | number of nan iterations:   0 |\n"
    ),
    "MLPerf log": Format(
        ':::MLLOG {{"namespace": "", "time_ms": 1726853998061, "event_type": "POINT_IN_TIME", "key": "train_loss", '
        '"value": {loss}, "metadata": {{"file": "callbacks.py", "lineno": 223, "samples_count": {samples}}}}}\n'
    ),
    "trainer_state.json": Format(
        '    {{\n      "epoch": 0.004618937644341801,\n      "grad_norm": {norm},\n      "learning_rate": '
        '5.773672055427253e-07,\n      "loss": {loss:.4f},\n      "step": {step}\n    }},\n',
        '{\n  "log_history": [\n',
        '    {"train_runtime": 1.0}\n  ]\n}\n',
    ),
}


def write_log(path: Path, form: Format, steps: int, phase: float) -> None:
    with path.open("w") as file:
        file.write(form.start)
        for step in range(1, steps + 1):
            noise = 1 + 1e-3 * math.sin(step + phase)
            file.write(form.line.format(step=step, samples=8 * step, loss=(8 - 6 * step / steps) * noise, norm=noise))
        file.write(form.end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    steps = parser.parse_args().steps

    print("| Format | Each file | Time | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in "ab"]
        for name, form in FORMATS.items():
            for phase, path in enumerate(paths):
                write_log(path, form, steps, phase)
            quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
            started = time.perf_counter()
            command = [EXECUTABLE, "compare", "--strict", *map(str, paths)]
            child = os.posix_spawn(EXECUTABLE, command, {}, file_actions=quiet)
            _, status, usage = os.wait4(child, 0)
            seconds = time.perf_counter() - started
            if status != 0:
                sys.exit(f"The comparison of two logs in the format {name} did not pass.")
            megabytes = paths[0].stat().st_size / 1e6
            print(f"| {name} | {megabytes:.0f} MB | {seconds:.1f} s | {usage.ru_maxrss * 1024 / 1e6:.0f} MB |")


if __name__ == "__main__":
    main()
