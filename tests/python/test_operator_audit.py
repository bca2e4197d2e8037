"""The recorder's audit of operators: healthy kernels, a GPU's rounding simulated on the CPU, and planted faults."""

import contextlib
import json
import math
import threading

import pytest
import torch
import torch.nn.functional as F
from accelbench_recorder.audit import OperatorAudit
from torch import nn

aten = torch.ops.aten
BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32
CPU_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"

pytestmark = pytest.mark.filterwarnings("ignore:Warning only once")


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def audited(work):
    with OperatorAudit(lambda: ("layer", "forward")) as audit:
        work()
    return json.loads(json.dumps(audit.report(), allow_nan=False))


def names(report, above=-1):
    return {each["name"].removeprefix("aten::") for each in report["kernels"] if each["worst_score"] > above}


def assert_passes(report, *checked):
    assert report["first_failure"] is None
    assert report["unchecked"] == []
    assert names(report) >= set(checked)


def assert_blames(report, name):
    assert report["first_failure"]["operation"] == f"aten::{name}"
    assert names(report, above=1) == {name}


@contextlib.contextmanager
def kernels(replacements, key="CPU"):
    with torch.library._scoped_library("aten", "IMPL") as library:
        for name, kernel in replacements.items():
            library.impl(name, kernel, key)
        yield


def scaled(name, factor):
    """The operator, with its first result too large in every type, float64 included."""
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(aten, packet), overload or "default")
    original = torch.library.get_kernel(operator, "CPU")

    def wrong(*args, **kwargs):
        args = [
            torch.tensor(x) if str(each.type) == "Tensor" and not torch.is_tensor(x) else x
            for x, each in zip(args, operator._schema.arguments, strict=False)
        ]
        result = original.call_boxed(torch.DispatchKeySet(torch.DispatchKey.CPU), *args, **kwargs)
        first = args[0][0] if result is None else result[0] if isinstance(result, tuple) else result
        if first.is_floating_point():
            torch.mul(first, factor, out=first)
        return result

    return kernels({name: wrong})


def randn(*shape, dtype=FP32):
    return torch.randn(shape).to(dtype).requires_grad_()


def backward(output):
    output.backward(torch.arange(output.numel()).sin().view(output.shape).to(output.dtype))


class Toy(nn.Module):
    """A layer with the operators of Llama and of GPT-2."""

    def __init__(self):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(50, 32), nn.LayerNorm(32)
        self.qkv, self.head = nn.Linear(32, 96), nn.Linear(32, 50, bias=False)

    def forward(self, tokens):
        x = self.embedding(tokens)
        q, k, v = self.qkv(self.norm(x)).view(*tokens.shape, 3, 2, 16).permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True) + (q @ k.mT).softmax(-1) @ v
        x = F.silu(heads.transpose(1, 2).flatten(2)) * F.gelu(x) + x.tanh()
        x = x * x.pow(2).mean(-1, keepdim=True).rsqrt()
        return F.cross_entropy(self.head(x).flatten(0, 1).float(), tokens.roll(1).flatten())


def toy_step(dtype=FP32, optimiser=None, autocast=False):
    model, tokens = Toy().to(dtype), torch.randint(50, (2, 24))
    optimiser = optimiser and optimiser(model.parameters())

    def step():
        with torch.autocast("cpu", BF16, enabled=autocast):
            loss = model(tokens)
        loss.backward()
        if optimiser:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimiser.step()
        return [loss, *model.parameters()]

    return step


def adamw(**options):
    return lambda parameters: torch.optim.AdamW(parameters, **options)


@pytest.mark.parametrize(
    ("dtype", "autocast", "optimiser", "update"),
    [
        (FP32, False, adamw(foreach=False), "addcdiv_"),
        (BF16, False, adamw(foreach=True), "_foreach_addcdiv_"),
        (FP32, True, adamw(fused=True), "_fused_adamw_"),
        (BF16, False, lambda p: torch.optim.Adam(p, weight_decay=0.1, amsgrad=True, fused=True), "_fused_adam_"),
        (FP16, False, lambda p: torch.optim.SGD(p, lr=0.1, momentum=0.9), "add_"),
        (FP32, False, torch.optim.Adafactor, "linalg_vector_norm"),
    ],
)
def test_a_healthy_step_passes_with_everything_checked(dtype, autocast, optimiser, update):
    report = audited(toy_step(dtype, optimiser, autocast))
    assert_passes(report, "mm", "embedding_dense_backward", f"{CPU_ATTENTION}_backward", "_foreach_norm", update)
    assert report["float64_seconds"] > 0


def test_it_changes_no_bit_and_draws_no_random_number():
    def run(mode):
        torch.manual_seed(1)
        step = toy_step(FP32, adamw(), autocast=True)
        with mode:
            return [*step(), F.dropout(torch.randn(9, 9).var(0)), torch.get_rng_state()]

    assert all(map(torch.equal, run(contextlib.nullcontext()), run(OperatorAudit(lambda: ("", "")))))


@pytest.mark.parametrize(("dtype", "factor"), [(FP32, 1.001), (BF16, 1.01)])
@pytest.mark.parametrize(
    "name",
    ["mm", "addmm", "bmm", "silu", "silu_backward", "gelu_backward", "rsqrt", "mul.Tensor", "add.Tensor", "mean.dim"]
    + ["sum.dim_IntList", "_softmax", "_softmax_backward_data", "_log_softmax", "nll_loss_backward"]
    + ["native_layer_norm", "native_layer_norm_backward"],
)
def test_a_slightly_wrong_operator_is_named_and_no_other(name, dtype, factor):
    step = toy_step(dtype)
    with scaled(name, factor):
        assert_blames(audited(step), name.partition(".")[0])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mul_.Tensor", {}),
        ("addcdiv_", {}),
        ("_foreach_lerp_.Scalar", {"foreach": True}),
        ("_fused_adamw_", {"fused": True}),
    ],
)
def test_a_wrong_update_is_named(name, options):
    weight = randn(40, 40)
    weight.grad = torch.randn(40, 40)
    with scaled(name, 1.0001):
        assert_blames(audited(torch.optim.AdamW([weight], **options).step), name.partition(".")[0])


def product(a, b):
    return torch.bmm(a[None].float(), b[None].float())[0]


def in_parts(parts):
    def mm(a, b):
        total = torch.zeros((), dtype=a.dtype)
        for left, right in zip(a.chunk(parts, 1), b.chunk(parts), strict=True):
            total = total + product(left, right).to(a.dtype)
        return total

    return mm


def truncated(x, bits):
    return (x.float().contiguous().view(torch.int32) & -(1 << (24 - bits))).view(FP32)


def flushed(x):
    return x * (x.abs() >= torch.finfo(x.dtype).tiny)


OPERANDS = {
    "random": lambda *shape: torch.randn(shape),
    "positive": lambda *shape: torch.rand(shape),
    "constant": lambda *shape: torch.full(shape, 0.37),
    "heavy": lambda *shape: torch.randn(shape) * torch.randn(shape).exp() / 4,
}


@pytest.mark.parametrize("data", OPERANDS)
@pytest.mark.parametrize(
    ("dtype", "terms", "mm"),
    [
        (BF16, 512, in_parts(8)),
        (BF16, 4096, in_parts(64)),
        (FP16, 4096, in_parts(64)),
        (FP32, 4096, in_parts(512)),
        (BF16, 512, lambda a, b: truncated(product(a, b), 8).to(BF16)),
    ],
)
def test_a_gemm_may_split_its_sum_or_truncate(dtype, terms, mm, data):
    a, b = OPERANDS[data](40, terms).to(dtype), OPERANDS[data](terms, 48).to(dtype)
    with kernels({"mm": mm}):
        assert_passes(audited(lambda: [a @ b, a @ b]), "mm")


def test_a_split_sum_may_drift_and_cancel():
    a, b = torch.rand(32, 4096).to(BF16), torch.rand(4096, 32).to(BF16)
    b[2048:] *= -1
    with kernels({"mm": in_parts(64)}):
        assert_passes(audited(lambda: a @ b), "mm")


def test_subnormal_numbers_may_be_flushed():
    a, b, tiny = (torch.randn(32, 64) * 1e-4).half(), torch.randn(64, 32).half(), torch.full((9,), 1e-40)
    flushing = {
        "mm": lambda a, b: flushed(product(flushed(a), b).half()),
        "sqrt": lambda x: (flushed(x).log() / 2).exp(),
    }
    with kernels(flushing):
        assert_passes(audited(lambda: [a @ b, tiny.sqrt()]), "mm", "sqrt")


@pytest.mark.parametrize("data", OPERANDS)
def test_tf32_passes_only_where_the_job_allows_it(data):
    a, b = OPERANDS[data](40, 256), OPERANDS[data](256, 48)
    if data == "positive":
        a.fill_(1 + 2**-10 - 2**-23)  # loses the most that it can
    with kernels({"mm": lambda a, b: product(truncated(a, 11), truncated(b, 11))}):
        assert_blames(audited(lambda: a @ b), "mm")
        torch.set_float32_matmul_precision("high")
        try:
            assert_passes(audited(lambda: a @ b), "mm")
        finally:
            torch.set_float32_matmul_precision("highest")


def stale_last_row(a, b):
    result = product(a, b).to(a.dtype)
    result[-1] = result[-2]
    return result


@pytest.mark.parametrize(
    "mm",
    [lambda a, b: product(a[:, :-8], b[:-8]).to(a.dtype), stale_last_row, in_parts(576)],
    ids=["tail", "row", "sum"],
)
def test_a_faulty_gemm_fails_even_in_the_small_sample_of_a_later_call(mm):
    a, b = torch.randn(100, 576).to(BF16), torch.randn(576, 120).to(BF16)
    audit = OperatorAudit(lambda: ("down", "backward"))
    with audit:
        torch.mm(a, b)
    with kernels({"mm": mm}), audit:
        torch.mm(a, b)
    failure = audit.report()["first_failure"]
    assert failure.items() >= {"operation": "aten::mm", "module": "down", "direction": "backward"}.items()
    assert audit.report()["kernels"] == [{"name": "aten::mm", "checks": 2, "worst_score": failure["score"]}]
    assert mm is not stale_last_row or failure["index"][0] == 99


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_one_value_that_is_not_finite_is_found_outside_the_sample(value):
    def silu(x):
        result = x * x.sigmoid()
        result[1, 345, 678] = value
        return result

    x = torch.randn(3, 500, 700)
    with kernels({"silu": silu}):
        failure = audited(lambda: F.silu(x))["first_failure"]
    assert (failure["tensor"], failure["index"], failure["score"]) == ("output 0", [1, 345, 678], 1e9)


def test_what_the_inputs_imply_is_no_fault():
    x = torch.tensor([[math.nan, 1, 2], [math.inf, -math.inf, 0], [6e4, -6e4, 1], [0, 0, -math.inf]], dtype=FP16)
    report = audited(lambda: [x * x, x.exp(), x.log(), x / 0, x @ x.T, x.softmax(1), x.sum(1), F.layer_norm(x, [3])])
    assert_passes(report, "mul", "mm", "_softmax", "sum", "native_layer_norm")


@pytest.mark.parametrize("data", OPERANDS)
def test_a_long_sum_may_go_one_term_at_a_time(data):
    def in_order(x, *_):
        return torch.zeros(1, 2).index_add_(0, torch.zeros(len(x), dtype=torch.int64), x)[0] / len(x)

    x = OPERANDS[data](50_000, 2)
    with kernels({"mean.dim": in_order}):
        assert_passes(audited(lambda: x.mean(0)), "mean")


def test_atomics_may_round_every_total_but_lose_no_term():
    def atomic(skipped):
        def kernel(grad, tokens, size, *_):
            result = grad.new_zeros(size, grad.shape[1])
            for row in torch.randperm(len(tokens) - skipped):
                result[tokens[row]] += grad[row]
            return result

        return kernels({"embedding_dense_backward": kernel})

    grad, tokens = torch.rand(600, 8).to(BF16), torch.cat([torch.zeros(500), torch.arange(100) % 20]).long()
    with atomic(0):
        assert_passes(audited(lambda: aten.embedding_dense_backward(grad, tokens, 30, -1, False)))
    with atomic(1):
        assert_blames(
            audited(lambda: aten.embedding_dense_backward(grad, tokens, 30, -1, False)), "embedding_dense_backward"
        )


def like_a_gpu(q, k, v, mask, causal, scale, grad=None, out=None):
    """Flash attention's arithmetic, with Q rounded after scaling and the factors of each GEMM truncated."""
    dtype, group, scale = q.dtype, q.shape[1] // k.shape[1], scale or q.shape[-1] ** -0.5
    q, k, v = q.float(), k.float().repeat_interleave(group, 1), v.float().repeat_interleave(group, 1)
    scores = (q * scale).to(dtype).float() @ k.mT + (0 if mask is None else mask)
    if causal:
        scores = scores + torch.full(scores.shape[-2:], -math.inf).triu(1)
    p = scores.softmax(-1)
    if grad is None:
        return truncated(truncated(p, 8) @ v, 8).to(dtype), scores.logsumexp(-1)
    grad = grad.float()
    ds = truncated(p * (grad @ v.mT - (grad * out).sum(-1, keepdim=True)), 8)
    by_head = [(ds.mT @ q * scale).to(dtype), (truncated(p, 8).mT @ grad).to(dtype)]
    return truncated(ds @ k * scale, 8).to(dtype), *(x.unflatten(1, (-1, group)).sum(2) for x in by_head)


def run_gpu_attention(variant, q, k, v, grad, mask, causal, error):
    """Stands in for both of a variant's kernels, and calls them by their schemas."""
    name = f"_scaled_dot_product_{variant}_attention"
    forward, back = getattr(aten, name).default, getattr(aten, f"{name}_backward").default
    given = {"query": q, "key": k, "value": v, "attn_bias": mask, "is_causal": causal, "dropout_p": 0.0, "scale": 0.2}
    given |= {"grad_out": grad, "grad_out_": grad, "grad_input_mask": [True, True, True, False]}
    filler = {"Tensor": torch.zeros(0), "int": 0, "bool": False}

    def call(operator, results):
        padded = (*results, *(filler[str(each.type)] for each in operator._schema.returns[len(results) :]))
        arguments = {x.name: given.get(x.name, filler.get(str(x.type))) for x in operator._schema.arguments}
        with kernels({operator: lambda *_, **__: padded}):
            return audited(lambda: operator(**arguments))

    given["out"], given["logsumexp"] = results = like_a_gpu(q, k, v, mask, causal, 0.2 * error)
    return call(forward, results), call(back, like_a_gpu(q, k, v, mask, causal, 0.2 * error, grad, results[0]))


@pytest.mark.parametrize(
    ("variant", "length", "masked", "causal"),
    [
        ("flash", 48, False, True),
        ("flash", 1100, False, True),
        ("efficient", 48, True, False),
        ("cudnn", 48, True, True),
    ],
)
def test_a_gpus_attention_passes_but_not_with_a_high_scale(variant, length, masked, causal):
    q, k, v, grad = (torch.randn(1, heads, length, 32).to(BF16) for heads in (2, 1, 1, 2))
    mask = torch.randn(1, 1, length, length).to(BF16) if masked else None
    name = f"_scaled_dot_product_{variant}_attention"
    sound, wrong = (run_gpu_attention(variant, q, k, v, grad, mask, causal, error) for error in (1, 1.05))
    for direction, suffix in enumerate(("", "_backward")):
        assert_passes(sound[direction], name + suffix)
        assert_blames(wrong[direction], name + suffix)


@pytest.mark.parametrize("lowest", [-math.inf, torch.finfo(BF16).min])
def test_a_query_that_sees_no_key_may_get_anything(lowest):
    q, k, v, grad = (torch.randn(2, 2, 20, 16).to(BF16) for _ in range(4))
    mask = torch.zeros(2, 1, 20, 20, dtype=BF16)
    mask[0, :, :3] = lowest
    for report in run_gpu_attention("efficient", q, k, v, grad, mask, False, 1):
        assert_passes(report)
    inputs = [x.requires_grad_() for x in (q, k, v)]
    assert_passes(audited(lambda: F.scaled_dot_product_attention(*inputs, mask).backward(grad)), CPU_ATTENTION)


def test_attention_with_dropout_is_unchecked():
    q = torch.randn(1, 1, 8, 8)
    with kernels({CPU_ATTENTION: lambda q, *_, **__: (q * 2, q[..., 0] * 2)}):
        report = audited(lambda: getattr(aten, CPU_ATTENTION)(q, q, q, 0.1))
    assert (report["kernels"], report["unchecked"]) == ([], [f"aten::{CPU_ATTENTION}"])


@pytest.mark.parametrize("error", [1, 1.01])
def test_a_gpus_fused_rms_norm(error):
    x, weight, grad = randn(3, 7, 64).double(), randn(64).double(), torch.randn(3, 7, 64)
    scale = (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt()
    results = [x * scale * weight * error, scale, *torch.autograd.grad(x * scale * weight, [x, weight], grad * error)]
    y, scale, dx, dw, x, weight = (each.detach().float() for each in [*results, x, weight])
    with kernels({"_fused_rms_norm": lambda *_: (y, scale), "_fused_rms_norm_backward": lambda *_: (dx, dw)}):
        report = audited(
            lambda: [
                aten._fused_rms_norm(x, [64], weight, 1e-5),
                aten._fused_rms_norm_backward(grad, x, [64], scale, weight, [True, True]),
            ]
        )
    assert len(names(report)) == 2
    assert names(report, above=1) == (set() if error == 1 else names(report))


def add_by_index(x):
    index = torch.arange(40) % 7
    return x[index] + x[:7].index_add(0, index, x).sum() + x.scatter_add(1, (index % 3)[:, None].expand_as(x), x)


OFFSETS = torch.tensor([8, 8, 32], dtype=torch.int32)
OTHERS = {
    "convolution": ([(2, 6, 30), (6, 1, 4), (6,)], lambda *x: F.conv1d(*x, padding=3, groups=6)),
    "convolution_backward": ([(2, 4, 9, 9), (4, 3, 3, 3), (6,)], lambda *x: F.conv_transpose2d(*x, 2, 1, 1, 2)),
    "_grouped_mm": ([(32, 16), (3, 16, 24)], lambda a, b: torch._grouped_mm(a, b, OFFSETS)),
    "index_add": ([(40, 5)], add_by_index),
    "scatter_add": ([(40, 5)], add_by_index),
    "softplus": ([(40, 5)], F.softplus),
    "topk": ([(40, 9)], lambda x: x.round().topk(3).values),
    "cumsum": ([(40, 9)], lambda x: x.cumsum(1)),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_operators_pass_and_can_fail(name):
    shapes, function = OTHERS[name]
    inputs = [randn(*shape) for shape in shapes]
    assert_passes(audited(lambda: backward(function(*inputs))), name)
    with scaled(name, 1.001):
        assert_blames(audited(lambda: backward(function(*inputs))), name)


def test_in_place_and_out_forms_and_integer_inputs():
    x, y = torch.randn(9, 9), torch.randn(9, 9)
    report = audited(
        lambda: [x.mul_(x), torch.add(x, y, out=x), torch.mm(x, x, out=y), torch.arange(5) / 3, x.argmax()]
    )
    assert_passes(report)
    assert names(report) == {"mul_", "add", "mm", "div"}


def test_what_it_cannot_check_is_listed_and_runs_once():
    calls = []
    with torch.library._scoped_library("audited", "DEF") as library:
        library.define("fused(Tensor x) -> Tensor")
        library.impl("fused", lambda x: calls.append(x) or x + 1, "CPU")
        x = torch.ones(4)
        report = audited(lambda: [torch.ops.audited.fused(x), aten.native_dropout(x, 0.5, True), x.view(2, 2).t()])
    assert (report["kernels"], report["unchecked"], len(calls)) == ([], ["aten::native_dropout", "audited::fused"], 1)


def test_an_error_in_a_check_stays_there_and_the_jobs_own_gets_through():
    x = torch.ones(4, 4)
    with kernels({"baddbmm.out": lambda *_, **__: 1 / 0}):
        assert audited(lambda: x @ x)["unchecked"] == ["aten::mm"]
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        audited(lambda: x @ x[:3])


def test_a_replacement_above_the_kernels_shows_only_as_its_parts():
    x = torch.randn(9)
    with kernels({"silu": lambda x: x * x.sigmoid() * 1.01}, "AutogradCPU"):
        report = audited(lambda: F.silu(x))
    assert_passes(report)
    assert names(report) == {"mul", "sigmoid"}


def test_a_subclass_shows_its_plain_tensors_and_those_without_data_are_ignored():
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.testing._internal.two_tensor import TwoTensor

    pair, meta = TwoTensor(torch.randn(4, 4), torch.randn(4, 4)), torch.ones(4, 4, device="meta")

    def work():
        with FakeTensorMode():
            torch.randn(4, 4).exp()
        return pair @ pair, meta.tanh(), torch.randn_like(meta)

    report = audited(work)
    assert_passes(report)
    assert [(each["name"], each["checks"]) for each in report["kernels"]] == [("aten::mm", 2)]


def test_threads_share_one_report():
    audit, x = OperatorAudit(lambda: ("", "")), torch.randn(30, 30)

    def work():
        with audit:
            for _ in range(20):
                x.exp()

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [each["checks"] for each in audit.report()["kernels"]] == [60]
