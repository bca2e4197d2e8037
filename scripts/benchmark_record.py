"""What `accelbench record` adds to a step of a Transformers training loop on smollm2-135m.

Two processes differ by more than that, so within one job the recorder is switched off for every other step.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any

from contestants import KEPT_HEAP
from executable import EXECUTABLE, ROOT

WARMUP = 2


class Meter:
    """Adds up the time of every entry into the recorder."""

    def __init__(self) -> None:
        patches: Any = sys.modules["accelbench_recorder.patches"]
        self.tell, patches.tell = patches.tell, self
        self.recorder: Any = None
        self.seconds = 0.0

    def __call__(self, recorder: Any, *arguments: Any) -> Any:
        self.recorder, started = recorder, time.perf_counter()
        try:
            return self.tell(recorder, *arguments)
        finally:
            self.seconds += time.perf_counter() - started


def train(args: argparse.Namespace) -> None:
    import torch
    import transformers

    meter = Meter()
    config = transformers.AutoConfig.from_pretrained(ROOT / "configs/models/smollm2-135m.json", use_cache=False)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).train()
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step(is_recorded: bool) -> tuple[float, float]:
        """Its seconds, and the recorder's own."""
        meter.recorder.is_paused, meter.seconds = not is_recorded, 0
        ids, started = torch.randint(config.vocab_size, (1, args.seq_len)), time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        if not args.no_clipping:
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        return time.perf_counter() - started, meter.seconds

    probes_s, *_ = [step(is_recorded=True)[1] for _ in range(WARMUP)]
    pairs = [{on: step(on) for on in (index % 2 == 0, index % 2 == 1)} for index in range(args.pairs)]
    added = [pair[True][0] / pair[False][0] - 1 for pair in pairs]
    plain_s, own_s = median(pair[False][0] for pair in pairs), median(pair[True][1] for pair in pairs)
    error = stdev(added) / len(added) ** 0.5
    print(f"A step takes {plain_s:.2f} s. Recording adds {mean(added):+.2%}, with a standard error of {error:.2%}.")
    print(f"By its own clock the recorder takes {1e3 * own_s:.1f} ms of a step, or {own_s / plain_s:.2%}.")
    print(f"In the first step, the audit and the fingerprints take {probes_s:.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=10, help="pairs of a recorded and a plain step")
    parser.add_argument("--seq-len", type=int, default=2048)
    parser.add_argument("--no-clipping", action="store_true", help="so that the recorder computes the norms itself")
    args = parser.parse_args()
    if "ACCELBENCH_RECORD" in os.environ:
        return train(args)
    with tempfile.TemporaryDirectory() as folder:
        recorder = [EXECUTABLE, "record", "--output", str(Path(folder) / "result.json"), "--"]
        subprocess.run([*recorder, sys.executable, *sys.argv], check=True, env=os.environ | KEPT_HEAP)


if __name__ == "__main__":
    main()
