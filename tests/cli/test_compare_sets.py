"""Several convergence runs on a side: healthy references, and sets of seeds."""

import math

import pytest
from compare_harness import FLAT, LOSSES, compare, compare_sets, failures, fingerprint, outcomes, result, scaled, state

LATE = range(20, 100)


def seeds(factors, first=0, losses=(2, 1.5, 1), **fields):
    return [result(scaled(losses, factor), seed=first + i, **fields) for i, factor in enumerate(factors)]


@pytest.mark.parametrize("write", [result, state])
def test_margins_follow_the_spread_of_the_references(cli, write):
    wide = [write(scaled(LOSSES, factor, LATE)) for factor in (1, 0.96, 1.04)]
    candidate = write(scaled(LOSSES, 1.08, LATE))
    compare(cli, wide[0], candidate, exits=1)
    compare_sets(cli, wide, [candidate], "--strict")
    assert "threshold 12%" in compare_sets(cli, wide, [write(scaled(LOSSES, 1.13, LATE))], exits=1)["reason"]
    narrow = [write(scaled(LOSSES, factor, LATE)) for factor in (1, 0.999, 1.001)]
    compare_sets(cli, narrow, [candidate], exits=1)
    compare_sets(cli, narrow, [write(scaled(LOSSES, 1.04, LATE))])


def test_references_too_far_apart_to_tell_a_frozen_model_vouch_for_nothing(cli):
    references = [state(), state(FLAT)]
    assert "spread" in compare_sets(cli, references, [state(FLAT)], exits=4)["reason"]


def test_a_faulty_reference_does_not_widen_the_margins(cli):
    faulty = result(scaled(LOSSES, 1.3, LATE), fingerprint=fingerprint("2 1 2 3 4 5 6"))
    assert failures(compare_sets(cli, [faulty, result()], [faulty], exits=1)) == ["Fingerprint"]


def test_the_worst_of_several_candidates_decides(cli):
    found = compare_sets(cli, [result()], [result(), result(scaled(LOSSES, 1.2, LATE)), result()], exits=1)
    assert "b1.json" in found["reason"] and found["final_loss_gap"] == pytest.approx(0.2)


def test_seeds_that_differ_significantly_can_be_equivalent(cli):
    sets = seeds([0.999, 1.0, 1.001]), seeds([1.003, 1.004, 1.005], first=100)
    point = compare_sets(cli, *sets)["loss_points"][0]
    # Student's t at 95% with 4 degrees of freedom, from a printed table.
    half_width = 2.1318 * 0.001 * math.sqrt(2 / 3)
    assert (point["gap_low"], point["gap_high"]) == pytest.approx((0.004 - half_width, 0.004 + half_width), rel=1e-4)
    compare_sets(cli, *sets, "--margin", "0.5%", exits=4)
    compare_sets(cli, *sets, "--margin", "0.2%", exits=1)


def test_seeds_too_noisy_to_differ_are_not_thereby_equivalent(cli):
    baseline, factors = seeds([0.9, 1.0, 1.1]), [0.901, 1.002, 1.101]
    assert "not shown equivalent" in compare_sets(cli, baseline, seeds(factors, first=100), exits=4)["reason"]
    assert compare_sets(cli, baseline, seeds(factors)[::-1])["paired"]


def test_runs_paired_by_seed_get_every_check(cli):
    factors = [0.9999, 1.0, 1.0001]
    healthy = seeds(factors, losses=FLAT)
    compare_sets(cli, healthy, healthy)
    frozen = seeds(factors, losses=FLAT, fingerprint=fingerprint("0 0 0 0 0 0 0"))
    found = compare_sets(cli, healthy, [*healthy[:2], frozen[2]], exits=1)
    assert found["reason"].startswith("Fingerprint: seed 2") and found["first_divergence"]["operation"] == "adamw"
    unpaired = seeds(factors, 0, FLAT[:20]), seeds(factors, 100, FLAT[:20])
    assert outcomes(compare_sets(cli, *unpaired, exits=4))["Learning"] == "inconclusive"


def test_a_short_run_or_a_worse_score_counts_in_a_set(cli):
    def runs(first, bleu=50, steps=100):
        return [state(scaled(LOSSES[:steps], 1 + i / 1e4), evaluation={"eval_bleu": bleu}) for i in (first, first + 1)]

    compare_sets(cli, runs(0), runs(2))
    assert "b2.json stops early" in compare_sets(cli, runs(0), [*runs(2), runs(4, steps=6)[0]], exits=4)["reason"]
    assert failures(compare_sets(cli, runs(0), runs(2, bleu=40), exits=1)) == ["Scores"]


def test_a_set_needs_one_workload_and_no_copies(cli):
    assert "seed of its own" in compare_sets(cli, seeds([1.0, 1.0]), seeds([1.0, 1.001]), exits=2)["reason"]
    longer = seeds([1.0, 1.001])
    longer[1]["workload"]["seq_len"] = 64
    assert "workload.seq_len" in compare_sets(cli, seeds([1.0, 1.001]), longer, exits=2)["reason"]
