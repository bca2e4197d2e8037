"""Results that hold both a speed and a curve, as those of `record` do, in each command that reads results."""

import pytest
from compare_harness import LOSSES, compare, compare_sets, outcomes, scaled, speed
from cost_harness import cost_config, offer, price, refusal, two_results
from report_harness import report

GATE = ["--max-slowdown", "5%"]
MODEL = {"name": "gemma", "parameters": 10**9, "architecture": "Gemma3ForCausalLM"}
FAILED_AUDIT = {"verdict": "fail", "first_failure": {"operation": "aten.mm", "kernel": "gemm", "tensor": "y"}}


def recording(rate=1000, losses=LOSSES, workload=(), execution=(), **fields):
    return (
        speed([rate * factor for factor in (1, 1.001, 0.999, 1, 1)], losses=losses)
        | {
            "kind": "convergence",
            "accelerator": "h100",
            "final_loss": losses[-1],
            "workload": {"model": MODEL, "seq_len": 2048, "digest": "d", **dict(workload)},
            "execution": {"engine": "recorded", "precision": "fp16", "ranks": 10, **dict(execution)},
        }
        | fields
    )


def test_the_speed_stands_beside_the_verdict(cli):
    found = compare(cli, recording(), recording(800))
    assert (found["kind"], found["verdict"], found["points"]) == ("convergence", "pass", 100)
    assert found["speed_ratio"] == pytest.approx(0.8)
    assert outcomes(compare(cli, recording(), recording(800), *GATE, exits=1))["Slowdown"] == "fail"
    assert outcomes(compare(cli, recording(), recording(990), *GATE, "--strict"))["Slowdown"] == "pass"
    wrong = compare(cli, recording(), recording(2000, scaled(LOSSES, 1.2)), *GATE, exits=1)
    assert outcomes(wrong)["Final loss"] == "fail"


@pytest.mark.parametrize(
    ("fields", "exits"), [({"throughput": None}, 0), ({"status": "interrupted"}, 4), ({"audit": FAILED_AUDIT}, 1)]
)
def test_a_run_without_a_speed_still_gets_its_verdict(cli, fields, exits):
    found = compare(cli, recording(), recording(**fields), exits=exits)
    assert "speed_ratio" not in found and outcomes(found)["Final loss"] == "pass"
    gated = compare(cli, recording(), recording(**fields), *GATE, exits=exits or 4)
    assert outcomes(gated)["Slowdown"] == "inconclusive"


def test_engines_compare_but_are_not_repeats(cli):
    native, named = speed([10, 10]), speed([10, 10], execution={"precision": "bf16", "engine": "native"})
    other = speed([5, 5], execution={"precision": "bf16", "engine": "transformers"})
    assert compare_sets(cli, [native, named], [other])["speed_ratio"] == pytest.approx(0.5)
    assert "engine" in compare_sets(cli, [native, other], [named], exits=2)["reason"]
    timed = recording(500, execution={"engine": "transformers"}, kind="throughput")
    assert compare(cli, recording(), timed)["speed_ratio"] == pytest.approx(0.5)
    larger = recording(workload={"model": MODEL | {"parameters": 4 * 10**9}})
    assert "model.parameters" in compare(cli, timed, larger, exits=2)["reason"]


def test_cost_prices_recordings_and_takes_them_as_evidence(cli):
    lora = {"lora": {"rank": 8, "targets": ["query_key_value"]}}
    runs = [recording(2048, workload=lora), recording(1024, workload=lora, accelerator="mi300x")]
    config = two_results(cli, *runs, convergence=["a.json", "b.json"])
    priced = price(cli, config)
    assert [one["total_cost"] for one in priced["offers"]] == pytest.approx([20_000, 40_000])
    assert (priced["recommended"], priced["job"]["model"], priced["job"]["lora"]) == ("a", "gemma", True)
    assert "not checked" not in priced["reason"]
    assert "parameters" in refusal(cli, config | {"model": "llama2-70b"})
    fewer = price(cli, cost_config(offer(result="a.json", devices=1)))
    assert any("may not fit" in warning for warning in fewer["warnings"])

    cli("compare", "a.json", "b.json", *GATE, "--output", "slow.json", exits=1)
    assert price(cli, config | {"convergence": "slow.json"})["recommended"] == "a"
    cli.write("b.json", runs[1] | {"loss_trajectory": scaled(LOSSES, 1.2)})
    cli("compare", "a.json", "b.json", *GATE, "--output", "wrong.json", exits=1)
    assert price(cli, config | {"convergence": "wrong.json"}, exits=1)["verdict"] == "withheld"


def test_a_slice_of_another_engines_model_is_not_priced_as_the_whole(cli):
    cli.write("a.json", recording(workload={"model": MODEL | {"slice": True, "layers": 2, "full_layers": 26}}))
    config = cost_config(offer(result="a.json"))
    assert '"layers": 2' in refusal(cli, config)
    assert "slice of 3 layers" in refusal(cli, config | {"layers": 3})
    assert "for a slice of the model only" in price(cli, config | {"layers": 2})["reason"]


def test_the_page_shows_speed_and_learning(cli):
    page = report(cli, [recording(), recording(1250, accelerator="mi300x")])
    assert page.verdict.startswith("MI300X learns the same as H100 and trains 1.25")
    assert len(page.rows["throughput"]) == 2 and "more" not in page.text["environments"]
    page = report(cli, [recording(), recording(1250, accelerator="mi300x", audit=FAILED_AUDIT)])
    assert "does not learn the same" in page.verdict and len(page.rows["throughput"]) == 1


def test_a_fleet_of_recordings_names_the_slow_and_the_wrong(cli):
    runs = [recording(1000 + number) for number in range(8)]
    runs[2], runs[5] = recording(800), recording(losses=scaled(LOSSES, 1.2))
    files = [cli.write(f"{number}.json", run).name for number, run in enumerate(runs)]
    outliers = cli.json("compare", "--fleet", *files, *GATE, exits=1)["outliers"]
    assert {one["file"]: one["reasons"][0].partition(":")[0] for one in outliers} == {
        "2.json": "slow",
        "5.json": "numerics",
    }
