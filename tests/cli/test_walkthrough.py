"""The commands of docs/walkthrough.md, as they stand there."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from executable import EXECUTABLE, ROOT


def test_the_walkthrough_ends_in_a_page_of_real_figures(cli):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), re.DOTALL))
    path = f"{Path(EXECUTABLE).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-eu", "-c", script], cwd=cli.folder, env=os.environ | {"PATH": path}, check=True)

    cost = cli.read("results/cost.json")
    assert cost["convergence"]["verdict"] == "pass"
    for offer in cost["offers"]:
        [result] = (cli.folder / "results").glob(f"smoke_throughput*{offer['name']}*_results.json")
        rate = cli.read(result)["throughput"]["tokens_per_sec"]
        assert offer["total_cost"] == pytest.approx(1e11 / rate / 3600 * 0.10)
    page = (cli.folder / "results/report.html").read_text()
    assert "learns the same" in page and f"${cost['offers'][0]['total_cost']:,.2f}" in page
