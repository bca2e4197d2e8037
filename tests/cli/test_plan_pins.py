"""Parameter counts, FLOPs and planned bytes, and the fields of each model that a workload's digest is made of."""

import pytest
from pins import PLANS, pinned, plan


@pytest.mark.parametrize("options", PLANS)
def test_a_plan_holds(cli, options):
    expected, found = pinned("plans.json")[options], plan(cli, options)
    # The last digit of these quotients depends on the order of their factors.
    for part, key in [("ceiling", "samples_per_sec_per_accelerator"), ("bandwidth_needed", "gb_per_s")]:
        if expected[part] and expected[part][key]:
            expected[part][key] = pytest.approx(expected[part][key], rel=1e-12)
    assert found == expected
