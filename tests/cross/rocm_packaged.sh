#!/usr/bin/env bash
# A ROCm that is laid out as Debian's packages are, with its clang elsewhere, is found through hipconfig.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

usr=$work/usr
libraries=$usr/lib/$("$CXX" -print-multiarch)
mkdir -p "$usr/bin" "$libraries"
ln -s "$ROCM_PATH"/{include,amdgcn,share} "$usr/"
cp "$(libtorch_for rocm)/lib/libamdhip64.so" "$libraries/"
printf '#!/bin/sh\necho %q\n' "$ROCM_PATH/lib/llvm/bin" >"$usr/bin/hipconfig"
chmod +x "$usr/bin/hipconfig"

output=$(ROCM_PATH=$usr configure rocm "$root" -DACCELBENCH_LIBTORCH=)
grep "GPU kernels: .*gfx942" <<<"$output" || fail "It found no compiler: $output"
grep "HIP runtime: $libraries/" <<<"$output" || fail "It found no runtime: $output"
