#include "job/lora.hpp"

#include <sstream>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {

std::vector<std::string> Lora::target_names() const {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const LoraTarget target : targets) names.push_back(name_of(target));
  return names;
}

std::set<LoraTarget> parse_lora_targets(const std::vector<std::string>& words) {
  const std::vector<std::string> known = names_of<LoraTarget>();
  std::istringstream names(replaced(lowercase(join(words, " ")), ",", " "));
  std::set<LoraTarget> targets;
  for (std::string name; names >> name;) {
    if (name == "all-linear" || name == "all") {
      for (const std::string& each : known) targets.insert(*value_named<LoraTarget>(each));
    } else if (const auto target = value_named<LoraTarget>(name.ends_with("_proj") ? name : name + "_proj")) {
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
