// Options as the keys of a --config file, and what a name that is no option may have meant.
#include <algorithm>
#include <array>
#include <set>

#include "cli/options.hpp"
#include "util/fields.hpp"

namespace accelbench {
namespace {

struct Counterpart {
  std::string_view trainer_name;
  std::string_view option;
  std::string_view value;
};

/// Arguments of the Transformers Trainer, TRL and PEFT. They are suggested and never accepted, since few mean
/// exactly the same.
constexpr auto kCounterparts = std::to_array<Counterpart>({
    {"attn-implementation", "attention"},
    {"bf16", "precision", "bf16"},
    {"dataset-name", "data"},
    {"deepspeed", "parallel", "fsdp"},
    {"disable-tqdm", "quiet"},
    {"dtype", "precision"},
    {"eval-steps", "eval-every"},
    {"eval-strategy", "eval-every"},
    {"fp16", "precision", "bf16"},
    {"fsdp", "parallel", "fsdp"},
    {"full-determinism", "deterministic"},
    {"gradient-accumulation-steps", "grad-accum"},
    {"gradient-checkpointing", "recompute", "full"},
    {"learning-rate", "lr"},
    {"lora-r", "lora-rank"},
    {"lora-target-modules", "lora-targets"},
    {"lr-scheduler-type", "schedule"},
    {"max-grad-norm", "clip-grad"},
    {"max-length", "seq-len"},
    {"max-seq-length", "seq-len"},
    {"max-steps", "steps"},
    {"model-name-or-path", "model"},
    {"num-train-epochs", "steps"},
    {"output-dir", "save-model"},
    {"per-device-train-batch-size", "batch-size"},
    {"resume-from-checkpoint", "resume"},
    {"save-steps", "checkpoint-every"},
    {"torch-dtype", "precision"},
    {"train-file", "data"},
    {"use-cpu", "accelerator", "cpu"},
    {"use-peft", "lora-rank"},
    {"warmup-ratio", "lr-warmup"},
    {"warmup-steps", "lr-warmup"},
});

std::string option_name(const std::string& word) {
  return replaced(lowercase(word.starts_with("--") ? word.substr(2) : word), "_", "-");
}

bool may_be_in_config(const Option& option) { return option.name != "config" && option.name != "help"; }

}  // namespace

std::string Options::suggest(const std::string& word, bool is_config_key) const {
  const std::string name = option_name(word);
  const std::string dashes = is_config_key ? "" : "--";
  const auto counterpart = std::ranges::find(kCounterparts, name, &Counterpart::trainer_name);
  std::vector<std::string> names;
  for (const Option& option : options_) {
    if (is_config_key ? !may_be_in_config(option) : option.takes == Takes::positional) continue;
    names.push_back(dashes + option.name);
    if (counterpart == kCounterparts.end() || counterpart->option != option.name) continue;
    const char* separator = counterpart->value.empty() ? "" : is_config_key ? ": " : " ";
    return fmt::format(" Did you mean '{}{}{}'?", names.back(), separator, counterpart->value);
  }
  return suggestion(dashes + name, names);
}

void Options::read_config() {
  const auto config = std::ranges::find(options_, "config", &Option::name);
  if (config == options_.end() || config->given.empty()) return;
  const std::string path = config->given.back();
  if (path.empty()) refuse("config", "it needs a value");
  const Json json = read_json(path);
  const Fields fields(json, path);
  std::set<std::string> overridden;
  for (const Option& option : options_) {
    if (!option.given.empty()) overridden.insert({option.name, option.rival});
  }
  for (const auto& [key, value] : json.items()) {
    if (key == "description") continue;
    const std::string name = option_name(key);
    const auto option = std::ranges::find_if(options_, [&](const Option& known) {
      return may_be_in_config(known) && (known.name == name || (!name.empty() && known.alias == name));
    });
    if (option == options_.end())
      fields.refuse(key, "this command has no such option." + suggest(key, /*is_config_key=*/true));
    if (value.is_null() || overridden.contains(option->name)) continue;
    if (!option->given.empty()) fields.refuse(key, "that option is in the file twice");
    const bool is_list = option->takes == Takes::list && value.is_array() && !value.empty();
    for (const Json& item : is_list ? value : Json::array({value})) {
      if (item.is_structured()) fields.refuse(key, "it must be a single value");
      option->given.push_back(item.is_string() ? item.get<std::string>() : item.dump());
    }
    option->origin = fmt::format("{}: {}", path, key);
  }
}

}  // namespace accelbench
