"""Lightning, which runs each step inside the optimiser's closure. With `ddp` it starts its own second rank."""

import os
import sys

import common
import lightning
import torch
from loop import Decoder, cross_entropy


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.decoder = Decoder()
        self.parts, self.losses, self.norms = [], [], []

    def training_step(self, batch):
        loss = cross_entropy(self.decoder(batch[:, :-1]), batch[:, 1:])
        self.parts.append(self.trainer.strategy.reduce(loss.detach().clone()).item())
        return loss

    def validation_step(self, batch):
        self.decoder(batch[:, :-1])

    def on_before_optimizer_step(self, optimiser):
        self.losses.append(sum(self.parts) / len(self.parts))
        self.parts.clear()
        self.norms.append(lightning.pytorch.utilities.grad_norm(self, 2)["grad_2.0_norm_total"].item())

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 1e-2)


torch.manual_seed(0)
torch.set_num_threads(1)
module, data = Module(), torch.tensor(list(common.rows(200, 0, 17, 17)))
ranks = {"devices": 2, "strategy": "ddp"} if "ddp" in sys.argv else {"gradient_clip_val": 0.1}
quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
trainer = lightning.Trainer(accelerator="cpu", max_steps=12, accumulate_grad_batches=2, **ranks, **quiet)
trainer.fit(module, torch.utils.data.DataLoader(data, 4), torch.utils.data.DataLoader(data[:8], 4))
os.environ["RANK"] = str(trainer.global_rank)
common.write_log(module, module.losses, module.norms)
