"""The methods that src/python/transformers_trainer.cpp calls. All ranks get the same calls."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import torch
import torch.distributed as dist
import transformers
from accelbench_recorder import facts, patches
from accelbench_recorder.journal import Event, Journal
from accelbench_recorder.lifecycle import Settings
from accelbench_recorder.model import unwrapped
from accelbench_recorder.readback import Numbers, Readback, is_host, mark_time
from accelbench_recorder.recorder import Recorder
from accelbench_recorder.tensors import local, tensors_in, whole
from accelbench_worker import Refusal
from torch import Tensor

from . import model as models

IGNORED = -100


class Findings(Journal):
    """Keeps what the recorder finds beyond the numbers of each step."""

    def __init__(self) -> None:
        super().__init__("")
        self.events: dict[str, Event] = {}
        self.steps = 0

    def append(self, name: str, content: bytes) -> None:
        pass

    def close(self) -> None:
        pass

    def write(self, event: Event) -> None:
        self.events.setdefault(event["event"], event)
        if "nan" in event:
            self.events.setdefault("nan", event["nan"] | {"step": self.steps})
        self.steps += event["event"] == "step"


class Engine:
    def __init__(self) -> None:
        self.findings = Findings()
        self.recorder = Recorder(self.findings, Settings(audit=False))
        patches.install(self.recorder)
        self.finished: list[Event] = []
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()

    @contextlib.contextmanager
    def refusing(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (ImportError, MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:
            raise Refusal(f"{subject}: {error}") from error

    def greet(self) -> None:
        """That there is an answer shows that the libraries are installed."""

    def describe(self, path: str, layers: int | None) -> Event:
        with self.refusing(path):
            return models.describe(path, layers)

    def build(self, settings: models.Settings) -> list[str]:
        """Returns the names of the weights that need a key."""
        self.settings, self.device = settings, torch.device(settings["device"])
        if self.device.type == "cuda":
            if not torch.cuda.is_available():
                raise Refusal(f"this Python's PyTorch {torch.__version__} sees no GPU; name another --python")
            torch.cuda.set_device(self.device)
        torch.set_num_threads(settings["threads"])
        if settings["deterministic"]:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True)
        with self.refusing("Transformers cannot build the model"):
            self.model = models.load(settings)
        network = self.model.get_base_model() if settings["lora"] else self.model
        self.config = network.config.get_text_config(decoder=True)
        self.balancing_loss = getattr(sys.modules[type(network).__module__], "load_balancing_loss_func", None)
        self.has_long_rope = (getattr(self.config, "rope_parameters", None) or {}).get("rope_type") == "longrope"
        self.seeded = models.seeded_weights(self.model, settings)
        return list(self.seeded)

    def start(self, keys: list[int]) -> None:
        settings = self.settings
        for fill, key in zip(self.seeded.values(), keys, strict=True):
            fill(key)
        self.seeded.clear()
        torch.manual_seed(settings["seed"] + settings["rank"])
        self.model = models.distribute(self.model, settings)
        self.forward = torch.compile(self.model) if settings["compile"] else self.model
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.optimiser = torch.optim.AdamW(
            self.weights,
            settings["lr"],
            tuple(settings["betas"]),
            settings["epsilon"],
            weight_decay=settings["weight_decay"],
            fused=True,
        )
        name = "constant_with_warmup" if settings["schedule"] == "constant" else settings["schedule"]
        self.factor = transformers.get_scheduler(
            name, self.optimiser, settings["lr_warmup"], settings["total_steps"]
        ).lr_lambdas[0]
        self.steps = 0
        self.readback = Readback(self.device)
        self.recorder.model.adopt(self.model)
        self.recorder.note_optimiser(self.optimiser)
        # A timed run needs only the probes.
        self.recorder.is_done = not settings["fingerprint"]

    def micro_batches(self, batch: bytearray) -> list[tuple[dict[str, Tensor], int, Tensor]]:
        """Each with its number of targets, and a mask of its real tokens. Transformers shifts the labels itself."""
        rows = torch.frombuffer(batch, dtype=torch.int64).view(4, -1, self.settings["seq_len"])
        rows[1] = rows[1].roll(1, 1)
        if self.has_long_rope:
            # LongRoPE goes by the largest position, which must not be padding's.
            rows[2] *= rows[3]
        size, found = self.settings["batch_size"], []
        kinds = [(int((part[1] != IGNORED).sum()), bool((part[2, :, 1:] == 0).any())) for part in rows.split(size, 1)]
        rows = rows if is_host(self.device) else rows.pin_memory().to(self.device, non_blocking=True)
        for (ids, labels, positions, is_real), (targets, is_packed) in zip(rows.split(size, 1), kinds, strict=True):
            # A mean over no targets would be NaN. The loss of such a micro-batch gets no weight.
            inputs = {"input_ids": ids, "labels": labels if targets else ids}
            found.append((inputs | ({"position_ids": positions} if is_packed else {}), targets, is_real.bool()))
        return found

    def losses_of(self, output: Any, is_real: Tensor) -> tuple[Tensor, Any]:
        """The language model's, and a router's auxiliary loss over the real tokens.

        The model cannot be given that mask, since it would then no longer keep packed sequences apart.
        """
        loss, config = output.loss.float(), self.config
        if getattr(output, "aux_loss", None) is None or self.balancing_loss is None:
            return loss, 0
        logits, weight = output.router_logits, config.router_aux_loss_coef
        masked = self.balancing_loss(logits, logits[0].size(-1), config.num_experts_per_tok, is_real | ~is_real.any())
        return loss - weight * output.aux_loss, weight * masked * is_real.any()

    def autocast(self) -> Any:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.settings["precision"] == "bf16")

    def summed(self, values: Tensor) -> Tensor:
        if self.settings["ranks"] > 1:
            dist.all_reduce(values)
        return values

    def step(self, counts: list[float], batch: bytearray) -> list[Event]:
        """Returns the steps that have ended. A GPU is one behind, so that it never waits for the host."""
        settings = self.settings
        if not self.readback.parcels:
            self.readback.last = mark_time(self.device)
        parts, loss = self.micro_batches(batch), torch.zeros((), device=self.device)
        filled = sum(targets > 0 for _, targets, _ in parts)
        sums = self.summed(torch.tensor([*counts, filled], dtype=torch.float64).to(self.device, non_blocking=True))
        totals, all_filled = sums[:-1], sums[-1].float()
        for index, (inputs, targets, is_real) in enumerate(parts):
            holds_back = hasattr(self.model, "no_sync") and index + 1 < len(parts)
            with self.model.no_sync() if holds_back else contextlib.nullcontext():
                with self.autocast():
                    of_tokens, auxiliary = self.losses_of(self.forward(**inputs), is_real)
                part = of_tokens * (targets / totals[0]).float() + auxiliary / all_filled
                # DDP and FSDP take the mean over the ranks.
                (part * settings["ranks"]).backward()
            loss += part.detach()
        norm = torch.nn.utils.clip_grad_norm_(self.weights, settings["clip_grad"] or float("inf"))
        # A burn-in goes round its schedule.
        self.optimiser.param_groups[0]["lr"] = settings["lr"] * self.factor(self.steps % settings["total_steps"])
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.steps += 1
        self.readback.send({"loss": self.summed(loss), "grad_norm": whole(norm), "counts": totals}, self.deliver)
        return self.take_finished(0 if is_host(self.device) else 1)

    def deliver(self, numbers: Numbers, seconds: float) -> None:
        firsts = {name: numbers[name][0] for name in ("loss", "grad_norm")}
        self.finished.append(firsts | {"counts": numbers["counts"], "seconds": seconds})

    def take_finished(self, until_left: int) -> list[Event]:
        self.readback.collect(until_left)
        if failure := self.findings.events.get("failure"):
            raise RuntimeError(f"the recorder failed with {failure['reason']}")
        finished, self.finished = self.finished, []
        return finished

    def synchronize(self) -> list[Event]:
        self.summed(torch.zeros(1, device=self.device)).item()
        if self.recorder.readback:
            self.recorder.readback.collect(0)
        return self.take_finished(0)

    def evaluate(self, batch: bytearray) -> Any:
        """The sum of the losses and the number of targets, over all ranks."""
        ((inputs, targets, is_real),) = self.micro_batches(batch)
        with torch.no_grad(), self.autocast():
            loss = self.losses_of(unwrapped(self.model).eval()(**inputs), is_real)[0].item()
        self.model.train()
        sums = torch.tensor([loss * targets, targets], dtype=torch.float64, device=self.device)
        return self.summed(sums).tolist()

    def audit(self, batch: bytearray) -> Event:
        probe = self.recorder.probe
        probe.restart_audit()
        with self.recorder.memory.left_out(self.device):
            with self.autocast():
                probe.audit_call(unwrapped(self.model), (), self.micro_batches(batch)[0][0])
            probe.audit_update(self.optimiser)
        return probe.audit_report()

    def isolate(self, batch: bytearray) -> list[Event]:
        probe = self.recorder.probe
        with self.recorder.memory.left_out(self.device):
            with self.autocast():
                probe.isolate_call(unwrapped(self.model), (), self.micro_batches(batch)[0][0])
            probe.isolate_update(self.optimiser)
        return probe.isolated

    def fingerprint(self) -> Any:
        events = self.findings.events
        return events.get("start", {}).get("fingerprint", []) + events.get("update", {}).get("sketches", [])

    def facts(self) -> Event:
        state = [*self.model.parameters(), *self.weights, *tensors_in(list(self.optimiser.state.values()))]
        return {
            "attention": facts.model_facts(self.recorder.model)["attention"],
            "expert_gemms": models.expert_gemms(self.config),
            "library_settings": facts.library_settings(self.device),
            "threads": torch.get_num_threads(),
            "peak_bytes": self.recorder.memory.read(self.device),
            "model_state_bytes": sum(local(tensor).nbytes for tensor in state),
            "versions": facts.versions(),
            "dropout": self.findings.events.get("start", {}).get("dropout"),
            "nan": self.findings.events.get("nan"),
        }
