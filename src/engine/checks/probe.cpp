// What a device achieves on each operation of a job, with nothing else running.
#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "engine/checks/step_kernels.hpp"
#include "engine/engine.hpp"
#include "engine/failures.hpp"
#include "engine/model/parameters.hpp"
#include "engine/ops/backend_stack.hpp"
#include "engine/parallel/c10d.hpp"
#include "util/clock.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// Several times a cache, so that what is measured is memory.
double bytes_past_caches(at::Device device) { return device.is_cpu() ? 0x1p28 : 0x1p31; }

/// On random values, since a GPU multiplies zeros faster: they draw less power.
Linear random_linear(OpSite site, int64_t tokens, int64_t inputs, int64_t outputs,
                     const at::TensorOptions& options) {
  const auto random = [&](int64_t rows, int64_t columns) { return at::randn({rows, columns}, options); };
  return {site, random(tokens, inputs), random(outputs, inputs), {}, random(tokens, outputs)};
}

ProbeRate time_gemms(Backend& backend, const std::string& name, const Linear& sizes, Op op) {
  const std::string groups = sizes.experts ? fmt::format(" in {} groups", sizes.weight.size(0)) : "";
  return {name, fmt::format("{} x {} x {}{}", sizes.x.size(0), sizes.x.size(1), sizes.y.size(1), groups),
          flops_of(op), median_seconds(sizes.x.device(), [&] { backend.run(op); })};
}

/// The same rows, divided evenly between experts.
Linear among_experts(Linear op, int64_t experts, ExpertGemms gemms) {
  const int64_t rows = op.x.size(0);
  std::vector<int64_t> ends(experts);
  for (int64_t expert = 0; expert < experts; ++expert) ends[expert] = rows * (expert + 1) / experts;
  const at::TensorOptions indices = op.x.options().dtype(at::kInt);
  op.weight = at::randn({experts, op.weight.size(0), op.weight.size(1)}, op.x.options());
  op.experts = {at::zeros({rows, 1}, indices), at::tensor(ends).to(indices)};
  if (gemms == ExpertGemms::loop) op.experts.host_ends = ends;
  return op;
}

std::vector<ProbeRate> probe_gemms(const Job& job, const BackendStack& stack,
                                   const at::TensorOptions& options) {
  Backend& backend = stack.outermost();
  std::vector<ProbeRate> rates;
  const auto time_linear = [&](const Linear& op) {
    const Tensor grad = at::zeros(op.weight.sizes(), options.dtype(state_type(job.execution.precision)));
    const LinearBackward backward{.site = op.site,
                                  .dy = op.y.clone(),
                                  .x = op.x,
                                  .weight = op.weight,
                                  .dx = op.x.clone(),
                                  .weight_grad = grad,
                                  .experts = op.experts};
    rates.push_back(time_gemms(backend, op.name() + " forward", op, op));
    rates.push_back(time_gemms(backend, backward.name(), op, backward));
  };
  const ModelSpec& model = job.model.spec;
  // The matrices of one role, such as Q, K and V, are multiplied as one.
  std::map<Role, Parameter> last_of_role;
  for (const Parameter& parameter : layer_parameters(model, model.typical_layer())) {
    if (parameter.is_matrix()) last_of_role[parameter.role] = parameter;
  }
  for (const auto& [role, last] : last_of_role) {
    const Linear op =
        random_linear({operation_by_role().at(role), 0}, job.micro_batch_tokens() * last.active_copies,
                      last.inputs, last.first_output + last.outputs, options);
    time_linear(last.experts == nullptr ? op : among_experts(op, last.copies, stack.expert_gemms));
  }
  time_linear(random_linear({Operation::head}, logit_chunk_tokens(job, !options.device().is_cpu()),
                            model.hidden_size, model.vocab_size, options));
  return rates;
}

std::vector<ProbeRate> probe_attention(const Job& job, AttentionRunner& attention,
                                       const at::TensorOptions& options) {
  AttentionBackward op = with_gradients(random_attention(job, 0, options));
  const std::string sizes = fmt::format("{} x {} x {}/{} x {}", job.batch_size, job.seq_len, op.q.size(2),
                                        op.k.size(2), op.q.size(3));
  const auto forward = [&] { attention.forward(op); };
  const auto both_passes = [&] { attention.forward_and_backward(op); };
  // These are model FLOPs, which leave out the GEMM that the backward pass repeats.
  const double flops = op.Attention::flops();
  return {{"forward", sizes, flops, median_seconds(options.device(), forward)},
          {"forward and backward", sizes, 3 * flops, median_seconds(options.device(), both_passes)}};
}

/// Goes round several sets of operands, so that none is still in a cache when its turn comes.
void probe_kernel(Backend& backend, at::Device device, const Op& op, ProbeRate& total) {
  constexpr size_t kMostSets = 256;
  std::vector<Op> sets{op};
  double bytes = bytes_of(sets.front());
  // Each token has a row of the table to itself, as far as there are rows.
  if (const auto* lookup = std::get_if<EmbeddingBackward>(&op))
    bytes += 2 * bytes_in(lookup->table_grad.slice(0, 0, lookup->dy.size(0)));
  double held = 0;
  for (const Operand& operand : operands_of(sets.front())) held += bytes_in(*operand.tensor);
  while (static_cast<double>(sets.size()) * held < bytes_past_caches(device) && sets.size() < kMostSets)
    sets.push_back(copy_of(op));
  const double seconds = median_seconds(device, [&] {
    for (Op& set : sets) backend.run(set);
  });
  total.work += bytes;
  total.seconds += seconds / static_cast<double>(sets.size());
  total.shape = human_bytes(total.work);
}

/// On a CPU, whichever of our GEMM and LibTorch's is faster counts. Each gets several rounds.
ProbeRate probe_large_gemm(const Job& job, const Runtime& runtime) {
  constexpr int kRounds = 3;
  const Precision precision = job.execution.precision;
  const bool is_cpu = runtime.device.is_cpu();
  const int64_t size = is_cpu ? 2048 : 8192;
  const Linear op = random_linear({Operation::qkv, 0}, size, size, size, activation_options(job, runtime));
  std::vector<ProbeRate> rounds;
  for (const Kernels kernels : {Kernels::fused, Kernels::reference}) {
    if (kernels != job.execution.kernels && !is_cpu) continue;
    const GemmMode mode =
        is_cpu ? cpu_gemm_mode(*runtime.cpu_kernels, kernels, precision) : runtime.gemm_mode;
    const Libraries libraries{Gemms(mode, runtime.cpu_kernels)};
    const auto plain = kernels == Kernels::fused
                           ? fused_backend(libraries, *runtime.kernels, runtime.device, {})
                           : reference_backend(libraries);
    const auto in_fp8 = fp8_backend(*plain, runtime.fp8);
    for (int round = 0; round < kRounds; ++round)
      rounds.push_back(time_gemms(precision == Precision::fp8 ? *in_fp8 : *plain, "large square", op, op));
  }
  return std::ranges::min(rounds, {}, &ProbeRate::seconds);
}

/// A copy, and an update in place. On a CPU that is faster, since a copy first reads what it overwrites.
std::vector<ProbeRate> probe_bandwidth(at::Device device) {
  const Tensor from =
      at::ones({static_cast<int64_t>(bytes_past_caches(device)) / 4}, at::device(device).dtype(at::kFloat));
  const Tensor to = from.clone();
  const double bytes = 2 * static_cast<double>(from.nbytes());
  return {{"copy", human_bytes(bytes), bytes, median_seconds(device, [&] { to.copy_(from); })},
          {"in place", human_bytes(bytes), bytes, median_seconds(device, [&] { to.neg_(); })}};
}

std::vector<ProbeRate> probe_memory(const Job& job, Backend& backend, const Runtime& runtime) {
  std::vector<ProbeRate> rates = probe_bandwidth(runtime.device);
  for_each_step_kernel(job, runtime, [&](const Op& op) {
    auto rate = std::ranges::find(rates, kernel_name(op), &ProbeRate::name);
    if (rate == rates.end()) rate = rates.insert(rate, {kernel_name(op)});
    probe_kernel(backend, runtime.device, op, *rate);
  });
  return rates;
}

/// Each collective at a small and a large size.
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

}  // namespace

ProbeResult probe_device(const Job& job, const DeviceInfo& device, Ranks& ranks, Warnings& warnings) {
  return translating_failures([&] {
    const Runtime runtime = start_runtime(job.execution, device);
    // Each rank probes the job as if it were alone, but the links are measured across all of them.
    const Mesh mesh = connect_mesh(ranks, {ranks.count()}, runtime.device);
    const BackendStack stack(job, runtime, 0, ranks, warnings);
    const at::TensorOptions options = activation_options(job, runtime);
    ProbeResult result{probe_gemms(job, stack, options), probe_attention(job, *stack.attention, options),
                       stack.attention->kernel_name, probe_memory(job, stack.outermost(), runtime)};
    result.gemms.push_back(probe_large_gemm(job, runtime));
    const auto guard = ranks.waiting();
    result.collectives = probe_collectives(*mesh.world, runtime.device);
    return result;
  });
}

Ceilings measure_ceilings(const Job& job, const DeviceInfo& device) {
  return translating_failures([&] {
    const Runtime runtime = start_runtime(job.execution, device);
    const ProbeRate gemm = probe_large_gemm(job, runtime);
    const ProbeRate pass = std::ranges::min(probe_bandwidth(runtime.device), {}, &ProbeRate::seconds);
    return Ceilings{gemm.work / gemm.seconds, pass.work / pass.seconds};
  });
}

}  // namespace accelbench
