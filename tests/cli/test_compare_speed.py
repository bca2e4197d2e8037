"""Ratios of speeds, and the gate on them. tests/unit/rate_noise_test.cpp holds the interval's coverage."""

import math
import random

import pytest
from compare_harness import compare, compare_sets, outcomes, result, speed

GATE = ["--max-slowdown", "5%"]


def steps(rate, drift=0.0):
    noise = random.Random(rate)
    return [rate * noise.gauss(1, 0.01) * (1 + drift * math.cos(step / 25)) for step in range(150)]


def test_the_interval_is_centred_on_the_ratio(cli):
    found = compare(cli, speed(steps(100)), speed(steps(90), execution={"precision": "fp32"}))
    low, high = (found["speed_ratio_interval"][end] for end in ("low", "high"))
    assert found["speed_ratio"] == pytest.approx(math.sqrt(low * high)) and 0.88 < low < 0.9 < high < 0.92
    assert "precision" in found["checks"][1]["detail"]


@pytest.mark.parametrize(
    ("candidate", "outcome"),
    [
        (speed(steps(98)), "pass"),
        (speed(steps(92)), "fail"),
        (speed(steps(98, drift=0.1)), "inconclusive"),
        (speed(steps(92, drift=0.1)), "inconclusive"),
        (speed(steps(70), {"cpu_wait_share": 0.5}), "inconclusive"),
        (speed([50]), "inconclusive"),
    ],
)
def test_the_gate_decides_only_what_the_noise_allows(cli, candidate, outcome):
    found = compare(cli, speed(steps(100)), candidate, *GATE, exits={"pass": 0, "fail": 1, "inconclusive": 4}[outcome])
    assert outcomes(found)["Slowdown"] == outcome and ("To settle it" in found["reason"]) == (outcome == "inconclusive")


def test_the_noise_between_runs_counts(cli):
    def runs(*rates):
        return [speed(steps(rate)) for rate in rates]

    compare_sets(cli, runs(100), runs(90), *GATE, exits=1)
    compare_sets(cli, runs(100, 110, 91), runs(90), *GATE, exits=4)
    compare_sets(cli, runs(100, 110, 91), runs(90, 99, 82), *GATE, exits=4)
    compare_sets(cli, runs(100, 101, 99), runs(90, 91, 89), *GATE, exits=1)
    assert compare_sets(cli, runs(100, 101, 99), runs(99, 100, 98), *GATE)["speed_ratio"] == pytest.approx(
        0.99, abs=0.003
    )
    other = speed(steps(100), execution={"precision": "fp8"})
    assert "must be repeats" in compare_sets(cli, [*runs(100), other], runs(90), exits=2)["reason"]


def test_a_models_name_and_loras_alpha_do_not_bear_on_speed(cli):
    def run(name, **lora):
        return speed(steps(100), workload=result()["workload"] | {"model": {"name": name, "layers": 2}, "lora": lora})

    compare(cli, run("a", rank=8, alpha=8), run("b", rank=8, alpha=32), *GATE)
    compare(cli, run("a", rank=8, alpha=8), run("a", rank=16, alpha=8), exits=2)


def test_tuning_on_one_side_only_is_a_warning(cli):
    plain, tuned = speed([99, 100, 101]), speed([99, 100, 101], execution={"tune": True})
    by_variable = plain | {"environment": {"variables": {"PYTORCH_TUNABLEOP_ENABLED": "1"}}}
    for first, second, warns in [(plain, tuned, True), (by_variable, plain, True), (tuned, by_variable, False)]:
        assert any("--tune" in warning for warning in compare(cli, first, second)["warnings"]) == warns
