#include "analysis/cost/subject.hpp"

#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/compare/speed_workload.hpp"
#include "job/model_json.hpp"
#include "job/model_source.hpp"
#include "job/workload.hpp"
#include "util/fields.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench::cost {
namespace {

constexpr int64_t kLargestSize = 1 << 24;

std::optional<ModelSource> named_model(const ConfigObject& config, const SubjectOptions& options) {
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

/// A result's model, with as much of its shape as FLOPs depend on.
ModelSource recorded_model(const RateFile& file) {
  const Fields fields(file.model, file.rate.file.string(), "workload.model.");
  ModelSource model{.name = fields.required("name", fields.text("name")),
                    .spec = accelbench::recorded_model(fields, file.rate.file.string())};
  model.full_layers = fields.boolean("slice") == true
                          ? fields.required("full_layers", fields.integer("full_layers", 1, limits::kWidth))
                          : model.spec.depth();
  return model;
}

std::optional<Lora> recorded_lora(const RateFile& file) {
  if (file.lora.is_null()) return std::nullopt;
  const Fields fields(file.lora, file.rate.file.string(), "workload.lora.");
  Lora lora{.rank = fields.required("rank", fields.integer("rank", 1, limits::kWidth))};
  for (const std::string& name : fields.texts("targets")) {
    const std::optional<LoraTarget> target = value_named<LoraTarget>(name);
    if (!target) fields.refuse("targets", "each must be one of " + join(names_of<LoraTarget>()));
    lora.targets.insert(*target);
  }
  return lora;
}

void require_layers(const RateFile& file, std::optional<int64_t> layers) {
  const ModelSource model = recorded_model(file);
  if (model.spec.depth() == layers.value_or(model.full_layers)) return;
  const std::string subject = fmt::format("{} is of {}", file.rate.file.string(), model.label());
  if (layers) throw BadInput(fmt::format("{}, but the config's layers is {}", subject, *layers));
  throw BadInput(
      fmt::format("{}, which is faster than the whole model. Name a projection by `plan` instead, or price "
                  "the slice itself with \"layers\": {}",
                  subject, model.spec.depth()));
}

Json speed_defining_fields(const RateFile& file) {
  return speed_workload({{"model", file.model}, {"seq_len", file.seq_len}, {"lora", file.lora}});
}

/// Throws unless the file agrees with each of the fields that `expected` has.
void require_same(const Json& expected, const std::string& origin, const RateFile& file) {
  const Json actual = speed_defining_fields(file);
  std::vector<Difference> found;
  for (const auto& [key, value] : expected.items()) {
    const std::vector<Difference> in_key = differences(value, actual.at(key), key);
    found.insert(found.end(), in_key.begin(), in_key.end());
  }
  if (found.empty()) return;
  throw BadInput(
      fmt::format("not comparable: offers are ranked only for one model, length and kind of fine-tuning, and "
                  "{} and {} differ in {}",
                  origin, file.rate.file.string(), describe(found)));
}

}  // namespace

Subject settle_subject(const ConfigObject& config, const SubjectOptions& options,
                       const std::vector<const RateFile*>& files) {
  const std::optional<int64_t> layers = config.integer("layers", 1, limits::kLayers);
  const std::optional<bool> lora = config.boolean("lora");
  Subject subject{.seq_len = config.integer("seq_len", 2, kLargestSize)};
  if (lora == true) subject.lora = Lora{};
  if (options.seq_len) subject.seq_len = options.seq_len;
  std::optional<ModelSource> model = named_model(config, options);
  if (layers && !model && files.empty()) config.refuse("layers", "it needs a model");
  if (layers && model) {
    if (*layers > model->full_layers)
      config.refuse("layers", fmt::format("the model has only {}", model->full_layers));
    model->keep_layers(*layers);
  }

  Json named = Json::object();
  if (model) named["model"] = canonical_json(model->spec);
  if (subject.seq_len) named["seq_len"] = *subject.seq_len;
  for (const RateFile* file : files) {
    const RateFile& first = *files.front();
    require_layers(*file, layers);
    require_same(named, "the job", *file);
    require_same(speed_defining_fields(first), first.rate.file.string(), *file);
    subject.lora = recorded_lora(*file);
    subject.seq_len = file->seq_len;
    if (lora && *lora != subject.lora.has_value())
      config.refuse(
          "lora", fmt::format("{} is of {}", file->rate.file.string(), *lora ? "full fine-tuning" : "LoRA"));
  }
  if (!model && !files.empty()) model = recorded_model(*files.front());
  if (!model) return subject;

  subject.label = model->label();
  subject.shape = model->spec;
  subject.is_slice = model->is_slice();
  if (files.empty() && !lora) config.assume("lora", false);
  if (!subject.seq_len) {
    subject.seq_len = Job().seq_len;
    config.assume("seq_len", *subject.seq_len);
  }
  return subject;
}

}  // namespace accelbench::cost
