#!/usr/bin/env bash
# Usage: isa_symbols.sh NM ISA OBJECT...
# The objects of one instruction set define no code outside its namespace, and run none at start-up. The
# linker keeps one copy of a weak symbol, so it could otherwise hand AVX-512 code to every CPU.
set -euo pipefail
nm=$1
isa=$2
shift 2

# Mangled names, in which the namespace comes first whatever a function returns. DW.ref and __odr_asan are data.
own="^_Z[A-Z]*N[A-Z]*10accelbench7kernels${#isa}${isa}"
symbols=$("$nm" --defined-only --extern-only --format=posix "$@" | awk 'NF > 1 { print $1 }')
if ! grep -qE "$own" <<<"$symbols"; then
  echo "The objects define nothing in the namespace $isa."
  exit 1
fi

leaks=$(grep -vE "$own|^DW\.ref\.|^__odr_asan\.|^__clang_call_terminate$" <<<"$symbols" || true)
leaks+=$("$nm" --format=posix "$@" | grep '^_GLOBAL__sub_I' || true)
if [[ -n $leaks ]]; then
  printf 'Code built for %s could run on any CPU:\n%s\n' "$isa" "$leaks"
  exit 1
fi
