"""`run`, on accelbench's own workloads."""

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
