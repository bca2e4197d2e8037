"""Each way of training on one GPU, and the commands that only measure it."""

import json

import pytest
from executable import ROOT
from null_runtime import BRIEF
from real_checkpoint import download_checkpoint, write_tokens

SHAPE = {"vocab_size": 152064, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 2}
SHAPE |= {"num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128}
LONG_ROPE = {"type": "longrope", "short_factor": [1] * 48, "long_factor": [4] * 48}
LATER_FAMILIES = {
    "gemma3_text": {"head_dim": 256, "sliding_window": 1024, "sliding_window_pattern": 2},
    "phi3": {"partial_rotary_factor": 0.75, "rope_scaling": LONG_ROPE},
    "llama": {"rope_scaling": {"type": "yarn", "factor": 4}},
}
FAULTS = ["no-update", "half-lr", "half-wave-norm", "no-rope", "lost-attention-grad", "no-causal-mask"]
FAULTS += ["zero-attention", "grad-scale", "truncate-bf16", "late-nan"]
EXECUTION = json.loads((ROOT / "schemas/result.schema.json").read_text())["properties"]["execution"]["properties"]


@pytest.mark.parametrize(
    "options",
    [
        "--precision fp32",
        "--precision bf16-pure",
        "--precision fp8 --graph",
        "--precision fp8 --recompute full",
        "--kernels reference --model llama2-7b --layers 2",
        "--recompute 2",
        "--deterministic",
        "--lora-rank 16 --lora-targets all-linear",
        "--lora-rank 16 --graph",
        "--attention flash",
        "--attention efficient",
        "--attention math --layers 3",
        "--kv-heads repeated",
        "--model llama2-7b --layers 8 --kv-heads repeated",
        "--model llama2-7b --lora-rank 16 --batch-size max",
        "--model llama2-13b --lora-rank 16 --batch-size 16 --recompute auto",
        "--model llama3.1-8b --layers 8 --seq-len 8192 --precision fp8",
        "--model smollm2-135m --batch-size max",
        "--model tiny --seq-len 128 --batch-size max --attention flash",
    ],
)
def test_throughput(gpu, options):
    gpu.train(*options.split())


@pytest.mark.parametrize("family", ["mistral", "qwen2", "qwen3", *LATER_FAMILIES])
def test_other_families(gpu, family):
    config = {"model_type": family, **SHAPE, **LATER_FAMILIES.get(family, {})}
    gpu.train("--model", gpu.cli.write("config.json", config), "--seq-len", 8192)


@pytest.mark.parametrize("options", ["", "--graph", "--precision fp8", "--kernels reference", "--model wide"])
def test_convergence(gpu, options):
    run = gpu("convergence", "--steps", 6, *options.split())
    run.trace.require_steady_steps()
    assert run.result["fingerprint"] and run.result["eval_loss"] is not None
    assert set(run.result["execution"]["library_settings"]) <= set(EXECUTION["library_settings"]["properties"])


@pytest.mark.parametrize("fault", FAULTS)
def test_injected_faults(gpu, fault):
    assert gpu("convergence", "--steps", 6, "--inject-fault", fault).result["execution"]["injected_fault"] == fault


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
def test_resuming_and_saving(gpu, precision):
    job = ["convergence", "--steps", 8, "--precision", precision, "--checkpoint-dir", "saves", "--checkpoint-every", 2]
    gpu(*job)
    (gpu.cli.folder / "saves/step-000000008").rename(gpu.cli.folder / "lost")
    assert gpu(*job, "--resume", "--save-model", "model").result["execution"]["resumed_from_step"] == 6
    assert (gpu.cli.folder / "model/model.safetensors").stat().st_size > 4 * 164_160


def test_a_real_checkpoint_on_real_tokens(gpu):
    checkpoint = download_checkpoint()
    tokens = write_tokens(checkpoint, gpu.cli.folder)
    run = gpu.train("--model", checkpoint, "--data", tokens, "--seq-len", 512, "--batch-size", 2)
    assert run.result["execution"]["kernel_set"] == "cuda" and run.trace.count("swiglu_forward_kernel") == 30
    uploaded = sum(int(line.split()[1]) for line in run.trace.lines if line.startswith("pageable-upload"))
    assert uploaded >= 4 * run.result["workload"]["model"]["parameters"] > 500e6


def test_tuning_stays_within_the_plan_and_leaves_no_file(gpu):
    """The variable turns TunableOp on, also where --tune knows that it gains nothing."""
    run = gpu.train("--tune", env={"PYTORCH_TUNABLEOP_ENABLED": "1", "PYTORCH_TUNABLEOP_MAX_TUNING_DURATION_MS": "1"})
    assert run.result["execution"]["library_settings"]["bf16_products"] == "added"
    assert not list(gpu.cli.folder.glob("*.csv"))


def test_tuning_is_left_off_where_it_only_costs(gpu):
    result = gpu("throughput", *BRIEF, "--model", "tiny", "--tune").result
    can_tune = tuple(map(int, result["environment"]["libtorch"].split(".")[:2])) >= (2, 14)
    assert result["execution"]["tune"] == can_tune
    assert any("--tune is left off" in warning for warning in result["warnings"]) != can_tune
    assert result["execution"]["library_settings"]["bf16_products"] == ("added" if can_tune else "accumulated")


@pytest.mark.parametrize("precision", ["bf16", "fp8"])
def test_probe(gpu, precision):
    found = gpu("probe", "--precision", precision).result
    assert found["attention_kernel"] == "cudnn" and len(found["products"]) == 11


def test_doctor(gpu):
    run = gpu("doctor")
    device = run.result["devices"][-1]
    assert device["kernels"] is None
    assert run.result["healthy"] and device["accelerator"] == "h100" and device["collectives_passed"]
    assert any(line.startswith("nccl all-reduce") for line in run.trace.collectives())
    assert not any(finding["subject"] == "NCCL" for finding in run.result["findings"])


def test_doctor_notices_another_nccl_than_that_of_the_headers(gpu):
    found = gpu("doctor", env={"NULL_CUDA_NCCL_VERSION": "29901"}).result
    assert found["nccl"]["library"] == "2.99.1" != found["nccl"]["headers"]
    assert any(finding["subject"] == "NCCL" and "2.99.1" in finding["advice"] for finding in found["findings"])


def test_one_gpu_by_its_number_or_each_in_turn(gpu):
    three = {"NULL_CUDA_DEVICES": "3"}
    job = ["convergence", "--steps", 2, "--seq-len", 64]
    assert gpu(*job, "--device", 2, env=three).result["devices"][0]["pci_address"] == "0000:e2:00.0"
    assert "GPUs are 0 to 2" in gpu(*job, "--device", 3, env=three, exits=2).stderr
    assert [device["pci_address"] for device in gpu("doctor", "--device", 1, env=three).result["devices"]] == [
        "",
        "0000:e1:00.0",
    ]
    # The loss never falls, so the runs could not have shown a fault.
    run = gpu(*job, "--device", "each", env=three, exits=4)
    results = [gpu.cli.read(f"result.gpu{index}.json") for index in range(3)]
    assert [result["devices"][0]["pci_address"] for result in results] == [f"0000:e{i}:00.0" for i in range(3)]
    assert "--device 1" in results[1]["command"] and "INCONCLUSIVE" in run.stdout


def test_under_a_launcher_doctor_gives_each_rank_its_gpu(gpu):
    devices = gpu("doctor", ranks=2).result["devices"]
    assert [(device["rank"], device["pci_address"]) for device in devices if device["pci_address"]] == [
        (0, "0000:e0:00.0"),
        (1, "0000:e1:00.0"),
    ]
