#include "analysis/plan/layout.hpp"

#include "util/text.hpp"

namespace accelbench {
namespace {

struct Degree {
  const char* option;
  const char* abbreviation;
  int64_t ParallelLayout::* size;
};

constexpr std::array kDegrees{Degree{"tensor-parallel", "TP", &ParallelLayout::tensor},
                              Degree{"pipeline-parallel", "PP", &ParallelLayout::pipeline},
                              Degree{"virtual-stages", "VP", &ParallelLayout::virtual_stages},
                              Degree{"context-parallel", "CP", &ParallelLayout::context},
                              Degree{"expert-parallel", "EP", &ParallelLayout::expert}};

std::optional<BadOption> model_fault(const Job& job, const ParallelLayout& layout) {
  const ModelSpec& model = job.model.spec;
  const LayerSpec& layer = model.typical_layer();
  if (layer.attention.kv_heads % layout.tensor != 0) {
    return BadOption("tensor-parallel", fmt::format("it must divide the model's {} key and value heads",
                                                    layer.attention.kv_heads));
  }
  if (layout.pipeline * layout.virtual_stages > model.depth()) {
    return BadOption(layout.pipeline > model.depth() ? "pipeline-parallel" : "virtual-stages",
                     fmt::format("{} stages need as many layers, and the model has {}",
                                 layout.pipeline * layout.virtual_stages, model.depth()));
  }
  if (job.seq_len % layout.context != 0)
    return BadOption("context-parallel", fmt::format("it must divide --seq-len, {}", job.seq_len));
  if (layer.mlp.experts() % layout.expert != 0) {
    return BadOption("expert-parallel",
                     layer.mlp.mixture
                         ? fmt::format("it must divide the model's {} experts", layer.mlp.experts())
                         : job.model.label() + " has no experts");
  }
  return std::nullopt;
}

}  // namespace

std::string PlannedJob::label() const {
  std::vector<std::string> sizes;
  for (const Degree& degree : kDegrees) {
    if (layout.*degree.size > 1)
      sizes.push_back(fmt::format("{}{}", degree.abbreviation, layout.*degree.size));
  }
  std::vector<std::string> parts;
  if (!sizes.empty()) parts.push_back(join(sizes, " "));
  if (copies(false) > 1) parts.push_back(layout.distributed_optimiser ? "ZeRO-1" : job.strategy_label());
  if (layout.adam_8bit) parts.emplace_back("8-bit Adam");
  if (layout.base != BaseWeights::unquantised)
    parts.emplace_back(layout.base == BaseWeights::nf4 ? "QLoRA" : "fp8 base");
  parts.push_back("recompute " + job.recompute_name());
  return join(parts);
}

std::string PlannedJob::options() const {
  std::string words = fmt::format("--batch-size {} --recompute {}", job.batch_size, job.recompute_name());
  if (copies(false) > 1) words += " --parallel " + job.parallel_name();
  for (const Degree& degree : kDegrees) {
    if (layout.*degree.size > 1) words += fmt::format(" --{} {}", degree.option, layout.*degree.size);
  }
  if (layout.distributed_optimiser) words += " --distributed-optimiser";
  if (layout.adam_8bit) words += " --adam-8bit";
  if (layout.base != BaseWeights::unquantised)
    words += layout.base == BaseWeights::nf4 ? " --qlora" : " --fp8-base";
  return words;
}

std::optional<BadOption> layout_fault(const PlannedJob& planned) {
  const auto& [job, layout] = planned;
  if (std::optional<BadOption> fault = model_fault(job, layout)) return fault;
  if (planned.copies(false) % layout.expert != 0) {
    return BadOption("expert-parallel",
                     fmt::format("it must divide the {} ranks that tensor and pipeline parallelism leave",
                                 planned.copies(false)));
  }
  if (layout.expert > 1 && job.execution.parallel == Parallel::hsdp)
    return BadOption("expert-parallel", "it is planned with ddp or fsdp, and not with hsdp");
  if (layout.virtual_stages > 1 && layout.pipeline == 1)
    return BadOption("virtual-stages", "it needs --pipeline-parallel");
  if (layout.virtual_stages > 1 && job.grad_accum < layout.pipeline) {
    return BadOption("virtual-stages",
                     fmt::format("interleaving needs a micro-batch for each of the {} pipeline ranks, and a "
                                 "step has {}; raise --global-batch or --grad-accum",
                                 layout.pipeline, job.grad_accum));
  }
  if (layout.distributed_optimiser && planned.is_sharded())
    return BadOption("distributed-optimiser", job.parallel_name() + " already shards the optimiser");
  if (layout.base != BaseWeights::unquantised && !job.lora)
    return BadOption(layout.base == BaseWeights::nf4 ? "qlora" : "fp8-base", "it needs --lora-rank");
  return std::nullopt;
}

Json layout_json(const PlannedJob& planned) {
  const ParallelLayout& layout = planned.layout;
  if (layout.is_plain()) return {};
  Json json{{"data_parallel", planned.job.topology.ranks}};
  for (const Degree& degree : kDegrees) json[replaced(degree.option, "-", "_")] = layout.*degree.size;
  json.update({{"distributed_optimiser", layout.distributed_optimiser},
               {"adam_8bit", layout.adam_8bit},
               {"qlora", layout.base == BaseWeights::nf4},
               {"fp8_base", layout.base == BaseWeights::fp8}});
  return json;
}

}  // namespace accelbench
