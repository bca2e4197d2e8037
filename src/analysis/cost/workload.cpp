#include "analysis/cost/workload.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/plan/slice.hpp"
#include "job/model_json.hpp"
#include "result/comparable.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

std::optional<ModelSource> named_model(const ConfigObject& config, const WorkloadOptions& options) {
  const std::optional<std::string> name = config.text("model");
  if (options.model) return find_model(*options.model);
  if (!name) return std::nullopt;
  const std::vector<std::string> builtins = builtin_model_names();
  if (std::ranges::find(builtins, lowercase(*name)) != builtins.end()) return find_model(*name);
  std::error_code error;
  if (name->empty() || !std::filesystem::exists(config.file_named(*name), error)) {
    config.refuse("model", fmt::format("it is not a file, a folder or a built-in model ({}).{}",
                                       join(builtins), suggestion(*name, builtins)));
  }
  return find_model(config.file_named(*name).string());
}

/// Throws unless the file's model has that many layers, or else all of its own.
ModelSource model_of(const RateFile& file, std::optional<int64_t> layers) {
  const Fields fields(file.result.workload.at("model"), file.rate.file, "workload.model.");
  ModelSource model{.name = fields.required("name", fields.text("name")),
                    .spec = recorded_model(fields, file.rate.file)};
  model.full_layers = fields.boolean("slice") == true
                          ? fields.required("full_layers", fields.integer("full_layers", 1, limits::kLayers))
                          : model.spec.depth();
  if (model.spec.depth() == layers.value_or(model.full_layers)) return model;
  const std::string found = fmt::format("{} is of {}", file.rate.file, model.label());
  if (layers) throw BadInput(fmt::format("{}, but the config's layers is {}", found, *layers));
  throw BadInput(
      fmt::format("{}, which is faster than the whole model. Name a projection by `plan` instead, or price "
                  "the slice itself with \"layers\": {}",
                  found, model.spec.depth()));
}

void require_comparable(const recorded::Result& expected, const std::string& origin, const RateFile& file) {
  const std::vector<Difference> found = differences(expected, file.result, recorded::Purpose::speed);
  if (found.empty()) return;
  throw BadInput(
      fmt::format("not comparable: offers are ranked only for one model, length and kind of fine-tuning, and "
                  "{} and {} differ in {}",
                  origin, file.rate.file, describe(found)));
}

}  // namespace

Workload read_workload(const ConfigObject& config, const WorkloadOptions& options,
                       const std::vector<const RateFile*>& files) {
  const std::optional<int64_t> layers = config.integer("layers", 1, limits::kLayers);
  const std::optional<bool> lora = config.boolean("lora");
  Workload workload{named_model(config, options), config.integer("seq_len", 2, kLongestSequence)};
  if (lora == true) workload.lora = Lora{};
  if (options.seq_len) workload.seq_len = options.seq_len;
  std::optional<ModelSource>& model = workload.model;
  if (layers && !model && files.empty()) config.refuse("layers", "it needs a model");
  if (layers && model) {
    if (*layers > model->full_layers)
      config.refuse("layers", fmt::format("the model has only {}", model->full_layers));
    model->keep_layers(*layers);
  }

  if (!files.empty()) {
    const RateFile& first = *files.front();
    recorded::Result job{.workload = first.result.workload};
    if (model) job.workload.json["model"] = canonical_json(model->spec);
    if (workload.seq_len) job.workload.json["seq_len"] = *workload.seq_len;
    for (const RateFile* file : files) {
      ModelSource measured = model_of(*file, layers);
      require_comparable(job, file == &first ? "the job" : first.rate.file, *file);
      if (!model) model = std::move(measured);
    }
    workload.seq_len = first.seq_len();
    workload.lora = recorded_lora(first.result, first.rate.file);
    if (lora && *lora != workload.lora.has_value())
      config.refuse("lora", fmt::format("{} is of {}", first.rate.file, *lora ? "full fine-tuning" : "LoRA"));
  } else if (model) {
    if (!lora) config.assume("lora", false);
    if (!workload.seq_len) config.assume("seq_len", workload.seq_len.emplace(Job().seq_len));
  }
  return workload;
}

}  // namespace accelbench::cost
