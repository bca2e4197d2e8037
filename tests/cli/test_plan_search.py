"""`plan` with lists: one ranked table, the options of its rows, and `cost` on them."""

import itertools

import pytest
from cost_harness import price, refusal

JOB = ["plan", "--model", "llama3.1-70b", "--seq-len", 4096]
LISTS = [*JOB, "--accelerator", "h100,mi300x", "--devices", "8,16"]


def rate(plan):
    return plan["projection"]["tokens_per_sec"]


def test_rows_fit_are_ranked_and_are_reproduced_by_their_options(cli):
    found = cli.json(*LISTS)
    rows = found["candidates"]
    assert (
        list(map(rate, rows)) == sorted(map(rate, rows), reverse=True) and found["projection"] == rows[0]["projection"]
    )
    assert {(row["accelerator"], row["devices"]) for row in rows} == {("h100", 16), ("mi300x", 8), ("mi300x", 16)}
    assert found["too_small"] == ["8 x h100"] and "one MFU" in found["warnings"][0]
    assert all(row["trainable_parameters"] == row["parameters"] for row in rows)
    assert any("lora" in row["workload"] and not row["needs_other_stack"] for row in found["alternatives"])
    for row in rows + found["alternatives"]:
        assert row["fits"] and row["workload"]["global_batch"] == 16 and not row["workload"]["model"]["slice"]
        again = cli.json(*LISTS, *row["options"].split())
        # The search had to say that its MFU and network were defaults.
        assert len(again["projection"].pop("assumptions")) == len(row["projection"].pop("assumptions"))
        assert again == {key: value for key, value in row.items() if key not in ("rank", "options")}
    text = cli(*LISTS).stdout
    assert "PROJECTED" in text and "an MFU of 40.0% (set it with --mfu)" in text and rows[0]["options"] in text


def test_no_layout_that_can_be_named_is_much_faster(cli):
    job = [*JOB, "--accelerator", "h100", "--devices", 32, "--global-batch", 64, "--mfu", 0.5, "--network", "1x200Gbps"]
    best, *_, ours = cli.json(*job, "--search")["candidates"]
    assert best["layout"]["pipeline_parallel"] > 1 and not ours["needs_other_stack"]
    for tensor, pipeline in itertools.product([2, 8], [2, 4]):
        named = cli.json(*job, "--tp", tensor, "--pp", pipeline, "--recompute", "auto")
        assert rate(named) <= 1.02 * rate(best)
    held = cli.json(*job, "--search", "--tp", 8, "--recompute", "full")["candidates"]
    assert {(row["layout"]["tensor_parallel"], row["execution"]["recompute"]) for row in held} == {(8, "full")}


def test_a_search_takes_half_nodes_and_whole_ones_and_each_accelerators_mfu(cli):
    found = cli.json("plan", "--model", "llama2-7b", "--accelerator", "h100,mi300x", "--mfu", "0.5,mi300x=0.3")
    assert {row["devices"] for row in found["candidates"]} == {4, 8, 16, 32, 64} and not found["warnings"]
    mfus = {(row["accelerator"], row["projection"]["assumed_mfu"]) for row in found["candidates"]}
    assert mfus == {("h100", 0.5), ("mi300x", 0.3)}


def test_advice_keeps_every_layer(cli):
    job = [*JOB, "--accelerator", "h100", "--devices", 8]
    text = cli(*job).stdout
    assert "--layers" not in text and "--lora-rank 16 --recompute full" in text
    assert cli.json(*job, "--lora-rank", 16, "--recompute", "full")["fits"]
    assert cli.json(*job, "--accelerator", "mi300x")["smallest_setup"]["devices"] == 8
    assert "--qlora" in cli.json(*job, "--devices", 1)["alternatives"][0]["options"]
    assert "--layers" not in cli(*job, "--devices", 1, "--accelerator", "v100-16gb").stdout


def test_cost_prices_the_row_that_an_offer_names(cli):
    def config(*offers):
        base = {"name": "a", "result": "plan.json", "pricing": {"hourly_cost": 2}}
        return {"training_tokens": 1e9, "offers": [base | offer for offer in offers]}

    cli(*LISTS, "--output", "plan.json")
    rows = cli.read("plan.json")["candidates"]
    fastest = {(row["accelerator"], row["devices"]): row for row in reversed(rows)}
    report = price(cli, config({"name": "h100"}, {"accelerator": "mi300x", "devices": 8}, {"name": "b", "row": 1}))
    for offer, row in zip(report["offers"], [fastest["h100", 16], fastest["mi300x", 8], rows[0]], strict=True):
        assert offer["total_cost"] == pytest.approx(1e9 / rate(row) / 3600 * row["devices"] * 2)
    assert "rows for h100, mi300x" in refusal(cli, config({}))
    assert "what fits in" in refusal(cli, config({"name": "h100", "devices": 8}))
    assert "alternative" in refusal(cli, config({"row": len(rows) + 1}))
    cli(*LISTS, "--devices", 1, "--output", "plan.json")
    assert "does not fit" in refusal(cli, config({}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--devices", "8,"], "each side of a comma"),
        (["--devices", "8,many"], "whole number"),
        (["--devices", ",".join(map(str, range(1, 10_000)))], "at most 16"),
        (
            ["--devices", ",".join(map(str, range(1, 17))), "--network", "1Gbps,2Gbps,3Gbps,4Gbps,5Gbps"],
            "160 combinations",
        ),
        (["--devices", "1021,1031,1033"], "--global-batch"),
        (["--accelerator", "h100,mi300"], "mi300x"),
        (["--accelerator", "h100,cpu"], "only GPUs"),
        (["--claim", 1], "not a search"),
        (["--bandwidth", 100], "--probe"),
    ],
)
def test_bad_lists_are_refused(cli, options, cause):
    assert cause in cli.refusal(*LISTS, *options)


def test_a_faster_network_never_ranks_lower(cli):
    job = [*JOB, "--accelerator", "h100", "--devices", 16, "--mfu", 0.5, "--search", "--network"]
    rates = [rate(cli.json(*job, f"8x{speed}Gbps")) for speed in [50, 100, 200, 400, 800]]
    assert rates == sorted(rates)


def test_an_offer_cannot_take_another_accelerators_plan(cli):
    cli("plan", "--accelerator", "h100", "--model", "tiny", "--mfu", 0.4, "--output", "plan.json")
    offers = [{"name": "mi300x", "result": "plan.json", "pricing": {"hourly_cost": 1}}]
    assert "its result is of h100" in cli.refusal(
        "cost", "--offers", cli.write("offers.json", {"training_tokens": 1e9, "offers": offers})
    )
