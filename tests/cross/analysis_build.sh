#!/usr/bin/env bash
# The analysis build is one small file that needs only glibc, and works with nothing beside it.
set -euo pipefail
# shellcheck source=tests/cross/common.sh
source "$(dirname "$0")/common.sh"

"$CMAKE" -S "$root" -B "$work/build" -G Ninja -DACCELBENCH_BACKEND=analysis -DACCELBENCH_WERROR=ON
"$CMAKE" --build "$work/build" --target accelbench --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
"$CMAKE" --install "$work/build" --prefix "$work/prefix" --strip >/dev/null
mv "$work/prefix/bin/accelbench" "$work/prefix/share/accelbench/configs/reference/convergence.json" "$work"
rm -r "$work/build" "$work/prefix"
cd "$work"

if readelf -d accelbench | grep NEEDED | grep -Ev 'lib[cm]\.so|ld-linux'; then fail "It needs more than glibc."; fi
(($(stat -c %s accelbench) < 8000000)) || fail "It is over 8 MB."
cp convergence.json copy.json
env -i ./accelbench compare convergence.json copy.json || fail "It does not compare."
env -i ./accelbench report convergence.json || fail "It does not report."
env -i ./accelbench plan --accelerator h100 || fail "It does not plan."
