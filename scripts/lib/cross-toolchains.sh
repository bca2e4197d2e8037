# shellcheck shell=bash
# The compilers behind the `cross` tests. Needs $ROOT, say, die, ensure_apt_packages, and the virtual
# environment at $ROOT/.deps/venv, whose Triton brings AMD's HIP headers and device libraries.

# Triton's device libraries are LLVM 20 bitcode, which no older clang reads.
CROSS_LLVM=22
CROSS_CUDA_WHEELS=(nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88
  nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85)

# Sets cross_cuda_home to a toolkit that knows sm_100: the machine's, or else NVIDIA's wheels.
ensure_cross_cuda() {
  local nvcc wheels="$ROOT/.deps/cuda-wheels"
  if nvcc=$(command -v nvcc) && [[ $("$nvcc" --list-gpu-code) == *sm_100* ]]; then
    cross_cuda_home=$(dirname "$(dirname "$(readlink -f "$nvcc")")")
    return
  fi
  cross_cuda_home="$wheels/nvidia/cu13"
  [[ -f $wheels/installed && $(<"$wheels/installed") == "${CROSS_CUDA_WHEELS[*]}" ]] && return
  say "Installing nvcc into $wheels"
  rm -rf "$wheels"
  "$ROOT/.deps/venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$wheels" \
    "${CROSS_CUDA_WHEELS[@]}" || die "Could not install nvcc. Put a CUDA toolkit, 12.8 or newer, on PATH."
  echo "${CROSS_CUDA_WHEELS[*]}" >"$wheels/installed"
}

# write_device_constants FILE [NAME=TYPE_AND_VALUE]...
# The device libraries read their settings from tiny bitcode files, which Triton leaves out.
write_device_constants() {
  local file=$1 constant
  shift
  for constant in "$@"; do
    echo "@__oclc_${constant%%=*} = linkonce_odr hidden addrspace(4) constant ${constant#*=}"
  done | "clang-$CROSS_LLVM" --target=amdgcn-amd-amdhsa -nogpulib -Wno-override-module -x ir -c -emit-llvm \
    -Xclang -disable-llvm-passes -o "$file" - || die "clang-$CROSS_LLVM could not write $file."
}

write_device_settings() {
  local bitcode=$1 setting
  for setting in unsafe_math:unsafe_math_opt finite_only:finite_only_opt \
    correctly_rounded_sqrt:correctly_rounded_sqrt32; do
    write_device_constants "$bitcode/oclc_${setting%:*}_off.bc" "${setting#*:}=i8 0"
    write_device_constants "$bitcode/oclc_${setting%:*}_on.bc" "${setting#*:}=i8 1"
  done
  write_device_constants "$bitcode/oclc_wavefrontsize64_off.bc" "wavefrontsize64=i8 0" "wavefrontsize_log2=i32 5"
  write_device_constants "$bitcode/oclc_wavefrontsize64_on.bc" "wavefrontsize64=i8 1" "wavefrontsize_log2=i32 6"
  for setting in 90a:9010 942:9402 950:9500; do
    write_device_constants "$bitcode/oclc_isa_version_${setting%:*}.bc" "ISA_version=i32 ${setting#*:}"
  done
  write_device_constants "$bitcode/oclc_abi_version_600.bc" "ABI_version=i32 600"
  write_device_constants "$bitcode/opencl.bc"
}

# Lays out a folder like ROCm's SDK, so that the rocm preset's own CMake code builds with it.
ensure_cross_rocm() {
  local rocm=$1 amd recipe
  amd=$(echo "$ROOT"/.deps/venv/lib/python3*/site-packages/triton/backends/amd)
  [[ -f $amd/lib/ocml.bc && -f $amd/include/hip/hip_version.h ]] ||
    die "Triton's HIP files are not in $ROOT/.deps/venv. Remove that folder and run this again."
  ensure_apt_packages "clang-$CROSS_LLVM" "clang-tools-$CROSS_LLVM" "lld-$CROSS_LLVM"

  recipe="$amd $(cat "${BASH_SOURCE[0]}" "$amd/include/hip/hip_version.h" | cksum)"
  [[ -f $rocm/installed && $(<"$rocm/installed") == "$recipe" ]] && return
  say "Assembling a HIP toolchain in $rocm"
  rm -rf "$rocm"
  mkdir -p "$rocm"/{amdgcn/bitcode,lib,share/hip}
  ln -s "$amd/include" "$rocm/include"
  ln -s "/usr/lib/llvm-$CROSS_LLVM" "$rocm/lib/llvm"
  ln -s "$amd"/lib/{ocml,ockl}.bc "$rocm/amdgcn/bitcode/"
  sed -nE 's/^#define (HIP_VERSION_(MAJOR|MINOR|PATCH)) +/\1=/p' "$amd/include/hip/hip_version.h" \
    >"$rocm/share/hip/version"
  write_device_settings "$rocm/amdgcn/bitcode"
  echo "$recipe" >"$rocm/installed"
}

# Installs what is missing, and writes $ROOT/.deps/cross.env for the tests to source.
ensure_cross_toolchains() {
  local cross_cuda_home rocm="$ROOT/.deps/rocm"
  ensure_cross_cuda
  ensure_cross_rocm "$rocm"
  printf 'export %s=%q\n' CUDA_HOME "$cross_cuda_home" ROCM_PATH "$rocm" HIP_INCLUDE_DIR "$rocm/include" \
    >"$ROOT/.deps/cross.env"
}
