"""`report`, on files written here so that the right answer is known, and its page in a browser."""

import json
import math
import os
import re
import select
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from executable import ROOT
from markdown_it import MarkdownIt

LOSSES = [1 + 5 * math.exp(-step / 15) for step in range(100)]
REFERENCE = ROOT / "configs" / "reference" / "convergence.json"
HOSTILE = "=1+1 <script>alert(1)</script> \"'&amp; {{verdict}} *a* `b` [c](d) | ![e](f) \\"


def run(kind, accelerator, day=1, workload=None, execution=None, environment=None, **fields):
    return {
        "schema": "accelbench.result/1",
        "kind": kind,
        "status": "complete",
        "accelerator": accelerator,
        "started_at": f"2026-03-{day:02}T09:00:00Z",
        "workload": {"model": {"name": "tiny", "layers": 2}, "seq_len": 2048, "digest": "d", **(workload or {})},
        "execution": {"precision": "bf16", "batch_size": 1, "ranks": 1, **(execution or {})},
        "environment": {"driver": "1", "libtorch": "2.13", **(environment or {})},
        "loss_trajectory": LOSSES,
        **fields,
    }


def learner(accelerator, factor=1, steps=range(100), **fields):
    losses = [loss * factor if step in steps else loss for step, loss in enumerate(LOSSES)]
    return run("convergence", accelerator, **{"loss_trajectory": losses, **fields})


def timed(accelerator, rate, spread=0.01, rates=None, **fields):
    throughput = {
        "tokens_per_sec_per_accelerator": rate,
        "samples_per_sec_per_accelerator": rate / 2048,
        "interval": {"tokens_per_sec_per_accelerator": {"low": rate * 0.9, "high": rate * 1.1}},
        "replicates": {"tokens_per_sec_per_accelerator": [rate * (1 - spread), rate, rate * (1 + spread)]},
        **(rates or {}),
    }
    return run("throughput", accelerator, throughput=throughput, **fields)


def quote(cheaper="b", **fields):
    def offer(name, total, **more):
        costs = {"total_cost": total, "breakdown": {"accelerators": total - 100, "migration": 100}}
        return {"name": name, "throughput": {"source": "measured"}, **costs, **more}

    saving = {"savings_usd": 2000, "break_even_volume": {"tokens": 5e7, "cheaper": "above"}}
    return {
        "schema": "accelbench.cost/1",
        "verdict": "recommended",
        "reason": f"{cheaper} is the cheapest",
        "recommended": cheaper,
        "baseline": "a",
        "offers": [offer("a", 8000), offer(cheaper, 6000, versus_baseline=saving)],
        **fields,
    }


def everything(name="b"):
    """Files that fill every section."""
    shares = {"data": 0.01, "forward": 0.3, "backward": 0.5, "optimiser": 0.04, "communication": 0.15}
    step = {"step_time_s": {"p50": 0.25, "p99": 0.5}, "phase_shares": shares, "mfu": 0.4}
    ranks = [{"rank": rank, "host": name, "step_time_s": 0.2 + rank / 10} for rank in range(2)]
    spread = {**step, "ranks": ranks, "straggler": {"rank": 1, "host": name, "slower_by": 0.5}}
    resources = {
        "memory": {"peak_bytes": 3 * 2**30, "model_state_bytes": 2**30},
        "telemetry": {"tokens_per_joule": 2.5, "mean_watts": 400, "limit_watts": 700},
        "checkpoints": {"saves": [{"step": 9, "seconds": s, "bytes": 2**20} for s in (1, 2, 9)], "restore_seconds": 4},
        "warnings": [name],
    }
    return [
        timed("a", 1000, rates=step, environment={"device_memory_bytes": 12 * 2**30}, **resources),
        timed("a", 800, rates=spread, execution={"ranks": 2, "parallel": "ddp"}),
        timed("a", 1300, execution={"batch_size": 4}),
        timed("a", 700, workload={"seq_len": 4096}),
        *[timed(name, 1500, day=day, environment={"driver": name}) for day in (1, 2)],
        timed(name, 1200, day=3, environment={"driver": "2"}),
        learner("a"),
        learner(name, 1.1, [40]),
        quote(name),
    ]


class Page(HTMLParser):
    """A page's tags, and the text and table rows of each section."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows, self.verdict = [], {"top": ""}, {}, ""
        self.section, self.within = "top", set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.within.add(tag)
        if tag == "section":
            self.section = dict(attributes)["id"]
            self.text[self.section], self.rows[self.section] = "", []
        elif tag == "tr" and "tbody" in self.within:
            self.rows[self.section].append([])
        elif tag == "td" and self.rows:
            self.rows[self.section][-1].append("")

    def handle_endtag(self, tag):
        self.within.discard(tag)

    def handle_data(self, data):
        self.text[self.section] += "" if "style" in self.within else data
        self.verdict += data if "h1" in self.within else ""
        if "td" in self.within:
            self.rows[self.section][-1][-1] += data.strip("\n")


def write_all(cli, contents):
    return [cli.write(f"{index}.json", content).name for index, content in enumerate(contents)]


def report(cli, contents, *options):
    return Page(cli("report", *write_all(cli, contents), *options, "--output", "-").stdout)


@pytest.mark.parametrize(
    ("candidate", "options", "claim"),
    [
        (learner("b", 1.01), [], "matches the losses of A"),
        (learner("b", 1.06), [], "does not learn the same as A"),
        (learner("b", 1.01), ["--threshold", "0.5%"], "does not learn the same as A"),
        (learner("b", 1.1, [40]), [], "ends near the loss of A but would not pass the strict checks"),
        (learner("b", 1.1, [40]), ["--strict"], "does not learn the same as A"),
        (learner("b", 1.1, [40]), ["--strict", "--loss-margin", "20%"], "matches the losses of A"),
        (learner("b", 1.2, [99]), ["--window", "1"], "does not learn the same as A"),
        (learner("b", math.nan, [7]), [], "does not learn the same as A"),
        (learner("b", workload={"digest": "other"}), [], "cannot be compared with A"),
        (learner("b", status="interrupted"), [], "cannot be compared with A"),
    ],
)
def test_the_verdict_is_that_of_compare(cli, candidate, options, claim):
    page = report(cli, [learner("a"), candidate], *options)
    assert page.verdict == f"B {claim}."
    compared = json.loads(cli.start("compare", "0.json", "1.json", *options, "--output", "-").communicate()[0])
    assert compared["reason"] in page.text["learning"]
    assert [[name, outcome.lower(), detail] for name, outcome, detail in page.rows["learning"]] == [
        list(check.values()) for check in compared["checks"]
    ]
    if compared["first_divergence"]:
        assert f"First divergence: step {compared['first_divergence']['step']}," in page.text["top"]


SLICE = {"model": {"name": "big", "layers": 4, "slice": True, "full_layers": 80}}
UNTESTED = "; learning was not tested."


@pytest.mark.parametrize(
    ("contents", "verdict"),
    [
        ([timed("a", 1000)], "A trains at 1,000 tokens/s per accelerator" + UNTESTED),
        ([timed("a", 1000), timed("b", 1250)], "B trains 1.25× as fast as A" + UNTESTED),
        ([timed("a", 1000), timed("b", 1050, 0.2)], "B is not measurably faster or slower than A" + UNTESTED),
        (
            [timed("a", 1000), timed("b", 2000, execution={"precision": "fp8"})],
            "B (fp8) trains 2.00× as fast as A (bf16)" + UNTESTED,
        ),
        (
            [timed("a", 1000), timed("b", 1250), learner("a"), learner("b"), quote()],
            "B matches the losses of A and trains 1.25× as fast; the cheapest offer is b, at $6,000.",
        ),
        (
            [timed("a", 1000), timed("c", 1250), learner("a"), learner("b")],
            "B matches the losses of A; C trains 1.25× as fast as A.",
        ),
        (
            [timed("a", 1000), timed("b", 1250), learner("a"), learner("b", 2), quote()],
            "B does not learn the same as A; no offer is recommended.",
        ),
        (
            [timed("a", 1000), timed("b", 3000), timed("b", 1100, day=2), timed("c", 1200)],
            "C trains 1.20× as fast as A" + UNTESTED,
        ),
        (
            [timed("a", 500), timed("a", 1000, execution={"batch_size": 4}), timed("b", 800)],
            "B (batch 1) trains 0.80× as fast as A (batch 4)" + UNTESTED,
        ),
        ([timed("a", 1000), timed("a", 900, day=2)], "A (1.json) trains 0.90× as fast as A (0.json)" + UNTESTED),
        ([quote(verdict="too_close")], "The cheapest offers are too close to call" + UNTESTED),
        ([learner("a"), learner("b"), learner("c", 2)], "1 of 2 comparisons of learning fails."),
        ([learner("a")], "Learning was not compared, for want of a second run."),
        ([learner("a", math.nan, [7])], "A diverged."),
        ([timed("a", 1000, status="interrupted")], "No throughput run finished" + UNTESTED),
        (
            [timed("a", rate, day=day) for day, rate in [(3, 950), (1, 1000), (2, 2000)]],
            "A, in its newest run, trains 0.95× as fast as on 2026-03-01" + UNTESTED,
        ),
    ],
)
def test_the_sentence_says_no_more_than_the_files(cli, contents, verdict):
    assert report(cli, contents).verdict == verdict


@pytest.mark.parametrize("workload", [{"seq_len": 64}, {"lora": {"rank": 8}}, SLICE])
def test_different_workloads_get_no_ratio(cli, workload):
    page = report(cli, [timed("a", 1000), timed("b", 2000, workload=workload)])
    assert "×" not in "".join(page.text.values()) and "one of 2 workloads" in page.text["top"]


def test_the_top_of_the_page_gives_the_doubts(cli):
    stated = quote()
    stated["offers"][1]["throughput"]["source"] = "stated"
    faulty = learner("b", execution={"injected_fault": "no-rope"})
    stated["assumed"] = [{"key": "h100_hourly_cost", "value": 4}, {"key": "offers[1].extras.contingency", "value": 0}]
    page = report(cli, [timed("a", 9, workload=SLICE), learner("a"), faulty, stated])
    assert page.verdict.endswith("at $6,000, on stated speeds.")
    for doubt in ("sliced to 4 of 80 layers", "--inject-fault", "speed of b is stated", "price is a default"):
        assert doubt in page.text["top"]
    assert page.rows["cost"][-2:] == [["The job", "h100_hourly_cost = 4", ""], ["b", "", "contingency"]]


def test_a_pass_vouches_only_for_its_precision(cli):
    fp8 = {"execution": {"precision": "fp8"}}
    checked, unchecked = [timed("a", 1000), timed("b", 700)], [timed("a", 1200, **fp8), timed("b", 2000, **fp8)]
    learners, opening = [learner("a"), learner("b")], "B matches the losses of A and trains "
    page = report(cli, learners + checked + unchecked)
    assert page.verdict == opening + "0.70× as fast." and "leaves out runs in fp8" in page.text["top"]
    doubt = ", using fp8, in which learning was not checked"
    assert report(cli, learners + unchecked).verdict == f"{opening}1.67× as fast{doubt}."
    assert report(cli, learners + unchecked[1:]).verdict.endswith(doubt + ".")
    behind_cost = {"verdict": "pass", "platforms": [{"accelerator": name, "precision": "bf16"} for name in "ab"]}
    assert doubt in report(cli, [*unchecked, quote(convergence=behind_cost)]).verdict


@pytest.mark.parametrize(
    ("key", "values", "name"),
    [
        ("shard_size", [2, 4, 8], "hsdp in groups of 4"),
        ("reduce_in", ["fp32", "fp32", "bf16"], "hsdp reducing in bf16"),
        ("kv_heads", ["grouped", "grouped", "repeated"], "repeated K/V heads"),
    ],
)
def test_a_sweep_is_not_a_trend(cli, key, values, name):
    setups = [{"ranks": 16, "parallel": "hsdp", key: value} for value in values]
    page = report(cli, [timed("a", 1000 - 100 * day, day=day, execution=each) for day, each in enumerate(setups, 1)])
    assert "trends" not in page.rows and name in page.text["throughput"]


def test_scaling_on_a_cpu_keeps_the_threads_of_a_rank(cli):
    def cpu(rate, ranks, threads):
        return timed("cpu", rate, execution={"ranks": ranks, "threads": threads})

    assert "scaling" not in report(cli, [cpu(1800, 1, 2), cpu(900, 2, 1)]).rows
    page = report(cli, [cpu(1800, 1, 2), cpu(1000, 1, 1), cpu(900, 2, 1)])
    assert [row[-1].split()[0] for row in page.rows["scaling"]] == ["reference", "90.0%"]
    assert "1 thread a rank" in page.text["scaling"]


def test_a_failure_withdraws_the_recommendation(cli):
    assert "b is the cheapest" not in report(cli, [learner("a"), learner("b", 2), quote()]).text["cost"]


def test_the_real_output_of_cost(cli):
    costs = cli.json("cost", "--config", ROOT / "configs" / "cost" / "offers.json")
    page = report(cli, [costs])
    assert f"is {costs['recommended']}, at" in page.verdict and costs["reason"] in page.text["cost"]
    totals = [row[1] for row in page.rows["cost"][: len(costs["offers"])]]
    assert totals == [f"${offer['total_cost']:,.0f}" for offer in costs["offers"]]


def test_each_workload_has_its_own_reference(cli):
    other = {"digest": "other"}
    contents = [learner("a"), learner("b", 2, workload=other), learner("c", 2, workload=other), learner("d")]
    assert [row[:3] for row in report(cli, contents).rows["learning"][:2]] == [["D", "A", "Pass"], ["C", "B", "Pass"]]


def test_the_shipped_reference_and_a_log(cli):
    real = json.loads(REFERENCE.read_text())
    assert "learns the same as" in report(cli, [real, real], "--strict").verdict
    table = "step,loss\n" + "".join(f"{step},{loss}\n" for step, loss in enumerate(real["loss_trajectory"]))
    page = report(cli, [real, table])
    assert "matches the losses of CPU" in page.verdict and "could not verify" in page.text["top"]


def test_only_what_the_files_hold_is_shown(cli):
    page = report(cli, [timed("a", 1000)])
    assert list(page.rows) == ["throughput", "environments", "files"]
    assert "MFU" not in page.text["throughput"]


def test_the_figures_of_every_section(cli):
    rows = report(cli, everything()).rows
    name = "A (2048 tokens, batch 1)"
    first = ["A (batch 1) 0.json", "1,000 900 to 1,100", "reference", "0.4883", "40.0% 36.0% to 44.0%"]
    assert rows["throughput"][0] == first
    assert rows["step"][0] == [name, "250 ms p99 500 ms", "30.0%", "50.0%", "4.0%", "1.0%", "15.0%"]
    assert rows["step"][-1] == ["Rank 1", "b", "300 ms", "50.0% slower"]
    assert rows["memory"][0] == [name, "3.0 GiB", "1.0 GiB", "25.0% of 12.0 GiB"]
    assert rows["memory"][1][1:] == ["2 s 3 saves", "1.0 MiB", "4 s"]
    assert rows["power"] == [[name, "2.5", "400 W limit 700 W"]]
    assert rows["scaling"][1][1:3] == ["2", "1,600"] and rows["scaling"][1][3].startswith("80.0% ")
    assert [row[1].split()[0] for row in rows["sweeps"]] == ["1,000", "1,300", "1,000", "700"]
    assert ["b", "$2,000", "above 50M tokens"] in rows["cost"]
    assert rows["trends"][1][1:3] == ["2026-03-03 09:00", "driver from b to 2"]
    assert rows["trends"][1][3].startswith("0.80× ")
    assert ["driver", "1", "1", "b", "2"] in rows["environments"] and ["libtorch", "2.13"] in rows["environments"]


def test_many_repeats_show_as_the_newest_and_a_trend(cli):
    page = report(cli, [timed("a", 1000 + day, day=day) for day in range(20, 0, -1)])
    assert [row[1].split()[0] for row in page.rows["throughput"]] == ["1,020"]
    assert page.rows["trends"][0][1] == "20" and len(page.rows["files"]) == 20
    assert "only the newest" in page.text["environments"]


def curves(page):
    paths = [attributes["d"] for tag, attributes in page.tags if tag == "path"]
    return [[(float(x), float(y)) for x, y in re.findall(r"[ML]([\d.]+) ([\d.]+)", path)] for path in paths]


def test_a_long_curve_is_thinned_but_keeps_its_spike(cli):
    flat = [2.0] * 20001
    spiked = [4.0 if step == 15000 else 2.0 for step in range(20001)]
    page = report(cli, [learner("a", loss_trajectory=flat), learner("b", loss_trajectory=spiked)])
    _, candidate, gap = curves(page)
    assert len(candidate) < 1000
    for curve in (candidate, gap):
        assert [point for point in curve if point[1] < 100] == [(pytest.approx(75, abs=0.3), 0)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_give_the_same_page(cli, encoding):
    files = write_all(cli, everything())
    plain = cli("report", *files, "--output", "-").stdout
    write_all(cli, [json.dumps(content, indent=1).replace("\n", "\r\n").encode(encoding) for content in everything()])
    assert cli("report", *files, "--output", "-").stdout == plain


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(timed("a", 1))[:-30], "not valid JSON"),
        ("", "0.json"),
        (timed("a", 1, schema="accelbench.result/9"), "schema"),
        (timed("a", 1, started_at="yesterday"), "started_at"),
        (timed("a", 1, memory={"peak_bytes": -1}), "memory.peak_bytes"),
        (timed("a", 1, rates={"mfu": "high"}), "throughput.mfu"),
        (quote(schema="accelbench.cost/9"), "schema"),
        (quote(recommended="c"), "recommended"),
        (quote(offers=[]), "offers"),
        ({"schema": "accelbench.plan/1"}, "none of the files"),
    ],
)
def test_a_bad_file_is_refused_by_cause(cli, content, cause):
    cli.write("report.html", "earlier")
    assert cause in cli.refusal("report", *write_all(cli, [content]))
    assert not (cli.folder / "report.html").exists() and (cli.folder / "report.html.bak1").read_text() == "earlier"


def test_files_and_outputs(cli):
    files = write_all(cli, [learner("a"), learner("b"), {"schema": "accelbench.plan/1"}])
    done = cli("report", "1.json", *files)
    assert done.stdout == "A matches the losses of B.\n" and "left out 2.json" in done.stderr
    assert "2.json" in Page((cli.folder / "report.html").read_text()).text["top"]
    cli("report", *files, "--output", "r.md", "--title", "Q3")
    assert (cli.folder / "r.md").read_text().startswith("# Q3\n")
    assert "one or more files" in cli.refusal("report")
    assert "absent.json" in cli.refusal("report", "absent.json")
    assert "one of the inputs" in cli.refusal("report", *files, "--markdown", "./0.json")
    assert "not JSON" in cli.refusal("report", "--output", *files)
    assert "column" in cli.refusal("report", *files, "--column", "loss")
    assert cli.read("0.json") == learner("a")


def rendered(markdown):
    return Page("<section id=all>" + MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))


def tag_names(page):
    return [tag for tag, _ in page.tags]


def test_names_stay_text_in_html_and_markdown(cli):
    pages, documents = [], []
    for name in ("Plain", HOSTILE):
        pages.append(report(cli, everything(name), "--title", name, "--markdown", "r.md"))
        documents.append(rendered((cli.folder / "r.md").read_text()))
    assert tag_names(pages[0]) == tag_names(pages[1]) and tag_names(documents[0]) == tag_names(documents[1])
    assert pages[1].verdict.startswith(HOSTILE) and HOSTILE in documents[1].text["all"]
    assert [HOSTILE, "$2,000", "above 50M tokens"] in documents[1].rows["all"]
    assert len(documents[1].rows["all"]) == sum(map(len, pages[1].rows.values()))


def test_a_name_that_is_not_utf8(cli):
    name = os.fsdecode(b"caf\xe9\x1b.json")
    cli("report", cli.write(name, timed("a", 1)).name)
    assert "caf\ufffd?.json" in (cli.folder / "report.html").read_text()


def test_names_stay_text_in_the_outputs_of_compare(cli):
    documents = []
    for name in ("Plain", HOSTILE):
        files = write_all(cli, [learner("a"), learner(name, environment={"driver": name})])
        cli("compare", *files, "--markdown", "c.md", "--junit", "c.xml")
        documents.append(rendered((cli.folder / "c.md").read_text()))
    assert tag_names(documents[0]) == tag_names(documents[1])
    assert ["environment.driver", "1", HOSTILE] in documents[1].rows["all"]
    cli("compare", *write_all(cli, [learner("a"), learner("www.example.test")]), "--markdown", "link.md")
    assert "www&#8203;.example" in (cli.folder / "link.md").read_text()
    assert HOSTILE in ElementTree.parse(cli.folder / "c.xml").findtext("testsuite/system-out")


class Browser:
    """Headless Chromium, driven through its debugging pipe."""

    def __init__(self, program, profile):
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"]
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        # It reads descriptor 3 and writes descriptor 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", program, *flags, *offline, f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Log", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has exited"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1200, media="screen", scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)
        self.call(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]

    def complaints(self):
        kinds = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
        return [complaint for kind in kinds for complaint in self.heard(kind)]

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program or program.startswith("/snap/"):
        pytest.skip("there is no chromium or google-chrome that can read the test's files")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.mark.parametrize(
    ("width", "media", "scheme", "is_dark"),
    [(1200, "screen", "light", False), (360, "screen", "dark", True), (690, "print", "dark", False)],
)
def test_the_page_in_a_browser(cli, browser, width, media, scheme, is_dark):
    verdict = cli("report", *write_all(cli, everything(HOSTILE))).stdout.strip()
    path = cli.folder / "report.html"
    browser.open(path, width, media, scheme)
    assert browser.value("document.querySelector('h1').textContent") == verdict
    assert browser.value("document.querySelectorAll('section').length") == 11
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert min(browser.value("[...document.querySelectorAll('path')].map(p => p.getBoundingClientRect().width)")) > 150
    assert (browser.value("getComputedStyle(document.body).backgroundColor") != "rgb(255, 255, 255)") == is_dark
    assert browser.complaints() == []
    requests = {sent["request"]["url"] for sent in browser.heard("Network.requestWillBeSent")}
    assert requests - {"data:,"} == {path.as_uri()}


def test_extreme_values_draw_without_complaint(cli, browser):
    wild = [1e308, -1e308, 0, 5e-324, math.nan, 1e99]
    contents = [learner("a", 0), learner("b"), learner("c", loss_trajectory=wild), learner("d", loss_trajectory=[None])]
    cli("report", *write_all(cli, [*contents, timed("a", 1e-300), timed("a", 1e300, execution={"batch_size": 2})]))
    browser.open(cli.folder / "report.html")
    assert browser.value("document.querySelectorAll('path').length") > 4 and browser.complaints() == []
    browser.open(cli.write("broken.html", '<svg><path d="Mnan nan"/></svg>'))
    assert browser.value("document.readyState") == "complete" and browser.complaints()
