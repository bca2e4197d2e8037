"""`throughput`, `convergence`, `doctor` and `probe`, as commands."""

import csv
import math
import re
import resource
import signal
import statistics

import pytest
from executable import ROOT
from formats import lost_keys
from harness import QUICK, SPYING
from launchers import finish

SHORT = ["convergence", *QUICK, "--steps", 5]


def test_throughput_figures_agree_with_each_other(cli):
    table = cli("throughput", *QUICK, "--batch-size", 2).stdout
    result = cli.read("throughput_results.json")
    rates = result["throughput"]
    assert (result["schema"], result["kind"], result["status"]) == ("accelbench.result/1", "throughput", "complete")
    assert lost_keys("throughput.json", result) == []
    assert len(result["loss_trajectory"]) == 160 and len(rates["step_times_s"]) == 150
    replicates = rates["replicates"]["tokens_per_sec_per_accelerator"]
    assert rates["tokens_per_sec"] == statistics.median(replicates) == pytest.approx(64 * rates["samples_per_sec"])
    # A replicate's clock runs around its steps' clocks.
    assert 50 * 128 / replicates[0] >= sum(rates["step_times_s"][:50])
    flops = cli.json("plan", *QUICK)["flops_per_token"]["causal"]
    assert rates["model_tflops_per_accelerator"] == pytest.approx(flops * rates["tokens_per_sec"] / 1e12)
    assert rates["mfu"] is None and result["memory"]["peak_bytes"] > 0
    assert sum(rates["phase_shares"].values()) == pytest.approx(1)
    assert "tokens/s" in table
    assert cli.json("compare", "throughput_results.json", cli.write("copy.json", result))["speed_ratio"] == 1
    interval = rates["interval"]["tokens_per_sec_per_accelerator"]
    assert interval["low"] * interval["high"] == pytest.approx(rates["tokens_per_sec"] ** 2)


def test_it_can_be_an_entry_in_mad(cli):
    printed = cli("throughput", *QUICK, "--steps", 2, "--mad-csv", "mad.csv").stdout
    [(figure, metric)] = re.findall(r"performance: (\S+) (\w+)", printed)
    first = next(csv.DictReader((cli.folder / "mad.csv").read_text().splitlines()))
    assert (first["performance"], first["metric"]) == (figure, metric)
    assert float(figure) == pytest.approx(cli.read("throughput_results.json")["throughput"]["tokens_per_sec"], rel=1e-3)


def test_a_diverged_run_gets_no_speed(cli):
    result = cli.json("throughput", *QUICK, "--steps", 10, "--inject-fault", "late-nan", exits=1)
    assert (result["status"], result["throughput"], result["grad_norm_trajectory"][-1]) == ("diverged", None, None)


def test_weights_and_batches_depend_on_the_seed_alone(cli):
    def saved(name, *options, env=None):
        cli("convergence", *QUICK, "--steps", 0, "--save-model", name, *options, env=env)
        cli(*SHORT, "--save-data", f"{name}.npy", *options, env=env)
        return [(cli.folder / path).read_bytes() for path in [f"{name}/model.safetensors", f"{name}.npy"]]

    usual = saved("a", "--threads", 1)
    assert saved("b", "--threads", 3, env={"ACCELBENCH_CPU_ISA": "baseline"}) == usual
    assert saved("c", "--kernels", "reference", "--precision", "fp32") == usual
    assert all(other != same for other, same in zip(saved("d", "--seed", 1), usual, strict=True))


def test_a_global_batch_is_one_workload_however_it_is_split(cli):
    whole, split = (cli.json(*SHORT, "--precision", "fp32", "--global-batch", 4, "--batch-size", n) for n in (4, 1))
    assert whole["workload"]["digest"] == split["workload"]["digest"]
    assert whole["grad_norm_trajectory"] == pytest.approx(split["grad_norm_trajectory"], rel=1e-5)


@pytest.mark.parametrize("isa", ["amx", "avx512_bf16", "avx512", "avx2"])
@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_each_instruction_set_trains_as_the_portable_one(cli, isa, precision):
    job = [*SHORT, "--precision", precision, "--lr-warmup", 0]
    with cli.start(*job, "--output", "forced.json", env={"ACCELBENCH_CPU_ISA": isa}) as process:
        if "this CPU runs only" in process.communicate()[1]:
            pytest.skip(f"this CPU cannot run {isa}")
    cli(*job, "--output", "portable.json", env={"ACCELBENCH_CPU_ISA": "baseline"})
    assert cli.read("forced.json")["execution"]["kernel_set"] == isa
    checks = {
        check["name"]: check["outcome"] for check in cli.json("compare", "portable.json", "forced.json")["checks"]
    }
    assert checks["Fingerprint"] == checks["Trajectory"] == "pass"


def test_deterministic_reruns_are_bit_identical(cli):
    first, second = (cli.json(*SHORT, "--deterministic") for _ in range(2))
    assert all(first[key] == second[key] for key in ["loss_trajectory", "grad_norm_trajectory", "fingerprint"])
    assert first["execution"]["deterministic"]


@pytest.mark.parametrize("options", [[], ["--deterministic"]])
def test_deterministic_reaches_libtorch(cli, options):
    """A CPU's reruns are identical with or without it."""
    settings = re.findall(r"LibTorch: (\w+) algorithms", cli(*SHORT, *options, env=SPYING).stderr)
    assert set(settings) == {"deterministic" if options else "any"}


def test_the_old_scripts_flags_and_recipe(cli):
    legacy = ["--config", ROOT / "configs/legacy-convergence.json", "--output-json", "old.json"]
    assert "rounds away" in cli("convergence", *QUICK, *legacy).stderr
    assert cli.read("old.json")["mean_loss"] == pytest.approx(math.log(512), rel=0.01)
    copy = cli.write("copy.json", {"loss_trajectory": cli.read("old.json")["loss_trajectory"]})
    cli("compare", "old.json", copy, exits=4)


def test_the_quadratic_attention_is_loud_and_recorded(cli):
    result = cli.json(*SHORT, "--attention", "math")
    assert result["execution"]["attention"] == "math" and any("attention" in text for text in result["warnings"])


def test_a_gpu_that_cannot_be_used_is_not_replaced_by_the_cpu(cli):
    script = 'mount -t tmpfs none /dev && touch /dev/nvidiactl && exec "$@"'
    with_driver = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if finish([cli.start("--version", launcher=with_driver)])[0] != [0]:
        pytest.skip("this user may not mount a file system")
    message = cli.refusal("convergence", "--seq-len", 64, "--steps", 1, launcher=with_driver)
    assert "NVIDIA's driver" in message and "--accelerator cpu" in message and not list(cli.folder.iterdir())
    assert cli.json(*SHORT, launcher=with_driver)["accelerator"] == "cpu"


def test_only_allowed_variables_are_recorded(cli):
    result = cli.json(*SHORT, env={"OMP_NUM_THREADS": "1", "HF_TOKEN": "secret", "NCCL_TOKEN": "secret"})
    assert result["environment"]["variables"]["OMP_NUM_THREADS"] == "1" and "secret" not in str(result)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--accelerator", "mi300x"], "mi300x"),
        (["--accelerator", "cpu", "--model-size", "70B", "--batch-size", 4096], "does not fit"),
        ([*QUICK, "--graph"], "needs a GPU"),
        (["--accelerator", "cpu", "--precision", "fp8", "--seq-len", 30], "divisible by 16"),
        ([*QUICK, "--output", "no/such/folder.json"], "no/such"),
    ],
)
def test_what_cannot_be_had_is_refused_before_training(cli, options, cause):
    message = cli.refusal("throughput", *options)
    assert cause in message and "step 1/" not in message


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_there_is(cli, stop):
    earlier = cli.write("convergence_results.json", "earlier")
    with cli.start("convergence", *QUICK, "--steps", 1_000_000) as process:
        assert any("step 1/" in line for line in process.stderr)
        assert not earlier.exists()
        process.send_signal(stop)
        process.communicate()
    assert process.returncode == 128 + stop
    result = cli.read("convergence_results.json")
    assert result["status"] == "interrupted" and result["loss_trajectory"]
    assert (cli.folder / "convergence_results.json.bak1").read_text() == "earlier"


def test_a_result_that_cannot_be_written_is_printed(cli):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert '"loss_trajectory"' in cli(*SHORT, exits=3, preexec_fn=limit_files).stderr
    assert not list(cli.folder.iterdir())


def test_doctor_checks_every_kernel(cli):
    assert "22 of 22 kernels pass the audit" in cli("doctor", "--output", "doctor.json").stdout
    assert lost_keys("doctor.json", cli.read("doctor.json")) == []


def test_probe_measures_products_attention_and_memory(cli):
    found = cli.json("probe", *QUICK)
    assert lost_keys("probe.json", found) == []
    qkv = found["products"][0]
    assert qkv["size"] == "64 x 64 x 128" and qkv["share_of_datasheet"] is None
    assert qkv["tflops"] * 1e12 * qkv["seconds"] == pytest.approx(2 * 64 * 64 * 128)
    sizes = [row["size"] for row in found["products"][2:10:2]]
    assert sizes == ["64 x 64 x 64", "64 x 64 x 384", "64 x 192 x 64", "64 x 64 x 512"]
    assert all(row["seconds"] > 0 for row in [found["attention"][1], found["memory"][0]])
