"""Times one rank, then several under ddp and fsdp, beside PyTorch's own DDP and FSDP on the same work.

Each rank has the batch of the single one. Other options, such as --model and --threads, go to `accelbench throughput`.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from contestants import RunFailed, time_ours, time_peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args, job = parser.parse_known_args()
    rates = defaultdict(list)
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as name:
            folder, options = Path(name), ["--steps", "3", "--warmup", "1", *job]
            rates["one rank"].append(time_ours(options, folder)[0].tokens_per_sec)
            for strategy in ["ddp", "fsdp"]:
                rates[strategy].append(
                    time_ours([*options, "--parallel", strategy], folder, args.ranks)[0].tokens_per_sec
                )
                rates[f"PyTorch {strategy}"].append(time_peer("eager", folder).tokens_per_sec)
    for name, values in rates.items():
        ratio = statistics.median(values) / statistics.median(rates["one rank"])
        spread = f"{min(values):,.0f} to {max(values):,.0f}"
        print(f"{name:14}{statistics.median(values):10,.0f} tokens/s ({spread}), {ratio:.2f}x one rank")


if __name__ == "__main__":
    try:
        main()
    except RunFailed as error:
        sys.exit(str(error))
