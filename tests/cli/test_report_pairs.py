"""Which runs `report` compares with which, for learning and for speed."""

import pytest
from report_harness import LOSSES, Page, learner, report, timed


def script_file(accelerator, factor):
    return {"accelerator": accelerator, "loss_trajectory": [loss * factor for loss in LOSSES]}


def log_file(_, factor):
    return "step,loss\n" + "".join(f"{step},{loss * factor}\n" for step, loss in enumerate(LOSSES))


def our_file(accelerator, factor):
    return learner(accelerator, factor, workload={"digest": str(factor)})


def write_files(cli, files):
    for name, content in files.items():
        (cli.folder / name).parent.mkdir(exist_ok=True, parents=True)
        cli.write(name, content)
    return files


def page_of(cli, files):
    return Page(cli("report", *write_files(cli, files), "--output", "-").stdout)


def two_jobs(make, pattern, machines=("h", "m"), factors=(1, 2)):
    return {
        pattern.format(machine=machine, job=job): make(machine, factor)
        for machine in machines
        for job, factor in zip(("lora", "full"), factors, strict=True)
    }


@pytest.mark.parametrize(
    ("make", "pattern", "machines"),
    [
        (our_file, "{machine}/{job}.json", "hm"),
        (script_file, "{machine}/{job}.json", "hm"),
        (script_file, "{job}/{machine}.json", "hm"),
        (log_file, "{machine}/{job}.csv", "hm"),
        (log_file, "runs/{machine}/{job}/loss.csv", "hm"),
        (log_file, "{machine}-{job}.csv", "hm"),
        (log_file, "{job}_{machine}.csv", ["h100", "MI300X"]),
    ],
)
def test_two_jobs_on_two_machines(cli, make, pattern, machines):
    files = two_jobs(make, pattern, machines)
    assert page_of(cli, files).verdict == "All 2 convergence comparisons pass."
    slower = make(machines[1], 3) if make is not our_file else learner(machines[1], 3, workload={"digest": "2"})
    assert page_of(cli, files | {list(files)[-1]: slower}).verdict == "1 of 2 convergence comparisons fails."


def test_a_machine_is_not_paired_with_itself(cli):
    files = {
        f"{seed}/{name}.json": script_file(machine, factor)
        for seed in "12"
        for name, machine, factor in [("old", "h", 1), ("new", "m", 2)]
    }
    assert page_of(cli, files).verdict == "2 of 2 convergence comparisons fail."


@pytest.mark.parametrize(
    "names",
    ["1-old 1-new 2-old 2-new", "1/before 1/after 2/before 2/after", "1-a 2-a 1-b 2-b", "x/1/a x/2/a x/1/b x/2/b"],
)
def test_names_that_pair_in_two_ways_are_refused(cli, names):
    """By their first words, each side would be compared with itself, and pass."""
    files = {f"{name}.csv": log_file("", 2 if name.endswith(("new", "after", "b")) else 1) for name in names.split()}
    assert "do not say whether" in cli.refusal("report", *write_files(cli, files))


def test_the_page_says_when_only_the_order_chose_the_pairs(cli):
    caveat = "could be paired in another way"
    assert caveat in page_of(cli, two_jobs(log_file, "{machine}/{job}.csv")).text["top"]
    page = page_of(cli, {f"{side}/{job}.csv": log_file("", job) for job in (1, 2) for side in ("old", "new")})
    assert page.verdict == "All 2 convergence comparisons pass." and caveat not in page.text["top"]


def test_a_reference_without_a_partner_is_named(cli):
    files = two_jobs(log_file, "{machine}/{job}.csv")
    del files["m/full.csv"]
    page = page_of(cli, files)
    assert page.verdict == "m/lora.csv matches the losses of h/lora.csv; 1 run had no other run to be compared with."
    assert "same workload or name: full.csv" in page.text["top"]


def test_one_shared_name_excuses_no_candidate(cli):
    files = {"h/a.csv": log_file("", 1), "m/a.csv": log_file("", 1), "m/b.csv": log_file("", 2)}
    assert page_of(cli, files).verdict == "1 of 2 convergence comparisons fails."


def test_logs_pair_with_our_results_by_name(cli):
    files = two_jobs(our_file, "{machine}/{job}.json", "h") | two_jobs(log_file, "{machine}/{job}.csv", "m")
    assert page_of(cli, files).verdict == "All 2 convergence comparisons pass."


def test_an_injected_fault_has_no_speed(cli):
    faulty = timed("b", 1980, execution={"injected_fault": "zero-attention"})
    page = report(cli, [timed("a", 1000), faulty])
    assert page.verdict.startswith("A trains at 1,000") and "1,980" not in "".join(page.text.values())
    assert page.rows["throughput"][-1][1] == "injected fault"
    assert report(cli, [faulty]).verdict.startswith("A run with an injected fault has no speed")


@pytest.mark.parametrize(
    "contents",
    [
        [timed("a", 1000), timed("b", 2000, rates={"step_times_s": [1], "replicates": None})],
        [timed("a", 1000), timed("b", 1050, rates={"step_times_s": [0.8] * 30 + [1.2] * 30})],
        [
            timed(name, rate, day=day)
            for name in "ab"
            for day, rate in enumerate([1000, 1300, {"a": 900, "b": 1200}[name]], 1)
        ],
        [timed("a", 1000), timed("b", 1050)],
    ],
    ids=["one step", "drift within a run", "spread between runs", "intervals that overlap"],
)
def test_no_faster_machine_within_the_noise(cli, contents):
    page = report(cli, contents)
    assert "is not measurably faster or slower than A" in page.verdict and "Too close" in page.text["top"]


def test_alpha_and_a_models_name_do_not_bear_on_speed(cli):
    def workload(name, alpha, targets=("q_proj",)):
        return {"model": {"name": name, "layers": 2}, "lora": {"rank": 8, "alpha": alpha, "targets": targets}}

    contents = [timed("a", 1000, workload=workload("tiny", 8)), timed("b", 2000, workload=workload("copy", 32))]
    page = report(cli, [*contents, timed("a", 900, workload=workload("tiny", 8, ["v_proj"]))])
    assert page.verdict.startswith("B trains 2.00× as fast as A;")
    assert [page.text["throughput"].count(f"LoRA rank 8 on {target}") for target in ("q", "v")] == [1, 1]


@pytest.mark.parametrize("options", [[], ["--hosts"]])
def test_a_new_host_or_commit_is_no_event_in_a_trend(cli, options):
    environments = [{"host": f"n{day}", "commit": f"c{day}", "driver": str(day // 3)} for day in (1, 2, 3)]
    page = report(
        cli, [timed("a", 1000, day=day, environment=each) for day, each in enumerate(environments, 1)], *options
    )
    assert [row[2] for row in page.rows["trends"][1:]] == ["driver from 0 to 1"]
