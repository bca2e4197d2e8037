"""A model that Transformers wrote, to be trained by both engines."""

import functools
import json
import random

import pytest
import torch
import transformers
from harness import Command

ODD = {"vocab_size": 131, "hidden_size": 60, "intermediate_size": 77, "num_attention_heads": 6}
EVEN = {"vocab_size": 512, "hidden_size": 256, "intermediate_size": 384, "num_attention_heads": 4}
RECIPE = ["--steps", 12, "--batch-size", 2, "--grad-accum", 2, "--lr", 1e-3, "--lr-warmup", 2, "--weight-decay", 5]
FP32 = ["--precision", "fp32"]


def starve_last_expert(model):
    """Every token gets a large first feature, which that expert's logit is made to oppose."""
    model.model.embed_tokens.weight[:, 0] += 2
    for name, weight in model.named_parameters():
        if name.endswith("mlp.gate.weight"):
            weight[-1] = 0
            weight[-1, 0] = -2


class Case:
    """A model folder that Transformers wrote, and samples of uneven length with masked prompts."""

    def __init__(self, folder, name, shape, on_transformers):
        self.cli, self.on_transformers = Command(folder), on_transformers
        self.weights, self.tokens = folder / "model", folder / "tokens.jsonl"
        self.length = 128 if name.endswith("even") else 37
        shape = {"num_hidden_layers": 2, "num_key_value_heads": 2, "initializer_range": 0.08, **shape}
        self.write_weights(shape, "100KB" if name.endswith("odd") else "1GB")
        self.write_tokens()
        self.peers = {}

    def write_weights(self, shape, shard_size):
        path = self.cli.write("config.json", shape)
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(path))
        with torch.no_grad():
            for weight in model.parameters():
                if weight.dim() == 1:
                    weight.add_(torch.randn_like(weight) * 0.3)
            if "num_experts_per_tok" in shape:
                starve_last_expert(model)
        model.save_pretrained(self.weights, max_shard_size=shard_size)
        # Transformers rewrites old spellings, and both must be read.
        path.replace(self.weights / "config.json")

    def write_tokens(self):
        draw, lines = random.Random(0), []
        for _ in range(76):
            ids = [draw.randrange(40) for _ in range(draw.randint(self.length - 9, self.length))]
            ids[-1] = 41
            prompt = draw.randrange(8)
            lines.append(json.dumps({"input_ids": ids, "labels": [-100] * prompt + ids[prompt:]}))
        self.tokens.write_text("\n".join(lines))

    def command(self):
        job = ["--accelerator", "cpu", "--model", self.weights, "--data", self.tokens, "--seq-len", self.length]
        return ["convergence", *job, *RECIPE, "--threads", 1]

    def ours(self, *options, env=None):
        return self.cli.json(*self.command(), *options, env=env)

    def micro_batch(self, first, count=2):
        """Padded to its longest row, with its number of targets."""
        lines = self.tokens.read_text().splitlines()[first : first + count]
        lengths = torch.tensor([len(json.loads(line)["input_ids"]) for line in lines])
        batch = padded_batch(lines, int(lengths.max()))
        batch["attention_mask"] = (torch.arange(lengths.max()) < lengths[:, None]).long()
        return batch, (batch["labels"][:, 1:] != -100).sum()

    def mean_loss(self, model, micro_batches, adds_aux_loss=True):
        """Over the targets, but an auxiliary loss is the mean over the micro-batches."""
        parts = [self.micro_batch(*rows) for rows in micro_batches]
        total = 0
        for batch, targets in parts:
            output = model(**batch)
            aux_loss = getattr(output, "aux_loss", None)
            auxiliary = 0 if aux_loss is None else model.config.router_aux_loss_coef * aux_loss
            total += (output.loss - auxiliary) * targets / sum(count for _, count in parts)
            total += adds_aux_loss * auxiliary / len(parts)
        return total

    def held_out_loss(self, model):
        return self.mean_loss(model, [(48, 2), (50, 1)], adds_aux_loss=False).item()

    def peer(self, *options):
        if options not in self.peers:
            self.peers[options] = self.ours(*options, *self.on_transformers, "--no-audit")
        return self.peers[options]


def cases_of(shapes, tmp_path_factory, on_transformers):
    return functools.cache(lambda name: Case(tmp_path_factory.mktemp(name), name, shapes[name], on_transformers))


def padded_batch(lines, length):
    """Read here, since both engines get their batches from accelbench."""
    rows = [{"labels": row["input_ids"]} | row for row in map(json.loads, lines)]
    return {
        key: torch.tensor([row[key] + [filler] * (length - len(row[key])) for row in rows])
        for key, filler in [("input_ids", 0), ("labels", -100)]
    }


def assert_matches_in_fp32(ours, peer):
    assert (peer["execution"]["engine"], peer["workload"]) == ("transformers", ours["workload"])
    assert ours["loss_trajectory"] == pytest.approx(peer["loss_trajectory"], rel=0, abs=1e-4)
    assert ours["grad_norm_trajectory"] == pytest.approx(peer["grad_norm_trajectory"], rel=1e-3)
