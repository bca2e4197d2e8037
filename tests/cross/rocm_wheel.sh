#!/usr/bin/env bash
# A program starts on a mock of AMD's wheels, whose LibTorch leaves it to Python to load the ROCm beside it.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

torch=$work/site/torch
core=$work/site/_rocm_sdk_core/lib
libraries=$work/site/_rocm_sdk_libraries_gfx94X/lib
mkdir -p "$torch"/{lib,include/{ATen,torch/{headeronly,csrc/api/include}}} "$core/host-math/lib" "$libraries"
touch "$torch"/include/{ATen/{ATen,DeviceAccelerator}.h,torch/headeronly/version.h}

# empty_library PATH [NEEDED]...
empty_library() {
  "$CXX" -shared -x c++ /dev/null -x none -o "$1" -Wl,-soname,"$(basename "$1")" \
    -Wl,--enable-new-dtags,-rpath,"\$ORIGIN",--no-as-needed "${@:2}"
}
for path in "$core"/{libamdhip64.so.7,host-math/lib/librocm-openblas.so.0} "$libraries/librccl.so.1" "$torch/lib/libc10.so"; do
  empty_library "$path"
done
empty_library "$torch/lib/libc10_hip.so" "$core/libamdhip64.so.7"
empty_library "$torch/lib/libtorch_cpu.so" "$core/host-math/lib/librocm-openblas.so.0"
empty_library "$torch/lib/libtorch_hip.so" "$libraries/librccl.so.1"

echo 'int main() {}' >"$work/main.cpp"
cat >"$work/CMakeLists.txt" <<EOF
cmake_minimum_required(VERSION 3.22)
project(starts CXX)
include("$root/cmake/LibTorch.cmake")
add_executable(starts main.cpp)
target_link_libraries(starts dep::torch)
EOF
"$CMAKE" -S "$work" -B "$work/build" -G Ninja -DACCELBENCH_BACKEND=rocm -DACCELBENCH_LIBTORCH="$torch"
"$CMAKE" --build "$work/build"
env -i "$work/build/starts" || fail "It does not start."
