// A suite's page is passed around, so it tells nothing of the machines' names and folders.
#include <cctype>

#include "analysis/report/suite_file.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

/// Where relative paths count too, a/b is still a model's name or a unit, unless it has an extension.
bool is_path(std::string_view word, bool takes_relative) {
  if (contains(word, "://")) return true;
  if (word.starts_with('/') || word.starts_with("~/")) return word.size() > 1;
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  if (!takes_relative || !contains(word, "/") || std::ranges::none_of(word, is_letter)) return false;
  const std::string extension = std::filesystem::path(word).extension().string();
  return word.starts_with('.') || std::ranges::count(word, '/') > 1 ||
         (extension.size() > 1 && is_letter(extension[1]));
}

std::string base_name(std::string_view path) {
  const size_t scheme = path.find("://");
  if (scheme != std::string_view::npos) path = path.substr(0, path.find('?', scheme));
  path = path.substr(0, path.find_last_not_of('/') + 1);
  const size_t slash = path.rfind('/');
  const bool is_host = scheme != std::string_view::npos && slash <= scheme + 2;
  return is_host ? fmt::format("{}://...", path.substr(0, scheme)) : std::string(path.substr(slash + 1));
}

std::string base_names_in(std::string_view text, std::string_view separators, bool takes_relative) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    shown += is_path(word, takes_relative) ? base_name(word) : std::string(word);
    shown += text.substr(word.size(), 1);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return shown;
}

std::string shareable_cell(const std::string& column, const std::string& text) {
  if (!contains(text, "/") || column == "metric") return text;
  if (std::optional<suite::Strings> argv = column == "args" ? suite::split_argv(text) : std::nullopt) {
    for (std::string& argument : *argv) argument = base_names_in(argument, "=,\"", true);
    return suite::quote_argv(*argv);
  }
  // A sweep puts its values in the name, each after an underscore.
  if (const size_t path = text.find("_/"); column == "model" && path != std::string::npos)
    return text.substr(0, path + 1) + base_name(text.substr(path + 1));
  const bool names_files =
      column != "model" && column != "tags" && suite::has_item(suite::perf_columns(), column);
  return base_names_in(text, " =,\"'", names_files);
}

}  // namespace

std::string with_base_names(std::string_view text) { return base_names_in(text, " =,\"'", true); }

void anonymise(suite::CsvTable& table, Hosts hosts) {
  const suite::Strings host_columns{"machine_name", "host", "hostname"};
  std::map<std::string, size_t> numbers;
  std::vector<std::string*> names;
  for (suite::Row& row : table.rows) {
    for (auto& [column, text] : row) {
      if (text.empty()) continue;
      text = shareable_cell(column, text);
      if (hosts == Hosts::shown || !suite::has_item(host_columns, lowercase(column))) continue;
      numbers.try_emplace(text, numbers.size() + 1);
      names.push_back(&text);
    }
  }
  for (std::string* host : names) *host = numbers.size() > 1 ? fmt::format("host {}", numbers.at(*host)) : "";
}

}  // namespace accelbench::report
