// What the Trainer prints, also under TRL, axolotl and ms-swift: a Python dict a line.
#include <algorithm>

#include "analysis/logs/pattern.hpp"
#include "analysis/logs/trainer_steps.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// `items` follows the dict's "{'". A value that is itself a dict or a list ends what is read.
void add_items(std::string_view items, Records& records) {
  constexpr std::string_view kAfterKey = "': ";
  constexpr std::string_view kBeforeKey = ", '";
  for (size_t colon = items.find(kAfterKey); colon != std::string_view::npos; colon = items.find(kAfterKey)) {
    const std::string_view key = items.substr(0, colon);
    items.remove_prefix(colon + kAfterKey.size());
    if (items.starts_with('{') || items.starts_with('[')) return;
    const size_t next = items.find(kBeforeKey);
    // Four digits of a mean since the start are too few to give the rate between two lines.
    if (key != "train_tokens_per_second") {
      if (items.starts_with('\'')) {
        records.add_text(key, items.substr(1, items.find('\'', 1) - 1));
      } else if (const std::optional<double> number = leading_number(items)) {
        records.add_number(key, *number);
      }
    }
    if (next == std::string_view::npos) return;
    items.remove_prefix(next + kBeforeKey.size());
  }
}

}  // namespace

void read_trainer_console(std::string_view text, const std::string& column, TrainingLog& log) {
  if (!contains(text, "loss': ")) return;
  log.format = "Trainer log";
  Records records(log);
  std::vector<std::string_view> lines;
  Pattern("': ").for_each_line(text, [&](std::string_view line, std::string_view) {
    const size_t start = line.find("{'");
    if (start == std::string_view::npos) return;
    const std::string_view items = line.substr(start + 2);
    const bool is_placed =
        contains(items, "epoch': ") || contains(items, "step': ") || contains(items, "steps': ");
    if (!is_placed || !contains(items, "}") || !contains(items, "loss': ")) return;
    add_items(items, records);
    records.close_record();
    lines.push_back(line);
  });
  if (!records.holds_a_loss()) return;
  records.find_steps();
  if (std::ranges::none_of(records.places(),
                           [](const Records::Place& place) { return place.step.has_value(); })) {
    log.averages_between_logs = true;
    place_trainer_lines(text, lines, records, log);
  }
  records.finish(column);
}

}  // namespace accelbench
