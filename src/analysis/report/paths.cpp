// File names without the folders that they lie in.
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "analysis/report/privacy.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

struct PathName {
  std::string path;
  std::vector<std::string> folders;  ///< those that have not been looked at, the nearest last
  std::string name;
};

/// Moves each name up to the nearest folder in which they differ. They are all equal until then.
std::map<std::string, std::vector<PathName>> split_by_folder(std::vector<PathName> alike) {
  const auto folder_of = [](const PathName& each) { return each.folders.empty() ? "" : each.folders.back(); };
  const char* separator = "/";
  while (std::ranges::count(alike, folder_of(alike.front()), folder_of) == std::ssize(alike)) {
    if (alike.front().folders.empty()) return {};
    for (PathName& each : alike) each.folders.pop_back();
    separator = "/…/";
  }
  std::map<std::string, std::vector<PathName>> by_folder;
  for (PathName& each : alike) {
    const std::string folder = folder_of(each);
    if (!folder.empty()) {
      each.name = fmt::format("{}{}{}", folder, separator, each.name);
      each.folders.pop_back();
    }
    by_folder[folder].push_back(std::move(each));
  }
  return by_folder;
}

void tell_apart(std::vector<PathName> alike, ShortNames& names) {
  for (const PathName& each : alike) names[each.path] = each.name;
  for (auto& [folder, fewer] : split_by_folder(std::move(alike))) tell_apart(std::move(fewer), names);
}

/// Units and metrics, such as tokens/s and eval/loss, have a slash too.
bool looks_like_a_path(std::string_view word, bool is_quoted) {
  const size_t slash = word.rfind('/');
  if (slash == std::string_view::npos || word.size() == 1) return false;
  if (word.starts_with('/') || word.starts_with("./") || word.starts_with("../") || word.starts_with("~/"))
    return true;
  const size_t dot = word.find('.', slash);
  const bool has_suffix =
      dot < word.size() - 1 && std::isalpha(static_cast<unsigned char>(word[dot + 1])) != 0;
  return has_suffix || (is_quoted && word.find('/') != slash);
}

std::vector<std::string_view> paths_in(std::string_view text) {
  std::vector<std::string_view> paths;
  if (text.find('/') == std::string_view::npos) return paths;
  for (size_t start = 0; start < text.size();) {
    size_t end = std::min(text.find_first_of(" \t\n'\"`()[],;=", start), text.size());
    const char before = start == 0 ? ' ' : text[start - 1];
    const bool is_quoted = before == '\'' || before == '"';
    // Only quotes show where a path with spaces ends.
    if (is_quoted && text[start] == '/') end = std::min(text.find(before, start), text.size());
    std::string_view word = text.substr(start, end - start);
    word = word.substr(0, word.find_last_not_of(".:") + 1);
    if (looks_like_a_path(word, is_quoted)) paths.push_back(word);
    start = end + 1;
  }
  return paths;
}

void shorten_all_but(const std::set<std::string_view>& kept, Json& json) {
  if (json.is_structured()) {
    for (Json& part : json) shorten_all_but(kept, part);
  }
  if (!json.is_string()) return;
  const auto& text = json.get_ref<const std::string&>();
  std::vector<std::string_view> paths = paths_in(text);
  std::erase_if(paths, [&](std::string_view path) { return kept.contains(path); });
  if (paths.empty()) return;
  const ShortNames names = short_names({paths.begin(), paths.end()});
  std::string shortened;
  size_t done = 0;
  for (const std::string_view path : paths) {
    const auto start = static_cast<size_t>(path.data() - text.data());
    shortened.append(text, done, start - done).append(names.at(std::string(path)));
    done = start + path.size();
  }
  json = shortened.append(text, done);
}

}  // namespace

ShortNames short_names(const std::vector<std::string>& paths) {
  std::map<std::string, std::vector<PathName>> by_base_name;
  for (const std::string& path : std::set(paths.begin(), paths.end())) {
    const std::filesystem::path parts = std::filesystem::path(path).lexically_normal().relative_path();
    std::vector<std::string> folders(parts.begin(), parts.end());
    std::erase(folders, "");
    const std::string name = folders.empty() ? path : folders.back();
    if (!folders.empty()) folders.pop_back();
    by_base_name[name].push_back({path, std::move(folders), name});
  }
  ShortNames names;
  for (auto& [name, alike] : by_base_name) tell_apart(std::move(alike), names);
  return names;
}

void shorten_paths(Json& page, const std::vector<std::string>& kept) {
  std::set<std::string_view> kept_words;
  for (const std::string& name : kept) {
    for (const std::string_view word : paths_in(name)) kept_words.insert(word);
  }
  shorten_all_but(kept_words, page);
}

}  // namespace accelbench::report
