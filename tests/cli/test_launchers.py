"""How ranks start, find each other, and end when one of them is lost."""

import os
import signal
import socket
import subprocess

import psutil
import pytest
from harness import QUICK, strict_json
from launchers import await_condition, await_line, finish, mpirun, rank_variables, ranks_in, start_ranks, torchrun

JOB = ["convergence", *QUICK, "--steps", 4, "--global-batch", 6, "--precision", "fp32", "--threads", 1]
ENDLESS = [*JOB, "--steps", 1_000_000]


def assert_trained_as_one_rank(cli, result, *options):
    assert result["execution"]["ranks"] == 2
    assert result["loss_trajectory"] == pytest.approx(cli.json(*JOB, *options)["loss_trajectory"], rel=0, abs=1e-4)


@pytest.mark.parametrize("launcher", [torchrun, lambda ranks: mpirun(ranks, "mpich")], ids=["torchrun", "mpich"])
def test_a_script_of_two_commands_needs_no_flag(cli, launcher):
    script = ["sh", "-c", '"$@" --output first.json && "$@" --output second.json; exit $?', "sh"]
    cli(*JOB, launcher=[*launcher(2), *script])
    assert_trained_as_one_rank(cli, cli.read("second.json"))


def test_srun_variables(cli):
    step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_TASKS_PER_NODE": "2", "SLURM_JOB_ID": str(os.getpid())}
    codes, errors = finish([cli.start(*JOB, env={**step, "SLURM_PROCID": n, "SLURM_LOCALID": n}) for n in "01"])
    assert codes == [0, 0], errors
    assert_trained_as_one_rank(cli, cli.read("convergence_results.json"))


def test_two_jobs_on_one_node_do_not_collide(cli):
    inherited = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500"}
    jobs = [cli.start(*JOB, "--seed", n, "--output", f"{n}.json", launcher=mpirun(2), env=inherited) for n in (1, 2)]
    codes, errors = finish(jobs)
    assert codes == [0, 0], errors
    for seed in (1, 2):
        assert_trained_as_one_rank(cli, cli.read(f"{seed}.json"), "--seed", seed)


@pytest.fixture
def two_nodes():
    """Two network namespaces with one link between them, and nothing else."""
    names = [f"accelbench-{os.getpid()}-{node}" for node in range(2)]
    commands = [f"netns add {name}" for name in names]
    commands.append(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
    for node, name in enumerate(names):
        commands += [f"-n {name} address add 192.168.7.{node + 1}/24 dev wire"]
        commands += [f"-n {name} link set {link} up" for link in ["wire", "lo"]]
    try:
        if any(subprocess.run(f"ip {command}", shell=True).returncode for command in commands):
            pytest.skip("this user may not create network namespaces")
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run(f"ip netns delete {name}", shell=True)


def test_two_nodes_shard_within_and_replicate_across(cli, two_nodes):
    job = [*JOB, "--global-batch", 8, "--parallel", "hsdp"]
    shared = {"WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2", "MASTER_ADDR": "first-node", "MASTER_PORT": "29500"}
    places = [{**shared, "RANK": str(rank), "LOCAL_RANK": str(rank % 2)} for rank in range(4)]
    # On Debian, a node's own name leads to its loopback.
    for node, address in zip(two_nodes, ["127.0.1.1", "192.168.7.1"], strict=True):
        hosts = cli.write(address, f"{address} first-node\n")
        node += ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    codes, errors = finish([cli.start(*job, launcher=two_nodes[n // 2], env=env) for n, env in enumerate(places)])
    assert codes == [0] * 4, errors
    result = cli.read("convergence_results.json")
    assert result["execution"]["shard_size"] == 2
    assert result["loss_trajectory"] == pytest.approx(cli.json(*job)["loss_trajectory"], rel=0, abs=1e-4)


@pytest.mark.parametrize("address", ["127.0.0.1", "localhost"])
def test_ranks_listen_only_at_the_address_that_they_were_given(cli, address):
    try:
        socket.gethostbyname(address)
    except socket.gaierror:
        pytest.skip("this root has no hosts file that names localhost")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": address, "MASTER_PORT": str(port)}
    ranks = [cli.start(*ENDLESS, env={**shared, "RANK": rank}) for rank in "01"]
    try:
        await_line(ranks[0], "step 1/")
        sockets = [found for rank in ranks for found in psutil.Process(rank.pid).net_connections("tcp")]
    finally:
        ranks[0].terminate()
    assert finish(ranks)[0] == [128 + signal.SIGTERM] * 2
    listening = [found.laddr for found in sockets if found.status == psutil.CONN_LISTEN]
    assert ("127.0.0.1", port) in listening and {place.ip for place in listening} == {"127.0.0.1"}


def test_several_nodes_need_an_address(cli):
    place = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}
    assert "MASTER_ADDR and MASTER_PORT are not set" in cli.refusal(*JOB, env=place)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (["--seed", 7], "ranks 0 and 1 have different jobs: seed (42 against 7)"),
        (["--parallel", "fsdp"], "different jobs: parallel"),
        (["--attention", "math"], "different jobs: attention"),
        (["--data", "missing.npy"], "rank 1 on "),
        (["--lr", "fast"], "--lr is 'fast'"),
    ],
)
def test_one_ranks_mistake_stops_all_before_training(cli, other, message):
    codes, errors = finish(start_ranks(cli, JOB, [*JOB, *other]))
    assert codes == [2, 2] and errors.count(message) == 1 and "step 1/" not in errors


@pytest.mark.parametrize("job", [JOB, ["probe", *QUICK]], ids=["convergence", "probe"])
def test_ranks_must_share_the_variables_that_change_their_numbers(cli, job):
    first, second = rank_variables(2)
    codes, errors = finish([cli.start(*job, env=env) for env in (first, {**second, "ATEN_CPU_CAPABILITY": "default"})])
    assert codes == [2, 2] and "different jobs: variables.ATEN_CPU_CAPABILITY" in errors


def test_a_rank_that_never_starts(cli):
    alone = {"RANK": "0", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "ACCELBENCH_JOB_ID": str(cli.folder)}
    assert "only 1 of 2 ranks" in cli(*JOB, "--timeout", 1, env=alone, exits=3).stderr


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("victim", [0, 2])
def test_the_others_end_themselves_and_name_the_lost_rank(cli, victim, fate):
    ranks = start_ranks(cli, *[[*ENDLESS, "--parallel", "fsdp", "--timeout", 4]] * 3)
    await_line(ranks[0], "step 1/")
    lost = ranks.pop(victim)
    lost.send_signal(fate)
    try:
        codes, errors = finish(ranks)
    finally:
        lost.kill()
        lost.communicate()
    assert codes == [3, 3] and errors.count(f"lost rank {victim}") == 2, errors
    if victim != 0:
        result = cli.read("convergence_results.json")
        assert result["status"] == "failed" and "rank 2" in result["status_reason"] and result["loss_trajectory"]


def test_a_death_is_reported_without_waiting_for_a_step_or_for_heartbeats(cli):
    """Open MPI 5 sends SIGTERM, and kills the others half a second after a death. Heartbeats would take longer, and
    would show themselves by naming the stopped rank too."""
    job = [*ENDLESS, "--output", "-"]
    ranks = start_ranks(cli, job, job, job)
    try:
        await_line(ranks[0], "step 1/")
        ranks[2].send_signal(signal.SIGSTOP)
        ranks[1].kill()
        ranks[0].terminate()
        printed, errors = ranks[0].communicate(timeout=120)
    finally:
        for rank in ranks:
            rank.kill()
        finish(ranks[1:])
    result = strict_json(printed)
    assert result["status"] == "failed" and result["loss_trajectory"] and ranks[0].returncode == 3
    assert result["status_reason"] == f"lost rank 1 on {socket.gethostname()}, which died"
    assert errors.count(f"error: {result['status_reason']}") == 1


def test_a_rank_that_is_stuck_still_writes_its_result(cli):
    os.mkfifo(cli.folder / "unread.jsonl")
    job = [*JOB, "--save-data", "unread.jsonl", "--save-model", "model"]
    ranks = start_ranks(cli, job, job)
    # Rank 0 goes on from the model to a pipe that nobody opens.
    await_condition((cli.folder / "model/config.json").exists)
    ranks[1].kill()
    try:
        await_condition(lambda: (cli.folder / "convergence_results.json").exists() or ranks[0].poll() is not None)
    finally:
        ranks[0].kill()
    assert "lost rank 1" in finish(ranks)[1]
    result = cli.read("convergence_results.json")
    assert result["status"] == "failed" and len(result["loss_trajectory"]) == 4


def test_a_rank_that_hangs_but_lives_is_named_and_ends_too(cli):
    os.mkfifo(cli.folder / "never.jsonl")
    job = [*JOB, "--timeout", 3]
    codes, errors = finish(start_ranks(cli, job, [*job, "--data", "never.jsonl"]))
    assert codes == [3, 3] and "rank 1 on " in errors and "hangs" in errors


@pytest.mark.parametrize(("victim", "fate"), [(1, signal.SIGKILL), (1, signal.SIGSTOP), ("mpirun", signal.SIGKILL)])
def test_no_process_is_left_under_mpirun(cli, victim, fate):
    with cli.start(*ENDLESS, "--timeout", 3, launcher=mpirun(2)) as launcher:
        await_line(launcher, "step 1/")
        os.kill({**ranks_in(cli.folder), "mpirun": launcher.pid}[victim], fate)
        launcher.communicate(timeout=120)
    assert launcher.returncode != 0
    await_condition(lambda: not ranks_in(cli.folder), pause=0.1)


def test_ranks_that_diverge_stop_together(cli):
    result = cli.json(*JOB, "--steps", 10, "--inject-fault", "late-nan", launcher=mpirun(2), exits=1)
    assert result["status"] == "diverged" and len(result["loss_trajectory"]) == 10
