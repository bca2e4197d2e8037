"""The modules that a job trains, by the names that they have without their wrappers."""

import gc
import re
import weakref

import torch
from torch import Tensor
from torch.nn import Module

WRAPPER_CHILDREN = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module", "base_layer"}
DATA_PARALLEL = (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)
# These compute nothing, or deal in probabilities, where a seeded value could trip an assertion on the device.
UNNAMED = (torch.nn.Identity, torch.nn.Dropout, torch.nn.Sigmoid, torch.nn.Softmax, torch.nn.modules.loss._Loss)
CONTAINERS = (torch.nn.ModuleList, torch.nn.ModuleDict, torch.nn.Sequential)


def is_a(module: object, class_name: str) -> bool:
    """Without importing the library that has the class."""
    return any(base.__name__ == class_name for base in type(module).__mro__)


def passes_calls_on(module: Module) -> bool:
    """Under DDP, Lightning reaches training_step by replacing the module's forward for one call."""
    is_redirected = "forward" in vars(module) and is_a(module, "LightningModule")
    return is_redirected or isinstance(module, torch.nn.parallel.DistributedDataParallel)


def unwrapped(module: Module) -> Module:
    while isinstance(module, DATA_PARALLEL) or is_a(module, "OptimizedModule"):
        module = module.module if isinstance(module, DATA_PARALLEL) else module._orig_mod
    return module


def live_modules() -> list[Module]:
    """The largest first. A job need never call its outermost module, so only the collector knows of it."""
    found = [item for item in gc.get_objects() if issubclass(type(item), Module) and "_modules" in vars(item)]
    children = {id(child) for module in found for child in module._modules.values()}
    tops = [module for module in found if id(module) not in children]
    return sorted(tops, key=lambda module: -sum(1 for _ in module.modules()))


class Model:
    """One root, or several where a job trains separate modules, such as a rank's pipeline stages.

    It holds them weakly, so that a job can free its model.
    """

    def __init__(self) -> None:
        self.roots = 0
        self.names: dict[int, str] = {}
        self.references: list[weakref.ref[Module]] = []
        self.blocks: set[int] = set()  # the items of the outermost lists of modules
        self.trained: set[int] = set()
        self.strangers: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()

    @property
    def modules(self) -> list[Module]:
        return [module for reference in self.references if (module := reference()) is not None]

    def forget(self, identity: int) -> None:
        """Another module may get the same address."""
        self.names.pop(identity, None)
        for identities in (self.blocks, self.trained):
            identities.discard(identity)

    def owns(self, module: Module) -> bool:
        """Adopts a module's root when it first meets one that has trainable weights."""
        if id(module) in self.names or id(module) in self.strangers:
            return id(module) in self.names
        if next(module.parameters(), None) is None:
            return False
        root = next((top for top in live_modules() if any(part is module for part in top.modules())), module)
        if not any(weight.requires_grad for weight in root.parameters()):
            self.strangers.update({id(part): part for part in root.modules()})
            return False
        self.adopt(root)
        return True

    def adopt_owners(self, identities: set[int]) -> None:
        wanted = identities - self.owners().keys()
        for top in live_modules() if wanted else []:
            held = wanted.intersection(map(id, top.parameters()))
            if held:
                self.adopt(top)
                wanted -= held

    def adopt(self, root: Module) -> None:
        taken, first = set(self.names.values()), len(self.modules)
        self.name_parts(root, [], is_in_block=False)
        self.roots += 1
        for module in self.modules[first:]:
            if self.names[id(module)] in taken:
                self.names[id(module)] += f"#{self.roots}"

    def name_parts(self, module: Module, path: list[str], is_in_block: bool) -> None:
        if id(module) in self.names:
            return
        name = re.sub(r"\bbase_model\.model\b\.?|(?<=lora_[AB])\.default", "", ".".join(path)).strip(".")
        self.names[id(module)] = name or type(unwrapped(module)).__name__.removeprefix("FSDP")
        identity = id(module)
        self.references.append(weakref.ref(module, lambda _: self.forget(identity)))
        if any(weight.requires_grad for weight in module.parameters()):
            self.trained.add(id(module))
        holds_blocks = isinstance(module, CONTAINERS) and not is_in_block
        for key, child in module.named_children():
            if holds_blocks:
                self.blocks.add(id(child))
            is_hidden = key in WRAPPER_CHILDREN or isinstance(module, DATA_PARALLEL)
            self.name_parts(child, path if is_hidden else [*path, key], is_in_block or holds_blocks)

    def is_leaf(self, module: Module) -> bool:
        """Whether the fingerprint names it. One from outside the model, such as a loss, is a part of its caller."""
        if id(module) not in self.names or isinstance(module, UNNAMED):
            return False
        return not module._modules or any(weight is not None for weight in module._parameters.values())

    def name(self, module: Module) -> str:
        return self.names.get(id(module), type(module).__name__)

    def owners(self) -> dict[int, tuple[Module, str]]:
        """Each weight's module and its name there, by its identity. A tied weight comes once."""
        found: dict[int, tuple[Module, str]] = {}
        for module in self.modules:
            for key, weight in module.named_parameters(recurse=False):
                found.setdefault(id(weight), (module, key))
        return found

    def parameters(self) -> list[tuple[str, str, Tensor]]:
        """Each with its module's name and its own."""
        return [(self.name(module), key, module._parameters[key]) for module, key in self.owners().values()]

    def devices(self) -> list[torch.device]:
        """Those on which this process computes, which offloaded weights do not show."""
        found = [weight.device for _, _, weight in self.parameters()]
        for module in self.modules:
            if is_a(module, "FSDPModule"):
                found.append(module._get_fsdp_state()._device)
            if isinstance(module, torch.nn.DataParallel):
                found += [torch.device(module.src_device_obj.type, index) for index in module.device_ids]
        return list(dict.fromkeys(device for device in found if device.type not in ("cpu", "meta"))) or found[:1]

    def device(self) -> torch.device:
        return self.devices()[0]
