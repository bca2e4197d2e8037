#include "analysis/report/wording.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>
#include <iomanip>

#include "util/text.hpp"

namespace accelbench::report {

std::string share_text(double fraction) { return percent(fraction, 1); }

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string counted(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", grouped(static_cast<int64_t>(count)), noun, count == 1 ? "" : "s");
}

std::string plain_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : brief(value);
}

std::string setting_text(const Json& value) { return value.is_null() ? "none" : plain_text(value); }

std::string changes_text(const std::vector<Difference>& changes) {
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const auto& [field, before, after] : changes)
    parts.push_back(fmt::format("{} from {} to {}", field.substr(field.find('.') + 1), setting_text(before),
                                setting_text(after)));
  return join(parts, "; ");
}

std::string time_text(std::optional<int64_t> seconds, const char* format) {
  if (!seconds) return "";
  const std::time_t moment = *seconds;
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, gmtime_r(&moment, &parts))};
}

Cell rate_cell(const Run& run, bool has_bar) {
  const std::optional<Interval>& interval = run.tokens_interval();
  Cell cell{human_rate(run.tokens_per_s()), interval ? range_text(interval, human_rate) : "no interval"};
  if (has_bar) {
    cell.bar = {run.tokens_per_s()};
    cell.whisker = interval;
  }
  return cell;
}

std::optional<SpeedRatio> speed_ratio(const Runs& references, const Runs& candidates) {
  const auto files_of = [](const Runs& runs) {
    accelbench::Runs files;
    files.reserve(runs.size());
    for (const Run* run : runs) files.push_back(&run->file);
    return files;
  };
  const Json figures = compare_runs(files_of(references), files_of(candidates), {}).figures;
  if (!figures.contains("speed_ratio")) return std::nullopt;
  SpeedRatio ratio{figures.at("speed_ratio").get<double>()};
  if (const Json& ends = figures.at("speed_ratio_interval"); !ends.is_null())
    ratio.interval = {ends.at("low").get<double>(), ends.at("high").get<double>()};
  if (ratio.interval && references.size() == 1 && candidates.size() == 1) {
    const Interval& a = *references.front()->tokens_interval();
    const Interval& b = *candidates.front()->tokens_interval();
    ratio.runs_overlap = a.low <= b.high && b.low <= a.high;
  }
  return ratio;
}

std::string times_text(double ratio) {
  const int decimals = std::abs(ratio - 1) < 0.01 ? 3 : 2;
  return (ratio < 0.1 ? significant(ratio, 2) : fixed(ratio, decimals)) + "×";
}

Cell ratio_cell(const Run& reference, const Run& candidate) {
  if (&reference == &candidate) return {"reference"};
  const std::optional<SpeedRatio> ratio = speed_ratio({&reference}, {&candidate});
  if (!ratio) return {"not comparable"};
  return {times_text(ratio->value),
          ratio->interval ? range_text(ratio->interval, times_text) : "no interval"};
}

std::string job_size_text(std::optional<double> tokens, std::optional<double> samples) {
  return tokens ? shortened(*tokens) + " tokens" : samples ? shortened(*samples) + " samples" : "";
}

std::string job_text(const Quote& quote) {
  const std::string size = job_size_text(quote.tokens, quote.samples);
  return size.empty() || quote.model.empty() ? size + quote.model
                                             : fmt::format("{} on {}", size, quote.model);
}

Tone tone_of(Verdict verdict) {
  return verdict == Verdict::pass ? Tone::good : verdict == Verdict::fail ? Tone::bad : Tone::caution;
}

Tone tone_of(const Comparison& comparison) {
  return std::max(tone_of(comparison.verdict()), comparison.is_final_loss_only ? Tone::caution : Tone::good);
}

std::string verdict_word(Verdict verdict) {
  constexpr std::array kWords{"Pass", "Fail", "Inconclusive", "Not comparable"};
  return kWords.at(static_cast<size_t>(verdict));
}

std::string verdict_word(const Comparison& comparison) {
  const bool is_partial = comparison.is_final_loss_only && comparison.verdict() == Verdict::pass;
  return is_partial ? "Final losses agree" : verdict_word(comparison.verdict());
}

}  // namespace accelbench::report
