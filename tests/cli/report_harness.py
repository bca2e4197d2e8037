"""Made-up results for `report`, and a reader of its page."""

import math
from html.parser import HTMLParser

LOSSES = [1 + 5 * math.exp(-step / 15) for step in range(100)]
FINGERPRINT = {"version": 1, "forward": [{"layer": None, "embedding": "7.1 -26437 10921 16325 9834 3825 -1021"}]}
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
    return run("convergence", accelerator, **{"loss_trajectory": losses, "fingerprint": FINGERPRINT, **fields})


def timed(accelerator, rate, spread=0.01, rates=None, **fields):
    throughput = {
        "tokens_per_sec_per_accelerator": rate,
        "samples_per_sec_per_accelerator": rate / 2048,
        "interval": {"tokens_per_sec_per_accelerator": {"low": rate * 0.9, "high": rate * 1.1}},
        "replicates": {"tokens_per_sec_per_accelerator": [rate * (1 - spread), rate, rate * (1 + spread)]},
        **(rates or {}),
    }
    return run("throughput", accelerator, throughput=throughput, **fields)


def cost_report(cheaper="b", **fields):
    def offer(name, total, **more):
        costs = {"total_cost": total, "breakdown": {"accelerators": total - 100, "migration": 100}}
        return {"name": name, "throughput": {"source": "measured", "file": name}, **costs, **more}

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
    ranks = [{"rank": rank, "host": name * rank, "step_time_s": 0.2 + rank / 10} for rank in range(2)]
    spread = {**step, "ranks": ranks, "straggler": {"rank": 1, "host": name, "slower_by": 0.5}}
    resources = {
        "memory": {"peak_bytes": 3 * 2**30, "model_state_bytes": 2**30},
        "telemetry": {"tokens_per_joule": 2.5, "mean_watts": 400, "limit_watts": 700},
        "checkpoints": {"saves": [{"step": 9, "seconds": s, "bytes": 2**20} for s in (1, 2, 9)], "restore_seconds": 4},
        "warnings": [f"{name} ran hot"],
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
        cost_report(name),
    ]


class Page(HTMLParser):
    """A page's tags, and the text and table rows of each section."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows, self.verdict, self.evidence = [], {"top": ""}, {}, "", ""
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
        if "span" in self.within and self.tags[-1] == ("span", {"class": "evidence"}):
            self.evidence += data
        if "td" in self.within:
            self.rows[self.section][-1][-1] += data.strip("\n")


def write_all(cli, contents):
    return [cli.write(f"{index}.json", content).name for index, content in enumerate(contents)]


def report(cli, contents, *options):
    return Page(cli("report", *write_all(cli, contents), *options, "--output", "-").stdout)
