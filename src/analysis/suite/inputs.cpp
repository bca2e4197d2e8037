// The files that a run reads, so that a resumed suite can tell whether its figures still stand.
#include <re2/re2.h>
#include <sys/stat.h>

#include "accelbench/error.hpp"
#include "analysis/suite/results_folder.hpp"
#include "util/digest.hpp"
#include "util/input_file.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kTooManyFiles = "too many files";

bool holds_path(const fs::path& folder, const fs::path& path) {
  std::error_code ignored;
  const fs::path way = fs::relative(fs::absolute(path), folder, ignored);
  return !way.empty() && *way.begin() != "..";
}

/// Weights and data are too large to read twice. Unlike the modification time, ctime cannot be set back.
std::string size_and_times(const fs::path& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return "absent";
  return fmt::format("{} {} {}.{}", facts.st_size, facts.st_mtim.tv_sec, facts.st_ctim.tv_sec,
                     facts.st_ctim.tv_nsec);
}

std::optional<std::string> small_file(const fs::path& path) {
  try {
    return std::string(InputFile(path, size_t{1} << 20).bytes());
  } catch (const BadInput&) {
    return std::nullopt;  // it is larger, or not ours to read
  }
}

std::set<std::string> path_like_words(re2::StringPiece text) {
  static const RE2 kWord(R"(([\w+./\x80-\xff-]+))", RE2::Latin1);
  std::set<std::string> words;
  for (std::string word; RE2::FindAndConsume(&text, kWord, &word);) words.insert(word);
  return words;
}

struct InputSearch {
  const InputFinder& finder;
  fs::path script_folder;  ///< empty for a workload
  Stamps found;
  std::error_code ignored;

  /// An output folder, or the working folder, changes for reasons that have nothing to do with one run.
  bool is_shared(const fs::path& folder) const {
    return holds_path(folder, finder.results_folder) || holds_path(folder, ".");
  }

  /// Returns a digest of the names in it.
  std::string add_contents(const fs::path& folder) {
    constexpr size_t kMostFiles = 100'000;
    std::set<std::string> names;
    using Option = fs::directory_options;
    fs::recursive_directory_iterator walk(folder, Option::skip_permission_denied, ignored);
    for (; walk != decltype(walk)(); walk.increment(ignored)) {
      const fs::path& path = walk->path();
      if (path.filename().string().starts_with('.') || path.filename() == "__pycache__") {
        walk.disable_recursion_pending();
      } else if (walk->is_regular_file(ignored) && !finder.suite_files.contains(path)) {
        names.insert(path.string());
      }
      if (names.size() > kMostFiles) return found[folder.string()] = kTooManyFiles;
    }
    for (const std::string& name : names) found.try_emplace(name, size_and_times(name));
    return Digest().add(join({names.begin(), names.end()}, "\n")).hex();
  }

  void add(const fs::path& given, bool takes_folder) {
    const fs::path path = fs::absolute(given, ignored).lexically_normal();
    const std::string name = path.string();
    static const RE2 kVolatile("^/(proc/|sys/|dev/std|dev/fd/)");
    if (found.contains(name) || RE2::PartialMatch(name, kVolatile)) return;
    if (fs::is_directory(path, ignored) && takes_folder && (script_folder.empty() || !is_shared(path))) {
      const std::string names = add_contents(path);
      found[name] = names;
    }
    if (!fs::is_regular_file(path, ignored)) return;
    found[name] = size_and_times(path);
    const std::optional<std::string> text = small_file(path);
    if (!text) return;
    found[name] = Digest().add(*text).hex();
    const bool names_files =
        has_item({".sh", ".py", ".json", ".yaml", ".yml"}, lowercase(path.extension().string()));
    if (!script_folder.empty() && (names_files || text->starts_with("#!"))) add_mentions(*text);
  }

  void add_mentions(const std::string& text) {
    for (const std::string& word : path_like_words(text)) {
      add(script_folder / word, !word.starts_with('/') && word.find_first_not_of("./") != std::string::npos);
      add(script_folder / (word + ".py"), false);  // a module that it imports
      // As in $HERE/train.py.
      if (contains(word, "/")) add(script_folder / word.substr(word.find('/') + 1), false);
    }
  }
};

}  // namespace

Stamps InputFinder::stamps(const Case& run) const {
  InputSearch search{*this, run.script.parent_path()};
  for (const fs::path& path : run.input_paths) search.add(path, true);
  if (run.script.empty()) return search.found;
  search.add(run.script, false);
  Strings values = run.args;
  for (const auto& variable : run.variables) values.push_back(variable.second);
  for (const std::string& value : values) {
    for (const std::string& path : {value, value.substr(value.find('=') + 1)}) {
      if (!path.empty()) search.add(search.script_folder / path, true);
    }
    search.add_mentions(value);
  }
  if (!search.is_shared(search.script_folder)) search.add_contents(search.script_folder);
  return search.found;
}

Stamps unchanged_stamps(Stamps before, const Stamps& after) {
  std::erase_if(before, [&](const auto& stamp) {
    return !after.contains(stamp.first) || after.at(stamp.first) != stamp.second;
  });
  return before;
}

std::string changed_input(const Stamps& earlier, const Stamps& now) {
  for (const auto& [path, stamp] : earlier) {
    if (stamp == kTooManyFiles) return path + " holds too many files to check";
    if (!now.contains(path) || now.at(path) != stamp) return path + " has changed";
  }
  return "";
}

}  // namespace accelbench::suite
