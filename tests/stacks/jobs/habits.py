"""Less usual training loops. Each function is one job, which the command line names."""

import gc
import os
import sys
import weakref

import common
import torch
from loop import Decoder, cross_entropy

DATA = torch.tensor(list(common.rows(12 * 4, 0, 17, 17))).split(4)


def loss_of(model, batch):
    return cross_entropy(model(batch[:, :-1]), batch[:, 1:])


def norm_of(model):
    return torch.cat([one.grad.flatten() for one in model.parameters() if one.grad is not None]).double().norm()


def two_optimisers_and_a_thaw(model):
    """It also throws one batch's gradients away, and evaluates once with gradients on."""
    model.embedding.requires_grad_(False)
    optimisers = [torch.optim.SGD(model.head.parameters(), 0.1), torch.optim.Adam(list(model.parameters())[:-2], 0.01)]
    for step, batch in enumerate(DATA):
        model.embedding.requires_grad_(step >= 4)
        if step == 3:
            loss_of(model, DATA[0]).backward()
            model.zero_grad()
        if step == 6:
            loss_of(model, DATA[0])
        loss = loss_of(model, batch)
        loss.backward()
        yield loss, norm_of(model)
        torch.nn.utils.clip_grad_value_(model.parameters(), 0.01)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()


def compiled_whole(model):
    optimiser = torch.optim.AdamW(model.parameters(), 0.01)

    @torch.compile(backend="aot_eager")
    def train(batch):
        loss = loss_of(model, batch)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimiser.step()
        optimiser.zero_grad()
        return loss, norm

    return map(train, DATA)


def compiled_by_block(model):
    optimiser = torch.optim.AdamW(model.parameters(), 0.01)
    for block in model.blocks.values():
        block.compile(backend="aot_eager", fullgraph=True)
    for batch in DATA:
        loss = loss_of(model, batch)
        loss.backward()
        yield loss, torch.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimiser.step()
        optimiser.zero_grad()


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = Decoder()
    numbers = [(loss.item(), norm.item()) for loss, norm in globals()[sys.argv[1]](model)]
    common.write_log(model, *zip(*numbers, strict=True), graphs=torch._dynamo.utils.counters["stats"]["unique_graphs"])
    if sys.argv[1].startswith("two"):
        weight = weakref.ref(model.head.weight)
        del model
        gc.collect()
        assert weight() is None, "something keeps the model alive"
    os._exit(0)


main()
