"""Stands in for `vllm`. Its flags, defaults, output keys and log line are from the source of vLLM 0.36.0.

A decoding step takes 10 ms, or 8 ms if quantised, and 0.1 ms more for each request in it. FAULT says what goes wrong.
"""

import argparse
import json
import os
import socket
import sys
import time

FAULT = os.environ.get("FAULT", "")
ENGINE = {"dtype": "auto", "quantization": None, "tensor-parallel-size": 1, "max-num-seqs": 256, "kv-cache-dtype": ""}
ENGINE |= {"no-enable-prefix-caching": False, "trust-remote-code": False}
REQUESTS = {"dataset-name": "sharegpt", "random-input-len": 1024, "random-output-len": 128, "random-range-ratio": "0.0"}
REQUESTS |= {"num-prompts": 1000, "num-warmups": 0, "model": ""}
FLAGS = {
    "server": ENGINE | {"host": "", "port": 8000, "disable-uvicorn-access-log": False},
    "throughput": ENGINE | REQUESTS | {"output-json": ""},
    "latency": ENGINE
    | {"model": "", "input-len": 32, "output-len": 128, "batch-size": 8, "num-iters": 30, "num-iters-warmup": 10}
    | {"output-json": ""},
    "serve": REQUESTS
    | {"host": "127.0.0.1", "port": 8000, "served-model-name": "", "max-concurrency": 0, "request-rate": "inf"}
    | {"ignore-eos": False, "temperature": 1.0, "ready-check-timeout-sec": 0, "disable-tqdm": False}
    | {"percentile-metrics": "ttft,tpot,itl", "metric-percentiles": "99", "trust-remote-code": False}
    | {"save-result": False, "result-filename": ""},
}


def parse(kind, words):
    parser = argparse.ArgumentParser("vllm", allow_abbrev=False)
    for name, default in FLAGS[kind].items():
        how = {"action": "store_true"} if default is False else {"type": str if default is None else type(default)}
        parser.add_argument(f"--{name}", default=default, **how)
    if kind == "server":
        parser.add_argument("model")
        parser.add_argument("--served-model-name", nargs="+")
    args = parser.parse_args(words)
    env = {name: value for name, value in os.environ.items() if name.startswith(("VLLM_", "no_proxy"))}
    with open("calls.jsonl", "a") as calls:
        calls.write(json.dumps({"kind": kind, "pid": os.getpid(), "env": env, **vars(args)}) + "\n")
    return args


def start_engine(args):
    """Returns the time of a step with no request in it."""
    quantisation = "mxfp4" if FAULT == "quantised" else args.quantization
    if FAULT != "quiet":
        print(
            f"INFO [core.py:163] Initializing a V1 LLM engine (v0.36.0) with config: model={args.model!r}, "
            f"dtype=torch.{args.dtype.replace('auto', 'bfloat16')}, max_seq_len=40960, quantization={quantisation}, "
            f"quantization_config=None, kv_cache_dtype=auto, device_config={'cpu' if FAULT == 'cpu' else 'cuda'}"
        )
    if FAULT == "crash":
        sys.exit("torch.OutOfMemoryError: CUDA out of memory")
    return 0.020 if FAULT == "slow" else 0.008 if quantisation else 0.010


def server(args):
    assert args.host == "127.0.0.1"
    step_s = start_engine(args)
    names = [args.model] if FAULT == "stranger" else args.served_model_name
    with socket.create_server((args.host, args.port)) as listener:
        while FAULT != "leaves":
            with listener.accept()[0] as client:
                asked = json.loads(client.recv(4096))
                is_known = asked["model"] in names and asked["key"] == os.environ["VLLM_API_KEY"]
                client.sendall(json.dumps(step_s if is_known else None).encode())


def ask_server(args):
    assert args.host == "127.0.0.1" and args.ready_check_timeout_sec > 0
    asked = {"model": args.served_model_name or args.model, "key": os.environ["OPENAI_API_KEY"]}
    while True:
        try:
            with socket.create_connection((args.host, args.port)) as connection:
                connection.sendall(json.dumps(asked).encode())
                if step_s := json.loads(connection.recv(4096) or "null"):
                    return step_s
        except ConnectionError:
            print("WARNING Endpoint is not ready. Error='ClientConnectorError: Cannot connect to host'")
        time.sleep(0.01)


def serve(args):
    step_s = ask_server(args) + args.max_concurrency / 1e4
    completed = args.num_prompts - (FAULT == "drops")
    output_len = args.random_output_len if args.ignore_eos and FAULT != "stops" else args.random_output_len // 2
    duration = args.num_prompts / args.max_concurrency * output_len * step_s
    tokens_in, tokens_out = completed * (args.random_input_len - 1), completed * output_len
    result = {"date": "20270101-120000", "model_id": args.model, "num_prompts": args.num_prompts, "request_rate": "inf"}
    result |= {"max_concurrency": args.max_concurrency, "duration": duration, "completed": completed}
    result |= {"failed": args.num_prompts - completed, "total_input_tokens": tokens_in}
    result |= {"total_output_tokens": tokens_out, "output_throughput": tokens_out / duration}
    result["total_token_throughput"] = (tokens_in + tokens_out) / duration
    steps = {"ttft": 5, "tpot": 1, "itl": 0.9, "e2el": output_len + 4}
    for metric in args.percentile_metrics.split(","):
        for statistic in ["mean", "median", *(f"p{share}" for share in args.metric_percentiles.split(","))]:
            result[f"{statistic}_{metric}_ms"] = 1000 * step_s * steps[metric] * (1 if statistic == "median" else 1.5)
    return result, args.save_result and args.result_filename


def throughput(args):
    step_s = start_engine(args) + args.max_num_seqs / 1e4
    elapsed = args.num_prompts / args.max_num_seqs * args.random_output_len * step_s
    tokens = args.num_prompts * (args.random_input_len + args.random_output_len // (2 if FAULT == "stops" else 1))
    result = {"model_id": args.model, "elapsed_time": elapsed, "num_requests": args.num_prompts}
    result |= {"total_num_tokens": tokens, "requests_per_second": args.num_prompts / elapsed}
    return result | {"tokens_per_second": tokens / elapsed}, args.output_json


def latency(args):
    seconds = args.output_len * (start_engine(args) + args.batch_size / 1e4)
    result = {"model_id": args.model, "avg_latency": seconds, "latencies": [seconds] * args.num_iters}
    return result | {"percentiles": dict.fromkeys([10, 25, 50, 75, 90, 99], seconds)}, args.output_json


def main():
    if sys.argv[1] == "serve":
        return server(parse("server", sys.argv[2:]))
    assert sys.argv[1] == "bench"
    result, path = globals()[sys.argv[2]](parse(sys.argv[2], sys.argv[3:]))
    if path and FAULT != "idle":
        with open(path, "w") as file:
            json.dump(result, file)


if __name__ == "__main__":
    main()
