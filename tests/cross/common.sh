# shellcheck shell=bash
# Shared by the cross tests, which run as: SCRIPT SOURCE_ROOT WORK_FOLDER [BACKEND], with CMAKE and CXX set.

root=$1
work=$2

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

[[ -f $root/.deps/cross.env ]] || fail "The cross toolchains are missing. scripts/test -L cross installs them."
# shellcheck source=/dev/null
source "$root/.deps/cross.env"
rm -rf "$work"
mkdir -p "$work"

# Prints the folder of a LibTorch for BACKEND. No ROCm wheel is installed, so that one holds only a mock
# runtime, with no file under its soname.
libtorch_for() {
  if [[ $1 == cuda ]]; then
    echo "$root"/.deps/venv/lib/python3*/site-packages/torch
    return
  fi
  mkdir -p "$work/torch/lib"
  "$CXX" -std=c++20 -shared -fPIC -D__HIP_PLATFORM_AMD__ -isystem "$HIP_INCLUDE_DIR" -Wl,-soname,libamdhip64.so.7 \
    "$root/tests/cross/mock_hip_runtime.cpp" -o "$work/torch/lib/libamdhip64.so" || fail "The mock did not compile."
  echo "$work/torch"
}

# configure BACKEND KERNELS_ROOT [CMAKE ARGS]
configure() {
  local libtorch
  libtorch=$(libtorch_for "$1")
  "$CMAKE" -S "$root/tests/cross/project" -B "$work/build" -G Ninja -DACCELBENCH_BACKEND="$1" -DKERNELS_ROOT="$2" \
    -DACCELBENCH_LIBTORCH="$libtorch" "${@:3}"
}
