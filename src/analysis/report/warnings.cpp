#include "analysis/report/warnings.hpp"

#include <re2/re2.h>

#include <set>

#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

constexpr size_t kMostSubjects = 8;

/// A warning as its figures and the words around them.
struct SplitWarning {
  std::vector<std::string> words;  ///< one more than the figures
  std::vector<std::string> figures;
  std::string about;
};

SplitWarning split_warning(Warning warning, const std::set<std::string>& names) {
  static const RE2 kRankOrFile(R"(rank \d+|\S+\.json)");
  static const RE2 kFigure(R"((?:^|[ ($])(\d(?:[\d,]*\d)?(?:\.\d+)?\b%?))", RE2::Latin1);
  std::string& text = warning.text;
  for (size_t colon = 0; (colon = text.find(": ")) != std::string::npos; text.erase(0, colon + 2)) {
    const std::string subject = text.substr(0, colon);
    if (!names.contains(subject) && !RE2::FullMatch(subject, kRankOrFile)) break;
    if (subject != warning.about) warning.about = join_filled({warning.about, subject});
  }
  SplitWarning split{.about = warning.about};
  const char* done = text.data();
  for (re2::StringPiece rest = text, figure; RE2::FindAndConsume(&rest, kFigure, &figure);
       done = rest.data()) {
    split.words.emplace_back(done, figure.data());
    split.figures.emplace_back(figure.data(), figure.size());
  }
  split.words.emplace_back(text, done - text.data());
  return split;
}

Warning joined_warning(const std::vector<SplitWarning>& alike) {
  const auto value_of = [](const std::string& figure) {
    return parse_double(replaced(replaced(figure, ",", ""), "%", "")).value_or(0);
  };
  std::string text = alike.front().words.front();
  std::vector<std::vector<std::string>> own_figures(alike.size());
  for (size_t slot = 0; slot < alike.front().figures.size(); ++slot) {
    const auto [low, high] =
        std::ranges::minmax_element(alike, {}, [&](const auto& one) { return value_of(one.figures[slot]); });
    text += low->figures[slot];
    if (low->figures[slot] != high->figures[slot]) {
      text += " to " + high->figures[slot];
      for (size_t i = 0; i < alike.size(); ++i) own_figures[i].push_back(alike[i].figures[slot]);
    }
    text += alike.front().words[slot + 1];
  }
  std::vector<std::string> subjects;
  std::set<std::string> seen{""};
  for (size_t i = 0; i < alike.size(); ++i) {
    const std::string subject =
        alike[i].about + (alike[i].about.empty() ? "" : after(": ", join(own_figures[i])));
    if (seen.insert(subject).second) subjects.push_back(subject);
  }
  if (const size_t count = subjects.size(); count > kMostSubjects) {
    subjects.resize(kMostSubjects);
    subjects.back() = fmt::format("and {} more", count - kMostSubjects + 1);
  }
  return {text, join(subjects, "; ")};
}

std::string comparable_text(const std::string& sentence) {
  return lowercase(sentence.substr(0, sentence.find_last_not_of('.') + 1));
}

/// Every string in it, a line each.
std::string lines_of(const Json& json) {
  std::string lines = json.is_string() ? comparable_text(json) + "\n" : "";
  if (!json.is_structured()) return lines;
  for (const Json& part : json) lines += lines_of(part);
  return lines;
}

}  // namespace

std::vector<Warning> merged_warnings(const std::vector<Warning>& warnings,
                                     const std::vector<std::string>& names) {
  const std::set<std::string> known(names.begin(), names.end());
  std::map<std::string, size_t> first_of_kind;
  std::map<size_t, std::vector<SplitWarning>> kinds;
  for (size_t i = 0; i < warnings.size(); ++i) {
    SplitWarning split = split_warning(warnings[i], known);
    const std::string kind =
        fmt::format("{} {}", split.words.size(), comparable_text(join(split.words, "\n")));
    kinds[first_of_kind.try_emplace(kind, i).first->second].push_back(std::move(split));
  }
  std::vector<Warning> merged(warnings.size());
  for (const auto& [first, alike] : kinds) merged[first] = joined_warning(alike);
  return merged;
}

void merge_warnings(Json& page, const std::vector<std::string>& names) {
  const auto is_warning = [](const Json& block) {
    return block.contains("callout") && block["callout"]["label"] == "Warning";
  };
  const Json sections = std::exchange(page["sections"], Json::array());
  const std::string opening = lines_of(page);
  std::vector<Warning> warnings;
  for (const Json& section : sections) {
    for (const Json& block : section["blocks"]) {
      if (is_warning(block)) warnings.push_back({block["callout"]["text"], block["callout"]["about"]});
    }
  }
  warnings = merged_warnings(warnings, names);
  auto next = warnings.begin();
  for (Json section : sections) {
    for (Json& block : std::exchange(section["blocks"], Json::array())) {
      if (is_warning(block)) {
        const auto& [text, about] = *next++;
        if (text.empty() || contains(opening, comparable_text(text) + "\n")) continue;
        block["callout"].update({{"text", text}, {"about", about}});
      }
      section["blocks"].push_back(std::move(block));
    }
    if (!section["blocks"].empty()) page["sections"].push_back(std::move(section));
  }
}

}  // namespace accelbench::report
