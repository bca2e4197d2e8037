#include "analysis/logs/json_events.hpp"

#include <algorithm>
#include <limits>

#include "accelbench/error.hpp"
#include "analysis/logs/lines.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

struct MllogVisitor final : JsonVisitor {
  MllogEvent event;

  void scalar(std::span<const std::string> keys, const Json& found) override {
    const std::string_view name = keys.empty() ? std::string_view() : keys.back();
    if (keys.size() == 1 && name == "key" && found.is_string()) event.key = found;
    if (keys.size() == 1 && name == "value") event.value = found;
    if (keys.size() != 2) return;
    if (keys[0] == "value" && (name == "reduced_train_loss" || name == "train_loss"))
      event.tracked_loss = found;
    if (name == "status" && found.is_string()) event.status = found;
    if (!found.is_number()) return;
    if (name == "samples_count" || (name == "epoch_num" && !event.samples))
      event.samples = found.get<double>();
    if (name == "step_num" || name == "step") event.step = found.get<double>();
  }
  void object_end(std::span<const std::string>) override {}
};

}  // namespace

std::optional<double> logged_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return std::numeric_limits<double>::quiet_NaN();
  return value.is_string() ? parse_double(value.get<std::string>()) : std::nullopt;
}

void for_each_mllog_event(std::string_view text, const std::string& name,
                          const std::function<void(const MllogEvent&)>& take) {
  constexpr std::string_view kMarker = ":::MLLOG";
  for_each_line_with(text, kMarker, [&](std::string_view line, size_t at) {
    const std::string_view json = line.substr(at + kMarker.size());
    MllogVisitor visitor;
    try {
      // Another rank's output may follow on the same line.
      visit_json(json.substr(0, json.rfind('}') + 1), name, visitor);
    } catch (const BadInput&) {
      const bool is_cut_short = !line.ends_with('\n') && !line.ends_with('\r');
      if (is_cut_short || !(contains(json, "train_loss\"") || contains(json, "\"eval_accuracy\""))) return;
      const std::string_view earlier = text.substr(0, line.data() - text.data());
      throw BadInput(
          fmt::format("{}, line {}: this MLLOG line holds a loss, but is not whole JSON; mend or remove it",
                      name, 1 + std::ranges::count(earlier, line.ends_with('\n') ? '\n' : '\r')));
    }
    take(visitor.event);
  });
}

}  // namespace accelbench
