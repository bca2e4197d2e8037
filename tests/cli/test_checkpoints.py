"""Checkpoints: exact resumption, damage, preemption, and replicas that drift apart."""

import json
import random
import resource
import shutil
import signal
import time

import pytest
from executable import ROOT
from harness import QUICK
from launchers import await_condition, await_line, finish, run_ranks, start_ranks
from safetensors.numpy import load_file

JOB = ["convergence", *QUICK, "--global-batch", 6, "--steps", 12, "--eval-every", 4, "--threads", 1]
KEPT = ["--checkpoint-dir", "kept", "--checkpoint-every", 4, "--resume"]
CURVES = ["loss_trajectory", "grad_norm_trajectory", "eval", "fingerprint"]


def curves(result):
    return [result[key] for key in CURVES]


def kept(cli):
    return sorted(path.name for path in (cli.folder / "kept").glob("step-*"))


def drop_the_last(cli):
    assert kept(cli) == ["step-000000008", "step-000000012"]
    shutil.rmtree(cli.folder / "kept" / "step-000000012")


def test_twenty_kills_change_no_bit(cli):
    job = [*JOB, "--steps", 400, "--eval-every", 50, "--parallel", "fsdp"]
    saving = [*job, *KEPT, "--checkpoint-every", 2]
    draw, folder, cut_off_saves = random.Random(0), cli.folder / "kept", 0
    for kill in range(20):
        ranks = start_ranks(cli, saving, saving)
        if kill % 5 != 4:
            await_line(ranks[0], "saved ")
        time.sleep(draw.uniform(0, 0.3 if kill % 5 == 4 else 0.03))
        if kill % 5 in (0, 2):
            await_condition(lambda: any(folder.glob("*.partial/.*.part")), pause=0)
        for process in draw.sample(ranks, 2):
            process.kill()
        assert finish(ranks)[0] == [-signal.SIGKILL] * 2
        cut_off_saves += any(folder.glob("*.partial"))
    result = run_ranks(cli, 2, *job, *KEPT, "--checkpoint-every", 100)
    assert cut_off_saves > 0 and result["execution"]["resumed_from_step"] >= 32 and not result["warnings"]
    assert curves(result) == curves(run_ranks(cli, 2, *job))
    assert kept(cli)[1:] == ["step-000000400"]


@pytest.mark.parametrize("options", [["--lora-rank", 4], ["--precision", "bf16-pure"], ["--parallel", "hsdp"]])
def test_a_signal_to_one_rank_saves_all_and_the_run_continues_exactly(cli, options):
    job = [*JOB, "--steps", 150, "--eval-every", 50, *options]
    saving = [*job, *KEPT, "--checkpoint-every", 1000]
    ranks = start_ranks(cli, saving, saving)
    await_line(ranks[0], "step 1/")
    ranks[1].terminate()
    assert finish(ranks)[0] == [128 + signal.SIGTERM] * 2
    stopped = cli.read("convergence_results.json")
    [save] = stopped["checkpoints"]["saves"]
    assert stopped["status"] == "interrupted" and save["step"] == len(stopped["loss_trajectory"])
    result = run_ranks(cli, 2, *saving)
    assert result["execution"]["resumed_from_step"] == save["step"] and result["checkpoints"]["restore_seconds"] > 0
    assert curves(result) == curves(run_ranks(cli, 2, *job))


@pytest.mark.parametrize(
    ("before", "after"), [((3, "fsdp"), (1, "auto")), ((1, "auto"), (2, "fsdp")), ((2, "ddp"), (3, "fsdp"))]
)
def test_another_number_of_ranks_continues(cli, before, after):
    job = [*JOB, *KEPT, "--precision", "fp32"]
    whole = run_ranks(cli, before[0], *job, "--parallel", before[1])
    drop_the_last(cli)
    result = run_ranks(cli, after[0], *job, "--parallel", after[1])
    assert result["execution"]["resumed_from_step"] == 8 and "not bit for bit" in result["warnings"][0]
    assert result["loss_trajectory"] == pytest.approx(whole["loss_trajectory"], rel=0, abs=1e-5)


def test_shards_are_safetensors_that_hold_each_value_once(cli):
    result = run_ranks(cli, 2, *JOB, *KEPT, "--parallel", "ddp", "--save-model", "model")
    pieces = {}
    for path in (cli.folder / "kept" / "step-000000012").glob("*.safetensors"):
        pieces |= load_file(path)
    assert sum(values.nbytes for values in pieces.values()) == result["checkpoints"]["saves"][-1]["bytes"]
    weights = load_file(cli.folder / "model" / "model.safetensors")
    for name, values in pieces.items():
        kind, first, tensor = name.split("/")
        assert (weights[tensor].ravel()[int(first) :][: values.size] == values).all() == (kind == "weight")


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def change_a_loss(path):
    manifest = json.loads(path.read_text())
    manifest["loss_trajectory"][3] += 0.5
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("shard*", flip_a_bit),
        ("shard*", lambda path: path.unlink()),
        ("shard*", lambda path: path.write_bytes(b"")),
        ("manifest.json", change_a_loss),
        ("manifest.json", lambda path: path.write_text("{")),
    ],
)
def test_a_damaged_checkpoint_is_set_aside(cli, pattern, damage):
    whole = cli.json(*JOB, *KEPT)
    damage(next((cli.folder / "kept" / "step-000000012").glob(pattern)))
    result = cli.json(*JOB, *KEPT)
    assert result["execution"]["resumed_from_step"] == 8 and "step 12 is damaged" in result["warnings"][0]
    assert curves(result) == curves(whole) and "step-000000012.damaged" in kept(cli)


def test_a_file_that_cannot_be_read_is_not_taken_for_damage(cli):
    cli(*JOB, *KEPT)
    shard = next((cli.folder / "kept" / "step-000000012").glob("shard*"))
    shard.unlink()
    shard.symlink_to(shard.name)
    assert "cannot read" in cli.refusal(*JOB, *KEPT) and kept(cli) == ["step-000000008", "step-000000012"]


def test_a_manifest_saved_by_an_editor_still_opens(cli):
    cli(*JOB, *KEPT)
    path = cli.folder / "kept" / "step-000000012" / "manifest.json"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert cli.json(*JOB, *KEPT)["execution"]["resumed_from_step"] == 12


def test_the_first_format_still_opens(cli):
    sample = ROOT / "tests" / "formats" / "checkpoint-1"
    shutil.copytree(sample / "step-000000002", cli.folder / "kept" / "step-000000002")
    result = cli.json("convergence", "--config", sample / "job.json", "--model", sample / "config.json", *KEPT)
    expected = json.loads((sample / "losses.json").read_text())
    assert result["execution"]["resumed_from_step"] == 2
    assert result["loss_trajectory"] == pytest.approx(expected, rel=0, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([*KEPT, "--lr", 1e-3], "workload.optimiser.lr"),
        ([*KEPT, "--lora-rank", 4], "workload.lora"),
        ([*KEPT, "--precision", "fp32"], "precision"),
        ([*KEPT, "--attention", "math"], "attention"),
        ([*KEPT, "--batch-size", 2], "none would run on this set-up, which differs in batch_size"),
        (KEPT[:2], "add --resume"),
        (["--resume"], "needs --checkpoint-dir"),
    ],
)
def test_another_run_is_refused_and_nothing_is_lost(cli, options, cause):
    cli(*JOB, *KEPT)
    before = sorted(cli.folder.rglob("*"))
    assert cause in cli.refusal(*JOB, *options) and sorted(cli.folder.rglob("*")) == before


def test_other_kernels_may_not_continue_a_run(cli):
    portable = {"ACCELBENCH_CPU_ISA": "baseline"}
    if cli.json(*JOB, *KEPT)["execution"]["kernel_set"] == "baseline":
        pytest.skip("this CPU runs only one set of kernels")
    drop_the_last(cli)
    assert "kernel_set" in cli.refusal(*JOB, *KEPT, env=portable)
    assert "variables.ONEDNN_MAX_CPU_ISA" in cli.refusal(*JOB, *KEPT, env={"ONEDNN_MAX_CPU_ISA": "SSE41"})


def test_a_throughput_run_continues_only_if_it_can_still_be_timed(cli):
    job = ["throughput", *QUICK, "--threads", 1, "--warmup", 2, "--steps", 5, "--replicates", 2, *KEPT]
    cli(*job)
    before = sorted(cli.folder.rglob("*")), cli.read("throughput_results.json")
    assert "nothing to time" in cli.refusal(*job)
    assert (sorted(cli.folder.rglob("*")), cli.read("throughput_results.json")) == before
    flip_a_bit(next((cli.folder / "kept" / "step-000000012").glob("shard*")))
    result = cli.json(*job, "--trace", "trace.json")
    assert result["execution"]["resumed_from_step"] == 8
    assert "step 9" in {event["name"] for event in cli.read("trace.json")["traceEvents"]}
    assert (result["throughput"]["warmup_steps"], len(result["throughput"]["step_times_s"])) == (2, 2)


def test_nodes_must_share_the_folder(cli):
    codes, errors = finish(start_ranks(cli, [*JOB, *KEPT], [*JOB, *KEPT, "--checkpoint-dir", "local"]))
    assert codes == [2, 2] and "rank 1 does not see" in errors


def test_a_save_that_fails_keeps_the_last_checkpoint(cli):
    cli(*JOB, *KEPT)
    drop_the_last(cli)
    limit = (500_000, 500_000)
    result = cli.json(*JOB, *KEPT, exits=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    assert result["status"] == "failed" and "cannot write" in result["status_reason"]
    assert kept(cli) == ["step-000000008"]


def test_the_disk_is_checked_first(cli):
    (cli.folder / "kept").mkdir()
    small_disk = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=3m none kept && exec "$@"',
        "sh",
    ]
    if finish([cli.start("--version", launcher=small_disk)])[0] != [0]:
        pytest.skip("this user may not mount a file system")
    message = cli(*JOB, *KEPT, launcher=small_disk, exits=3).stderr
    assert "kept until the next is whole" in message and "step 1/" not in message


@pytest.mark.parametrize(
    ("ranks", "options", "named"), [(3, [], [2]), (4, ["--parallel", "hsdp", "--shard-size", 2], [0, 2])]
)
def test_a_replica_that_drifts_is_named_and_the_run_restored(cli, ranks, options, named):
    job = [*JOB, "--global-batch", 12, "--parity-every", 1, *options]
    healthy = run_ranks(cli, ranks, *job)
    assert healthy["parity"] == {"checks": 12, "failures": []}
    result = run_ranks(cli, ranks, *job, *KEPT, "--inject-fault", "replica-drift")
    assert result["parity"]["failures"] == [{"step": 7, "ranks": named, "restored_step": 4}]
    assert curves(result) == curves(healthy)


def test_drift_with_no_checkpoint_fails_the_run(cli):
    result = run_ranks(cli, 3, *JOB, "--parity-every", 1, "--inject-fault", "replica-drift", exits=3)
    assert result["status"] == "failed" and "rank 2 disagrees" in result["status_reason"]


def test_a_parity_check_that_could_not_fail_is_refused(cli):
    assert "no replicas" in cli.refusal(*JOB, "--parity-every", 5)
