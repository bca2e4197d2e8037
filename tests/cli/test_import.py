"""`import`: each tool's output gives the figures that were worked out by hand, and nothing is guessed."""

import json
import math
import shlex
import statistics

import pytest
from executable import ROOT
from tool_outputs import MAD, inferencex, lines, llama_bench, sglang, vllm_latency, vllm_serve, vllm_throughput

STORED = ROOT / "tests" / "formats" / "serving-1"


def points(cli, content, *options):
    return cli.json("import", cli.write("tool.out", content), *options)["serving"]


def refusal(cli, content, *options):
    return cli.refusal("import", cli.write("tool.out", content).name, *options)


def pick(point, *keys):
    return [point[key] for key in keys]


@pytest.mark.parametrize("lengths", ["--input-len 300", "--output-len 100", "--input-len 299 --output-len 100"])
def test_vllm_throughput_counts_input_and_output_together(cli, lengths):
    [point] = points(cli, vllm_throughput(), "--devices", 8, *lengths.split())
    assert pick(point, "output_tokens_per_sec", "total_tokens_per_sec") == [250, 1000]
    assert pick(point, "scenario", "devices", "input_len", "output_len", "model") == ["offline", 8, 300, 100, None]
    assert point["ttft_ms"]["median"] is None


def test_vllm_latency_is_seconds_for_a_whole_batch(cli):
    [point] = points(cli, vllm_latency(), "--devices", 2, "--batch-size", 16, "--output-len", 100)
    assert pick(point, "output_tokens_per_sec", "total_tokens_per_sec", "input_len") == [800, None, None]
    assert point["e2e_ms"] == pytest.approx({"mean": 2000, "median": 2000, "p90": 2080, "p99": 2098})
    # Student's t for 95% and 2 degrees of freedom is 4.3027.
    reach = math.exp(4.3027 * statistics.stdev(map(math.log, [1.9, 2.0, 2.1])) / math.sqrt(3))
    interval = point["output_tokens_per_sec_interval"]
    assert pick(interval, "low", "high") == pytest.approx([800 / reach, 800 * reach], rel=1e-5)


def test_vllm_serve_has_measured_lengths_and_counts_lost_requests(cli):
    appended = lines(vllm_serve(), vllm_serve(max_concurrency=None, request_rate=2.5, completed=40, median_tpot_ms=0.0))
    whole, lossy = points(cli, appended, "--devices", 4)
    assert pick(whole, "output_tokens_per_sec", "total_tokens_per_sec", "input_len", "output_len") == [
        1000,
        5000,
        400,
        100,
    ]
    assert pick(whole, "concurrency", "request_rate", "failed_requests") == [8, None, 0]
    assert whole["ttft_ms"] == {"mean": 130, "median": 120, "p90": None, "p99": 300}
    assert pick(lossy, "concurrency", "request_rate", "failed_requests", "output_len") == [None, 2.5, 10, 125]
    assert lossy["tpot_ms"]["median"] is None


def test_outputs_may_stop_short_of_the_length_asked(cli):
    found = cli.json("import", cli.write("a.json", vllm_serve()), "--devices", 1, "--output-len", 256)
    assert found["serving"][0]["output_len"] == 100 and "stopped short" in found["warnings"][0]


@pytest.mark.parametrize(
    ("server", "devices"),
    [({}, 2), ({"dp_size": 2, "pp_size": 3}, 12), ({"dp_size": 2, "enable_dp_attention": True}, 2)],
)
def test_sglang_says_its_devices_and_keeps_its_key(cli, server, devices):
    source = cli.write("a.jsonl", lines(sglang(server=server)))
    assert "Infinity" in source.read_text()
    done = cli("import", source, "--input-len", 800)
    [point] = cli.read("serving_results.json")["serving"]
    assert pick(point, "devices", "model", "request_rate", "input_len") == [devices, "acme/Lark-7B", None, 400]
    assert pick(point, "output_tokens_per_sec", "total_tokens_per_sec") == [1000, 5000]
    assert point["e2e_ms"]["median"] == 813
    assert "hunter2" not in done.stdout + done.stderr + (cli.folder / "serving_results.json").read_text()


@pytest.mark.parametrize("form", [json.dumps, lambda rows: lines(*rows)])
def test_llama_bench_joins_the_rows_of_one_setup(cli, form):
    rows = [llama_bench(512, 0, 4000), llama_bench(0, 128, 100), llama_bench(300, 100, 360)]
    rows += [llama_bench(512, 0, 5000, flash_attn=True), llama_bench(0, 128, 110, flash_attn=True)]
    rows += [llama_bench(0, 128, 80, n_depth=4096), llama_bench(512, 0, 3000, n_depth=8192)]
    source = cli.write("a.json", form(rows))
    found = cli.json("import", source)
    assert pick(found, "accelerator", "started_at") == ["nvidia-geforce-rtx-4090", "2026-01-02T03:04:05Z"]
    keys = ["scenario", "depth", "output_tokens_per_sec", "prefill_tokens_per_sec", "total_tokens_per_sec"]
    assert [pick(point, *keys) for point in found["serving"]] == [
        ["single_stream", 0, 100, 4000, None],
        ["batch", 0, 90, None, 360],
        ["single_stream", 0, 110, 5000, None],
        ["single_stream", 4096, 80, None, None],
        ["single_stream", 8192, None, 3000, None],
    ]
    first = found["serving"][0]
    assert first["precision"] == "q4_k_m" and first["tpot_ms"]["median"] is None
    assert first["output_tokens_per_sec_interval"]["high"] == pytest.approx(100 * math.exp(0.043027 / 3**0.5), rel=1e-5)
    assert "flash_attn=true" in cli("import", source, "--accelerator", "rtx4090", "--model", "Lark-7B").stdout


@pytest.mark.parametrize(
    ("changes", "devices"),
    [
        ({"gpu_info": ""}, 1),
        ({"gpu_info": "A40, A40, A40"}, 3),
        ({"gpu_info": "A40, A40, A40", "split_mode": "none"}, 1),
        ({"gpu_info": "A40, A40, A40", "tensor_split": "1.00/0.00/1.00"}, 2),
        ({"gpu_info": "A40, A40, A40", "devices": "CUDA0/CUDA2"}, 2),
    ],
)
def test_llama_bench_counts_the_gpus_that_held_layers(cli, changes, devices):
    assert points(cli, [llama_bench(0, 128, 100, **changes)])[0]["devices"] == devices


def test_inferencex_is_per_gpu_and_in_seconds(cli):
    split = inferencex(num_prefill_gpu=2, num_decode_gpu=6)
    plain, apart, piped = points(cli, [inferencex(), split, inferencex(pp=2)])
    keys = ["devices", "output_tokens_per_sec", "total_tokens_per_sec"]
    assert [pick(point, *keys) for point in (plain, apart, piped)] == [[4, 200, 1000], [8, 300, 2000], [8, 400, 2000]]
    assert [plain["ttft_ms"]["median"], plain["tpot_ms"]["median"]] == [1500, 25]


def test_one_accelerator_of_an_aggregated_list_must_be_chosen(cli):
    rows = [inferencex(), inferencex(70, hw="b200-trt"), inferencex(90, hw="gb200")]
    assert "b200, gb200, mi355x" in refusal(cli, rows)
    assert [point["output_tokens_per_sec"] for point in points(cli, rows, "--accelerator", "B200")] == [280]


@pytest.mark.parametrize(
    "content",
    [
        MAD,
        ("Results\r\n" + MAD.replace("\n", "\r\n")).encode("utf-16"),
        MAD.replace(",", ";").replace(".", ",").replace("max_concurrency", "Max Concurrency").encode("utf-8-sig"),
    ],
    ids=["plain", "utf-16", "spreadsheet"],
)
def test_mad_has_a_metric_a_row_and_latency_in_seconds(cli, content):
    found = points(cli, content)
    keys = ["scenario", "devices", "concurrency", "output_tokens_per_sec", "total_tokens_per_sec"]
    assert [pick(point, *keys) for point in found] == [
        ["online", 2, 8, 900.5, 4502.5],
        ["offline", 4, 512, 3000, None],
        ["batch", 2, 16, 640, 3200],
    ]
    assert [found[0]["ttft_ms"]["median"], found[2]["e2e_ms"]["mean"]] == [120.25, 2500]
    assert "hunter2" not in json.dumps(found)


def test_a_blank_figure_of_mad_loses_only_itself(cli):
    found = cli.json("import", cli.write("mad.csv", MAD.replace("120.25", "")))
    assert found["serving"][0]["output_tokens_per_sec"] == 900.5 and "no figure" in found["warnings"][0]


PERF = """model,performance,metric,status,gpu_architecture,benchmark,tp,inp,out,max_concurrency,cmd
tuning,12.5,samples_per_sec,SUCCESS,gfx942,,,,,,
pyt_vllm_Lark-7B,800,throughput_gen,SUCCESS,gfx942,serving,2,400,100,8,bench --model acme/Lark-7B
pyt_vllm_Lark-7B,700,throughput_gen,SUCCESS,gfx942,serving,2,400,100,8,bench --model acme/Lark-7B
pyt_vllm_Lark-7B,,,FAILURE,gfx942,serving,2,400,100,64,serve --model acme/Lark-7B
"""


def test_a_perf_csv_gives_the_last_run_of_each_serving_point(cli):
    found = cli.json("import", cli.write("perf.csv", PERF))
    keys = ["model", "concurrency", "output_tokens_per_sec"]
    assert [pick(point, *keys) for point in found["serving"]] == [["Lark-7B", 8, 700], ["Lark-7B", 64, None]]
    assert "the last counts" in found["warnings"][0]
    assert "gfx942, sm_90" in refusal(
        cli, PERF.replace("800,throughput_gen,SUCCESS,gfx942", "800,throughput_gen,,sm_90")
    )


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (vllm_throughput(), "--devices N --output-len N"),
        (vllm_latency(), "--devices N --batch-size N --output-len N"),
        (vllm_serve(), "--devices N"),
        (sglang(server={"disaggregation_mode": "decode"}), "--devices N"),
        ([llama_bench(0, 128, 100, gpu_info="A40, Intel Graphics")], "--devices N"),
    ],
)
def test_missing_facts_are_asked_for_in_one_line_that_runs(cli, content, options):
    source = cli.write("it's here.json", content).name
    for message in [cli.refusal("import", source), cli.refusal("compare", source, source)]:
        line = message.strip().split("Run: accelbench ")[1]
        assert shlex.split(line) == ["import", source, *options.split()]
    assert not (cli.folder / "serving_results.json").exists()
    cli(*shlex.split(line.replace(" N", " 4")))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (vllm_throughput(), "--input-len 200 --output-len 100 --devices 1"),
        (vllm_throughput(), "--output-len 400 --devices 1"),
        (vllm_serve(), "--batch-size 16 --devices 1"),
        (vllm_serve(), "--input-len 800 --devices 1"),
        (vllm_serve(), "--output-len 50 --devices 1"),
        (vllm_serve(), "--model Lark-70B --devices 1"),
        (inferencex(), "--devices 8"),
        (inferencex(), "--precision bf16"),
        (inferencex(), "--accelerator mi300x"),
    ],
)
def test_an_option_that_contradicts_the_file_is_refused(cli, content, options):
    message = refusal(cli, content, *options.split())
    assert "contradicts the file" in message and " ".join(options.split()[:2]) in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines({"step": 1, "loss": 2.0} | vllm_latency(), {"step": 2, "loss": 1.0}), "no serving results"),
        ({"runs": [vllm_throughput()]}, "no serving results"),
        ("\n".join(PERF.splitlines()[:2]), "no serving results"),
        (lines(sglang(), sglang())[:-20], "line 2"),
        (lines(sglang(), sglang(output_throughput=-1)), "line 2: output_throughput"),
        (inferencex(tp=0), "tp is 0"),
        (inferencex(engine_mode="offline"), "decoding steps"),
        (MAD.replace("3000", '"3,000"'), "line 5"),
        (MAD.replace("900.5", "fast"), "line 3"),
        ([inferencex()] * 1001, "limit of 1,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "file",
)
def test_other_and_damaged_files_are_refused(cli, content, cause):
    assert cause in refusal(cli, content)


def test_several_files_make_one_result(cli):
    files = [cli.write(f"{load}.json", vllm_serve(100.0 * load, max_concurrency=load)) for load in (1, 16)]
    table = cli(
        "import", *files, "--devices", 2, "--accelerator", "H100", "--precision", "bfloat16", "--label", "A"
    ).stdout
    assert "1,600.00" in table and "120.00" in table
    found = cli.read("serving_results.json")
    assert pick(found, "accelerator", "label", "tool") == ["h100", "A", "vLLM serve"]
    assert [pick(point, "concurrency", "precision") for point in found["serving"]] == [[1, "bf16"], [16, "bf16"]]
    assert "given twice" in cli.refusal("import", files[0], files[0], "--devices", 2)
    assert "one of the inputs" in cli.refusal("import", files[0], "--output", files[0])
    others = [cli.write(f"{gpu}.json", inferencex(hw=gpu)) for gpu in ("h100", "h200")]
    assert "one accelerator" in cli.refusal("import", *others)


def test_a_stored_result_opens_whole(cli):
    stored = json.loads((STORED / "result.json").read_text())
    assert cli.json("import", STORED / "result.json", "--label", stored["label"]) == stored
    assert "this version reads" in refusal(cli, stored | {"schema": "accelbench.serving/2"})
