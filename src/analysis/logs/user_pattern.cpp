// Lines that a user's own regular expression describes, with a named group for each figure.
#include <re2/re2.h>

#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/console_format.hpp"
#include "analysis/logs/formats.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// In place of a NaN or an infinity, which a group such as [\d.]+ would pass over.
constexpr const char* kStandIn = "7.7777";

RE2::Options user_options() {
  RE2::Options options(RE2::Latin1);  // a log need not be valid UTF-8
  options.set_log_errors(false);
  return options;
}

class PatternReader {
 public:
  PatternReader(const std::string& pattern, std::string_view text, const TrainingLog& log)
      : regex_(pattern, user_options()),
        groups_(1 + regex_.NumberOfCapturingGroups()),
        text_(text),
        log_(log) {}

  std::optional<ConsoleLine> read(std::string_view line) {
    static const RE2 kColour(R"(\x1b\[[0-9;]*m)", RE2::Latin1);
    static const RE2 kNotFinite(R"((?i)-?\b(?:nan|inf|infinity)\b)", RE2::Latin1);
    line_ = line;
    std::string plain(line);
    RE2::GlobalReplace(&plain, kColour, "");
    std::string masked = plain;
    has_stand_ins_ = RE2::GlobalReplace(&masked, kNotFinite, kStandIn) > 0 && matches(masked);
    if (!has_stand_ins_ && !matches(plain)) return std::nullopt;
    const std::optional<double> step = number("step");
    if (!step) return std::nullopt;
    if (!whole_step(step)) refuse("step", "a whole number");
    ConsoleLine found{.text = line,
                      .step = *whole_step(step),
                      .epoch = number("epoch"),
                      .loss = number("loss"),
                      .grad_norm = number("grad_norm"),
                      .eval_loss = number("eval_loss"),
                      .speed = number("speed")};
    found.is_training = found.loss.has_value();
    return found;
  }

 private:
  bool matches(const std::string& line) {
    return regex_.Match(line, 0, line.size(), RE2::UNANCHORED, groups_.data(),
                        static_cast<int>(groups_.size()));
  }

  std::string_view group(const std::string& name) const {
    const auto found = regex_.NamedCapturingGroups().find(name);
    if (found == regex_.NamedCapturingGroups().end()) return "";
    return trimmed({groups_[found->second].data(), groups_[found->second].size()});
  }

  std::optional<double> number(const std::string& name) const {
    const std::string_view text = group(name);
    if (text.empty()) return std::nullopt;
    if (has_stand_ins_ && contains(text, kStandIn)) return NAN;
    const bool is_count = name == "step" || name == "speed";
    const std::optional<double> value =
        is_count ? leading_rate(text) : leading_number(fmt::format("{} ", text));
    if (!value) refuse(name, "a number");
    return value;
  }

  [[noreturn]] void refuse(const std::string& name, std::string_view wanted) const {
    throw BadInput(fmt::format("{}, line {}: the group {} of --pattern matches {}, which is not {}",
                               log_.name, line_number(text_, line_), name, in_quotes(group(name)), wanted));
  }

  RE2 regex_;
  std::vector<re2::StringPiece> groups_;
  std::string_view text_;
  const TrainingLog& log_;
  std::string_view line_;
  bool has_stand_ins_ = false;
};

}  // namespace

std::string pattern_refusal(const std::string& pattern) {
  const RE2 regex(pattern, user_options());
  const std::string example = R"(, as in 'step (?P<step>\d+) loss (?P<loss>\S+)')";
  if (!regex.ok()) return fmt::format("{}. It must be in RE2's syntax{}", regex.error(), example);
  const std::vector<std::string> known{"step", "loss", "grad_norm", "eval_loss", "speed", "epoch"};
  const std::map<std::string, int>& groups = regex.NamedCapturingGroups();
  for (const auto& [name, index] : groups) {
    if (std::ranges::find(known, name) == known.end())
      return fmt::format("the group {} is none of {}.{}", in_quotes(name), join(known),
                         suggestion(name, known));
  }
  if (groups.contains("step") && (groups.contains("loss") || groups.contains("eval_loss"))) return "";
  return "it needs groups named step and loss" + example;
}

void read_with_pattern(const std::string& pattern, std::string_view text, TrainingLog& log) {
  if (const std::string refusal = pattern_refusal(pattern); !refusal.empty())
    throw BadInput("--pattern: " + refusal);
  PatternReader reader(pattern, text, log);
  ConsoleLines lines;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t end =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    if (std::optional<ConsoleLine> line = reader.read(rest.substr(0, end))) lines.push_back(std::move(*line));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  add_console_lines({.name = "log read by --pattern", .measure = &measures::kPattern}, text, std::move(lines),
                    log);
  log.first_step.reset();
  log.has_matched_pattern = true;
}

}  // namespace accelbench
