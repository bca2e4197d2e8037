"""`plan` for other stacks' layouts: memory, traffic and time by hand, and the published runs."""

import pytest
from executable import ROOT
from published_layouts import RUNS, plan, table

JOB = ["plan", "--accelerator", "h100", "--model", "llama2-70b", "--seq-len", 4096]
HIDDEN, LAYER, VOCABULARY = 8192, 2 * 8192 * (8192 + 1024) + 3 * 8192 * 28672, 32000 * 8192
RESIDUAL = 4096 * HIDDEN * 2  # the bytes of a sample between two layers


def test_model_state(cli):
    split = [*JOB, "--tp", 4, "--pp", 4, "--devices", 64]
    first = (20 * LAYER + VOCABULARY) / 4 + 20 * 2 * HIDDEN
    # Plain DTensor also holds the other ranks' parts of the embedding's gradient.
    for options, bytes_each, unsplit in [
        ("--parallel ddp", 18, 4),
        ("--parallel ddp --reduce-in bf16", 16, 2),
        ("--distributed-optimiser", 6 + 12 / 4, 0),
        ("--parallel fsdp", 16 / 4, 0),
        ("--parallel hsdp --shard-size 2", 16 / 2, 0),
        ("--parallel ddp --adam-8bit", 10 + 2 * (1 + 4 / 256), 4),
        ("--parallel ddp --precision bf16-pure", 8, 2),
        ("--cp 2 --distributed-optimiser", 6 + 12 / 4, 0),
    ]:
        found = cli.json(*split, *options.split())
        state = bytes_each * first + unsplit * VOCABULARY * 3 / 4
        assert found["stages"][0]["model_state_bytes"] == pytest.approx(state), options
        assert found["needs_other_stack"] and found["memory"]["peak_bytes"] == max(
            s["peak_bytes"] for s in found["stages"]
        )
    assert "Needs another stack" in cli(*split).stdout and cli.json(*split)["layout"]["distributed_optimiser"]
    assert cli.json(*JOB, "--devices", 32)["layout"] is None
    small = cli.json(*JOB, "--adam-8bit")
    assert small["checkpoint_bytes"] == pytest.approx(small["parameters"] * (4 + 2 * (1 + 4 / 256)))


def test_a_tied_embedding_is_on_both_ends_of_a_pipeline(cli):
    found = cli.json(*JOB, "--model", "smollm2-135m", "--pp", 4, "--precision", "fp32")
    assert sum(stage["model_state_bytes"] for stage in found["stages"]) == 16 * (found["parameters"] + 49152 * 576)


def test_qlora_puts_70b_on_one_gpu(cli):
    lora = [*JOB, "--lora-rank", 16, "--recompute", "full"]
    found = cli.json(*lora, "--qlora")
    # The QLoRA paper gives 4.127 bits a weight.
    weights = 80 * LAYER * 4.127 / 8 + 2 * (found["parameters"] - 80 * LAYER) + 6 * found["trainable_parameters"]
    assert found["memory"]["weights_bytes"] == pytest.approx(weights, rel=1e-4)
    assert found["fits"] and not cli.json(*lora)["fits"]


def test_a_pipelines_activations_and_bubble(cli):
    def planned(*options):
        return cli.json(*JOB, "--mfu", 0.5, "--pp", 4, "--lora-rank", 1, "--recompute", "full", *options)

    # The first stage holds four micro-batches of its 20 layers, and more if they are interleaved.
    plain, interleaved = planned("--grad-accum", 8), planned("--grad-accum", 8, "--virtual-stages", 5)
    assert plain["memory"]["activations_bytes"] == 4 * 20 * RESIDUAL
    assert interleaved["memory"]["activations_bytes"] == pytest.approx(4 * 20 * RESIDUAL * (1 + 3 / 20))
    # The head makes the last stage a little slower than the rest.
    assert plain["projection"]["bubble_share"] == pytest.approx(3 / 11, abs=0.015)
    assert interleaved["projection"]["bubble_share"] == pytest.approx(0.6 / 8.6, abs=0.015)


def test_traffic(cli):
    found = cli.json(*JOB, "--tp", 4, "--pp", 2, "--cp", 2, "--grad-accum", 3, "--distributed-optimiser")
    last = (40 * LAYER + VOCABULARY) / 4 + 81 * HIDDEN
    assert found["traffic"] == pytest.approx(
        {
            "data_parallel_bytes": (4 + 2) * last / 2,
            "tensor_parallel_bytes": 3 * 40 * 8 * RESIDUAL / 2 * 3 / 4,
            "context_parallel_bytes": 3 * 40 * 3 * 2048 * 2 * 1024 / 4 * 2,
            "pipeline_parallel_bytes": 3 * 2 * RESIDUAL / 8,
        }
    )


def test_expert_parallelism(cli):
    job = [*JOB, "--model", "mixtral-8x7b", "--ep", 8, "--devices", 16, "--distributed-optimiser", "--mfu", 0.4]
    found = cli.json(*job)
    experts = 32 * 8 * 3 * 4096 * 14336
    state = (found["parameters"] - experts) * (6 + 12 / 16) + experts / 8 * (6 + 12 / 2)
    assert found["stages"][0]["model_state_bytes"] == pytest.approx(state)
    assert found["traffic"]["expert_parallel_bytes"] == 32 * 4 * 2 * 4096 * 4096 * 2 * 7 / 8
    across_nodes = cli.json(*job, "--devices-per-node", 4, "--network", "4x400Gbps")
    assert across_nodes["projection"]["communication_share"] > found["projection"]["communication_share"]


def test_the_published_layouts_fit_and_the_manual_has_their_table():
    assert [run for run in RUNS if not plan(run, 0.5)["fits"]] == []
    lines = table(RUNS)
    assert "\n".join(lines[: lines.index("")]) in (ROOT / "docs/plan.md").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tp 16", "8 key and value heads"),
        ("--tp 4 --devices 6", "multiple of the 4 ranks"),
        ("--pp 81", "the model has 80"),
        ("--virtual-stages 2", "needs --pipeline-parallel"),
        ("--pp 4 --virtual-stages 2 --grad-accum 3", "a step has 3"),
        ("--cp 3", "divide --seq-len"),
        ("--ep 2", "has no experts"),
        ("--ep 2 --search", "has no experts"),
        ("--model mixtral-8x7b --ep 8 --devices 4", "the 4 ranks"),
        ("--qlora", "needs --lora-rank"),
        ("--qlora --fp8-base --lora-rank 8", "already says"),
        ("--distributed-optimiser --parallel fsdp --devices 8", "already shards"),
        ("--search --devices 16 --shard-size 3", "divide the 16 devices"),
        ("--tp 2 --batch-size max", "needs a number"),
    ],
)
def test_impossible_layouts_are_refused(cli, options, cause):
    assert cause in cli.refusal(*JOB, *options.split())
