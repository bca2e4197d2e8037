"""Times a Transformers training loop on smollm2-135m under `accelbench record` and without it, in turn."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from contestants import KEPT_HEAP
from executable import EXECUTABLE, ROOT

WARMUP = 2


def meter_recorder(spent: list[float]) -> None:
    """Adds up the time of every entry into the recorder, which a comparison of two noisy runs cannot resolve."""
    patches: Any = sys.modules["accelbench_recorder.patches"]
    tell = patches.tell

    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        try:
            return tell(*arguments)
        finally:
            spent[-1] += time.perf_counter() - started

    patches.tell = timed


def train(args: argparse.Namespace) -> None:
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(ROOT / "configs/models/smollm2-135m.json", use_cache=False)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).train()
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    seconds: list[float] = []
    in_recorder = [0.0]
    if "ACCELBENCH_RECORD" in os.environ:
        meter_recorder(in_recorder)
    for ids in torch.randint(config.vocab_size, (WARMUP + args.steps, 1, args.seq_len)):
        in_recorder.append(0)
        started = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        if not args.no_clipping:
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        seconds.append(time.perf_counter() - started)
    print(json.dumps([median(seconds[WARMUP:]), median(in_recorder[1 + WARMUP :]), seconds[0]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="pairs of runs")
    parser.add_argument("--steps", type=int, default=5, help="timed steps in each run")
    parser.add_argument("--seq-len", type=int, default=512)
    parser.add_argument("--no-clipping", action="store_true", help="so that the recorder computes the norms itself")
    parser.add_argument("--train", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.train:
        return train(args)
    runs: dict[bool, list[list[float]]] = {True: [], False: []}
    with tempfile.TemporaryDirectory() as folder:
        recorder = [EXECUTABLE, "record", "--output", str(Path(folder) / "result.json"), "--"]
        for index in range(2 * args.rounds):
            is_recorded = index % 4 in (0, 3)
            command = [*(recorder if is_recorded else []), sys.executable, __file__, "--train", *sys.argv[1:]]
            done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | KEPT_HEAP)
            runs[is_recorded].append(json.loads(done.stdout))
    (step_s, own_s, first_s), (plain_s, _, plain_first_s) = (map(median, zip(*runs[on], strict=True)) for on in runs)
    print(f"A timed step takes {plain_s:.3f} s, and {step_s / plain_s - 1:+.2%} when it is recorded.")
    print(f"By its own clock the recorder takes {1e3 * own_s:.1f} ms of a step, or {own_s / (step_s - own_s):.2%}.")
    print(f"The first step, with the audit and the fingerprints, takes {first_s - plain_first_s:.0f} s longer.")


if __name__ == "__main__":
    main()
