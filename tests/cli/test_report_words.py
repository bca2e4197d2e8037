"""The page's reader meets no key, option, long figure or repeated warning, and runs go by their labels."""

import json
import re

import pytest
from executable import ROOT
from report_harness import Page, everything, learner, report, timed, write_all

STORED = ROOT / "tests/formats/271cee9"
NOISY = "the replicates disagree by {}: look for other work or throttling on this machine, or raise --steps"


def raw_words(page):
    text = re.sub(r"\S+\.json\b", "", " ".join(page.text.values()))
    pattern = r"\b[a-z][a-z0-9]*(?:_[a-z0-9]+)+\b|--[a-z]\S*|\b(?:workload|execution|environment)\.\w+|\d\.\d{9,}"
    return set(re.findall(pattern, text)) - {"x86_64"}


def warnings_in(html):
    return re.findall(r"<b>Warning:</b> (.*?)(?: <small>(.*?)</small>)?</p>", html.replace("&#39;", "'"))


def stored(*names):
    return [json.loads((STORED / f"{name}.json").read_text()) for name in names]


def fleet(cli):
    nodes = stored("throughput") * 3 + stored("throughput-fp32")
    nodes = [node | {"label": f"node {index}"} for index, node in enumerate(nodes)]
    nodes[0]["environment"] = nodes[0]["environment"] | {"compute_units": 4}
    return [cli.json("compare", "--fleet", *write_all(cli, nodes), exits=1)]


def search(cli):
    return [cli.json("plan", "--search", "--accelerator", "h100,mi300x", "--model", "llama3.1-70b", "--devices", 16)]


def mismatches(_):
    other = {"seq_len": 64, "new_key": 1 / 3, "lora": {"rank": 8, "drop_rate": 0.1}}
    library = {"library_settings": {"bf16_products": "added"}, "grad_accum": 2}
    return [
        learner("a", warnings=["t.npy: 2 of 9 samples are cut to --seq-len 64"]),
        learner("b", workload=other),
        timed("a", 14090.032460089771, warnings=["--attention math is quadratic: its speed is far from the best"]),
        timed("b", 5, execution={"injected_fault": "no-rope", **library}),
    ]


@pytest.mark.parametrize(
    "contents",
    [
        lambda _: everything(),
        lambda _: stored("convergence", "convergence-bf16", "convergence-fault", "lora", "lora-two-ranks"),
        lambda _: stored("throughput", "throughput-fp32", "two-ranks", "slice-1", "slice-3", "profile", "projection"),
        lambda _: stored("compare-convergence", "compare-fault", "compare-lora", "plan", "cost"),
        lambda _: stored("cost-projected", "projection"),
        lambda _: stored("cost-script"),
        lambda _: [
            learner("a"),
            learner("b", status="interrupted", execution={"grad_accum": 2, "kv_heads": "repeated"}),
        ],
        lambda _: mismatches(None)[:2],
        mismatches,
        fleet,
        search,
    ],
)
def test_a_page_has_no_key_option_or_repeated_warning(cli, contents):
    html = cli("report", *write_all(cli, contents(cli)), "--output", "-").stdout
    assert raw_words(Page(html)) == set()
    said = [re.sub(r"[\d.,%]+", "", text) for text, _ in warnings_in(html)]
    assert len(set(said)) == len(said)


def test_the_scan_can_fail():
    page = Page("<p>Lower --window, seq_len, execution.kernels and 14090.032460089771</p>")
    assert len(raw_words(page)) == 4


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        ("the window is longer than the run. Lower --window", "the window is longer than the run"),
        (
            "noise could account for it; time more --replicates or --steps",
            "noise could account for it; time more steps",
        ),
        ("3 samples are cut to --seq-len 64", "3 samples are cut to 64 tokens"),
        ("it runs at 40% (set it with --mfu), at best", "it runs at 40%, at best"),
        ("it needs --new-thing to work", "it needs the new-thing setting to work"),
        (
            "they differ in execution.grad_accum (1 against null)",
            "they differ in gradient accumulation (1 against none)",
        ),
        ("tokens_per_sec_per_accelerator is 14090.032460089771", "tokens/s per accelerator is 14,090"),
        ("q_proj in seq_len.json or workload.json, of a--b", "q_proj in seq_len.json or workload.json, of a--b"),
    ],
)
def test_a_message_in_plain_words(cli, message, plain):
    html = cli("report", cli.write("r.json", timed("a", 9, warnings=[message])), "--output", "-").stdout
    assert warnings_in(html) == [(plain, "A")]


def test_like_warnings_are_said_once_with_each_runs_figure(cli):
    shares = {"x": "9.5%", "y": "60.9%", "z": "15.9%"}
    runs = [timed(name, 9, warnings=[NOISY.format(share), "rank 1: it is hot"]) for name, share in shares.items()]
    html = cli("report", *write_all(cli, runs), "--output", "-").stdout
    noisy, hot = warnings_in(html)
    assert noisy[0].startswith("the replicates disagree by 9.5% to 60.9%: look")
    assert noisy[1] == "X: 9.5%; Y: 60.9%; Z: 15.9%"
    assert hot[0] == "it is hot" and hot[1].startswith("X, rank 1; Y")


def test_the_users_own_words_stay(cli):
    label = "seq_len 64 --fast"
    page = report(cli, [learner("a", label=label), learner("b", label="batch_size")], "--title", "try --steps")
    assert page.verdict == f"batch_size learns the same as {label}." and "try --steps" in page.text["top"]


def names(cli, runs):
    return [row[0] for row in report(cli, runs).rows["step"]]


def stepped(accelerator, label="", **execution):
    return timed(accelerator, 9, label=label, execution=execution, rates={"step_time_s": {"p50": 1}})


def test_a_name_has_only_what_tells_it_apart(cli):
    reference = {"kernels": "reference", "attention": "flash"}
    assert names(cli, [stepped("cpu", attention="tiled"), stepped("cpu", **reference)]) == [
        "CPU",
        "CPU (reference kernels)",
    ]
    assert names(cli, [stepped("a", "Old"), stepped("b", "New", precision="fp8")]) == ["Old", "New"]
    twins = [
        stepped("a", "Old"),
        stepped("a", "Old", batch_size=4, recompute="full"),
        stepped("a", "New", batch_size=2),
    ]
    assert names(cli, twins) == ["Old (batch 1)", "Old (batch 4)", "New"]
    assert names(cli, [stepped("a", "Old")] * 2) == ["Old (0.json)", "Old (1.json)"]


def test_labels_stand_in_legends_messages_and_sweeps(cli):
    page = report(cli, [learner("a", label="Old"), learner("b", label="New", status="interrupted")])
    assert "New against Old" in page.text["learning"] and "New stops early" in page.text["learning"]
    assert ".json" not in page.text["learning"]
    sweep = [stepped("a", "Old", batch_size=size) for size in (1, 2)]
    assert "Old" in report(cli, sweep).text["sweeps"]
    sweep[1]["label"] = "New"
    assert not re.search("Old|New", report(cli, sweep).text["sweeps"])
