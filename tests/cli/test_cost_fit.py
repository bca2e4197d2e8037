"""`cost` holds each offer against the job: its memory and its padding."""

import pytest
from cost_harness import cost_config, offer, price, refusal, result, two_results
from pytest import approx

SLOW = {"accelerator": "h100", "samples_per_sec_per_accelerator": 0.3}


@pytest.mark.parametrize(("job", "too_few"), [({}, 6), ({"lora": True}, 1)])
def test_a_stated_rate_needs_room_for_the_models_state(cli, job, too_few):
    # 69 billion parameters take 514 GiB at 8 bytes, and 128 GiB frozen.
    for devices in {1, too_few}:
        assert "does not fit" in refusal(cli, cost_config(offer(devices=devices, **SLOW), model="llama2-70b", **job))
    assert (
        price(cli, cost_config(offer(devices=too_few + 1, **SLOW), model="llama2-70b", **job))["verdict"]
        == "single_offer"
    )


def test_the_scripts_offers_need_room_too(cli):
    config = {"num_accelerators": 1, "h100_throughput": 0.5, "mi300x_throughput": 0.4}
    assert "llama2-70b does not fit the offer 'h100': on 1 x h100" in refusal(cli, config, "--model", "llama2-70b")


def test_a_measured_rate_is_not_priced_on_too_few_devices(cli):
    model = cli.json("plan", "--accelerator", "h100", "--model", "llama2-70b")["workload"]["model"]
    memory = {"peak_bytes": 52 * 2**30, "model_state_bytes": 32 * 2**30}
    cli.write(
        "a.json",
        result(0.3, model=model, accelerator="h100", memory=memory, execution={"ranks": 32, "precision": "bf16"}),
    )
    # The state is 1,028 GiB, and each device needs 20 more.
    for devices in (1, 16):
        assert "does not fit" in refusal(cli, cost_config(offer(result="a.json", devices=devices)))
    assert price(cli, cost_config(offer(result="a.json", devices=18)))["verdict"] == "single_offer"


def padded(tokens_per_s, padding, data="same"):
    """One sample a second, whose two rates come from different replicates."""
    made = result(workload={"data": {"kind": "file", "digest": data}})
    made["throughput"] |= {
        "tokens_per_sec_per_accelerator": tokens_per_s,
        "padding_share": padding,
        "step_times_s": [1, 1.01],
    }
    return made


def in_tokens(config):
    return {"training_tokens": 1e9, "offers": config["offers"]}


def rates(costs, unit):
    return [found["throughput"][f"{unit}_per_sec_per_accelerator"] for found in costs["offers"]]


def test_the_same_data_has_one_share_of_padding(cli):
    config = two_results(cli, padded(1194, 0.43), padded(1147, 0.43))
    costs = price(cli, config)
    assert rates(costs, "tokens") == approx([2048 * 0.57] * 2) and rates(costs, "samples") == [1, 1]
    assert sum("43.0% of its samples was padding" in warning for warning in costs["warnings"]) == 2
    costs = price(cli, in_tokens(config))
    assert rates(costs, "tokens") == approx([1194, 1147]) and costs["job"]["samples"] == approx(1e9 / 2048 / 0.57)


def test_drawing_longer_samples_does_not_make_a_device_cheaper(cli):
    config = two_results(cli, padded(2048 * 0.5, 0.5), padded(2048 * 0.6, 0.4))
    config["offers"].append(offer("c"))
    costs = price(cli, in_tokens(config))
    assert costs["verdict"] == "too_close" and rates(costs, "tokens") == approx([2048 * 0.55] * 3)


def test_other_data_with_other_padding_is_ranked_only_by_samples(cli):
    config = two_results(cli, padded(1024, 0.5), padded(2048, 0, "other"))
    assert "with 50.0% and 0.0% of padding" in refusal(cli, in_tokens(config))
    assert rates(price(cli, config), "tokens") == approx([1024, 2048])


def test_without_padding_a_device_has_a_rate_of_tokens(cli):
    def skipping(*arguments):
        made = padded(*arguments)
        return made | {"execution": made["execution"] | {"skips_padding": True}}

    # One drew longer samples, at the same number a second.
    costs = price(cli, two_results(cli, skipping(1000, 0.5), skipping(1200, 0.4)))
    assert rates(costs, "samples") == approx([1000 / 2048 / 0.55, 1200 / 2048 / 0.55])
    message = refusal(cli, two_results(cli, skipping(1000, 0.9), padded(2048, 0, "other")))
    assert "ran on different data" in message and "training_samples" not in message
