#include "analysis/report/wording.hpp"

#include <cctype>
#include <cmath>

#include "analysis/report/plain_words.hpp"
#include "util/host.hpp"

namespace accelbench::report {

std::string if_known(const std::optional<double>& value, Format format) {
  return value ? format(*value) : "";
}

std::string range_text(const std::optional<Interval>& range, Format format) {
  return range ? format(range->low) + " to " + format(range->high) : "";
}

std::string share_text(double fraction) { return percent(fraction, 1); }

std::string times_text(double ratio) {
  const int decimals = std::abs(ratio - 1) < 0.01 ? 3 : 2;
  return (ratio < 0.1 ? significant(ratio, 2) : fixed(ratio, decimals)) + "×";
}

std::string time_text(std::optional<int64_t> seconds, const char* format) {
  return seconds ? utc_timestamp(*seconds, format) : "";
}

std::string accelerator_text(std::string name) {
  const auto is_plain = [](unsigned char c) { return std::islower(c) != 0 || std::isdigit(c) != 0; };
  if (std::ranges::all_of(name, is_plain))
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

std::string serving_name(const serving::Results& results) {
  if (!results.label.empty()) return results.label;
  return results.accelerator.empty() ? results.name : accelerator_text(results.accelerator);
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string after(const std::string& prefix, const std::string& text) {
  return text.empty() ? "" : prefix + text;
}

std::string join_filled(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return join(parts, separator);
}

std::string with_name_replaced(std::string text, const std::string& name, const std::string& substitute) {
  const auto is_letter = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    if ((at > 0 && is_letter(at - 1)) || is_letter(at + name.size())) continue;
    text.replace(at, name.size(), substitute);
    at += substitute.size() - 1;
  }
  return text;
}

std::string plain_text(const Json& value, const char* if_null) {
  return value.is_null() ? if_null : value.is_string() ? value.get<std::string>() : brief(value);
}

std::string changes_text(const std::vector<Difference>& changes) {
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const auto& [field, from, to] : changes)
    parts.push_back(
        fmt::format("{} from {} to {}", plain_key(field), plain_text(from, "none"), plain_text(to, "none")));
  return join(parts, "; ");
}

Cell figure_cell(double value, const std::optional<Interval>& interval, Format format) {
  return {format(value), range_text(interval, format)};
}

Cell speed_cell(const Run& run) {
  return {human_rate(run.speed()),
          run.speed_interval() ? range_text(run.speed_interval(), human_rate) : "no interval"};
}

Cell ratio_cell(const Run& reference, const Run& candidate) {
  if (&reference == &candidate) return {"reference"};
  const std::optional<RatioOfSpeeds> ratio = speed_ratio({&reference}, {&candidate});
  if (!ratio) return {"not comparable"};
  return {times_text(ratio->value),
          ratio->interval ? range_text(ratio->interval, times_text) : "no interval"};
}

Cell bar_cell(const std::optional<double>& value, Format format) {
  return value ? Cell{.text = format(*value), .bar = {*value}} : Cell();
}

Tone tone_of(Verdict verdict) {
  return verdict == Verdict::pass ? Tone::good : verdict == Verdict::fail ? Tone::bad : Tone::caution;
}

Tone tone_of(const Comparison& comparison) {
  return std::max(tone_of(comparison.verdict()), comparison.is_final_loss_only ? Tone::caution : Tone::good);
}

std::string verdict_word(Verdict verdict) { return capitalised(replaced(name_of(verdict), "_", " ")); }

std::string verdict_word(const Comparison& comparison) {
  const bool is_partial = comparison.is_final_loss_only && comparison.verdict() == Verdict::pass;
  return is_partial ? "Final losses agree" : verdict_word(comparison.verdict());
}

}  // namespace accelbench::report
