# shellcheck shell=bash disable=SC2034,SC2154  # scripts/gpu-check sets $out, $rehearse and the programs' paths
# The steps of scripts/gpu-check. Each goes on after a command that fails, and keeps every result, so that it can be
# judged again elsewhere.

ALL_STEPS=(build doctor throughput convergence tests variants probe ranks peer)
SKIPPED=77
ranks=""  # how many `measure` starts, if several

# attempt COMMAND...: its failure fails the step.
attempt() {
  echo "+ $*"
  "$@" && return
  echo "FAILED with exit $?: $*"
  step_status=1
}

# judged COMMAND...: one that judges computed values. Nothing computes in a rehearsal, so there it must not pass.
judged() {
  local status=0
  "$@" || status=$?
  [[ -n $rehearse ]] || return "$status"
  ((status == 1 || status == 4))
}

# measure COMMAND NAME OPTION...: no audit could pass in a rehearsal.
measure() {
  local options=("${@:3}" --output "$out/$1$2.json")
  [[ -n $rehearse && $1 != probe ]] && options+=(--no-audit)
  attempt ${ranks:+on_ranks "$ranks"} "$accelbench" "$1" "${options[@]}"
}

# against REFERENCE NAME [COMPARE_OPTION...]: judges the convergence run of that name.
against() { attempt judged "$accelbench" compare "$1" "$out/convergence$2.json" "${@:3}" --output "$out/compare$2.json"; }

# on_ranks COUNT COMMAND...: as a launcher would, since a node need not have one.
on_ranks() {
  local rank process processes=() status=0 job=gpu-check-$$-$RANDOM
  for ((rank = 0; rank < $1; ++rank)); do
    RANK=$rank LOCAL_RANK=$rank WORLD_SIZE=$1 LOCAL_WORLD_SIZE=$1 ACCELBENCH_JOB_ID=$job "${@:2}" &
    processes+=($!)
  done
  for process in "${processes[@]}"; do wait "$process" || status=$?; done
  return "$status"
}

# Prints what `doctor` says, which is asked only once.
diagnosis() {
  [[ -f $out/doctor.json ]] || "$accelbench" doctor --no-audit --output "$out/doctor.json" >&2 || true
  cat "$out/doctor.json"
}
gpu_count() { diagnosis | grep -c '"pci_address": "[0-9a-f]' || true; }
has_fp8() { ! grep -Eq '"architecture": "(sm_8[06]|gfx90a)"' <<<"$(diagnosis)"; }

step_build() {
  build_programs accelbench ${rehearse:+null_cuda}
  "$accelbench" --version
}

step_doctor() {
  measure doctor ""
  (($(gpu_count) > 0)) || die "The build sees no GPU."
}

step_throughput() { measure throughput "" --profile --trace "$out/trace.json"; }

# Rows of 8 to 255 tokens that count upward, of which the first half is masked.
write_ragged_rows() {
  awk 'BEGIN {
    for (row = 0; row < 800; ++row) {
      ids = mask = ""
      tokens = 8 + row * 97 % 248
      for (i = 0; i < tokens; ++i) {
        ids = ids (i ? "," : "") 3 + (row * 7 + i) % 200
        mask = mask (i ? "," : "") (2 * i >= tokens)
      }
      print "{\"input_ids\":[" ids "],\"completion_mask\":[" mask "]}"
    }
  }' >"$1"
}

# Flash attention with variable lengths, against the same batches with their padding.
check_ragged_rows() {
  local job=(--model wide --data "$out/rows.jsonl" --seq-len 256 --batch-size 8 --steps 100)
  write_ragged_rows "$out/rows.jsonl"
  measure convergence -padded "${job[@]}" --pad
  measure convergence -ragged "${job[@]}"
  against "$out/convergence-padded.json" -ragged
  measure convergence -packed "${job[@]}" --pack --steps 20
  rm "$out/rows.jsonl"
}

step_convergence() {
  local name references=$ROOT/configs/reference
  measure convergence -fused
  measure convergence -reference --kernels reference
  measure convergence -graph --graph
  for name in fused reference graph; do against "$references/convergence.json" "-$name" --strict; done
  for name in grouped repeated; do
    measure convergence "-wide-$name" --config "$ROOT/configs/convergence-wide.json" --kv-heads "$name"
    against "$references/convergence-wide.json" "-wide-$name" --strict
  done
  for name in auto loop; do
    measure convergence "-moe-$name" --config "$ROOT/configs/convergence-moe.json" --expert-gemms "$name"
    against "$references/convergence-moe.json" "-moe-$name" --strict
  done
  check_ragged_rows
  has_fp8 || return 0
  measure convergence -fp8 --precision fp8
  against "$references/convergence.json" -fp8
}

step_tests() {
  LD_PRELOAD="" build_programs gpu_kernel_tests
  attempt judged "$kernel_tests"
}

step_variants() {
  local name back_ends=(flash efficient) brief=(--warmup 4 --steps 6 --replicates 2)
  [[ $preset == cuda ]] && back_ends+=(cudnn)
  if has_fp8; then measure throughput -fp8 "${brief[@]}" --precision fp8 --profile; fi
  measure throughput -graph "${brief[@]}" --graph
  for name in "${back_ends[@]}"; do measure throughput "-$name" "${brief[@]}" --attention "$name" --profile; done
  measure throughput -llama3 "${brief[@]}" --model llama3.1-70b --layers 2 --grad-accum 8 --profile
  for name in auto loop; do
    measure throughput "-moe-$name" "${brief[@]}" --model qwen3-30b-a3b --layers 2 --batch-size 8 --routing balanced \
      --expert-gemms "$name" --profile
  done
}

step_probe() {
  measure probe ""
  if has_fp8; then measure probe -fp8 --precision fp8; fi
}

# Each strategy on two ranks against one, then the links and the default job on all of the node's GPUs.
step_ranks() {
  local strategy gpus job=(--global-batch 4 --steps 100 --timeout 120)
  gpus=$(gpu_count)
  if ((gpus < 2)); then
    echo "it needs two GPUs"
    exit "$SKIPPED"
  fi
  measure convergence -one-rank "${job[@]}"
  for strategy in ddp fsdp; do
    ranks=2 measure convergence "-$strategy" "${job[@]}" --parallel "$strategy"
    against "$out/convergence-one-rank.json" "-$strategy" --strict
  done
  ranks=$gpus measure probe -ranks
  ranks=$gpus measure throughput -ranks --steps 10 --parallel fsdp
}

step_peer() {
  local modes=(compiled eager compiled-pure eager-pure liger)
  # Compiled kernels need a real driver.
  [[ -n $rehearse ]] && modes=(eager eager-pure)
  LD_PRELOAD="" ensure_python
  ACCELBENCH=$accelbench attempt "$PYTHON" "$ROOT/scripts/benchmark.py" --modes "${modes[@]}" --rounds 1 --steps 8 --no-audit \
    --output "$out/peer.json"
}

run_step() {
  step_status=0
  if [[ -n $rehearse && $1 != build ]]; then
    [[ -f $null_runtime ]] || die "$null_runtime is missing. The build step makes it."
    export LD_PRELOAD=$null_runtime NULL_CUDA_DEVICES=${NULL_CUDA_DEVICES:-2}
  fi
  "step_$1"
  return "$step_status"
}
