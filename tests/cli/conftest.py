"""Fixtures for running the built executable as a user would."""

import pytest
from executable import ROOT
from harness import Command


@pytest.fixture
def cli(tmp_path):
    """Runs accelbench in an empty folder."""
    return Command(tmp_path)


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data, the folder of public files, is absent")
    return folder
