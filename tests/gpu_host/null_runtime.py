"""Running the CUDA build on the null runtime, and reading what it called."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import Command
from launchers import rank_variables

LIBRARY = Path(os.environ["NULL_CUDA"])
PRELOADED = {"LD_PRELOAD": str(LIBRARY), "NULL_CUDA_PTX": str(LIBRARY.parent)}
BRIEF = ["--warmup", 3, "--steps", 4, "--replicates", 1]
# A step ends by reading its seven totals back.
END_OF_STEP = "download 56"
DEVICE_WORK = {"launch", "blas", "cudnn", "copy", "memset", "nccl", "nccl-completion", "replay"}
GIB = 2**30


class Trace:
    """One rank's calls, a line each."""

    def __init__(self, text):
        self.lines = text.splitlines()
        self.steps = [step.splitlines() for step in text.split(f"{END_OF_STEP}\n")[:-1]]

    def count(self, *texts):
        """Of the last step's calls, those that hold all of these."""
        return sum(all(text in line for text in texts) for line in self.steps[-1])

    def collectives(self):
        return [line for line in self.lines if line.startswith(("nccl ", "nccl-init"))]

    def peak_reserved_bytes(self):
        held = peak = 0
        for kind, _, size in (line.partition(" ") for line in self.lines):
            if kind in ("malloc", "free"):
                held += int(size) if kind == "malloc" else -int(size)
                peak = max(peak, held)
        return peak

    def require_steady_steps(self):
        """The last two steps queue work, upload their batch, and wait for nothing but the end of a step."""
        assert len(self.steps) > 4
        for step in self.steps[-2:]:
            calls = Counter(line if line.startswith("wait") else line.split()[0] for line in step)
            others = {call: count for call, count in calls.items() if call not in DEVICE_WORK}
            assert others == {"upload": 3, "wait event": 1}


@dataclass
class Run:
    result: dict | None
    stdout: str
    stderr: str
    traces: list[Trace]

    @property
    def trace(self):
        return self.traces[0]


class NullGpu:
    def __init__(self, folder):
        self.cli = Command(folder)

    def __call__(self, *arguments, ranks=1, exits=0, env=None, env_of_last=None, audits=False):
        """Runs a command on that many pretend H100s, and requires its exit code and that it broke no rule."""
        folder = self.cli.folder
        # Nothing computes, so no audit can pass.
        if not audits and arguments[0] != "probe":
            arguments = (*arguments, "--no-audit")
        (folder / "result.json").unlink(missing_ok=True)
        processes = []
        for rank, placement in enumerate(rank_variables(ranks)):
            # A command that is refused early makes no call.
            (folder / f"trace-{rank}").write_text("")
            variables = PRELOADED | {"NULL_CUDA_DEVICES": str(ranks), "NULL_CUDA_TRACE": f"trace-{rank}"}
            variables |= placement | (env or {}) | ((env_of_last or {}) if rank == ranks - 1 else {})
            processes.append(self.cli.start(*arguments, "--output", "result.json", env=variables))
        stdout, stderr = map("".join, zip(*(process.communicate(timeout=300) for process in processes), strict=True))
        assert [process.returncode for process in processes] == [exits] * ranks, stderr
        assert "[null] FAULT" not in stderr and "frame #" not in stderr, stderr
        result = self.cli.read("result.json") if (folder / "result.json").exists() else None
        return Run(result, stdout, stderr, [Trace((folder / f"trace-{rank}").read_text()) for rank in range(ranks)])

    def plan(self, *options, ranks=1):
        return self.cli.json("plan", "--accelerator", "h100", "--devices", ranks, "--no-audit", *options)

    def train(self, *options, ranks=1, **variables):
        """A brief `throughput`, which must hold all that the null runtime can show of a sound run."""
        run = self("throughput", "--accelerator", "h100", *BRIEF, *options, ranks=ranks, **variables)
        assert run.result["status"] == "complete"
        planned = self.plan(*options, ranks=ranks)["memory"]
        tensors = planned["peak_bytes"] - planned["runtime_bytes"]
        for trace in run.traces:
            trace.require_steady_steps()
            assert trace.collectives() == run.trace.collectives()
            # The plan allows half a GiB for cuBLAS's workspaces and the allocator's slack.
            assert trace.peak_reserved_bytes() <= tensors + GIB / 2
        return run
