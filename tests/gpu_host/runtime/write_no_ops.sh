#!/usr/bin/env bash
# write_no_ops.sh OUT NM LIBRARY...: writes a C++ file in which every function of CUDA, cuBLAS, cuDNN and NCCL that the
# libraries import just succeeds. They are weak, so the null runtime's own definitions win.
set -euo pipefail

# The real libraries' names of errors and versions need no device.
"$2" -D --undefined-only "${@:3}" | grep -oE ' (__cuda|cuda|cublas|cudnn|nccl)\w+' | sort -u |
  grep -vE 'Error(String|Name)|cudnnGet(Cudart)?Version' |
  sed 's/.*/extern "C" __attribute__((weak)) long&() { return 0; }/' >"$1"
