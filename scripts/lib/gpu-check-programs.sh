# shellcheck shell=bash disable=SC2034,SC2154  # scripts/gpu-check sets $preset and $programs, and its steps use the paths
# The programs that scripts/gpu-check runs: built on the node, or packed elsewhere and brought along.

libtorch_version() { tr -d '\\\n' <"$LIBTORCH/include/torch/headeronly/version.h" | grep -oP 'define TORCH_VERSION +"\K[^"]+'; }

# build_programs TARGET...: on a node, for its own architecture alone, and on every core.
build_programs() {
  local capability target
  [[ -z $programs ]] || return 0
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | head -n 1) || true
  if [[ $capability =~ ^[0-9]+\.[0-9]$ ]]; then
    export ACCELBENCH_GPU_ARCHS=${ACCELBENCH_GPU_ARCHS:-sm_${capability/./}}
    # A virtual machine may understate its free memory.
    export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(env -u OMP_NUM_THREADS nproc)}
  fi
  lock_setup
  ensure_test_tools
  configure ACCELBENCH_TESTS=ON
  for target in "$@"; do build "$target"; done
  unlock_setup
}

# Sets $accelbench, $kernel_tests and $null_runtime. Packed programs get this node's LibTorch, wherever it is.
find_programs() {
  local folder packed_for
  if [[ -z $programs ]]; then
    accelbench=${ACCELBENCH:-$ROOT/build/$preset/accelbench}
    kernel_tests=$ROOT/build/$preset/tests/kernels/gpu_kernel_tests
    null_runtime=$ROOT/build/$preset/tests/gpu_host/runtime/libcuda.so.1
    return
  fi
  [[ -f $programs/libtorch-version ]] || die "$programs was not written by scripts/gpu-check --pack."
  programs=$(cd "$programs" && pwd)
  accelbench=$programs/accelbench
  kernel_tests=$programs/gpu_kernel_tests
  null_runtime=$programs/null-runtime.so
  choose_libtorch "$preset"
  packed_for=$(<"$programs/libtorch-version")
  [[ $packed_for == "$preset $(libtorch_version)" ]] ||
    die "The programs in $programs are for $packed_for, and $LIBTORCH is $preset $(libtorch_version). Pack them with that one."
  for folder in "$LIBTORCH"/../{nvidia/*,_rocm_sdk_*}/lib "$LIBTORCH/lib"; do
    if [[ -d $folder ]]; then export LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}; fi
  done
}

# pack_programs DIR
pack_programs() {
  programs=""
  find_programs
  build_programs accelbench gpu_kernel_tests
  mkdir -p "$1"
  strip -o "$1/accelbench" "$accelbench"
  strip -o "$1/gpu_kernel_tests" "$kernel_tests"
  if [[ $preset == cuda ]]; then
    build_programs null_cuda
    # Under another name, so that no loader takes it for the driver.
    strip -o "$1/null-runtime.so" "$null_runtime"
  fi
  echo "$preset $(libtorch_version)" >"$1/libtorch-version"
  say "Wrote $1 ($(du -sh "$1" | cut -f1)), for $(<"$1/libtorch-version")"
}
