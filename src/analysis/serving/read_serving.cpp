// Which tool wrote a file.
#include "analysis/serving/serving.hpp"
#include "util/text.hpp"

namespace accelbench::serving {

std::optional<Results> read_serving(const LogSource& source) {
  if (!source.is_result() || !contains(source.text(), "\"accelbench.serving/")) return std::nullopt;
  const std::string name = source.path().string();
  const Json json = parse_json(source.text(), name);
  return read_own_serving(Fields(json, name), name);
}

}  // namespace accelbench::serving
