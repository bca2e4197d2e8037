"""What can be checked of a command that cannot be run here."""

import functools
import json
import math
import re
import shlex
import subprocess
import sys
from pathlib import Path

from executable import EXECUTABLE, ROOT

LAUNCHERS = {"mpirun", "torchrun", "srun"}
RANK_COUNTS = {"-np", "--nproc-per-node", "--nodes", "--ntasks-per-node"}
BUILD = Path(EXECUTABLE).resolve().parent
# They answer --help with their usage before they set anything up. No other shell script has a long option.
SCRIPTS_WITH_USAGE = {"scripts/fuzz", "scripts/gpu-check", "scripts/install"}
# Each passes the options that it does not know to this command.
FORWARDING_SCRIPTS = {"scripts/benchmark.py": "throughput", "scripts/fault_table.py": "convergence"}
# Other people's programs, for a GPU node, the network or the system. Only the shell's syntax is checked.
FOREIGN = {"amd-smi", "cd", "export", "git", "nvidia-smi"}


@functools.cache
def accelbench_options(command):
    done = subprocess.run([EXECUTABLE, command, "--help"], capture_output=True, text=True)
    assert f"Usage: accelbench {command} " in done.stdout, f"accelbench has no command {command}"
    terms = re.findall(r"^  (--\S+(?: --\S+)?)", done.stdout, re.MULTILINE)
    return set(re.findall(r"--[\w-]+", " ".join(terms)))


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


@functools.cache
def script_options(path):
    """Those of the usage that the script prints. One that a comment or another program's call has is not among them."""
    (ROOT / path).stat()
    if not path.endswith(".py") and path not in SCRIPTS_WITH_USAGE:
        return set()
    interpreter = sys.executable if path.endswith(".py") else "bash"
    done = subprocess.run([interpreter, ROOT / path, "--help"], capture_output=True, text=True)
    usage = re.search(r"usage: .*(\n +.*)*", done.stdout + done.stderr, re.IGNORECASE)
    assert usage, f"{path} printed no usage: {done.stderr}"
    return set(re.findall(r"--[\w-]+", usage[0]))


def check_script(words):
    forwarded = accelbench_options(FORWARDING_SCRIPTS[words[0]]) if words[0] in FORWARDING_SCRIPTS else set()
    require_known(options_in(words), script_options(words[0]) | forwarded)


def check_cmake(words):
    presets = json.loads((ROOT / "CMakePresets.json").read_text())
    kind = "workflow" if "--workflow" in words else "build" if "--build" in words else "configure"
    require_known(values_after(words, {"--preset"}), [preset["name"] for preset in presets[f"{kind}Presets"]])


def check_docker_build(words):
    [file] = values_after(words, {"--file"})
    given = [argument.split("=")[0] for argument in values_after(words, {"--build-arg"})]
    require_known(given, re.findall(r"^ARG (\w+)", (ROOT / file).read_text(), re.MULTILINE))


def check_built_program(path):
    """The build under test has made it. A GPU's program is looked for under the name of the CPU's."""
    built = BUILD.joinpath(*path.replace("/gpu_", "/cpu_").split("/")[2:])
    assert built.is_file(), f"there is no {built}"


@functools.cache
def variables_read():
    """By the executable, or by the set-up scripts as bash parses them, which leaves their comments out."""
    names = re.findall(rb"(?<=\0)ACCELBENCH_\w+(?=\0)", Path(EXECUTABLE).read_bytes())
    for path in (ROOT / "scripts/lib").iterdir():
        parsed = subprocess.run(["bash", "--pretty-print", path], capture_output=True, check=True).stdout
        # They run under `set -u`, so this is how they read a variable that may be absent.
        names += re.findall(rb"\$\{(ACCELBENCH_\w+):-", parsed)
    return {name.decode() for name in names}


def check_variables(command):
    require_known(re.findall(r"\b(ACCELBENCH_\w+)=", command), variables_read())
    if settings := re.findall(r"-D(ACCELBENCH_\w+)=", command):
        cached = re.findall(r"^(\w+):(?!UNINITIALIZED)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
        require_known(settings, {*cached, *variables_read()})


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
