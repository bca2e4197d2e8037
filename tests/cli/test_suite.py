"""`discover` and `run`, on scripts."""

import json
import signal
from html.parser import HTMLParser
from pathlib import Path

import pytest
from suite_harness import column, perf_rows, script_entry, wait_until

MAD_HEADER = (
    "model,n_gpus,nnodes,gpus_per_node,training_precision,pipeline,args,tags,docker_file,base_docker,docker_sha,"
    "docker_image,git_commit,machine_name,deployment_type,launcher,gpu_architecture,performance,metric,"
    "relative_change,status,build_duration,test_duration,dataname,data_provider_type,data_size,"
    "data_download_duration,build_number,additional_docker_run_options,started_at,gate"
)
GOOD = "echo performance: 12.5 tokens_per_second"


def names(cli, *arguments):
    return [run["name"] for run in cli.json("discover", *arguments)["runs"]]


def test_the_built_in_set_serves_when_there_is_no_file(cli):
    tags = {tag for run in cli.json("discover")["runs"] for tag in run["tags"]}
    assert tags == {"smoke", "h100-vs-mi300x", "lora", "scaling", "serving"}
    assert [run["n_gpus"] for run in cli.json("discover", "--tags", "scaling")["runs"]] == [1, 2, 4, 8]
    assert [run["name"] for run in cli.json("run", "--dry-run")["runs"]] == names(cli, "--tags", "smoke")
    assert "--precision fp8" in cli("run", "--dry-run", "--tags", "h100-vs-mi300x").stdout
    assert not list(cli.folder.iterdir())


def test_tags_select_any_of_them_once(cli):
    entries = [{"name": "a", "scripts": "a.sh", "tags": ["x", "y"]}, {"name": "b", "scripts": "b.sh", "tags": "y, z"}]
    cli.write("models.json", json.dumps(entries, indent=1).replace("\n", "\r\n").encode("utf-16"))
    (cli.folder / "scripts/team").mkdir(parents=True)
    cli.write(
        "scripts/team/models.json", json.dumps([{"name": "c", "scripts": "c.sh", "tags": ["z"]}]).encode("utf-8-sig")
    )
    assert names(cli) == names(cli, "--tags", "x", "y", "z") == ["a", "b", "team/c"]
    assert names(cli, "--tags", "z,a") == names(cli, "--tags", "z", "--tags", "a") == ["b", "team/c", "a"]
    assert names(cli, "--tags", "team/z") == names(cli, "--tags", "team/all") == ["team/c"]
    assert "Did you mean 'team/c'" in cli.refusal("run", "--tags", "a", "tean/c")


def test_sweeps_multiply_and_overrides_pin_them(cli):
    sweep = {"batch_size": [1, 2], "precision": ["bf16", "fp32"], "ranks": [2]}
    cli.write("models.json", [{"name": "w", "workload": "throughput", "args": "--steps 3", "sweep": sweep}])
    assert len(names(cli)) == 4
    assert names(cli, "--tags", "w_batch-size-2_fp32_ranks-2") == ["w_batch-size-2_fp32_ranks-2"]
    (run,) = cli.json("run", "--dry-run", "--tags", r"w:batch-size=4:precision=fp8:ranks=3:tune:data=a\,b\:c")["runs"]
    assert (run["name"], run["n_gpus"]) == ("w_batch-size-4_fp8_ranks-3", 3)
    assert " ".join(run["command"][4:]) == "--steps 3 --tune --data a,b:c --batch-size 4 --precision fp8"
    assert "Did you mean '--seq-len'" in cli.refusal("run", "--tags", "w:seqlen=8")


@pytest.mark.parametrize(
    "change, message",
    [
        ({"name": None}, "name is null: it is required"),
        ({"name": "good"}, "also named 'good'"),
        ({"sweeps": {}}, "Did you mean 'sweep'"),
        ({"sweep": {"a": []}}, "at least one value"),
        ({"args": "--a 'b"}, "quote is never closed"),
        ({"n_gpus": "0"}, "n_gpus"),
        ({"n_gpus": None}, "n_gpus is null"),
        ({"timeout": "soon"}, "timeout"),
        ({"workload": "throughput"}, "not both"),
        ({"workload": "throughput", "precision": "fp8"}, "put an option in `args`"),
        ({"scripts": "absent.sh"}, "there is no script"),
        ({"better": {"loss": "less"}}, "higher or lower"),
        ({"multiple_results": "../../perf.csv"}, "which the suite needs"),
    ],
)
def test_a_bad_entry_is_refused_before_anything_runs(cli, change, message):
    cli.write("models.json", [script_entry(cli, "good", GOOD), {**script_entry(cli, "bad", GOOD), **change}])
    assert message in cli.refusal("run")
    assert sorted(path.name for path in cli.folder.iterdir()) == ["models.json", "scripts"]


@pytest.mark.parametrize(
    "args, message",
    [
        ("--model llama2-70", "Did you mean 'llama2-70b'"),
        ("--precision=bf61", "--precision is 'bf61'"),
        ("--seq-len abc", "--seq-len is 'abc'"),
        ("--steps -1", "--steps is '-1'"),
        ("--lora-rank 8 --lora-targets q_proj kv --tune", "'kv' is not"),
        ("--global-batch 3", "on 2 ranks"),
        ("--config absent.json", "absent.json"),
        ("--seq-len", "needs a value"),
        ("--tune 8", "'8' is not an option"),
    ],
)
def test_a_workloads_values_are_checked_before_anything_runs(cli, args, message):
    cli.write("models.json", [{"name": "w", "workload": "throughput", "args": args, "n_gpus": 2}])
    refusal = cli.refusal("run", "--dry-run")
    assert "w: " in refusal and message in refusal


def test_a_workload_may_name_the_model_that_an_earlier_one_saves(cli):
    saves = {"name": "a", "workload": "convergence", "args": "--save-model made"}
    cli.write("models.json", [saves, {"name": "b", "workload": "throughput", "args": "--model ./made"}])
    assert len(cli.json("run", "--dry-run")["runs"]) == 2
    assert "./made" in cli.refusal("run", "--dry-run", "--tags", "b")


def test_a_script_gets_its_arguments_and_variables_with_no_shell(cli):
    body = f'printf "[%s]" "$@" $MAD_MODEL_NAME $MAD_RUNTIME_NGPUS $KEY; echo >/dev/stderr; {GOOD}'
    keys = {"args": "'a b' $(id) ; *", "n_gpus": "2", "tags": ["x", "y"], "env_vars": {"KEY": "secret"}}
    cli.write("models.json", [script_entry(cli, "team/m", body, **keys)])
    printed = "[a b][$(id)][;][*][--size][7][team/m][2][secret]"
    assert printed in cli("run", "--tags", "x:size=7", "--live-output", env={"HF_TOKEN": "secret"}).stderr
    assert printed in (cli.folder / "team_m.log").read_text()
    assert (cli.folder / "perf.csv").read_text().splitlines()[0] == MAD_HEADER
    (row,) = perf_rows(cli)
    expected = {"model": "team/m", "performance": "12.5", "metric": "tokens_per_second", "tags": "x,y", "n_gpus": "2"}
    assert row.items() >= {**expected, "status": "SUCCESS"}.items()
    environment = (cli.folder / "team_m_env.csv").read_text()
    assert environment.startswith("sep=|\n") and "Kernel|Linux" in environment and "secret" not in environment


def test_failures_are_rows_and_the_suite_goes_on(cli):
    cases = {
        "exited with 4": f"{GOOD}; exit 4",
        "signal 9": f"{GOOD}; kill -9 $$",
        "HIP out of memory": f"{GOOD}; echo HIP out of memory",
        "10,450.84": "echo performance: 10,450.84 tokens",
        "no line": "true",
    }
    entries = [script_entry(cli, f"bad{i}", body) for i, body in enumerate(cases.values())]
    entries.append(script_entry(cli, "ok", f"echo 0 FAILED; {GOOD}", log_error_benign_patterns=["0 FAILED"]))
    cli.write("models.json", entries)
    runs = cli.json("run", exits=3)["runs"]
    assert all(reason in run["reason"] for reason, run in zip(cases, runs[:-1], strict=True))
    assert column(cli, "status") == ["FAILURE"] * 5 + ["SUCCESS"]
    assert column(cli, "performance") == [""] * 5 + ["12.5"]


def test_multiple_results_become_rows_and_are_never_stale(cli):
    entry = script_entry(cli, "m", f"{GOOD}; cp ../../given.csv $MAD_OUTPUT_CSV; true", multiple_results="out.csv")
    cli.write("models.json", [entry])
    given = cli.write("given.csv", 'metric; model;performance;tp\r\nms;"a ""b""";1,5;8\r\nms;c;;4\r\n'.encode("utf-16"))
    cli("run", exits=3)
    found = [(row["model"], row["performance"], row["tp"], row["status"]) for row in perf_rows(cli)]
    assert found == [('m_a "b"', "1.5", "8", "SUCCESS"), ("m_c", "", "4", "FAILURE")]
    given.write_text("model,metric,performance\na,rate,10,450.84\n")
    assert "4 cells under 3 columns" in cli("run", exits=3).stdout
    given.unlink()
    for folder in (entry["scripts"], "scripts"):
        cli.write(f"{folder}/out.csv", "model,performance,metric\nold,1,rate\n")
    assert "did not write" in cli("run", exits=3).stdout


def test_names_stay_text(cli):
    class Page(HTMLParser):
        tags, texts = set(), []

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.texts.append(data)

    hostile = ['=HYPERLINK("x","y")', "<script>alert('&amp;')</script>", "../../up", "@a;=b"]
    body = "echo 'performance: -2 <img/src=x>'"
    cli.write("models.json", [script_entry(cli, name, body) for name in hostile])
    cli("run", "--output-dir", "out")
    rows = perf_rows(cli, "out/perf.csv")
    assert [row["model"] for row in rows] == ["'" + hostile[0], hostile[1], hostile[2], "'" + hostile[3]]
    assert {row["performance"] for row in rows} == {"-2"}
    assert len(list(cli.folder.glob("out/*.log"))) == 4
    page = Page()
    page.feed((cli.folder / "out/perf.html").read_text())
    assert not page.tags & {"script", "img"} and set(page.texts) >= {*hostile, "<img/src=x>"}
    cli("run", "--baseline", "out/perf.csv")


def test_rows_join_an_older_table_by_column_name(cli):
    cli.write("models.json", [script_entry(cli, "m", GOOD)])
    older = "status, model, performance, metric, note\r\nSUCCESS,old,3,rate,kept"
    cli.write("perf.csv", older)
    cli("run")
    cli("run")
    assert column(cli, "performance") == ["3", "12.5", "12.5"] and column(cli, "note") == ["kept", "", ""]
    assert [path.read_bytes() for path in cli.folder.glob("perf.csv.bak*")] == [older.encode()]
    cli.write("perf.csv", "something,else\n")
    assert "needs a header" in cli.refusal("run")
    assert (cli.folder / "perf.csv").read_text() == "something,else\n"


def test_several_writers_lose_no_row(cli):
    body = 'printf "model,performance,metric,c$2\\nr,$2,rate,x\\n" > $MAD_OUTPUT_CSV'
    cli.write("models.json", [script_entry(cli, "m", body, multiple_results="o.csv", sweep={"n": list(range(6))})])
    for writer in [cli.start("run") for _ in range(3)]:
        writer.communicate()
        assert writer.returncode == 0
    found = sorted((row["model"], row["performance"]) for row in perf_rows(cli))
    assert found == sorted([(f"m_n-{n}_r", str(n)) for n in range(6)] * 3)
    assert (cli.folder / "perf.html").read_text().count(">Success<") == 18


@pytest.mark.parametrize("ending", ["timeout", "exit", signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(cli, ending):
    deaf = "trap '' TERM;" if ending == "timeout" else ""
    body = f"""(setsid sleep 1000 & echo $! > ids); {deaf} sleep 1000 & echo $! $$ >> ids; mv ids ../../ids
        {"" if ending == "exit" else "wait"}"""
    cli.write("models.json", [script_entry(cli, "m", body, timeout=2 if ending == "timeout" else 1000)])
    suite = cli.start("run")
    wait_until((cli.folder / "ids").exists)
    if isinstance(ending, signal.Signals):
        suite.send_signal(ending)
    stdout, _ = suite.communicate()
    assert suite.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}.get(ending, 3)
    assert ("timed out after 2 s" in stdout) == (ending == "timeout")
    processes = [Path("/proc", number) for number in (cli.folder / "ids").read_text().split()]
    if ending == signal.SIGKILL:
        wait_until(lambda: not any(map(Path.exists, processes)))
    assert len(processes) == 3 and not any(map(Path.exists, processes))


def test_resume_takes_no_figure_from_the_suite_before_the_interrupted_one(cli):
    first = script_entry(cli, "first", f"rm ../../hang && sleep 1000; {GOOD}")
    cli.write("models.json", [first, script_entry(cli, "second", GOOD)])
    cli("run")
    hang = cli.write("hang", "")
    suite = cli.start("run")
    wait_until(lambda: not hang.exists())
    suite.terminate()
    assert "interrupted" in suite.communicate()[0] and suite.returncode == 143
    cli("run", "--resume")
    assert column(cli, "model") == ["first", "second", "first", "first", "second"]


def test_a_count_of_devices_may_be_saved_as_a_double(cli):
    entry = script_entry(cli, "m", "true")
    cli.write("models.json", [entry | {"n_gpus": 2.0}])
    assert cli.json("discover")["runs"][0]["n_gpus"] == 2
    cli.write("models.json", [entry | {"n_gpus": 1.5}])
    assert "n_gpus" in cli.refusal("discover")
