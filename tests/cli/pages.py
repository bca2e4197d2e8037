"""The shell commands of the manual's pages, and a folder in which they run as they do in a checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from executable import EXECUTABLE, ROOT
from markdown_it import MarkdownIt

SHELLS = {"sh", "bash", "shell"}
NOT_COMMANDS = {"json", "text", "cpp", "cmake", "yaml", "python", "csv"}
LOOKS_LIKE_A_COMMAND = re.compile(r"^(\$ |(accelbench|cmake|mpirun|sudo) [a-z-]|(scripts|build)/\S+( \S|$))", re.M)


def is_whole(command):
    """Whether bash needs no further line for it. Of a here-document that has not ended, bash only warns."""
    checked = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return not command.endswith("\\\n") and checked.returncode == 0 and not checked.stderr


def commands_of(markdown):
    """Each command of each shell block, with its comment."""
    commands = []
    for block in MarkdownIt().parse(markdown):
        if block.type not in ("fence", "code_block") or block.info in NOT_COMMANDS:
            continue
        if block.info not in SHELLS:
            assert not block.info and not LOOKS_LIKE_A_COMMAND.search(block.content), f"mark as sh: {block.content}"
            continue
        command = ""
        for line in block.content.splitlines(keepends=True):
            command += line
            if is_whole(command):
                commands += [command.replace("\\\n", "").strip()] if shlex.split(line, comments=True) else []
                command = ""
        assert not command, f"bash cannot read: {command}"
    return commands


def write_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{script}\n")
    path.chmod(0o755)


def lay_out_checkout(folder):
    """The entry points go straight to what is already built. Returns the environment that has them on its PATH."""
    for name in ["scripts/run", "build/accelbench"]:
        write_program(folder / name, f'exec {shlex.quote(EXECUTABLE)} "$@"')
    for name in ["scripts/python", "build/python", "build/python3"]:
        write_program(folder / name, f'exec {shlex.quote(sys.executable)} "$@"')
    shutil.copytree(ROOT / "configs", folder / "configs")
    for path in [ROOT / "containers", *(ROOT / "scripts").glob("*.py")]:
        (folder / path.relative_to(ROOT)).symlink_to(path)
    return os.environ | {"PATH": f"{folder / 'build'}:{os.environ['PATH']}"}
