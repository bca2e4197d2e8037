"""A plain PyTorch loop on a small decoder of its own. The words on the command line choose how it trains."""

import contextlib
import os
import random
import sys

import common
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

WORDS = dict([*word.split("="), True][:2] for word in sys.argv[1:])
WIDTH, LENGTH, BATCH = 32, 16, 8
SCALE = 0.5 if "WRONG_SCALE" in os.environ else None
step = 0


class Activation(nn.Module):
    def __init__(self, is_faulty):
        super().__init__()
        self.is_faulty = is_faulty

    def forward(self, x):
        if self.is_faulty and "nan" in WORDS and step == int(WORDS["nan"]):
            return x.log()
        if self.is_faulty and "nan-gradient" in WORDS and step == int(WORDS["nan-gradient"]):
            return F.silu(x) + torch.where(x > 100, x.sqrt(), 0)
        return F.silu(x)


class Block(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.up, self.activation, self.down = nn.Linear(WIDTH, 64), Activation(index == 1), nn.Linear(64, WIDTH)
        self.dropout = nn.Dropout(float(WORDS.get("dropout", 0)))

    def forward(self, x):
        normed = self.norm(x)
        q, k, v = (one(normed).unflatten(-1, (-1, 8)).transpose(1, 2) for one in (self.q, self.k, self.v))
        x = x + self.out(
            F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=SCALE).transpose(1, 2).flatten(2)
        )
        return x + self.dropout(self.down(self.activation(self.up(x))))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(common.VOCAB, WIDTH)
        self.blocks = nn.ModuleDict({str(index): Block(index) for index in range(2)})
        self.head = nn.Linear(WIDTH, common.VOCAB)
        self.register_buffer("calls", torch.zeros(()))
        self.draw = random.Random(0)

    def forward(self, x):
        self.calls += 1
        if "dropout" in WORDS:
            self.calls += self.draw.random()
        x = self.embedding(x) if self.embedding else x
        for block in self.blocks.values():
            reentrant = WORDS.get("checkpoint")
            x = checkpoint(block, x, use_reentrant=reentrant == "reentrant") if reentrant else block(x)
        return self.head(x) if self.head else x


def cross_entropy(logits, targets):
    return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())


def lay_out(model, mesh):
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

    if "pp" in WORDS:
        stage = mesh["pp"].get_local_rank()
        del model.blocks[str(1 - stage)]
        setattr(model, "embedding" if stage else "head", None)
    for block in model.blocks.values() if "tp" in WORDS else []:
        plan = {name: ColwiseParallel() for name in ("q", "k", "v", "up")}
        parallelize_module(block, mesh["tp"], plan | {"out": RowwiseParallel(), "down": RowwiseParallel()})
    for part in [*model.blocks.values(), model] if "fsdp" in WORDS else []:
        fully_shard(part, mesh=mesh["dp"])
    return nn.parallel.DistributedDataParallel(model) if "ddp" in WORDS else model


def own_norm(model, mesh):
    """By its own arithmetic, and not with the function that the recorder listens to."""
    gradients = [one.grad.full_tensor() if hasattr(one.grad, "full_tensor") else one.grad for one in model.parameters()]
    squares = sum(gradient.double().square().sum() for gradient in gradients)
    if "pp" in WORDS:
        dist.all_reduce(squares, group=mesh["pp"].get_group())
    return squares.sqrt().item()


@contextlib.contextmanager
def holding_back(model, holds):
    if "fsdp" in WORDS:
        model.set_requires_gradient_sync(not holds)
    with model.no_sync() if holds and "ddp" in WORDS else contextlib.nullcontext():
        yield


def main():
    global step
    torch.manual_seed(int(WORDS.get("seed", 0)))
    torch.set_num_threads(int(WORDS.get("threads", 1)))
    model, mesh, share, shares = Decoder(), None, 0, 1
    if "WORLD_SIZE" in os.environ:
        dist.init_process_group("gloo")
        sizes = [2 if "pp" in WORDS else 1, 1, 2 if "tp" in WORDS else 1]
        sizes[1] = shares = dist.get_world_size() // sizes[0] // sizes[2]
        mesh = dist.init_device_mesh("cpu", tuple(sizes), mesh_dim_names=("pp", "dp", "tp"))
        model, share = lay_out(model, mesh), mesh["dp"].get_local_rank()
    torch.manual_seed(int(WORDS.get("dropout-seed", 0)))
    optimiser = torch.optim.AdamW(model.parameters(), float(WORDS.get("lr", 1e-2)), foreach=False)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**19, enabled="fp16" in WORDS)
    low = torch.float16 if "fp16" in WORDS else torch.bfloat16
    parts = int(WORDS.get("accumulate", 1))
    forward = (
        torch.compile(model, fullgraph="ddp" not in WORDS, backend=WORDS["compile"]) if "compile" in WORDS else model
    )
    if "pp" in WORDS:
        from torch.distributed.pipelining import PipelineStage, Schedule1F1B

        stage = PipelineStage(model, mesh["pp"].get_local_rank(), 2, torch.device("cpu"), group=mesh["pp"].get_group())
        schedule = Schedule1F1B(stage, 2, loss_fn=cross_entropy)

    def backward(batch):
        if "pp" in WORDS:
            found = []
            schedule.step(batch[:, :-1]) if stage.is_first else schedule.step(target=batch[:, 1:], losses=found)
            return sum(found, torch.zeros(())).detach()  # the mean of two, and a half of the ranks have none
        total = 0
        for index, part in enumerate(batch.chunk(parts)):
            with holding_back(model, index + 1 < parts):
                with torch.autocast("cpu", low, enabled="bf16" in WORDS or "fp16" in WORDS):
                    loss = cross_entropy(forward(part[:, :-1]), part[:, 1:]) / parts
                scaler.scale(loss).backward()
            total += loss.detach()
        return total

    steps = int(WORDS.get("steps", 12))
    data = torch.tensor(list(common.rows(steps * BATCH, int(WORDS.get("data", 0)), LENGTH + 1, LENGTH + 1)))
    losses, norms = [], []
    for step, batch in enumerate(data.split(BATCH)):  # noqa: B007
        loss = backward(batch.chunk(shares)[share])
        if mesh:
            dist.all_reduce(loss)
            loss /= dist.get_world_size()
        scaler.unscale_(optimiser)
        losses.append(loss.item())
        norms.append(own_norm(model, mesh))
        if "clip" in WORDS:
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
        print("step", step, flush=True)
        if step == int(WORDS.get("evaluate", -1)):
            with torch.no_grad():
                model(batch[:, :-1])
        if step == int(WORDS.get("save", -1)):
            torch.save(model.state_dict(), "weights.pt")
    common.write_log(model, losses, norms)
    if mesh:
        dist.barrier()
        dist.destroy_process_group()
    sys.exit(int(WORDS.get("exit", 0)))


if __name__ == "__main__":
    main()
