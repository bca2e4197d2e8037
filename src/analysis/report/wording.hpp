// How the page words figures. Each gives empty text for a figure that a file does not hold.
#pragma once

#include <optional>
#include <string>

#include "analysis/compare/comparison.hpp"
#include "analysis/phrasing.hpp"
#include "analysis/report/quote.hpp"
#include "analysis/report/run.hpp"
#include "analysis/report/section.hpp"

namespace accelbench::report {

template <typename Format>
std::string if_known(const std::optional<double>& value, const Format& format) {
  return value ? format(*value) : "";
}

std::string share_text(double fraction);
std::string capitalised(std::string text);
/// "1 run", "1,200 runs".
std::string counted(size_t count, const std::string& noun);
/// A string as it is, anything else as JSON, and null as empty text.
std::string plain_text(const Json& value);
/// The same, but null as "none".
std::string setting_text(const Json& value);
/// Such as "driver from 550 to 560". Each field loses its first part.
std::string changes_text(const std::vector<Difference>& changes);
/// In UTC; `format` is strftime's.
std::string time_text(std::optional<int64_t> seconds, const char* format = "%Y-%m-%d %H:%M");

template <typename Format>
std::string range_text(const std::optional<Interval>& range, const Format& format) {
  return range ? format(range->low) + " to " + format(range->high) : "";
}

/// Tokens a second for one accelerator, with its interval.
Cell rate_cell(const Run& run, bool has_bar);

/// What `compare` says of two speeds.
struct SpeedRatio {
  double value;
  std::optional<Interval> interval;
  /// Whether the intervals of two single runs overlap. Those leave out the noise between runs, so a winner
  /// must clear both, as in `cost`.
  bool runs_overlap = false;

  bool could_be_noise() const {
    return !interval || runs_overlap || (interval->low <= 1 && 1 <= interval->high);
  }
};

/// Each side holds repeats. Nothing if `compare` gives no ratio.
std::optional<SpeedRatio> speed_ratio(const Runs& references, const Runs& candidates);
std::string times_text(double ratio);
Cell ratio_cell(const Run& reference, const Run& candidate);

/// In tokens if they are known, else in samples.
std::string job_size_text(std::optional<double> tokens, std::optional<double> samples);
std::string job_text(const Quote& quote);

Tone tone_of(Verdict verdict);
/// A pass of the final losses alone is a caution.
Tone tone_of(const Comparison& comparison);
std::string verdict_word(Verdict verdict);
std::string verdict_word(const Comparison& comparison);

}  // namespace accelbench::report
