"""Every shell block of the README and docs/, in page order: run if a CPU can in seconds, and otherwise checked."""

import re
import shutil
import subprocess

import pytest
from command_checks import check
from executable import ROOT
from harness import QUICK, TRAINING_SCRIPT, Command
from pages import commands_of, lay_out_checkout

# The README has a test of its own, and tests/stacks/test_fine_tuning_page.py runs that page.
PAGES = sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md") if path.name != "fine-tuning.md")
ACCELBENCH = r"(scripts/run|(build/)?accelbench) "
TRAINING = ACCELBENCH + "(throughput|convergence) "
RUN = re.compile(ACCELBENCH + r"|(cd|cp|cat|mkdir) ")
# What needs a GPU, or reaches outside the test's folder.
NEVER_RUN = re.compile(TRAINING + r".*(70b|8b)|.*[ =>](/|~|\.\./|\"?\$HOME)")

# Training is cut short.
SHORT = {"throughput": [*QUICK, "--steps", "2", "--warmup", "3"], "convergence": [*QUICK, "--steps", "40"]}

# The files that a page names, but that no command of it makes on a CPU, and the stock file that stands in for each.
GIVEN = {
    "docs/compare.md": {f"{side}/{seed}.json": f"seed-{seed}.json" for side in ["h100", "mi300x"] for seed in "123"}
    # As short as the run that it judges. `scripts/references check` holds whole runs against the shipped one.
    | {"configs/reference/convergence.json": "convergence.json"},
    "docs/cost.md": {f"{side}-speed.json": "speed.json" for side in ["h100", "mi300x"]}
    | {f"{side}-serving.json": "serving.json" for side in ["h100", "mi300x"]},
    "docs/fleets.md": {f"nodes/{node}-convergence.json": "convergence.json" for node in "12"},
    "docs/logs.md": {"export.csv": "export.csv", "a.log": "own.log", "b.log": "own.log"},
    "docs/plan.md": {"two.json": "slice-1.json", "four.json": "slice-2.json"},
    "docs/record.md": {"train.py": "train.py"},
    "docs/report.md": {
        "h100-convergence.json": "convergence.json",
        "mi300x-convergence.json": "convergence.json",
        "cost_comparison.json": "cost_comparison.json",
    },
    "docs/score.md": {
        f"{side}-scores.json": ROOT / "tests/formats/score-1/reference.json" for side in ["h100", "mi300x"]
    },
    "docs/serving.md": {
        f"{side}-serve.json": ROOT / "tests/formats/serving-1/vllm-serve.json" for side in ["h100", "mi300x"]
    },
    "docs/suites.md": {"models.json": "models.json"},
}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    cli = Command(tmp_path_factory.mktemp("stock"))
    cli("convergence", *SHORT["convergence"], "--output", "convergence.json")
    for seed in "123":
        cli("convergence", *QUICK, "--steps", 10, "--seed", seed, "--output", f"seed-{seed}.json")
    # A projection needs the deeper slice to be the slower, so these two get fixed times.
    for layers in [1, 2]:
        result = cli.json("throughput", *SHORT["throughput"], "--layers", layers)
        rates = result["throughput"]
        rates["samples_per_sec_per_accelerator"] = 100 / (1 + layers)
        rates["phase_shares"] = {"data": 0.1, "forward": 0.3, "backward": 0.5, "optimiser": 0.1, "communication": 0}
        rates["interval"] = rates["replicates"] = rates["step_times_s"] = None
        cli.write(f"slice-{layers}.json", result)
    cli("throughput", *SHORT["throughput"], "--output", "speed.json")
    cli("import", ROOT / "tests/formats/serving-1/vllm-serve.json", "--devices", 8, "--output", "serving.json")
    cli.write("train.py", TRAINING_SCRIPT)
    cli("cost", "--config", ROOT / "configs/cost/offers.json")
    rows = "".join(f"{step},{5 - step / 10},{5.01 - step / 10}\n" for step in range(30))
    cli.write("export.csv", "Step,h100-run - train/loss,mi300x-run - train/loss\n" + rows)
    cli.write("own.log", "".join(f"it {step} nll {5 - step / 10}\n" for step in range(30)))
    # The gate of the nightly entry must not depend on this machine's speed, so its figure is a loss.
    arguments = " ".join([*QUICK, "--steps", "3", "--deterministic"])
    cli.write(
        "models.json", [{"name": "a", "tags": ["smoke", "nightly"], "workload": "convergence", "args": arguments}]
    )
    return cli.folder


def with_exit_check(command):
    """A command must exit with 0, unless its comment says "exits with N"."""
    stated = re.search(r"# exits with (\d+)", command)
    expected = stated[1] if stated else 0
    if training := re.match(TRAINING, command + " "):
        extra = QUICK if "--steps 0" in command else SHORT[training[3]]
        command = " ".join([re.sub(r"\s+#.*", "", command), *extra])
    return f'{command}\ntest "$?" = {expected} || exit 1\n'


def follow(cli, markdown, given=None):
    env, script = lay_out_checkout(cli.folder), ""
    for name, source in (given or {}).items():
        (cli.folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(source, cli.folder / name)
    for command in commands_of(markdown):
        if RUN.match(command) and not NEVER_RUN.match(command):
            script += with_exit_check(command)
            continue
        try:
            check(cli, command)
        except (AssertionError, FileNotFoundError) as error:
            raise AssertionError(f"{command}: {error}") from error
    done = subprocess.run(["bash", "-uxc", script], cwd=cli.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def test_the_readme_leads_from_two_machines_to_a_priced_page(cli):
    """Both machines are this one, with the default model. A CPU's result may not bear a GPU's name."""
    readme = re.sub(r" --model \S+", "", (ROOT / "README.md").read_text())
    on_each = re.compile(r"^scripts/run .*--label h100.*\n", re.MULTILINE)
    readme = on_each.sub(lambda line: line[0] + line[0].replace("h100", "mi300x"), readme)
    follow(cli, readme.replace("h100", "old").replace("mi300x", "new"))
    offers = {offer["name"]: offer["total_cost"] for offer in cli.read("cost.json")["offers"]}
    page = (cli.folder / "report.html").read_text()
    assert "learns the same" in page
    for name, price in [("old", 4.12), ("new", 3.89)]:
        rate = cli.read(f"{name}-speed.json")["throughput"]["tokens_per_sec"]
        assert offers[name] == pytest.approx(2e9 / rate / 3600 * price)
        # The page gives whole dollars from $100, which a slow machine reaches.
        assert f"${offers[name]:,.{2 if offers[name] < 100 else 0}f}" in page


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page(cli, stock, page):
    given = {name: stock / source for name, source in GIVEN.get(page, {}).items()}
    printed = follow(cli, (ROOT / page).read_text(), given)
    if page == "docs/compare.md":
        assert re.search(r"First divergence +step 0, layer 0, rope, forward", printed)


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("sh\nfrobnicate --now", "neither run nor checked"),
        ("\naccelbench doctor", "mark as sh"),
        ("console\n$ accelbench doctor", "mark as sh"),
        ("sh\nnvidia-smi 'open", "bash cannot read"),
        ("sh\naccelbench plan --modle tiny\naccelbench --version", "is not an option"),
        ("sh\naccelbench --version    # exits with 1", "test 0 = 1"),
        ("sh\nmpirun -np 8 accelbench throughput \\\n  --devices 8", "there is no --devices"),
        ("sh\nmpirun -np 8 accelbench throughput --precision fp7", "fp7"),
        ("sh\nmpirun -np 8 accelbench throughput --config configs/llama2-70b-16xh100.json", "does not fit"),
        ("sh\nsrun accelbench train", "no command train"),
        ("sh\nscripts/gpu-check --quick", "there is no --quick"),
        # Each of these words is in the file that it would belong to, but as something else.
        ("sh\nscripts/fuzz --parallel 4", "there is no --parallel"),
        ("sh\nscripts/references --strict", "there is no --strict"),
        ("sh\nACCELBENCH_SANITIZE=ON scripts/test", "there is no ACCELBENCH_SANITIZE"),
        ("sh\nbuild/cpu/tests/add_executable", "there is no .*/add_executable"),
        ("sh\ncmake --preset cpu -DACCELBENCH_HAS_GPU=ON", "there is no ACCELBENCH_HAS_GPU"),
        ("sh\nscripts/absent", "No such file"),
        ("sh\ncmake --preset tpu", "there is no tpu"),
        ("sh\nACCELBENCH_PRESETS=cpu scripts/test", "there is no ACCELBENCH_PRESETS"),
        ("sh\ndocker build --file containers/rocm.Dockerfile --build-arg IMAGE=a .", "there is no IMAGE"),
    ],
)
def test_a_wrong_or_unchecked_block_fails(cli, block, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(cli, f"```{block}\n```\n")
