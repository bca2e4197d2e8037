"""Starting several ranks from a test: with real launchers, or one process at a time."""

import contextlib
import json
import os
import random
import shutil
import sys
import time
import uuid
from pathlib import Path

import pytest
from executable import EXECUTABLE


def mpirun(ranks, flavour="openmpi"):
    program = shutil.which(f"mpirun.{flavour}") or pytest.skip(f"mpirun.{flavour} is not installed")
    extra = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"] if flavour == "openmpi" else []
    return [program, *extra, "-np", str(ranks)]


def torchrun(ranks):
    # As --standalone, but by address: a bare root may not resolve "localhost".
    alone = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return [sys.executable, "-m", "torch.distributed.run", *alone, f"--nproc-per-node={ranks}", "--no-python"]


def rank_variables(count):
    """What a launcher would tell each rank of one node."""
    shared = {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count), "ACCELBENCH_JOB_ID": uuid.uuid4().hex}
    return [{**shared, "RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(count)]


def start_ranks(cli, *arguments_by_rank):
    """One process for each list of arguments, with no launcher to end them."""
    ranks = zip(arguments_by_rank, rank_variables(len(arguments_by_rank)), strict=True)
    return [cli.start(*arguments, env=variables) for arguments, variables in ranks]


def finish(processes):
    """The exit codes, and all that was printed on stderr."""
    errors = [process.communicate(timeout=120)[1] for process in processes]
    assert not any("frame #" in text for text in errors)
    return [process.returncode for process in processes], "".join(errors)


def run_ranks(cli, count, *arguments, exits=0):
    codes, errors = finish(start_ranks(cli, *[[*arguments, "--output", "ranks.json"]] * count))
    assert codes == [exits] * count, errors
    return cli.read("ranks.json")


def await_line(process, text):
    assert any(text in line for line in process.stderr)


def await_condition(condition, pause=0.001):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


def ranks_in(folder):
    """The process of each rank that Open MPI has running in that folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, KeyError):
            if (process / "cwd").samefile(folder) and (process / "exe").samefile(EXECUTABLE):
                variables = dict(item.partition(b"=")[::2] for item in (process / "environ").read_bytes().split(b"\0"))
                found[int(variables[b"OMPI_COMM_WORLD_RANK"])] = int(process.name)
    return found


def write_uneven_tokens(cli, samples=96):
    """Lengths and masks differ, and every sixth sample has no target at all."""
    draw, lines = random.Random(0), []
    for index in range(samples):
        ids = [draw.randrange(30) for _ in range(draw.randint(8, 32))]
        prompt = len(ids) if index % 6 == 1 else draw.randrange(len(ids) - 2)
        lines.append(json.dumps({"input_ids": ids, "labels": [-100] * prompt + ids[prompt:]}))
    return cli.write("tokens.jsonl", os.linesep.join(lines))
