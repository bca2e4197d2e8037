"""How the attention back end and the layout of K/V heads are chosen."""

from null_runtime import BRIEF, GIB

SLOW_CUDNN = {"NULL_CUDA_SLOW": "cudnn"}
MISTRAL = {"model_type": "mistral", "num_hidden_layers": 2, "sliding_window": 4096}


def choice(run):
    return run.result["execution"]["attention"], run.result["execution"]["kv_heads"]


def test_the_fastest_back_end_is_taken(gpu):
    assert choice(gpu.train()) == ("cudnn", "grouped")
    run = gpu.train(env=SLOW_CUDNN)
    assert choice(run)[0] != "cudnn" and run.trace.count("cudnn operands") == 0


def test_dense_operands_are_tried_for_ungrouped_heads(gpu):
    def launches_before_training(*options):
        return sum("flash_fwd" in line for line in gpu.train(*job, *options).trace.steps[0])

    job = ["--model", "llama2-7b", "--layers", 1, "--attention", "flash"]
    assert launches_before_training() > launches_before_training("--kv-heads", "grouped")


def test_a_deterministic_run_ignores_the_clock(gpu):
    chosen = choice(gpu.train("--deterministic"))
    assert choice(gpu.train("--deterministic", env={"NULL_CUDA_SLOW": chosen[0]})) == chosen


def test_all_ranks_take_the_first_ones_choice(gpu):
    job = ["--model", "wide"]
    run = gpu.train(*job, ranks=2, env_of_last=SLOW_CUDNN)
    assert choice(run)[0] == "cudnn" and all(trace.count("cudnn operands") > 0 for trace in run.traces)
    run = gpu.train(*job, ranks=2, env=SLOW_CUDNN, env_of_last={"NULL_CUDA_SLOW": "launch"})
    assert choice(run)[0] != "cudnn" and all(trace.count("cudnn operands") == 0 for trace in run.traces)


def test_a_sliding_window_goes_to_flash_with_no_mask(gpu):
    job = ["--model", gpu.cli.write("config.json", MISTRAL), "--seq-len", 65536]
    run = gpu.train(*job)
    assert choice(run)[0] == "flash" and run.trace.count("flash_fwd") == 2
    # A mask would be the largest block, at 8 GiB.
    assert max(int(line.split()[1]) for line in run.trace.lines if line.startswith("malloc")) < 4 * GIB


def test_a_window_falls_back_to_a_mask(gpu):
    job = ["--model", gpu.cli.write("config.json", MISTRAL), "--seq-len", 8192]
    run = gpu("throughput", *BRIEF, *job, env={"NULL_CUDA_FAIL": "flash"})
    assert choice(run)[0] in ("cudnn", "efficient") and "flash attention failed" in run.stderr
    run.trace.require_steady_steps()
