"""The example workflow's own commands, on a CPU, with a stand-in for Docker."""

import shlex
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from command_checks import check, values_after
from executable import ROOT
from harness import QUICK
from pages import lay_out_checkout, write_program

JOBS = yaml.safe_load((ROOT / "containers/compare-vendors.yml").read_text())["jobs"]
# It notes its arguments, and runs what follows the image's name, in miniature.
DOCKER = f"""echo "$*" >>docker.txt
[[ $1 == run ]] || exit 0
while [[ $1 != accelbench:* ]]; do shift || exit; done
case $1/$3 in
  */doctor) exec "${{@:2}}" ;;
  */throughput) exec "${{@:2}}" {shlex.join(QUICK)} --steps 2 --warmup 2 ;;
  *:cuda/convergence) exec "${{@:2}}" {shlex.join(QUICK)} --steps 40 ;;
  *:rocm/convergence) exec "${{@:2}}" {shlex.join(QUICK)} --steps 40 --no-audit --inject-fault "$FAULT" ;;
esac
exit 1"""


def run_job(cli, name, env):
    """The exit code of each step that is a command."""
    scripts = [step["run"] for step in JOBS[name]["steps"] if "run" in step]
    return [subprocess.run(["bash", "-ec", script], cwd=cli.folder, env=env).returncode for script in scripts]


@pytest.mark.parametrize(("fault", "verdict"), [("none", "pass"), ("no-rope", "fail")])
def test_the_workflow_fails_only_if_the_vendors_learn_differently(cli, fault, verdict):
    env = lay_out_checkout(cli.folder) | {"FAULT": fault, "GITHUB_STEP_SUMMARY": "summary.md"}
    write_program(cli.folder / "build/docker", DOCKER)
    for backend in JOBS["measure"]["strategy"]["matrix"]["backend"]:
        assert set(run_job(cli, "measure", env | {"BACKEND": backend})) == {0}
    assert run_job(cli, "compare", env) == [int(verdict == "fail"), 0, 0]

    assert cli.read("results/learning.json")["verdict"] == verdict
    assert bool(ElementTree.parse(cli.folder / "results/learning.xml").findall(".//failure")) == (verdict == "fail")
    summary = (cli.folder / "summary.md").read_text()
    assert "rocm-convergence.json" in summary and "rocm-throughput.json" in summary
    assert ("learns the same" in (cli.folder / "results/report.html").read_text()) == (verdict == "pass")
    for call in (cli.folder / "docker.txt").read_text().splitlines():
        if call.startswith("build"):
            check(cli, f"docker {call}")
        else:
            assert "--ipc host" in call and ("--gpus all" if ":cuda" in call else "--device /dev/kfd") in call


def test_a_container_gets_the_launchers_and_the_libraries_variables(cli):
    passed = {"MASTER_ADDR": "node0", "OMPI_COMM_WORLD_RANK": "3", "NCCL_IB_HCA": "a b", "HSA_NO_SCRATCH_RECLAIM": "1"}
    env = lay_out_checkout(cli.folder) | passed | {"HF_TOKEN": "secret", "CUDA_HOME": "/on/the/host"}
    write_program(cli.folder / "build/docker", 'printf "%s\\n" "$@"')
    words = subprocess.check_output([ROOT / "containers/run", "cuda", "true"], env=env, text=True).splitlines()
    assert set(values_after(words, {"--env"})) >= set(passed)
    assert not {"HF_TOKEN", "CUDA_HOME", "PATH"} & set(words)


def test_the_build_context_lacks_no_tracked_file():
    """Or else an image's commit would be called dirty."""
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    left_out = [f":(glob){line}{below}" for line in lines if not line.startswith("#") for below in ["", "/**"]]
    tracked = subprocess.run(["git", "ls-files", *left_out], cwd=ROOT, capture_output=True, text=True)
    if tracked.returncode:
        pytest.skip("this is not a git checkout")
    assert tracked.stdout == "" and ".git" not in lines
