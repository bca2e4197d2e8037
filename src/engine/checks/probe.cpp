#include "engine/checks/probe.hpp"

#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include "engine/checks/kernel_check.hpp"
#include "engine/model/parameters.hpp"
#include "engine/ops/ops_stack.hpp"
#include "engine/timing.hpp"
#include "job/flops.hpp"
#include "util/clock.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Several times a cache, so that what is measured is memory.
double bytes_past_caches(at::Device device) { return device.is_cpu() ? 0x1p28 : 0x1p31; }

void probe_products(const Job& job, const CaseShape& shape, Ops& ops, at::Device device,
                    ProbeResult& result) {
  const ModelSpec& model = job.model.spec;
  const auto time_linear = [&](Site site, int64_t tokens, int64_t inputs, int64_t outputs) {
    // Random values: a GPU multiplies zeros faster, since they draw less power.
    const auto random = [&](int64_t rows, int64_t columns) {
      return at::randn({rows, columns}, at::device(device).dtype(shape.type));
    };
    const Linear forward{site, random(tokens, inputs), random(outputs, inputs), {}, random(tokens, outputs)};
    const LinearBackward backward{site,
                                  random(tokens, outputs),
                                  forward.x,
                                  forward.weight,
                                  random(tokens, inputs),
                                  at::zeros({outputs, inputs}, at::device(device).dtype(shape.state_type))};
    const double flops = 2 * static_cast<double>(tokens) * static_cast<double>(inputs * outputs);
    const std::string sizes = fmt::format("{} x {} x {}", tokens, inputs, outputs);
    result.products.push_back({name_of(site.operation) + " forward", sizes, flops,
                               median_seconds(device, [&] { ops.linear(forward); })});
    result.products.push_back({name_of(site.operation) + " backward", sizes, 2 * flops,
                               median_seconds(device, [&] { ops.linear_backward(backward); })});
  };
  time_linear({Operation::qkv, 0}, shape.tokens, model.hidden_size,
              model.typical_layer().attention.qkv_size());
  time_linear({Operation::attention_out, 0}, shape.tokens, model.typical_layer().attention.q_size(),
              model.hidden_size);
  time_linear({Operation::gate_up, 0}, shape.tokens, model.hidden_size,
              2 * model.typical_layer().mlp.intermediate_size);
  time_linear({Operation::down, 0}, shape.tokens, model.typical_layer().mlp.intermediate_size,
              model.hidden_size);
  time_linear({Operation::head}, logit_chunk_tokens(job, !device.is_cpu()), model.hidden_size,
              model.vocab_size);
}

void probe_attention(const Job& job, const CaseShape& shape, Ops& ops, at::Device device,
                     ProbeResult& result) {
  const ModelSpec& model = job.model.spec;
  const auto random = [&](int64_t heads) {
    return at::randn({job.batch_size, job.seq_len, heads, model.typical_layer().attention.head_dim},
                     at::device(device).dtype(shape.type));
  };
  // Parts of one product's result, as in training: strides decide which kernel runs.
  const std::vector<Tensor> qkv =
      random(model.typical_layer().attention.heads + 2 * model.typical_layer().attention.kv_heads)
          .split_with_sizes({model.typical_layer().attention.heads, model.typical_layer().attention.kv_heads,
                             model.typical_layer().attention.kv_heads},
                            2);
  Attention op{.q = qkv[0], .k = qkv[1], .v = qkv[2], .window = job.window(0)};
  AttentionGradients gradients{random(model.typical_layer().attention.heads).view({shape.tokens, -1}),
                               random(model.typical_layer().attention.heads),
                               random(model.typical_layer().attention.kv_heads),
                               random(model.typical_layer().attention.kv_heads)};
  const double flops =
      attention_flops_per_token(model.typical_layer().attention.q_size(), op.window, job.seq_len) *
      static_cast<double>(shape.tokens);
  const std::string sizes =
      fmt::format("{} x {} x {}/{} x {}", job.batch_size, job.seq_len, model.typical_layer().attention.heads,
                  model.typical_layer().attention.kv_heads, model.typical_layer().attention.head_dim);
  result.attention.push_back(
      {"forward", sizes, flops / 3, median_seconds(device, [&] { ops.attention(op); })});
  result.attention.push_back({"forward and backward", sizes, flops, median_seconds(device, [&] {
                                ops.attention(op);
                                ops.attention_backward(op, gradients);
                              })});
}

/// Goes round several sets of operands, so that none is still in a cache when its turn comes.
ProbeRate probe_kernel(const KernelCase& kernel, Ops& ops, at::Device device) {
  constexpr size_t kMostSets = 256;
  std::vector<PreparedCall> sets{kernel.prepare()};
  const double bytes = sets.front().bytes;
  while (static_cast<double>(sets.size()) * bytes < bytes_past_caches(device) && sets.size() < kMostSets)
    sets.push_back(kernel.prepare());
  const double seconds = median_seconds(device, [&] {
    for (const PreparedCall& call : sets) call.run(ops);
  });
  return {kernel.name, human_bytes(bytes), bytes, seconds / static_cast<double>(sets.size())};
}

/// Whichever of our product and LibTorch's is faster counts, at its best of several rounds.
ProbeRate probe_large_product(const Job& job, const Runtime& runtime) {
  constexpr int kRounds = 3;
  const int64_t size = runtime.device.is_cpu() ? 2048 : 8192;
  const auto random = [&] {
    return at::randn({size, size}, at::device(runtime.device).dtype(compute_type(job.execution.precision)));
  };
  const Linear op{{Operation::qkv, 0}, random(), random(), {}, random()};
  ProbeRate best{"large square", fmt::format("{} x {} x {}", size, size, size), 2 * std::pow(size, 3),
                 INFINITY};
  for (const Kernels kernels : {Kernels::fused, Kernels::reference}) {
    Job plain{
        .model = find_model("tiny"),
        .seq_len = 16,
        .execution = {.precision = job.execution.precision, .kernels = kernels, .threads = runtime.threads}};
    if (kernels != job.execution.kernels && !runtime.device.is_cpu()) continue;
    const OpsStack stack(
        plain, runtime.device.is_cpu() ? start_runtime(plain.execution, host_cpu()) : runtime, nullptr);
    for (int round = 0; round < kRounds; ++round)
      best.seconds = std::min(best.seconds, median_seconds(runtime.device, [&] { stack.ops().linear(op); }));
  }
  return best;
}

/// A copy, and an update in place. On a CPU that is faster, since a copy first reads what it overwrites.
std::array<ProbeRate, 2> probe_bandwidth(at::Device device) {
  const Tensor from =
      at::ones({static_cast<int64_t>(bytes_past_caches(device)) / 4}, at::device(device).dtype(at::kFloat));
  const Tensor to = from.clone();
  const double bytes = 2 * static_cast<double>(from.nbytes());
  return {{{"copy", human_bytes(bytes), bytes, median_seconds(device, [&] { to.copy_(from); })},
           {"in place", human_bytes(bytes), bytes, median_seconds(device, [&] { to.neg_(); })}}};
}

void probe_memory(const Job& job, const CaseShape& shape, Ops& ops, at::Device device, ProbeResult& result) {
  std::ranges::copy(probe_bandwidth(device), std::back_inserter(result.memory));
  for (const KernelCase& kernel : kernel_cases(shape, device)) {
    const bool is_unused =
        kernel.name == "fill_weights" ||
        (kernel.name == "head_norm" && !job.model.spec.typical_layer().attention.qk_norm) ||
        (kernel.name == "quantise" && job.execution.precision != Precision::fp8);
    if (!is_unused) result.memory.push_back(probe_kernel(kernel, ops, device));
  }
}

}  // namespace

ProbeResult probe(const Job& job, const Runtime& runtime, Ranks& ranks, Warnings& warnings) {
  const OpsStack stack(job, runtime, choose_attention(job, runtime, ranks, warnings));
  const CaseShape shape = case_shape(job, runtime, job.micro_batch_tokens());
  ProbeResult result{.attention_kernel = stack.attention().kernel_name()};
  for (const auto part : {probe_products, probe_attention, probe_memory})
    part(job, shape, stack.ops(), runtime.device, result);
  result.products.push_back(probe_large_product(job, runtime));
  return result;
}

Ceilings probe_ceilings(const Job& job, const Runtime& runtime) {
  const ProbeRate product = probe_large_product(job, runtime);
  const ProbeRate pass = std::ranges::min(probe_bandwidth(runtime.device), {}, &ProbeRate::seconds);
  return {product.work / product.seconds, pass.work / pass.seconds};
}

std::vector<ProbeRate> probe_collectives(Collectives& world, at::Device device) {
  constexpr int kCalls = 5;  // fixed, since every rank must make as many
  const int64_t ranks = world.size();
  std::vector<ProbeRate> rates;
  if (ranks == 1) return rates;
  for (const auto& [name, operation, passes] : {std::tuple("all-reduce", &Collectives::all_reduce, 2),
                                                {"reduce-scatter", &Collectives::reduce_scatter, 1},
                                                {"all-gather", &Collectives::all_gather, 1}}) {
    for (const int64_t bytes : {int64_t{1} << 20, int64_t{1} << (device.is_cpu() ? 26 : 30)}) {
      const Tensor whole = at::zeros({bytes / 4 / ranks * ranks}, at::device(device).dtype(at::kFloat));
      (world.*operation)(whole)();
      synchronize(device);
      const double started_s = monotonic_seconds();
      for (int call = 0; call < kCalls; ++call) (world.*operation)(whole)();
      synchronize(device);
      const auto size = static_cast<double>(whole.nbytes());
      rates.push_back({name, human_bytes(size),
                       size * passes * static_cast<double>(ranks - 1) / static_cast<double>(ranks),
                       (monotonic_seconds() - started_s) / kCalls});
    }
  }
  return rates;
}

}  // namespace accelbench
