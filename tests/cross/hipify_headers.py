"""hipify_headers.py TORCH OUT: writes a CUDA LibTorch's GPU headers to OUT/include, as a ROCm build has them.

They are good for parsing and no more: the generated HIPConfig.h still says that ROCm is off.
"""

import shutil
import sys
from pathlib import Path

torch, out = map(Path, sys.argv[1:])
sys.path.insert(0, str(torch / "utils"))
from hipify import hipify_python  # noqa: E402

# Hipify chooses its rules by the paths of PyTorch's source tree.
tree = out / "tree"
for folder in ["c10/cuda", "ATen/cuda", "torch/csrc/cuda", "torch/csrc/distributed", "torch/headeronly"]:
    shutil.copytree(torch / "include" / folder, tree / folder.replace("ATen", "aten/src/ATen"))
hipify_python.hipify(
    project_directory=str(tree),
    output_directory=str(tree),
    includes=[f"{tree}/*"],
    extensions=(".h", ".hpp", ".cuh"),
    hip_clang_launch=True,
    show_progress=False,
)
(tree / "aten/src/ATen").rename(tree / "ATen")
tree.rename(out / "include")
