# shellcheck shell=bash
# Choosing the preset for this machine, and finding or installing a LibTorch for it.

TORCH_PIN=torch==2.13.0
# That wheel is built for CUDA 13. Its CPU library loads these two even with no GPU, but none of the rest.
TORCH_CPU_NEEDS=(nvidia-cuda-runtime==13.0.96 nvidia-cuda-cupti==13.0.85)
CUDA_13_DRIVER=580

# Prints cuda, rocm or cpu. DEVICE_ROOT stands in for / in tests.
preset_for_machine() {
  if [[ -e ${DEVICE_ROOT:-}/dev/nvidiactl ]] || { [[ -e ${DEVICE_ROOT:-}/dev/dxg ]] && has_command nvidia-smi; }; then
    echo cuda
  elif [[ -e ${DEVICE_ROOT:-}/dev/kfd ]]; then
    echo rocm
  else
    echo cpu
  fi
}

# Prints the folder of the torch package that PYTHON would import, without the wait of importing it.
torch_folder_of() {
  "$1" -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' 2>/dev/null || true
}

# libtorch_flaw FOLDER PRESET: prints why that LibTorch will not do, or nothing.
libtorch_flaw() {
  local header=$1/include/torch/headeronly/version.h major=0 minor=0
  if [[ ! -f $1/include/ATen/ATen.h || ! -e $1/lib/libtorch_cpu.so ]]; then
    echo "it has no include/ATen and lib/libtorch_cpu.so"
    return
  fi
  if [[ -f $header ]]; then
    major=$(sed -n 's/^#define TORCH_VERSION_MAJOR //p' "$header")
    minor=$(sed -n 's/^#define TORCH_VERSION_MINOR //p' "$header")
  fi
  if ((major * 1000 + minor < 2010)); then
    echo "it is older than 2.10"
  elif [[ $2 == cuda && ! -e $1/lib/libtorch_cuda.so ]]; then
    echo "it is not a CUDA build"
  elif [[ $2 == rocm && ! -e $1/lib/libtorch_hip.so ]]; then
    echo "it is not a ROCm build"
  fi
}

install_libtorch() {
  local driver cpu_only="To measure the CPU instead, set ACCELBENCH_PRESET=cpu."
  case $1 in
    cpu) ensure_pip_packages libtorch --no-deps "$TORCH_PIN" "${TORCH_CPU_NEEDS[@]}" ;;
    cuda)
      driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | head -1) || true
      if [[ $driver =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] < CUDA_13_DRIVER)); then
        die "NVIDIA driver $driver is too old for $TORCH_PIN. Install a PyTorch for CUDA 12, 2.10 or newer. $cpu_only"
      fi
      ensure_pip_packages libtorch "$TORCH_PIN"
      ;;
    rocm) die "This machine has an AMD GPU. Install PyTorch for its ROCm, 2.10 or newer, or set ACCELBENCH_LIBTORCH. $cpu_only" ;;
  esac
}

# Sets LIBTORCH to the first that suits PRESET: the one named, one that is installed, or a pinned one.
choose_libtorch() {
  local folder flaw
  if [[ -n ${ACCELBENCH_LIBTORCH:-} ]]; then
    flaw=$(libtorch_flaw "$ACCELBENCH_LIBTORCH" "$1")
    [[ -z $flaw ]] || die "ACCELBENCH_LIBTORCH is $ACCELBENCH_LIBTORCH, but $flaw, and the preset is $1 (ACCELBENCH_PRESET sets it)."
    LIBTORCH=$(cd "$ACCELBENCH_LIBTORCH" && pwd)
    return
  fi
  for folder in "$(torch_folder_of python3)" "$(torch_folder_of python)" "${LIBTORCH:-}" "${CONDA_PREFIX:-}" \
    /opt/libtorch /usr/local/libtorch; do
    [[ -n $folder && -e $folder/lib/libtorch_cpu.so ]] || continue
    flaw=$(libtorch_flaw "$folder" "$1")
    if [[ -z $flaw ]]; then
      LIBTORCH=$(cd "$folder" && pwd)
      return
    fi
    say "Passing over the LibTorch in $folder: $flaw"
  done
  install_libtorch "$1"
  LIBTORCH=$(torch_folder_of "$VENV/bin/python")
}
