"""Fixtures for running the CUDA build on the null runtime."""

import pytest

pytest.register_assert_rewrite("null_runtime")

from null_runtime import NullGpu  # noqa: E402


@pytest.fixture
def gpu(tmp_path):
    return NullGpu(tmp_path)
