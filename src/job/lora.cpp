#include "job/lora.hpp"

#include <map>
#include <sstream>

#include "accelbench/error.hpp"
#include "job/parameters.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::string last_part(const std::string& module) { return module.substr(module.rfind('.') + 1); }

}  // namespace

std::vector<std::string> Lora::target_names() const {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const LoraTarget target : targets) names.push_back(name_of(target));
  return names;
}

std::vector<std::string> Lora::peft_targets(const ModelSpec& model) const {
  std::map<LoraTarget, std::string> modules;
  for (const LoraTarget target : targets) modules[target] = name_of(target);
  for (const Parameter& p : layer_parameters(model, model.typical_layer())) {
    if (p.is_adapted_by(*this)) modules[*p.target] = last_part(p.module);
  }
  std::vector<std::string> names;
  names.reserve(modules.size());
  for (const auto& [target, name] : modules) names.push_back(name);
  return names;
}

std::vector<std::string> from_peft_targets(const std::vector<std::string>& names, bool has_parameters) {
  const std::map<std::string, std::string> others{
      {"w1", "gate_proj"},
      {"w3", "up_proj"},
      {"w2", "down_proj"},
      {"gate", "router"},
      {"q_a_proj", "q_proj"},
      {"q_b_proj", "q_proj"},
      {"kv_a_proj_with_mqa", "k_proj"},
      {"kv_b_proj", "v_proj"},
      {"gate_up_proj", has_parameters ? "gate_proj,up_proj" : "gate_up_proj"}};
  std::set<std::string> found;
  for (const std::string& name : names) {
    const std::string module = last_part(name.ends_with(".weight") ? name.substr(0, name.rfind('.')) : name);
    found.insert(others.contains(module) ? others.at(module) : module);
  }
  return {found.begin(), found.end()};
}

std::set<LoraTarget> lora_targets_in(const ModelSpec& model,
                                     const std::optional<std::set<LoraTarget>>& asked) {
  Lora all{};
  for (const Parameter& p : layer_parameters(model, model.typical_layer())) {
    if (p.target) all.targets.insert(*p.target);
  }
  if (!asked)
    return all.targets.contains(LoraTarget::qkv) ? std::set{LoraTarget::qkv}
                                                 : std::set{LoraTarget::q, LoraTarget::v};
  if (asked->size() == kNames<LoraTarget>.size()) {
    const bool has_mlp = !model.mixture() || model.mixture()->is_in_all_linear;
    return has_mlp ? all.targets : std::set{LoraTarget::q, LoraTarget::k, LoraTarget::v, LoraTarget::o};
  }
  for (const LoraTarget target : *asked) {
    if (!all.targets.contains(target))
      throw BadOption("lora-targets", fmt::format("this model has no {}; it has {}", name_of(target),
                                                  join(all.target_names())));
  }
  if (model.mixture() && asked->contains(LoraTarget::gate) != asked->contains(LoraTarget::up))
    throw BadOption("lora-targets",
                    "PEFT takes the experts' gate_proj and up_proj only together, so name both");
  return *asked;
}

std::set<LoraTarget> parse_lora_targets(const std::vector<std::string>& words) {
  const std::vector<std::string> known = names_of<LoraTarget>();
  std::istringstream names(replaced(lowercase(join(words, " ")), ",", " "));
  std::set<LoraTarget> targets;
  for (std::string name; names >> name;) {
    if (name == "all-linear" || name == "all") {
      for (const std::string& each : known) targets.insert(*value_named<LoraTarget>(each));
    } else if (const auto target =
                   value_named<LoraTarget>(std::ranges::count(known, name) > 0 ? name : name + "_proj")) {
      targets.insert(*target);
    } else {
      throw BadOption("lora-targets", fmt::format("{} is not all-linear or one of {}.{}", in_quotes(name),
                                                  join(known), suggestion(name, known)));
    }
  }
  if (targets.empty()) throw BadOption("lora-targets", "it names no layer");
  return targets;
}

}  // namespace accelbench
