"""The sources include only what the table in docs/architecture.md allows."""

import re

import pytest
from executable import ROOT

# The starts of outside headers' names, and the only places that may include them.
CONFINED = {
    ("ATen/", "c10/", "torch/"): ("src/engine/",),
    ("cuda", "hip/", "nccl", "rccl", "ATen/cuda/", "ATen/hip/", "c10/cuda/", "c10/hip/"): (
        "src/vendor/gpu/",
        "src/engine/gpu/",
        "kernels/gpu/vendor.cuh",
    ),
    ("torch/csrc/distributed/",): ("src/engine/parallel/", "src/engine/gpu/nccl"),
    ("CLI/",): ("src/cli/command_line.cpp",),
    ("rapidjson/", "utf8cpp/"): ("src/util/",),
}
# All that the rest of the program sees of the engine, so that it builds without LibTorch.
ENGINE_FACADE = "src/engine/engine.hpp"


def documented_layers():
    """Each folder, and the folders that it may include."""
    rows = re.findall(
        r"^\| `((?:src/|include|kernels)[^`]*)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M
    )
    by_name = {folder.rpartition("/")[2]: folder for folder, _ in rows}
    return {folder: {by_name[name] for name in re.findall("`(.*?)`", uses)} for folder, uses in rows}


LAYERS = documented_layers()


def layer_of(path):
    return max((folder for folder in LAYERS if path.startswith(folder + "/")), key=len)


def reach_of(layer, behind=()):
    assert layer not in behind, f"a cycle: {behind}"
    return {layer}.union(*(reach_of(used, (*behind, layer)) for used in LAYERS[layer]))


def may_include(path, header):
    ours = [name for name in (f"src/{header}", f"include/{header}", header) if (ROOT / name).is_file()]
    if not ours:
        fits = all(path.startswith(places) for starts, places in CONFINED.items() if header.startswith(starts))
        return fits and not (path == ENGINE_FACADE and "/" in header)
    layer, used = layer_of(path), layer_of(ours[0])
    if used == "src/engine" and (layer != used or path == ENGINE_FACADE):
        return ours[0] == ENGINE_FACADE and used in reach_of(layer)
    return used in reach_of(layer)


def includes():
    for top in ("src", "include", "kernels"):
        for path in (ROOT / top).rglob("*"):
            if path.suffix in (".cpp", ".hpp", ".cu", ".cuh"):
                for header in re.findall(r'^#\s*include\s*["<](.*?)[">]', path.read_text(), re.M):
                    yield str(path.relative_to(ROOT)), header


def test_every_include_is_allowed():
    found = list(includes())
    assert {layer_of(path) for path, _ in found} == set(LAYERS)
    assert [pair for pair in found if not may_include(*pair)] == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("src/job/job.cpp", "bench/run.hpp"),
        ("src/analysis/logs/table.cpp", "analysis/cost/bill.hpp"),
        ("src/analysis/cost/bill.cpp", "engine/engine.hpp"),
        ("src/bench/run.cpp", "ATen/ATen.h"),
        ("src/cli/probe.cpp", "engine/runtime.hpp"),
        ("src/engine/engine.hpp", "engine/runtime.hpp"),
        ("src/engine/engine.hpp", "c10/core/Device.h"),
        ("src/engine/runtime.cpp", "ATen/cuda/CUDAGraph.h"),
        ("kernels/cpu/rms_norm.cpp", "util/text.hpp"),
        ("kernels/gpu/rope.cu", "hip/hip_runtime.h"),
        ("include/accelbench/error.hpp", "util/text.hpp"),
    ],
)
def test_a_forbidden_include_is_caught(path, header):
    assert not may_include(path, header)
