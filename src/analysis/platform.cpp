#include "analysis/platform.hpp"

#include <algorithm>

#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {

bool Platform::is_among(const std::vector<Platform>& checked) const {
  return !accelerator.empty() && std::ranges::any_of(checked, [&](const Platform& other) {
    return other.accelerator == accelerator && (precision.empty() || other.precision == precision);
  });
}

void add_platform(std::vector<Platform>& platforms, const Platform& platform) {
  if (std::ranges::find(platforms, platform) == platforms.end()) platforms.push_back(platform);
  if (platforms.size() > limits::kChoices)
    limits::refuse_count(in_quotes(platform.accelerator), "the number of platforms", limits::kChoices);
}

std::string unchecked_text(const std::vector<Platform>& platforms) {
  std::vector<std::string> names;
  names.reserve(platforms.size());
  for (const auto& [accelerator, precision] : platforms)
    names.push_back(fmt::format("{}{}{}", accelerator.empty() ? "an unnamed accelerator" : accelerator,
                                precision.empty() ? "" : " in ", precision));
  return "convergence was not checked on " + join(names, " or ");
}

Json platforms_json(const std::vector<Platform>& platforms) {
  Json list = Json::array();
  for (const auto& [accelerator, precision] : platforms)
    list.push_back({{"accelerator", text_or_null(accelerator)}, {"precision", text_or_null(precision)}});
  return list;
}

std::vector<Platform> read_platforms(const Fields& fields, const std::string& key) {
  std::vector<Platform> platforms;
  for (const Fields& item : fields.objects(key))
    add_platform(platforms, {item.text("accelerator").value_or(""), item.text("precision").value_or("")});
  return platforms;
}

}  // namespace accelbench
