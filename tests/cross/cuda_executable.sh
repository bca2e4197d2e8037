#!/usr/bin/env bash
# The whole executable builds against a CUDA LibTorch, and starts and trains where no GPU is to be had.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

"$CMAKE" -S "$root" -B "$work/build" -G Ninja -DACCELBENCH_BACKEND=cuda \
  -DACCELBENCH_LIBTORCH="$(libtorch_for cuda)" -DACCELBENCH_WERROR=ON
"$CMAKE" --build "$work/build" --target accelbench --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

program=$work/build/accelbench
for architecture in sm_80 sm_90 sm_100; do
  grep -qa -e "-arch $architecture" "$program" || fail "It has no code for $architecture."
done
grep libtorch_cuda <<<"$(ldd "$program")" || fail "It does not load LibTorch's CUDA library."
grep -qa ProcessGroupNCCL "$program" || fail "It was built without NCCL."

run() { env -i CUDA_VISIBLE_DEVICES=-1 "$program" "$@" 2>&1; }
grep "cuda build" <<<"$(run --version)" || fail "--version does not name the back end."
grep "GPUs  *none" <<<"$(run doctor)" || fail "doctor does not say that there is no GPU."
run convergence --accelerator cpu --steps 3 --seq-len 64 --output "$work/result.json" || fail "It does not train."

status=0
output=$(run throughput --accelerator h100 --output "$work/result.json") || status=$?
((status == 2)) || fail "Asking for an H100 exited with $status: $output"
