// How the page words figures. Each function gives empty text for a figure that a file does not hold.
#pragma once

#include <algorithm>

#include "analysis/phrasing.hpp"
#include "analysis/report/inputs.hpp"
#include "util/text.hpp"

namespace accelbench::report {

using Format = std::string (*)(double);

std::string if_known(const std::optional<double>& value, Format format);
std::string range_text(const std::optional<Interval>& range, Format format);
std::string share_text(double fraction);
std::string times_text(double ratio);
/// In UTC; `format` is strftime's.
std::string time_text(std::optional<int64_t> seconds, const char* format = "%Y-%m-%d %H:%M");
/// The hardware table's names, such as mi300x, are written in capitals.
std::string accelerator_text(std::string name);
/// Its label, else its accelerator, else its file's name.
std::string serving_name(const serving::Results& results);

std::string capitalised(std::string text);
/// Both, or nothing if `text` is empty.
std::string after(const std::string& prefix, const std::string& text);
/// Joins the parts that are not empty.
std::string join_filled(std::vector<std::string> parts, std::string_view separator = ", ");
/// Replaces `name` wherever it is not part of a longer word.
std::string with_name_replaced(std::string text, const std::string& name, const std::string& substitute);
/// A string as it is, null as `if_null`, and anything else as JSON.
std::string plain_text(const Json& value, const char* if_null = "");
/// Such as "driver from 550 to 560".
std::string changes_text(const std::vector<Difference>& changes);

/// The value, with its interval in small print.
Cell figure_cell(double value, const std::optional<Interval>& interval, Format format);
Cell speed_cell(const Run& run);
Cell ratio_cell(const Run& reference, const Run& candidate);
/// The value, with a bar of that length.
Cell bar_cell(const std::optional<double>& value, Format format);

Tone tone_of(Verdict verdict);
/// A pass of the final losses alone is a caution.
Tone tone_of(const Comparison& comparison);
std::string verdict_word(Verdict verdict);
std::string verdict_word(const Comparison& comparison);

}  // namespace accelbench::report
