"""Valid files of any size, for reading_times.py and the tests of limits."""

import json
import math
import struct
from pathlib import Path
from typing import Any, NamedTuple

LLAMA = {
    "model_type": "llama",
    "vocab_size": 512,
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
}


class Format(NamedTuple):
    line: str
    start: str = ""
    end: str = ""


LOG_FORMATS = {
    "torchtitan loss file": Format("{step} {loss}\n"),
    "CSV": Format('"{step}","{loss}","{norm}"\n', '"Step","run - train/loss","run - train/grad_norm"\n'),
    "torchtitan log": Format(
        "[rank0]:[titan] 2026-01-01 00:00:00,000 - root - INFO - \x1b[31mstep: {step:2}  \x1b[32mloss: {loss:8.5f}  "
        "\x1b[33mgrad_norm: {norm:7.4f}  \x1b[36mmemory: 47.30GiB(49.80%)  \x1b[34mtps: 5,120  mfu: 41.00%\x1b[39m\n"
    ),
    "Megatron log": Format(
        " [2026-01-01 00:00:00] iteration {step:8}/ 1000000 | consumed samples: {samples:12} | elapsed time per "
        "iteration (ms): 912.4 | learning rate: 3.000000E-04 | global batch size:     8 | lm loss: {loss:.6E} | loss "
        "scale: 1.0 | grad norm: {norm:.3f} | number of skipped iterations:   0 | number of nan iterations:   0 |\n"
    ),
    "MLPerf log": Format(
        ':::MLLOG {{"namespace": "", "time_ms": 1726853998061, "event_type": "POINT_IN_TIME", "key": "train_loss", '
        '"value": {loss}, "metadata": {{"file": "callbacks.py", "lineno": 223, "samples_count": {samples}}}}}\n'
    ),
    "trainer_state.json": Format(
        '    {{\n      "epoch": 0.004618937644341801,\n      "grad_norm": {norm},\n      "learning_rate": '
        '5.773672055427253e-07,\n      "loss": {loss:.4f},\n      "step": {step}\n    }},\n',
        '{\n  "log_history": [\n',
        '    {"train_runtime": 1.0}\n  ]\n}\n',
    ),
    "Trainer log": Format(
        "\r    \r{{'loss': {loss:.4f}, 'grad_norm': {norm}, 'learning_rate': 0.0001, 'epoch': 0.5}}\n"
        "\r 50%|#####     | {step}/{steps} [10:00<10:00,  1.00s/it]"
    ),
    "JSON Lines log": Format('{{"step": {step}, "loss": {loss}, "grad_norm": {norm}, "lr": 0.0001}}\n'),
    "MLflow metric": Format("1700000000000 {loss} {step}\n"),
    "MaxText log": Format(
        "completed step: {step}, seconds: 1.000, TFLOP/s/device: 400.000, Tokens/s/device: 8000.000, "
        "total_weights: 8192, loss: {loss:.3f}\n"
    ),
}


def write_log(path: Path, form: Format, steps: int, phase: float) -> None:
    with path.open("w") as file:
        file.write(form.start)
        for step in range(1, steps + 1):
            noise = 1 + 1e-3 * math.sin(step + phase)
            loss = (8 - 6 * step / steps) * noise
            file.write(form.line.format(step=step, steps=steps, samples=8 * step, loss=loss, norm=noise))
        file.write(form.end)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def proto_field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def crc_entry(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ 0x82F63B78 * (value & 1)
    return value


CRC32C = [crc_entry(byte) for byte in range(256)]


def with_checksum(content: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in content:
        crc = CRC32C[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def event(step: int, tag: str, value: float, as_tensor: bool = False) -> bytes:
    """One record of a TensorBoard event file. PyTorch writes a simple value, and TensorFlow a tensor."""
    number = struct.pack("<f", value)
    scalar = proto_field(8, b"\x08\x01" + proto_field(4, number)) if as_tensor else b"\x15" + number
    message = b"\x10" + varint(step) + proto_field(5, proto_field(1, proto_field(1, tag.encode()) + scalar))
    return with_checksum(struct.pack("<Q", len(message))) + with_checksum(message)


def safetensors(unused: int) -> bytes:
    """Weights of zero for LLAMA, and some more of a head that it has no use for."""
    projections = [*(f"self_attn.{x}" for x in "qkvo"), "mlp.gate", "mlp.up", "mlp.down"]
    shapes = {f"model.layers.0.{name}_proj": [8, 8] for name in projections}
    shapes |= {f"model.layers.0.{name}_layernorm": [8] for name in ("input", "post_attention")}
    shapes |= {"model.norm": [8], "model.embed_tokens": [512, 8], "lm_head": [512, 8]}
    shapes |= {f"v_head.{i:07}": [1] for i in range(unused)}
    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 4 * math.prod(shape)
        header[f"{name}.weight"] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(end)


def offers(count: int) -> dict[str, Any]:
    """A cost config."""
    offer = {"tokens_per_sec_per_accelerator": 1000, "devices": 8}
    prices = [{"kind": "on_demand", "hourly_cost": 2 + i / 1000} for i in range(count)]
    listed = [{"name": f"offer {i}", "pricing": pricing, **offer} for i, pricing in enumerate(prices)]
    return {"training_tokens": 1e9, "offers": listed}
