"""Running the jobs in jobs/, with `accelbench record` and without."""

import subprocess
import sys
from pathlib import Path

import pytest

JOBS = Path(__file__).parent / "jobs"


def command(script, *words, ranks=1):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    return [sys.executable, *(torchrun if ranks > 1 else []), str(JOBS / script), *words]


def record(cli, job, *options, name="result.json", **run):
    cli("record", "--output", name, *options, "--", *job, **run)
    return cli.read(name)


def assert_as_logged(result, log):
    assert result["status"] == "complete", result["status_reason"]
    assert len(log["losses"]) == 12
    assert result["loss_trajectory"] == pytest.approx(log["losses"], rel=0, abs=1e-5)
    assert result["grad_norm_trajectory"] == pytest.approx(log["norms"], rel=0, abs=1e-5)
    assert result["audit"]["verdict"] == "pass"


def assert_unchanged(cli, job):
    """The last run was recorded. Its losses, norms, final weights and random state are those of a plain one."""
    recorded = cli.read("log.json")
    (cli.folder / "log.json").unlink()
    subprocess.run(job, cwd=cli.folder, check=True, capture_output=True)
    assert cli.read("log.json") == recorded


def timed_tokens(result):
    rates = result["throughput"]
    return round(rates["tokens_per_sec"] * sum(rates["step_times_s"]))


def outcomes(comparison):
    return {check["name"]: check["outcome"] for check in comparison["checks"]}
