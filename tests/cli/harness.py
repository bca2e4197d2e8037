"""Running accelbench from a test."""

import json
import os
import subprocess
from pathlib import Path

from executable import EXECUTABLE

# The tests expect a CPU's results, on a GPU node too.
QUICK = ["--accelerator", "cpu", "--seq-len", "64"]
# An environment in which a run reports some of its calls into LibTorch. See libtorch_spy.cpp.
SPYING = {"LD_PRELOAD": str(Path(EXECUTABLE).resolve().parent / "tests" / "libtorch_spy.so")}
SPYING |= {"ASAN_OPTIONS": "verify_asan_link_order=0"}
# A user's own job, for `record`.
TRAINING_SCRIPT = """import torch
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Embedding(16, 8), torch.nn.Linear(8, 16))
optimiser = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.5)
for ids in torch.randint(16, (20, 4, 8)):
    torch.nn.functional.cross_entropy(model(ids).flatten(0, 1), ids.flatten()).backward()
    optimiser.step()
    optimiser.zero_grad()
"""


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


class Command:
    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None, launcher=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*launcher, EXECUTABLE, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env={**os.environ, **(env or {})}, text=True, **options)

    def __call__(self, *arguments, exits=0, **options):
        """Runs a command, requires its exit code, and returns the finished process."""
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate()
        assert process.returncode == exits, f"{stdout}\n{stderr}"
        assert "frame #" not in stderr and "Exception raised from" not in stderr
        return subprocess.CompletedProcess(process.args, exits, stdout, stderr)

    def json(self, *arguments, **options):
        return strict_json(self(*arguments, "--output", "-", **options).stdout)

    def refusal(self, *arguments, **options):
        """The message of a command that must exit with 2."""
        return self(*arguments, exits=2, **options).stderr

    def write(self, name, content):
        """Writes bytes, text, or anything else as JSON, and returns the path."""
        path = self.folder / name
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return strict_json((self.folder / name).read_text())
