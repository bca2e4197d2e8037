"""`run`, on accelbench's own workloads."""

import json

from suite_harness import column, perf_rows


def test_the_smoke_suite_leaves_results_that_compare(cli):
    cli("run", "--tags", "smoke:accelerator=cpu:threads=1", "--output-dir", "results")
    rows = perf_rows(cli, "results/perf.csv")
    assert [row["training_precision"] for row in rows] == ["fp32", "bf16"] * 2
    files = [f"results/{row['model']}_results.json" for row in rows]
    for row, file in zip(rows, files, strict=True):
        result = cli.read(file)
        figures = result["throughput"] if result["kind"] == "throughput" else result
        assert float(row["performance"]) == figures[row["metric"]]
    assert cli.json("compare", *files[:2])["speed_ratio"] > 0
    assert cli.json("compare", "--strict", *files[2:])["verdict"] == "pass"


def test_a_workload_that_diverges_or_is_refused_is_a_failure(cli):
    entry = {"name": "w", "workload": "convergence", "args": "--accelerator cpu --seq-len 16 --steps 20 --threads 1"}
    cli.write("models.json", [entry])
    cli("run")
    cli("run", "--tags", "w:lr=1e30", exits=1)
    assert "exited with 2" in cli("run", "--tags", "w:data=absent.npy", exits=3).stdout
    assert column(cli, "status") == ["SUCCESS", "FAILURE", "FAILURE"]
    assert column(cli, "performance")[1:] == ["", ""]
    assert not (cli.folder / "w_results.json").exists()


def test_a_run_on_the_cpu_does_not_pass_for_one_on_a_gpu(cli):
    args = "--accelerator cpu --seq-len 16 --steps 2 --threads 1"
    cli.write("models.json", [{"name": "w", "workload": "throughput", "args": args}])
    cli.write("base.csv", "model,performance,metric,gpu_architecture\nw,1,tokens_per_sec_per_accelerator,gfx942")
    assert "ran on gfx942, and this run on the CPU" in cli("run", "--baseline", "base.csv", exits=2).stdout


def gate(cli, *options, exits=0, baseline="good/perf.csv"):
    (run,) = cli.json("run", "--baseline", baseline, *options, exits=exits)["runs"]
    return run["figures"][0]


def small_entry(cli, workload, **config):
    cli.write("job.json", {"accelerator": "cpu", "seq_len": 16, "steps": 20, "threads": 1, **config})
    cli.write("models.json", [{"name": "w", "workload": workload, "args": "--config job.json"}])


def test_a_convergence_entry_gets_the_verdict_of_compare(cli):
    small_entry(cli, "convergence")
    cli("run", "--output-dir", "good")
    cli.write("good/base.csv", (cli.folder / "good/perf.csv").read_text())
    figure = gate(cli, "--output-dir", "good", baseline="good/base.csv")
    assert figure["gate"] == "pass" and figure["baseline_result"].endswith("good/w_results.json.bak1")

    figure = gate(cli, "--tags", "w:inject-fault=no-rope", "--max-regression", "50%", exits=1)
    reason = cli.json("compare", "good/w_results.json", "w_results.json", exits=1)["reason"]
    assert (figure["gate"], figure["performance"]) == ("regression", None) and reason in figure["note"]
    assert "no successful row" in cli.refusal("run", "--baseline", "perf.csv", "--output-dir", "other")

    # The final losses are equal, and the curves are not.
    earlier = cli.read("good/w_results.json")
    earlier["loss_trajectory"][1:10] = [3 * loss for loss in earlier["loss_trajectory"][1:10]]
    cli.write("good/w_results.json", earlier)
    figure = gate(cli, exits=1)
    assert (figure["gate"], figure["relative_change"]) == ("regression", 0)
    assert column(cli, "status") == ["FAILURE", "FAILURE"]

    for path in cli.folder.glob("good/w_results.json*"):
        path.unlink()
    table = cli("run", "--baseline", "good/perf.csv", exits=4).stdout
    assert "INCONCLUSIVE" in table and "keep w_results.json beside the baseline" in table


def test_a_throughput_entry_regresses_only_beyond_its_noise(cli):
    small_entry(cli, "throughput")
    cli("run")
    (cli.folder / "good").mkdir()
    measured = cli.read("w_results.json")

    def timed(name, rate, spread):
        rates = [rate * (1 - spread), rate, rate * (1 + spread)]
        figures = {"tokens_per_sec_per_accelerator": rate, "step_times_s": [16 / r for r in rates for _ in range(20)]}
        figures |= {"replicates": {"tokens_per_sec_per_accelerator": rates}, "cpu_wait_share": 0}
        cli.write(name, {**measured, "throughput": {**measured["throughput"], **figures}})

    # With --resume, the result that is written here is judged, and nothing is timed.
    cli.write("good/perf.csv", "model,performance,metric\nw,1000,tokens_per_sec_per_accelerator\n")
    for rate, spread, verdict, exits in [
        (990, 0.001, "pass", 0),
        (800, 0.001, "regression", 1),
        (900, 0.3, "inconclusive", 4),
    ]:
        timed("good/w_results.json", 1000, spread)
        timed("w_results.json", rate, spread)
        assert gate(cli, "--resume", exits=exits)["gate"] == verdict

    small_entry(cli, "throughput", inject_fault="no-rope")
    assert "injected fault no-rope" in cli("run", "--resume", exits=1).stdout
    assert (column(cli, "status")[-1], column(cli, "performance")[-1]) == ("FAILURE", "")


def test_resume_runs_a_workload_again_when_its_data_or_model_changed(cli):
    def write_data(token):
        cli.write("data.jsonl", json.dumps({"input_ids": [token, *range(15)]}))

    small_entry(cli, "convergence", steps=1, data="data.jsonl", model="made")
    cli("convergence", "--accelerator", "cpu", "--threads", 1, "--seq-len", 16, "--steps", 0, "--save-model", "made")
    write_data(1)
    cli("run")
    write_data(1)
    assert "done earlier" in cli("run", "--resume").stderr
    write_data(2)
    assert "data.jsonl has changed" in cli("run", "--resume").stderr
    cli.write("made/config.json", {**cli.read("made/config.json"), "rms_norm_eps": 0.01})
    assert "made/config.json has changed" in cli("run", "--resume").stderr
    assert len(set(column(cli, "performance"))) == 3
