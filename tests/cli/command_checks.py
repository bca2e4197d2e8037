"""What can be checked of a command that cannot be run here."""

import functools
import json
import math
import re
import shlex
import subprocess

from executable import EXECUTABLE, ROOT

LAUNCHERS = {"mpirun", "torchrun", "srun"}
RANK_COUNTS = {"-np", "--nproc-per-node", "--nodes", "--ntasks-per-node"}
BUILT_FOR = ["cpu", "gpu"]
# They pass the options that they do not know to `accelbench throughput`.
FORWARDING_SCRIPTS = {"scripts/benchmark.py", "scripts/benchmark_scaling.py"}
# Other people's programs, for a GPU node, the network or the system. Only the shell's syntax is checked.
FOREIGN = {"amd-smi", "cd", "df", "export", "git", "hf", "ls", "lsblk", "nvidia-smi", "rsync"}


@functools.cache
def accelbench_options(command):
    done = subprocess.run([EXECUTABLE, command, "--help"], capture_output=True, text=True)
    assert f"Usage: accelbench {command} " in done.stdout, f"accelbench has no command {command}"
    return set(options_in(re.split(r"[ ,]", " ".join(re.findall(r"^  (-\S+)", done.stdout, re.MULTILINE)))))


def options_in(words):
    return [word.split("=")[0] for word in words if word.startswith("--")]


def values_after(words, options):
    return [value for option, value in zip(words, words[1:], strict=False) if option in options]


def require_known(names, known):
    unknown = [name for name in names if name not in known]
    assert not unknown, f"there is no {', '.join(unknown)}"


def check_accelbench(cli, words):
    """Its options exist. A training job is also planned, and must fit the GPUs that it names, or else MI300Xs."""
    start = next(index for index, word in enumerate(words) if re.fullmatch(r"(.*/)?accelbench|scripts/run", word))
    command, *arguments = words[start + 1 :]
    if command == "--version":
        return
    require_known(options_in(arguments), accelbench_options(command))
    if command in ("throughput", "convergence"):
        ranks = math.prod(map(int, values_after(words[:start], RANK_COUNTS)))
        device = "h100" if "h100" in " ".join(words) else "mi300x"
        assert cli.json("plan", "--accelerator", device, "--devices", ranks, *arguments)["fits"], "it does not fit"


def check_script(words):
    known = set(re.findall(r"--[\w-]+", (ROOT / words[0]).read_text()))
    if words[0] in FORWARDING_SCRIPTS:
        known |= accelbench_options("throughput")
    require_known(options_in(words), known)


def check_cmake(words):
    presets = json.loads((ROOT / "CMakePresets.json").read_text())
    kind = "workflow" if "--workflow" in words else "build" if "--build" in words else "configure"
    require_known(values_after(words, {"--preset"}), [preset["name"] for preset in presets[f"{kind}Presets"]])


def check_docker_build(words):
    [file] = values_after(words, {"--file"})
    given = [argument.split("=")[0] for argument in values_after(words, {"--build-arg"})]
    require_known(given, re.findall(r"^ARG (\w+)", (ROOT / file).read_text(), re.MULTILINE))


def check_built_program(path):
    definitions = ROOT.joinpath(*path.split("/")[2:-1], "CMakeLists.txt").read_text()
    names = [name.replace("${prefix}", prefix) for name in re.findall(r"[\w${}]+", definitions) for prefix in BUILT_FOR]
    require_known([path.split("/")[-1]], names)


def check_variables(command):
    sources = [ROOT / "CMakeLists.txt", *(ROOT / "cmake").iterdir(), *(ROOT / "scripts/lib").iterdir()]
    sources += [*(ROOT / "src").rglob("*.cpp"), *(ROOT / "kernels").rglob("*.txt")]
    for name in re.findall(r"(ACCELBENCH_\w+)=", command):
        assert any(re.search(rf"{name}\b", path.read_text()) for path in sources), f"there is no {name}"


def check(cli, command):
    check_variables(command)
    words = shlex.split(re.sub(r"^(sudo |\w+=\S* )+", "", command), comments=True)
    if "&&" in words:
        cut = words.index("&&")
        check(cli, shlex.join(words[:cut]))
        return check(cli, shlex.join(words[cut + 1 :]))
    if words[0] == "scripts/python":
        words = words[1:]
    words[0] = words[0].removeprefix("accelbench/")  # a fresh clone
    if words[0] in {*LAUNCHERS, "containers/run", "scripts/run"} or words[0].split("/")[-1] == "accelbench":
        check_accelbench(cli, words)
    elif words[0].startswith("scripts/"):
        check_script(words)
    elif words[0].startswith("build/"):
        check_built_program(words[0])
    elif words[0] == "cmake":
        check_cmake(words)
    elif words[:2] == ["docker", "build"]:
        check_docker_build(words)
    else:
        assert words[0] in FOREIGN, "it is neither run nor checked: see RUN in test_docs.py, and command_checks.py"
