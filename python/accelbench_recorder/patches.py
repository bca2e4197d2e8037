"""The points at which the recorder enters PyTorch. Each calls the original as it was called.

Module hooks would not do: torch.compile traces them, and so would compile another graph. While it traces, these
wrappers are the originals, and it never compiles one as a frame of its own.
"""

import atexit
import functools
import os
from collections.abc import Callable
from types import CodeType
from typing import Any

import torch
from torch._C._dynamo.eval_frame import set_eval_frame
from torch.compiler import is_compiling
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from .gradients import NormCatcher
from .recorder import Recorder
from .start import when_imported

Function = Callable[..., Any]


def tell(recorder: Recorder, work: Function, *args: Any) -> Any:
    """Runs a part of the recorder, out of torch.compile's sight. Its errors never reach the job."""
    if recorder.is_idle():
        return None
    compiler = set_eval_frame(None)
    try:
        return recorder.follow(work, *args)
    finally:
        set_eval_frame(compiler)


def is_in_compiled_function() -> bool:
    compiler = set_eval_frame(None)
    set_eval_frame(compiler)
    return compiler is not None


def keep_from_compiler(eval_frame: Any) -> None:
    codes = [value.__code__ for value in globals().values() if getattr(value, "__module__", "") == __name__]
    while codes:
        eval_frame.skip_code(codes[-1])
        codes[-1:] = [constant for constant in codes[-1].co_consts if isinstance(constant, CodeType)]
    eval_frame.skip_code(Recorder.is_idle.__code__)


def wrap(owner: Any, name: str, around: Function) -> None:
    """`around` gets the original, and then the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) if is_compiling() else around(original, *args, **kwargs)

    setattr(owner, name, wrapper)


def wrap_before(recorder: Recorder, owner: Any, name: str, work: Callable[[], None]) -> None:
    def before(original: Function, /, *args: Any, **kwargs: Any) -> Any:
        tell(recorder, work)
        return original(*args, **kwargs)

    wrap(owner, name, before)


def watch_modules(recorder: Recorder) -> None:
    original = torch.nn.Module.__call__

    @functools.wraps(original)
    def call(module: Any, /, *args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(module, *args, **kwargs)
        output = None
        if observer := recorder.probe.observer:
            args, kwargs, state = observer.enter(module, args, kwargs)
            try:
                output = original(module, *args, **kwargs)
            finally:
                output = observer.leave(module, output, state)
        elif recorder.outermost is None:
            try:
                tell(recorder, recorder.enter, module, args, kwargs)
                output = original(module, *args, **kwargs)
            finally:
                if recorder.outermost is module:
                    tell(recorder, recorder.leave, module, output)
        else:
            output = original(module, *args, **kwargs)
            if recorder.call is None:
                return output
            if recorder.first or id(module) in recorder.model.blocks:
                tell(recorder, recorder.see, module, output)
            elif recorder.step.nan_watch.can_look:  # what see() would do, at a tenth of the cost
                recorder.step.nan_watch.recent.append((module, output))
        return output

    torch.nn.Module.__call__ = call


def watch_gradients(recorder: Recorder) -> None:
    def backward(original: Function, tensors: Any, *args: Any, **kwargs: Any) -> None:
        counts = tell(recorder, recorder.begin_backward, tensors)
        if not counts:
            return original(tensors, *args, **kwargs)  # type: ignore[no-any-return]
        with recorder.paused():
            original(tensors, *args, **kwargs)
        tell(recorder, recorder.end_backward, is_in_compiled_function())

    def total_norm(original: Function, *args: Any, **kwargs: Any) -> Any:
        if recorder.is_idle() or is_in_compiled_function():
            return original(*args, **kwargs)
        with NormCatcher() as catcher:
            total = original(*args, **kwargs)
        tell(recorder, recorder.note_norms, catcher, total)
        return total

    def clip(original: Function, parameters: Any, max_norm: float, *args: Any, **kwargs: Any) -> None:
        tell(recorder, recorder.measure_gradients, max_norm)
        original(parameters, max_norm, *args, **kwargs)

    def scale(original: Function, scaler: Any, *args: Any, **kwargs: Any) -> Any:
        scaled = original(scaler, *args, **kwargs)
        recorder.loss_scale = scaler._scale if scaler.is_enabled() else None
        return scaled

    utils = torch.nn.utils
    wrap(torch.autograd, "backward", backward)
    wrap(utils.clip_grad, "_get_total_norm", total_norm)
    wrap(utils.clip_grad, "_clip_grads_with_norm_", clip)
    utils.get_total_norm = utils.clip_grad._get_total_norm
    utils.clip_grads_with_norm_ = utils.clip_grad._clip_grads_with_norm_
    wrap_before(recorder, utils.clip_grad, "clip_grad_value_", recorder.measure_gradients)
    utils.clip_grad_value_ = utils.clip_grad.clip_grad_value_
    wrap(torch.amp.GradScaler, "scale", scale)
    wrap_before(recorder, torch.amp.GradScaler, "update", recorder.after_skipped_update)


def watch_optimisers(recorder: Recorder) -> None:
    def create(original: Function, optimiser: Any, *args: Any, **kwargs: Any) -> None:
        original(optimiser, *args, **kwargs)
        tell(recorder, recorder.note_optimiser, optimiser)

    def before(optimiser: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if not callable(closure):
            return tell(recorder, recorder.before_update, optimiser)

        def closure_then_tell() -> Any:
            loss = closure()
            tell(recorder, recorder.before_update, optimiser)
            return loss

        if len(args) > 1:
            return (optimiser, closure_then_tell, *args[2:]), kwargs
        return args, kwargs | {"closure": closure_then_tell}

    wrap(torch.optim.Optimizer, "__init__", create)
    register_optimizer_step_pre_hook(torch._disable_dynamo(before))
    register_optimizer_step_post_hook(torch._disable_dynamo(lambda *_: tell(recorder, recorder.after_update)))


def watch_pipelines(recorder: Recorder, schedules: Any) -> None:
    def step(original: Function, schedule: Any, *args: Any, **kwargs: Any) -> Any:
        trains = getattr(schedule, "_has_backward", False) and torch.is_grad_enabled()
        if not trains:
            tell(recorder, recorder.note_pause)
            with recorder.paused():
                return original(schedule, *args, **kwargs)
        tell(recorder, recorder.begin_pipeline_step, getattr(schedule, "_stages", None) or [schedule._stage])
        result = original(schedule, *args, **kwargs)
        tell(recorder, recorder.end_backward, False)
        return result

    def loss(original: Function, schedule: Any, *args: Any, **kwargs: Any) -> Any:
        value = original(schedule, *args, **kwargs)
        is_mean = getattr(schedule, "scale_grads", False)
        tell(recorder, recorder.note_loss, value, 1 / schedule._n_microbatches if is_mean else 1)
        return value

    def infer_shapes(original: Function, *args: Any, **kwargs: Any) -> Any:
        with recorder.paused():
            return original(*args, **kwargs)

    wrap(schedules._PipelineSchedule, "_compute_loss", loss)
    wrap(schedules.PipelineScheduleSingle, "_initialize_stage", infer_shapes)
    wrap(schedules.PipelineScheduleMulti, "_initialize_stages", infer_shapes)
    for kind in (schedules.PipelineScheduleSingle, schedules.PipelineScheduleMulti):
        wrap(kind, "step", step)


def install(recorder: Recorder) -> None:
    def later(module: str, action: Callable[[Any], None]) -> None:
        when_imported(module, lambda imported: recorder.attempt(action, imported))

    def watch_saves(owner: Any, name: str) -> None:
        wrap_before(recorder, owner, name, recorder.note_pause)

    def leave(original: Function, status: int) -> None:
        if status == 0:
            recorder.attempt(recorder.finish)
        original(status)

    watch_modules(recorder)
    watch_gradients(recorder)
    watch_optimisers(recorder)
    watch_saves(torch, "save")
    later("safetensors.torch", lambda module: watch_saves(module, "save_file"))
    later("torch.distributed.checkpoint.state_dict_saver", lambda module: watch_saves(module, "_save_state_dict"))
    later("torch.distributed.pipelining.schedules", functools.partial(watch_pipelines, recorder))
    later("torch._dynamo.eval_frame", keep_from_compiler)
    atexit.register(recorder.attempt, recorder.finish)
    wrap(os, "_exit", leave)
