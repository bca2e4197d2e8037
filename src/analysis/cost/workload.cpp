// What the job trains, from the config and the results together.
#include <algorithm>
#include <cmath>

#include "analysis/cost/config.hpp"
#include "analysis/plan/slice.hpp"
#include "job/model_json.hpp"
#include "job/parameters.hpp"
#include "result/comparable.hpp"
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

/// Throws unless the result's model has that many layers, or else all of its own.
ModelSource model_of(const Offer& offer, std::optional<int64_t> layers) {
  const Fields fields(offer.result->workload.at("model"), offer.rate.file, "workload.model.");
  ModelSource model{.name = fields.required("name", fields.text("name")),
                    .spec = recorded_model(fields, offer.rate.file)};
  model.full_layers = fields.boolean("slice") == true
                          ? fields.required("full_layers", fields.integer("full_layers", 1, limits::kLayers))
                          : model.spec.depth();
  if (model.spec.depth() == layers.value_or(model.full_layers)) return model;
  const std::string found = fmt::format("{} is of {}", offer.rate.file, model.label());
  if (layers) throw BadInput(fmt::format("{}, but the config's layers is {}", found, *layers));
  throw BadInput(
      fmt::format("{}, which is faster than the whole model. Name a projection by `plan` instead, or price "
                  "the slice itself with \"layers\": {}",
                  found, model.spec.depth()));
}

/// `plan` cannot project a model that is no ModelSpec, so its slice can only be priced as such.
void require_foreign_depth(const Offer& offer, std::optional<int64_t> layers) {
  const recorded::Settings& workload = offer.result->workload;
  const std::optional<int64_t> depth = workload.count("model.layers");
  if (layers && layers != depth)
    throw BadInput(fmt::format("{} is not of a slice of {} layers, as the config's layers asks",
                               offer.rate.file, *layers));
  if (layers || !workload.is_on("model.slice")) return;
  throw BadInput(
      fmt::format("{} is of a slice, which is faster than the whole model. Measure the whole, or price "
                  "the slice itself with \"layers\": {}",
                  offer.rate.file, depth.value_or(0)));
}

/// Only its size shows whether a result's own model is the one that the config names.
void require_same_size(const ModelSource& named, const Offer& offer) {
  constexpr double kAdapterShare = 0.05;
  const int64_t expected = parameter_count(named.spec);
  const int64_t found = offer.result->workload.count("model.parameters").value_or(0);
  if (std::abs(static_cast<double>(found) / static_cast<double>(expected) - 1) <= kAdapterShare) return;
  throw BadInput(fmt::format("not comparable: the job's model, {}, has {} parameters, and that of {} has {}",
                             named.label(), grouped(expected), offer.rate.file, grouped(found)));
}

void require_comparable(const recorded::Result& expected, const std::string& origin, const Offer& offer) {
  const std::vector<Difference> found = differences(expected, *offer.result, recorded::Purpose::speed);
  if (found.empty()) return;
  throw BadInput(
      fmt::format("not comparable: offers are ranked only for one model, length and kind of fine-tuning, and "
                  "{} and {} differ in {}",
                  origin, offer.rate.file, describe(found)));
}

}  // namespace

Workload read_workload(const ConfigObject& config, const WorkloadOptions& options,
                       const std::vector<Offer>& offers) {
  const auto first = std::ranges::find_if(offers, [](const Offer& offer) { return offer.result != nullptr; });
  const std::optional<int64_t> layers = config.integer("layers", 1, limits::kLayers);
  const std::optional<bool> lora = config.boolean("lora");
  Workload workload{named_model(config, options), config.integer("seq_len", 2, kLongestSequence)};
  if (lora == true) workload.lora = Lora{};
  if (options.seq_len) workload.seq_len = options.seq_len;
  std::optional<ModelSource>& model = workload.model;
  if (layers && !model && first == offers.end()) config.refuse("layers", "it needs a model");
  if (layers && model) {
    if (*layers > model->full_layers)
      config.refuse("layers", fmt::format("the model has only {}", model->full_layers));
    model->keep_layers(*layers);
  }

  if (first != offers.end()) {
    recorded::Result job{.workload = first->result->workload};
    const bool is_foreign = has_foreign_model(job);
    if (is_foreign) workload.foreign_model = job.workload.text("model.name");
    workload.is_foreign_slice = is_foreign && job.workload.is_on("model.slice");
    if (model && is_foreign) require_same_size(*model, *first);
    if (model && !is_foreign) job.workload.json["model"] = canonical_json(model->spec);
    if (workload.seq_len) job.workload.json["seq_len"] = *workload.seq_len;
    for (const Offer& offer : offers) {
      if (!offer.result) continue;
      std::optional<ModelSource> measured;
      if (has_foreign_model(*offer.result)) {
        require_foreign_depth(offer, layers);
      } else {
        measured = model_of(offer, layers);
      }
      require_comparable(job, &offer == &*first ? "the job" : first->rate.file, offer);
      if (!model) model = std::move(measured);
    }
    workload.seq_len = job.workload.count("seq_len");
    // Another stack's adapters may be on modules that have no name here.
    if (is_foreign && job.workload.at("lora").is_object()) job.workload.json["lora"].erase("targets");
    workload.lora = recorded_lora(job, first->rate.file);
    if (lora && *lora != workload.lora.has_value())
      config.refuse("lora",
                    fmt::format("{} is of {}", first->rate.file, *lora ? "full fine-tuning" : "LoRA"));
  } else if (model) {
    // A default length would do to check a stated rate, but would make a log's into a wrong one.
    if (!workload.seq_len &&
        std::ranges::any_of(offers, [](const Offer& offer) { return offer.logged_measure != nullptr; }))
      config.refuse("seq_len", "a log does not say how long its samples were, so give it");
    if (!workload.seq_len &&
        std::ranges::any_of(offers, [](const Offer& offer) { return offer.rate.quoted_mfu > 0.0; }))
      config.refuse("seq_len", "the speed at an MFU depends on it, so give it");
    if (!lora) config.assume("lora", false);
    if (!workload.seq_len) config.assume("seq_len", workload.seq_len.emplace(Job().seq_len));
  }
  return workload;
}

}  // namespace accelbench::cost
