#!/usr/bin/env bash
# hip_host_code.sh ... LIBRARY...: links the program without its engine against the rocm back end's host code and a mock
# of HIP's runtime, whose MI300X has no name and reads its variables at the first call.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

"$CXX" -std=c++20 -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -D__HIP_PLATFORM_AMD__=1 \
  -isystem "$HIP_INCLUDE_DIR" -I"$root" -I"$root/src" -I"$root/include" "$root"/src/vendor/gpu/*.cpp \
  "$root/src/engine/absent.cpp" "$root/tests/cross/mock_hip_device.cpp" -Wl,--start-group "${@:3}" -Wl,--end-group \
  -o "$work/accelbench"

output=$(env -i "$work/accelbench" plan 2>&1) || fail "It printed: $output"
grep "1 x mi300x" <<<"$output" || fail "The device was not recognised: $output"
grep "HSA_NO_SCRATCH_RECLAIM=1 GPU_MAX_HW_QUEUES=2" <<<"$output" || fail "The runtime missed its defaults: $output"

output=$(env -i HSA_NO_SCRATCH_RECLAIM=0 GPU_MAX_HW_QUEUES=4 "$work/accelbench" doctor 2>&1) || true
grep "HSA_NO_SCRATCH_RECLAIM=0 GPU_MAX_HW_QUEUES=4" <<<"$output" || fail "The user's values were replaced: $output"
grep "Warning *HSA_NO_SCRATCH_RECLAIM" <<<"$output" || fail "doctor gave no warning: $output"
