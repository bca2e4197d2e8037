#!/usr/bin/env bash
# The host code of the rocm back end compiles against HIP's headers.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

shopt -s nullglob
vendor_sources=("$root"/src/vendor/gpu/*.cpp)
((${#vendor_sources[@]} > 0)) || fail "There is no source in src/vendor/gpu."

for source in "${vendor_sources[@]}"; do
  echo "Compiling $source"
  "$CXX" -std=c++20 -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -D__HIP_PLATFORM_AMD__=1 \
    -isystem "$HIP_INCLUDE_DIR" -I"$root" -I"$root/src" -I"$root/include" -c "$source" -o "$work/host.o"
done
