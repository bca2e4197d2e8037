"""How a job divides its model and its batches between ranks."""

from collections.abc import Iterable
from typing import Any

import torch.distributed as dist
from torch import Tensor
from torch.nn import DataParallel, Module

from .model import Model, is_a
from .tensors import is_distributed


def rank_and_ranks() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)


def fsdp_groups(modules: Iterable[Module]) -> list[Any]:
    """FSDP2's groups of parameters."""
    states = [module._get_fsdp_state() for module in modules if is_a(module, "FSDPModule")]
    lists = [getattr(state, "_fsdp_param_groups", None) or [state._fsdp_param_group] for state in states]
    return [group for groups in lists for group in groups if group is not None]


def foreign_sharding(modules: Iterable[Module]) -> str | None:
    """The library, if one keeps weights or gradients where only it can read them."""
    for module in modules:
        if is_a(module, "FullyShardedDataParallel"):
            return "FSDP1"
        if is_a(module, "DeepSpeedEngine"):
            return "DeepSpeed"
        if is_a(module, "MegatronModule"):
            return "Megatron"
    return None


class Layout:
    def __init__(self, model: Model, stages: list[Any]) -> None:
        self.rank, self.ranks = rank_and_ranks()
        self.pipeline_ranks: int = stages[0].group_size if stages else 1
        self.stage: int = stages[0].group_rank if stages else 0
        self.reads_batches = not stages or any(stage.is_first for stage in stages)
        group = stages[0].group if stages else None
        members = [self.rank] if not stages else dist.get_process_group_ranks(group or dist.group.WORLD)
        self.is_first_replica = 0 in members
        self.stage_ranks = self.ranks // self.pipeline_ranks
        self.devices = max(len(model.devices()), 1)
        self.copies_model = any(isinstance(module, DataParallel) for module in model.modules)
        self.is_sharded = bool(groups := fsdp_groups(model.modules))
        if groups:
            self.data_ranks = max(group.mesh_info.mesh.size() for group in groups)
        else:
            meshes = [weight.device_mesh.size() for _, _, weight in model.parameters() if is_distributed(weight)]
            self.data_ranks = self.stage_ranks // max(meshes, default=1)

    @property
    def batch_copies(self) -> int:
        """How many ranks get each batch."""
        return int(self.stage_ranks // self.data_ranks)

    def name(self) -> str:
        parts = {
            "fsdp" if self.is_sharded else "ddp": self.data_ranks,
            "dp": self.devices if self.copies_model else 1,
            "tp": self.batch_copies,
            "pp": self.pipeline_ranks * (1 if self.copies_model else self.devices),
        }
        return "+".join(name for name, size in parts.items() if size > 1) or "none"

    def share(self, norm: Tensor) -> float:
        """The factor on this rank's square of a norm, such that the ranks' sum counts each element once."""
        parts = 1
        for dim, placement in enumerate(norm.placements if is_distributed(norm) else ()):
            parts *= 1 if placement.is_replicate() else norm.device_mesh.size(dim)
        return parts / self.stage_ranks
