"""`record` on a PyTorch job that trains on the null runtime's GPU."""

import subprocess
import sys
from collections import Counter

from null_runtime import PRELOADED

# Each step starts with an upload of a size that nothing else has.
START_OF_STEP = "upload 4104"
JOB = """
import sys, torch
from torch import nn
blocks = [nn.Sequential(nn.Linear(32, 32, bias=False), nn.SiLU()) for _ in range(3)]
model = nn.Sequential(nn.Linear(19, 32, bias=False), *blocks).cuda()
optimiser = torch.optim.AdamW(model.parameters(), fused=True)
batch = torch.zeros(54, 19).pin_memory()
for step in range(14):
    model(batch.cuda(non_blocking=True)).sum().backward()
    if step % 2:
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimiser.step()
    optimiser.zero_grad()
"""


def blocking_calls(trace):
    """Of the steps after the warm-up, but the last, which ends the job."""
    steps = trace.read_text().split(f"{START_OF_STEP}\n")[1:]
    assert len(steps) == 14
    lines = "".join(steps[2:-1]).splitlines()
    return Counter(line for line in lines if line.startswith("wait")), sum("download" in line for line in lines)


def test_a_timed_step_gains_one_download_and_no_wait(gpu):
    cli, job = gpu.cli, [sys.executable, "-c", JOB]
    subprocess.run(job, env=PRELOADED | {"NULL_CUDA_TRACE": cli.folder / "plain"}, check=True)
    cli("record", "--no-audit", "--", *job, env=PRELOADED | {"NULL_CUDA_TRACE": "recorded"})
    assert blocking_calls(cli.folder / "plain") == (Counter(), 0)
    assert blocking_calls(cli.folder / "recorded") == (Counter(), 11)
    result = cli.read("record_results.json")
    assert (result["accelerator"], result["status"], len(result["loss_trajectory"])) == ("h100", "complete", 14)
    assert (result["execution"]["device_init"], result["execution"]["dropout"]) == (False, False)
    assert result["memory"]["peak_bytes"] > 0 and result["devices"][0]["pci_address"]


def test_random_numbers_on_the_device_are_noticed_and_an_audit_fails_cleanly(gpu):
    script = JOB.replace("blocks = [", "torch.rand(1, device='cuda'); blocks = [nn.Dropout()] + [")
    gpu.cli("record", "--steps", 2, "--", sys.executable, "-c", script, env=PRELOADED, exits=1)
    result = gpu.cli.read("record_results.json")
    assert (result["execution"]["device_init"], result["execution"]["dropout"]) == (True, True)
    assert (result["status"], result["audit"]["verdict"]) == ("complete", "fail")
