"""Times the default runs with their audit and without it, in turn, and the audit of one layer of Llama 2 70B."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from executable import ROOT, accelbench


def compare_defaults(command: str, rounds: int) -> None:
    seconds: dict[bool, list[float]] = {True: [], False: []}
    peaks: dict[bool, list[float]] = {True: [], False: []}
    audit_shares = []
    for index in range(2 * rounds):
        is_audited = index % 4 in (0, 3)
        started = time.perf_counter()
        result = accelbench(command, *([] if is_audited else ["--no-audit"]))
        seconds[is_audited].append(time.perf_counter() - started)
        peaks[is_audited].append(result["memory"]["peak_bytes"])
        if is_audited:
            audit_shares.append(result["audit"]["seconds"] / (seconds[True][-1] - result["audit"]["seconds"]))
    added_time, added_memory = (median(found[True]) / median(found[False]) - 1 for found in (seconds, peaks))
    print(f"{command}: {added_time:+.1%} wall time ({median(audit_shares):+.1%} by the audit's own clock), ", end="")
    print(f"{added_memory:+.1%} peak memory, of {median(seconds[False]):.1f} s and {median(peaks[False]) / 1e6:.0f} MB")


def time_large_layer(folder: Path) -> None:
    """With a small vocabulary, so that the layer is nearly all of the model."""
    shape = json.loads((ROOT / "configs/models/llama2-70b.json").read_text())
    (folder / "config.json").write_text(json.dumps(shape | {"vocab_size": 512, "num_hidden_layers": 1}))
    job = ["--model", folder / "config.json", "--seq-len", 2048]
    result = accelbench("throughput", *job, "--warmup", 0, "--steps", 1, "--replicates", 1)
    audit, planned = result["audit"], accelbench("plan", *job)["memory"]
    print(f"A layer of Llama 2 70B: {audit['verdict']}, with {audit['float64_seconds']:.1f} s of float64 work ", end="")
    print(f"in an audit of {audit['seconds']:.0f} s, on {result['execution']['threads']} threads")
    peak, plan, share = (
        size / 1e9 for size in (result["memory"]["peak_bytes"], planned["peak_bytes"], planned["audit_bytes"])
    )
    print(f"Its peak was {peak:.2f} GB. The plan has {plan:.2f} GB, of which {share:.2f} GB is the audit's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="pairs of runs of each command")
    parser.add_argument("--large", action="store_true", help="also audit the large layer, which needs 18 GB")
    args = parser.parse_args()
    for command in ["throughput", "convergence"] if args.rounds > 0 else []:
        compare_defaults(command, args.rounds)
    if args.large:
        with tempfile.TemporaryDirectory() as folder:
            time_large_layer(Path(folder))


if __name__ == "__main__":
    main()
