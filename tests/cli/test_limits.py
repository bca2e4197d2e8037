"""Past each limit comes a refusal that names it, and wide files below them are read. Both under caps."""

import os
import resource
from pathlib import Path

import pytest
from executable import EXECUTABLE
from large_files import LLAMA, offers, safetensors

MIB, GIB = 2**20, 2**30
IS_SANITIZED = b"__asan_init" in Path(EXECUTABLE).read_bytes()
PERF = "model,performance,metric"
TRAIN = ["convergence", "--accelerator", "cpu", "--seq-len", "4", "--steps", "0", "--threads", "1"]


def caps(memory=GIB // 2):
    """Options that cap a command's heap and CPU time. Quadratic work on these files would take many minutes."""

    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (300 if IS_SANITIZED else 30,) * 2)
        if not IS_SANITIZED:  # the sanitizer reserves terabytes
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    return {"preexec_fn": apply}


def write_sparse(path, start, size):
    path.write_bytes(start)
    os.truncate(path, size)


def keys(count):
    return dict.fromkeys(map(str, range(count)), 0)


def entry(**fields):
    return {"name": "a", "scripts": "run.sh", **fields}


def accelerators(count):
    return {"accelerators": [{"name": f"a{i}", "memory_gib": 1} for i in range(count)]}


def settings(count):
    return "".join(f':::MLLOG {{"key": "opt_{i}", "value": 1}}\n' for i in range(count))


def platforms(count):
    listed = [{"accelerator": f"a{i}"} for i in range(count)]
    return {"schema": "accelbench.compare/1", "verdict": "pass", "reason": "", "platforms": listed}


COMPARE = ["compare", "file", "file"]
PLAN = ["plan", "--accelerator", "h100", "--model", "file"]
DISCOVER = ["discover", "--models", "file"]
BASELINE = ["run", "--models", "builtin", "--tags", "smoke", "--dry-run", "--baseline", "file"]
WIDEST = {"hidden_size": 2**20, "intermediate_size": 2**20, "num_hidden_layers": 4096}

PAST_A_LIMIT = {
    "depth of nesting is past the limit of 100": (PLAN, lambda: '/*"*/' + "[" * 10**6),
    "nesting is past the limit of 100": (COMPARE, lambda: '{"log_history":' + "[" * 101),
    "keys in an object is past the limit of 4,096": (PLAN, lambda: keys(4097)),
    "length of a key is past the limit of 1.0 KiB": (PLAN, lambda: {"k" * 1025: 1}),
    "length of a line is past the limit of 16.0 MiB": (COMPARE, lambda: "step,loss\n1," + "1" * 16 * MIB),
    "columns is past the limit of 100,000": (COMPARE, lambda: "x," * 100_000 + "step,loss\n"),
    "settings is past the limit of 4,096": (COMPARE, lambda: settings(4097)),
    "columns is past the limit of 1,000": (BASELINE, lambda: ",".join([PERF, *keys(998)])),
    "column's name is past the limit of 1.0 KiB": (BASELINE, lambda: f"{PERF},{'c' * 1025}"),
    "offers is past the limit of 1,000": (["cost", "--config", "file"], lambda: offers(1001)),
    "platforms is past the limit of 1,000": (["cost", "--convergence", "file"], lambda: platforms(1001)),
    "accelerators is past the limit of 1,000": (["plan", "--hardware", "file"], lambda: accelerators(1001)),
    "keys in its sweep is past the limit of 32": (DISCOVER, lambda: [entry(sweep=keys(33))]),
    "points in its sweep is past the limit of 10,000": (DISCOVER, lambda: [entry(sweep={"n": [*range(10_001)]})]),
    "runs is past the limit of 100,000": (
        DISCOVER,
        lambda: [entry(name=f"e{i}", log_error_pattern_scan=False, sweep={"n": [*range(10_000)]}) for i in range(11)],
    ),
    "parameters is past the limit of 100,000,000,000,000": (PLAN, lambda: LLAMA | WIDEST),
}


@pytest.mark.parametrize("message", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(cli, message):
    command, content = PAST_A_LIMIT[message]
    cli.write("file", content())
    assert message in cli.refusal(*command, **caps())


@pytest.mark.parametrize(
    ("key", "most"),
    [
        *WIDEST.items(),
        ("vocab_size", 2**24),
        ("num_attention_heads", 4096),
        ("num_key_value_heads", 4096),
        ("head_dim", 4096),
        ("num_local_experts", 1024),
        ("sliding_window", 2**30),
    ],
)
def test_a_dimension_past_its_limit_is_refused(cli, key, most):
    cli.write("file", LLAMA | {"model_type": "mixtral", key: most + 1})
    message = cli.refusal(*PLAN, **caps())
    assert f"{key} is {most + 1}" in message and f"to {most}" in message


@pytest.mark.parametrize(
    ("command", "start", "most", "named"),
    [
        (PLAN, b"{", GIB, "1.0 GiB"),
        (COMPARE, b"step,loss\n", 64 * GIB, "64.0 GiB"),
        (["report", "file"], b"step,loss\n", 64 * GIB, "64.0 GiB"),
        (COMPARE, b"\xff\xfe", 4 * GIB, "4.0 GiB"),
        (BASELINE, PERF.encode(), 256 * MIB, "256.0 MiB"),
    ],
)
def test_a_file_past_its_size_is_refused_unread(cli, command, start, most, named):
    write_sparse(cli.folder / "file", start, most + 1)
    assert f"is past the limit of {named}" in cli.refusal(*command, **caps())


def test_an_endless_pipe_is_refused(cli):
    os.symlink("/dev/zero", cli.folder / "file")
    assert "size of a pipe is past the limit of 1.0 GiB" in cli.refusal("report", "file", **caps(2 * GIB))


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b'{"input_ids": [1', "length of line 1 is past the limit of 256.0 MiB"),
        (b"\x93NUMPY\2\0" + (MIB + 1).to_bytes(4, "little"), "header is past the limit of 1.0 MiB"),
    ],
    ids=["jsonl", "npy"],
)
def test_a_token_file_past_a_limit_is_refused(cli, start, message):
    write_sparse(cli.folder / "tokens", start, 100 * GIB)
    assert message in cli.refusal(*TRAIN, "--data", "tokens", **caps(GIB))


def test_weights_past_a_limit_are_refused(cli):
    cli.write("config.json", LLAMA)
    cli.write("model.safetensors.index.json", {"weight_map": keys(10**6 + 1)})
    assert "past the limit of 1,000,000" in cli.refusal(*TRAIN, "--model", ".", **caps(GIB))
    write_sparse(cli.folder / "model.safetensors", (10**8 + 1).to_bytes(8, "little"), GIB)
    assert "header is past the limit of 95.4 MiB" in cli.refusal(*TRAIN, "--model", ".", **caps(GIB))


def test_a_token_file_of_any_size_is_read_only_as_far_as_the_run_needs(cli):
    header = b"{'descr': '<u2', 'fortran_order': False, 'shape': (50000000000,)}"
    write_sparse(cli.folder / "tokens", b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header, 100 * GIB)
    assert cli.json(*TRAIN, "--data", "tokens", **caps(GIB))["workload"]["data"]["kind"] == "file"


def test_weights_with_very_many_tensors_are_read(cli):
    cli.write("config.json", LLAMA)
    cli.write("model.safetensors", safetensors(unused=200_000))
    assert "no use for 200000 of the tensors" in cli(*TRAIN, "--model", ".", **caps(GIB)).stderr


def test_a_model_of_405b_parameters_is_planned(cli):
    shape = {"hidden_size": 16384, "intermediate_size": 53248, "num_hidden_layers": 126, "vocab_size": 128256}
    cli.write("file", LLAMA | shape | {"num_attention_heads": 128, "num_key_value_heads": 8})
    assert cli.json(*PLAN, **caps())["parameters"] == 405_853_388_800


def points_in(cli, text):
    return cli.json("compare", "--final-loss-only", cli.write("a", text), cli.write("b", text), **caps())["points"]


def test_a_table_with_very_many_labels_and_rows_is_read(cli):
    text = "step,loss" + ",run" * 99_998 + "\n" + "".join(f"{step},2\n" for step in range(200_000))
    assert points_in(cli, text) == 200_000


def test_a_line_with_very_many_fields_is_read(cli):
    assert points_in(cli, "step: 1 loss: 2 " + "loss:" * 10**6 + "\n") == 1


def test_a_sweep_at_its_limit_is_listed(cli):
    cli.write("file", [entry(sweep={"n": [*range(10_000)]})])
    assert len(cli.json(*DISCOVER, **caps())["runs"]) == 10_000


def test_a_script_with_very_many_namesake_rows_meets_its_baseline(cli):
    cli.write("rows.csv", f"{PERF},size\n" + "".join(f"m,{size + 1},tps,{size}\n" for size in range(20_000)))
    cli.write("run.sh", "cp rows.csv out.csv")
    cli.write("models.json", [entry(multiple_results="out.csv")])
    cli("run", "--tags", "a", "--output-dir", "first", **caps())
    [run] = cli.json("run", "--tags", "a", "--baseline", "first/perf.csv", **caps())["runs"]
    assert [figure["baseline"] for figure in run["figures"]] == [*range(1, 20_001)]


def test_a_scripts_log_with_one_very_long_line_is_read(cli):
    cli.write("text", "performance: FAILED benign " * 500_000 + "\nperformance: 7 tps\n")
    cli.write("run.sh", "cat text")
    cli.write("models.json", [entry(log_error_benign_patterns=["benign"])])
    assert cli.json("run", "--tags", "a", **caps())["runs"][0]["figures"][0]["performance"] == 7
