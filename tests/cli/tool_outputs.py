"""Made-up outputs of the inference benchmarks, each in its tool's own format."""

import json


def lines(*rows):
    return "\n".join(json.dumps(row) for row in rows)


def vllm_throughput(seconds=40.0):
    """100 requests of 300 tokens in and 100 out."""
    rates = {"requests_per_second": 100 / seconds, "tokens_per_second": 40_000 / seconds}
    return {"elapsed_time": seconds, "num_requests": 100, "total_num_tokens": 40_000, **rates}


def vllm_latency():
    return {"avg_latency": 2.0, "latencies": [1.9, 2.0, 2.1], "percentiles": {"50": 2.0, "90": 2.08, "99": 2.098}}


def vllm_serve(rate=1000.0, **changes):
    """50 requests of 400 tokens in and 100 out, 8 at a time."""
    return {
        "date": "20260102-030405",
        "model_id": "acme/Lark-7B",
        "num_prompts": 50,
        "request_rate": "inf",
        "max_concurrency": 8,
        "duration": 5000 / rate,
        "completed": 50,
        "total_input_tokens": 20_000,
        "total_output_tokens": 5000,
        "output_throughput": rate,
        "total_token_throughput": 5 * rate,
        "mean_ttft_ms": 130.0,
        "median_ttft_ms": 120.0,
        "p99_ttft_ms": 300.0,
        "median_tpot_ms": 7.0,
        "median_e2el_ms": 813.0,
    } | changes


def sglang(rate=1000.0, server=None, **changes):
    """As vllm_serve, on 2 devices."""
    return {
        "dataset_name": "random",
        "request_rate": float("inf"),
        "max_concurrency": 8,
        "random_input_len": 800,
        "random_output_len": 200,
        "server_info": {"model_path": "acme/Lark-7B", "tp_size": 2, "api_key": "hunter2-secret"} | (server or {}),
        "duration": 5000 / rate,
        "completed": 50,
        "total_input_tokens": 20_000,
        "total_output_tokens": 5000,
        "total_output_tokens_retokenized": 4990,
        "output_throughput": rate,
        "median_e2e_latency_ms": 813.0,
        "median_ttft_ms": 120.0,
        "median_tpot_ms": 7.0,
    } | changes


def llama_bench(prompt, generated, rate, **changes):
    return {
        "gpu_info": "NVIDIA GeForce RTX 4090",
        "backends": "CUDA",
        "model_filename": "models/lark-7b.Q4_K_M.gguf",
        "model_type": "llama 7B Q4_K - Medium",
        "n_threads": 8,
        "n_gpu_layers": 99,
        "split_mode": "layer",
        "flash_attn": False,
        "tensor_split": "0.00",
        "n_prompt": prompt,
        "n_gen": generated,
        "n_depth": 0,
        "test_time": "2026-01-02T03:04:05Z",
        "avg_ts": rate,
        "samples_ts": [0.99 * rate, rate, 1.01 * rate],
    } | changes


def inferencex(per_gpu=50.0, **changes):
    return {
        "hw": "mi355x",
        "conc": 32,
        "model": "acme/Lark-7B",
        "precision": "fp8",
        "isl": 1024,
        "osl": 256,
        "tp": 4,
        "tput_per_gpu": 5 * per_gpu,
        "output_tput_per_gpu": per_gpu,
        "median_ttft": 1.5,
        "median_tpot": 0.025,
    } | changes


MAD = """model,benchmark,tp,inp,out,dtype,num_prompts,max_concurrency,bs,cmd,performance,metric,unit
Lark-7B,serving,2,400,100,auto,80,8,,"HF_TOKEN=hunter2 vllm serve x;vllm bench serve",4502.5,throughput_tot,tok/sec
Lark-7B,serving,2,400,100,auto,80,8,,"HF_TOKEN=hunter2 vllm serve x;vllm bench serve",900.5,throughput_gen,tok/sec
Lark-7B,serving,2,400,100,auto,80,8,,"HF_TOKEN=hunter2 vllm serve x;vllm bench serve",120.25,median_ttft,ms
Lark-7B,throughput,2,400,100,auto,512,,,vllm bench throughput --data-parallel-size=2,3000,throughput_gen,tok/sec
Lark-7B,latency,2,400,100,auto,,,16,vllm bench latency,2.5,latency,ms
"""
