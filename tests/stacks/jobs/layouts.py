"""Trains a small decoder for a step on four CPU ranks in each of several layouts, with PyTorch's own tensor and
pipeline parallelism, and writes the bytes of weights, gradients and AdamW's state that each rank then holds."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed._functional_collectives import all_to_all_single_autograd
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleInterleaved1F1B
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

RANKS, BATCH, LENGTH = 4, 4, 8


def exchange(rows):
    return all_to_all_single_autograd(rows, None, None, dist.group.WORLD)


class Experts(nn.Module):
    """Each rank keeps its own experts, and tokens are dealt to them in turn."""

    def __init__(self, config):
        super().__init__()
        experts, hidden, inner = (config[key] for key in ["num_local_experts", "hidden_size", "intermediate_size"])
        self.router = nn.Linear(hidden, experts, bias=False)
        mesh = init_device_mesh("cpu", (RANKS,))
        for name, shape in {"gate": (hidden, inner), "up": (hidden, inner), "down": (inner, hidden)}.items():
            setattr(self, name, nn.Parameter(distribute_tensor(torch.randn(experts, *shape) / 50, mesh, [Shard(0)])))

    def forward(self, x):
        gate, up, down = (weight.to_local() for weight in (self.gate, self.up, self.down))
        mine = exchange(x.flatten(0, 1)).view(len(gate), -1, x.shape[-1])
        done = ((F.silu(mine @ gate) * (mine @ up)) @ down).flatten(0, 1)
        return exchange(done).view_as(x) * self.router(x).softmax(-1)[..., :1]


class Layer(nn.Module):
    def __init__(self, config):
        super().__init__()
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        self.head_dim = hidden // config["num_attention_heads"]
        kv = config["num_key_value_heads"] * self.head_dim
        sizes = {"q": (hidden, hidden), "k": (hidden, kv), "v": (hidden, kv), "o": (hidden, hidden)}
        self.experts = Experts(config) if "num_local_experts" in config else None
        if not self.experts:
            sizes |= {"gate": (hidden, inner), "up": (hidden, inner), "down": (inner, hidden)}
        for name, size in sizes.items():
            setattr(self, name, nn.Linear(*size, bias=False))
        self.norms = nn.ModuleList(nn.RMSNorm(hidden) for _ in range(2))

    def forward(self, x):
        y = self.norms[0](x)
        q, k, v = (part(y).unflatten(-1, (-1, self.head_dim)).transpose(1, 2) for part in (self.q, self.k, self.v))
        x = x + self.o(
            F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True).transpose(1, 2).flatten(2)
        )
        y = self.norms[1](x)
        return x + (self.experts(y) if self.experts else self.down(F.silu(self.gate(y)) * self.up(y)))


def make_stage(config, index, count, mesh):
    hidden, vocab = config["hidden_size"], config["vocab_size"]
    parts = [nn.Embedding(vocab, hidden)] if index == 0 else []
    parts += [Layer(config) for _ in range(config["num_hidden_layers"] // count)]
    parts += [nn.RMSNorm(hidden), nn.Linear(hidden, vocab, bias=False)] if index == count - 1 else []
    for part in parts if mesh["tp"].size() > 1 else []:
        if isinstance(part, Layer):
            styles = {name: ColwiseParallel() for name in ["q", "k", "v", "gate", "up"]}
            parallelize_module(part, mesh["tp"], styles | {"o": RowwiseParallel(), "down": RowwiseParallel()})
        elif isinstance(part, nn.Embedding):
            parallelize_module(part, mesh["tp"], RowwiseParallel(input_layouts=Replicate()))
        elif isinstance(part, nn.Linear):
            parallelize_module(part, mesh["tp"], ColwiseParallel(output_layouts=Replicate()))
    if config.get("tie_word_embeddings"):
        parts[-1].weight = parts[0].weight
    return nn.Sequential(*parts)


def loss_of(logits, ids):
    return F.cross_entropy(logits.flatten(0, 1), ids.flatten())


def held_bytes(config, tp=1, pp=1, vp=1, fsdp=False):
    mesh = init_device_mesh("cpu", (pp, RANKS // pp // tp, tp), mesh_dim_names=("pp", "dp", "tp"))
    indices = range(mesh["pp"].get_local_rank(), pp * vp, pp)
    modules = [make_stage(config, index, pp * vp, mesh) for index in indices]
    if fsdp:
        fully_shard(modules[0], mesh=mesh["dp"])
    ids = torch.arange(BATCH * LENGTH).view(BATCH, LENGTH)
    if pp == 1:
        loss_of(modules[0](ids), ids).backward()
    else:
        group, cpu = mesh["pp"].get_group(), torch.device("cpu")
        stages = [PipelineStage(m, i, pp * vp, cpu, group=group) for m, i in zip(modules, indices, strict=True)]
        schedule = (
            Schedule1F1B(stages[0], BATCH, loss_of) if vp == 1 else ScheduleInterleaved1F1B(stages, BATCH, loss_of)
        )
        schedule.step(*([ids] if 0 in indices else []), target=ids if pp * vp - 1 in indices else None)
    weights = [weight for module in modules for weight in module.parameters()]
    optimiser = torch.optim.AdamW(weights, foreach=False)
    optimiser.step()
    tensors = [*weights, *(weight.grad for weight in weights)]
    tensors += [value for state in optimiser.state.values() for value in state.values()]
    return sum((tensor.to_local() if isinstance(tensor, DTensor) else tensor).nbytes for tensor in tensors)


def run_rank(rank, cases, folder):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=RANKS)
    (folder / f"rank-{rank}.json").write_text(json.dumps({name: held_bytes(**case) for name, case in cases.items()}))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    import torch._dynamo  # the optimiser would import it in every rank

    path = Path(sys.argv[1]).resolve()
    arguments = (json.loads(path.read_text()), path.parent)
    torch.multiprocessing.start_processes(run_rank, arguments, RANKS, start_method="fork")
