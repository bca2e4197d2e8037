"""A page says nothing of where its files lay, or of the hosts that are not its subject."""

from cost_harness import cost_config, offer, price, result
from report_harness import Page, cost_report, learner, report, timed

MODEL = "/home/secret team/models/llama-ft"
PRIVATE = {
    "workload": {"model": {"name": MODEL, "layers": 2}, "data": {"kind": "file", "name": "secret/tokens"}},
    "environment": {"host": "node-17", "variables": {"PYTORCH_TUNABLEOP_FILENAME": "/mnt/secret/tuned.csv"}},
    "warnings": ["secret/tokens has 3 samples", f"{MODEL}: config.json has no use for 2", "node-17 ran at 9 tokens/s."],
}


def test_no_folder_and_no_host(cli):
    folder = cli.folder / "secret"
    folder.mkdir()
    cli.write("secret/rate.json", result(model={"name": MODEL}, warnings=["/mnt/secret/a.npy has 3 samples"]))
    contents = {
        "h.json": learner("h", **PRIVATE),
        "m.json": learner("m", **PRIVATE),
        "speed.json": timed("h", 1000, **PRIVATE),
        "failed.json": timed("m", 1, status="failed", status_reason="cannot write '/mnt/my secret/ck': it is full"),
        "log.csv": "step,loss\n1,2\n1,2\n2,1\n",
        "probe.json": {"schema": "accelbench.probe/1"},
        "plan.json": {"schema": "accelbench.plan/1", "model": MODEL, "accelerator": "h", "devices": 1, "fits": True},
    }
    files = [cli.write(f"secret/{name}", content) for name, content in contents.items()]
    files.append(cli.write("secret/verdict.json", cli.json("compare", *files[:2])))
    config = cost_config(offer(result=str(folder / "rate.json"), devices=2))
    files.append(cli.write("secret/cost.json", price(cli, config, "--convergence", *files[:2])))
    cli("report", *files, "--output", "r.html", "--markdown", "r.md")
    for name in ("r.html", "r.md"):
        text = (cli.folder / name).read_text()
        assert [word for word in ("secret", "node-17", "/mnt", "/home", cli.folder.name) if word in text] == []
        for kept in ("llama-ft at 2048", "tuned.csv", "tokens has 3", "a.npy has 3", "a host ran at 9 tokens/s."):
            assert kept in text
    assert ["Host", "node-17"] in report(cli, [timed("h", 1000, **PRIVATE)], "--hosts").rows["environments"]


def test_base_names_that_collide_get_the_folder_that_differs(cli):
    names = ["secret/h/out/run.json", "secret/m/out/run.json", "secret/x/run.json", "secret/y/other.json"]
    for name in names:
        (cli.folder / name).parent.mkdir(parents=True)
        cli.write(name, timed("a", 1000))
    page = Page(cli("report", *names, "--output", "-").stdout)
    assert [row[0] for row in page.rows["files"]] == ["h/out/run.json", "m/out/run.json", "x/run.json", "other.json"]
    page = Page(cli("report", *names[:2], "--output", "-").stdout)
    assert [row[0] for row in page.rows["files"]] == ["h/…/run.json", "m/…/run.json"]


def test_only_a_straggler_among_hosts_is_named(cli):
    def hosts_shown(hosts, *options, slower_by=0.5):
        ranks = [{"rank": rank, "host": host, "step_time_s": 1} for rank, host in enumerate(hosts)]
        rates = {"ranks": ranks, "straggler": {"rank": 1, "slower_by": slower_by}}
        text = report(cli, [timed("a", 1000, rates=rates)], *options).text["step"]
        return [host for host in hosts if host in text]

    assert hosts_shown(["node-1", "node-2"]) == ["node-2"]
    assert hosts_shown(["node-1", "node-1"]) == []
    assert hosts_shown(["node-1", "node-2"], slower_by=None) == []
    assert hosts_shown(["node-1", "node-2"], "--hosts") == ["node-1", "node-2"]


def test_the_users_own_names_are_not_taken_for_paths(cli):
    page = report(cli, [cost_report("aws/p5.metal")], "--title", "Q3 /infra/gpus")
    assert "Choose aws/p5.metal" in page.verdict and "Q3 /infra/gpus" in page.text["top"]
