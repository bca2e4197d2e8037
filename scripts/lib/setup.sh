# shellcheck shell=bash
# What scripts/run, scripts/test and their like share: installing what is missing and building what is stale.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/system.sh
source "$ROOT/scripts/lib/system.sh"
# shellcheck source=scripts/lib/libtorch.sh
source "$ROOT/scripts/lib/libtorch.sh"
# shellcheck source=scripts/lib/cross-toolchains.sh
source "$ROOT/scripts/lib/cross-toolchains.sh"

SMALL_LIBRARIES=(libboost-dev libcli11-dev libfmt-dev libkainjow-mustache-dev libprotozero-dev libre2-dev libutfcpp-dev
  libxxhash-dev nlohmann-json3-dev rapidjson-dev)
TEST_LIBRARIES=(libgtest-dev libgmock-dev libboost-context-dev)
PYTHON_EXTRAS=(transformers==5.27.1 pytest==9.2.0 markdown-it-py==4.4.0 psutil==7.2.2 jsonschema==4.26.0
  pyarrow==27.0.0 sacrebleu==2.6.0)
TORCH_USERS=(peft==0.22.0 accelerate==1.16.0)
PYTHON_PINS=("$TORCH_PIN" "${PYTHON_EXTRAS[@]}" "${TORCH_USERS[@]}")
HAS_MODULES='import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))'

DEPS_DIR=${ACCELBENCH_DEPS_DIR:-}
[[ -z $DEPS_DIR && -d $ROOT/.deps/offline ]] && DEPS_DIR=$ROOT/.deps/offline

# Two set-ups at once would corrupt the build, so the second waits.
lock_setup() {
  mkdir -p "$ROOT/.deps" || die "$ROOT must be writable."
  exec 9>"$ROOT/.deps/setup.lock"
  flock --nonblock 9 && return
  say "Waiting for another build of this checkout"
  flock 9
}

unlock_setup() { exec 9>&-; }

ensure_build_tools() {
  local packages=("$@")
  has_command "${CXX:-c++}" || packages+=(g++)
  has_command cmake || packages+=(cmake)
  if [[ -n $DEPS_DIR ]]; then
    DEPS_DIR=$(cd "$DEPS_DIR" && pwd) || die "ACCELBENCH_DEPS_DIR is not a folder."
    has_command ninja || has_command make || packages+=(ninja-build)
  else
    has_command ninja || packages+=(ninja-build)
    packages+=("${SMALL_LIBRARIES[@]}")
  fi
  ensure_apt_packages "${packages[@]}"
}

# The bundle for a node with no network holds the tests' libraries too.
ensure_test_tools() {
  if [[ -n $DEPS_DIR ]]; then ensure_build_tools; else ensure_build_tools "${TEST_LIBRARIES[@]}"; fi
}

# The kernels need nvcc, which PyTorch does not bring. For CUDA 13, NVIDIA ships it as Python packages.
ensure_nvcc() {
  local cross_cuda_home
  { has_command nvcc || [[ -x ${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin/nvcc ]]; } && return
  compgen -G "$LIBTORCH/../nvidia/*/lib/libcudart.so.13" >/dev/null ||
    die "nvcc is missing. Install the CUDA toolkit of PyTorch's CUDA version, or set CUDA_HOME."
  ensure_venv
  ensure_cross_cuda
  export CUDA_HOME=$cross_cuda_home
}

# Sets PYTHON to one with the build's PyTorch, Transformers, and any further modules named.
ensure_python() {
  local preset=${ACCELBENCH_PRESET:-$(preset_for_machine)} extras
  if [[ -n $(libtorch_flaw "$(torch_folder_of python3)" "$preset") ]]; then
    [[ $preset == rocm ]] && die "python3 has no PyTorch for ROCm, 2.10 or newer."
    ensure_pip_packages python "${PYTHON_PINS[@]}"
    PYTHON=$VENV/bin/python
    return
  fi
  # What the user's Python lacks goes beside it, never into it.
  PYTHON=$(command -v python3)
  extras=$ROOT/.deps/extras-$("$PYTHON" -c 'import sys; print(sys.implementation.cache_tag)')
  export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$extras
  "$PYTHON" -c "$HAS_MODULES" transformers "$@" && return
  say "Installing with pip, into $extras: ${PYTHON_EXTRAS[*]}"
  "$PYTHON" -m pip install --quiet --disable-pip-version-check --upgrade --target "$extras" "${PYTHON_EXTRAS[@]}" >&2 ||
    die "pip could not install ${PYTHON_EXTRAS[*]} for $PYTHON."
  # With their dependencies, these would bring a second PyTorch.
  "$PYTHON" -m pip install --quiet --disable-pip-version-check --upgrade --target "$extras" --no-deps "${TORCH_USERS[@]}" >&2 ||
    die "pip could not install ${TORCH_USERS[*]} for $PYTHON."
}

# Each compiler takes up to 2 GB.
build_jobs() {
  local cores by_memory
  cores=$(env -u OMP_NUM_THREADS nproc)
  by_memory=$(awk '/^MemAvailable/ { print int($2 / 2000000) }' /proc/meminfo)
  by_memory=$((by_memory < 1 ? 1 : by_memory))
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < by_memory ? cores : by_memory))}"
}

# configure [CMAKE ARGS]: sets PRESET and BUILD, and runs CMake unless it has already run with these settings.
configure() {
  local machine settings setting fresh=0
  machine=$(preset_for_machine)
  PRESET=${ACCELBENCH_PRESET:-$machine}
  [[ $PRESET =~ ^(cpu|cuda|rocm|analysis)$ ]] || die "ACCELBENCH_PRESET is $PRESET; use cpu, cuda, rocm or analysis."
  [[ $PRESET == cpu && $machine != cpu ]] && say "Building for the CPU only, as ACCELBENCH_PRESET asks, on a machine with a GPU"
  BUILD=$ROOT/build/$PRESET
  settings=("ACCELBENCH_DEPS_DIR=$DEPS_DIR" "$@")
  if [[ $PRESET != analysis ]]; then
    choose_libtorch "$PRESET"
    settings+=("ACCELBENCH_LIBTORCH=$LIBTORCH")
  fi
  [[ $PRESET == cuda ]] && ensure_nvcc
  [[ -n ${ACCELBENCH_WERROR:-} ]] && settings+=("ACCELBENCH_WERROR=$ACCELBENCH_WERROR")
  [[ -n ${ACCELBENCH_GPU_ARCHS:-} ]] && settings+=("ACCELBENCH_GPU_ARCHS=$ACCELBENCH_GPU_ARCHS")

  # A cache remembers its folder, so one from a checkout that was moved or copied cannot be used.
  grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$ROOT" "$BUILD/CMakeCache.txt" || rm -rf "$BUILD"
  [[ -f $BUILD/configured ]] || fresh=1
  for setting in "${settings[@]}"; do
    ((fresh)) || grep -qxF "$setting" <(sed 's/:[A-Z]*=/=/' "$BUILD/CMakeCache.txt") || fresh=1
  done
  ((fresh)) || return 0

  local generator=Ninja
  has_command ninja || generator="Unix Makefiles"
  say "Configuring the $PRESET preset${LIBTORCH:+ with the LibTorch in $LIBTORCH}"
  rm -f "$BUILD/configured"
  # Not by --preset: Ubuntu 22.04's CMake cannot read a presets file that has workflows.
  cmake -S "$ROOT" -B "$BUILD" -G "$generator" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    "-DACCELBENCH_BACKEND=$PRESET" "${settings[@]/#/-D}" >"$ROOT/.deps/cmake.log" ||
    die "CMake failed. Its messages are above and in $ROOT/.deps/cmake.log."
  touch "$BUILD/configured"
}

# build TARGET: shows nothing if there is nothing to do.
build() {
  (
    set -o pipefail
    cmake --build "$BUILD" --target "$1" --parallel "$(build_jobs)" 2>&1 |
      { grep --line-buffered -Ev 'Embedding configs|Re-checking globbed|no work to do|Built target' || true; } >&2
  ) || die "The build failed."
  [[ $(readlink "$ROOT/build/accelbench") == "$PRESET/accelbench" ]] || ln -sfn "$PRESET/accelbench" "$ROOT/build/accelbench"
}
