"""Fixtures for running the built executable as a user would."""

import os

import pytest
from executable import ROOT
from harness import Command
from warm_python import warm_python

# What no set-up can mend: the CPU, the user's rights, and files from outside the repository.
EXPECTED_SKIPS = ("this CPU ", "this user may not ", "../shared/data")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """With ACCELBENCH_STRICT_SKIPS, as in CI, a test that is skipped for any other reason fails."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("ACCELBENCH_STRICT_SKIPS"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith(EXPECTED_SKIPS):
            report.outcome, report.longrepr = "failed", f"This test must not be skipped here: {reason}"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps tokens out of the user's cache. Downloaded models stay where they are."""
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    os.environ.setdefault("HF_HOME", os.path.join(usual, "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(tmp_path):
    """Runs accelbench in an empty folder."""
    return Command(tmp_path)


@pytest.fixture(scope="session")
def on_transformers(tmp_path_factory):
    """The options that run a job on Transformers, without the wait for its import."""
    with warm_python(tmp_path_factory.mktemp("warm")) as python:
        yield ["--engine", "transformers", "--python", python]


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data, the folder of public files, is absent")
    return folder
