// Which log a folder means.
#include <algorithm>

#include "accelbench/error.hpp"
#include "analysis/logs/log_source.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

using Paths = std::vector<fs::path>;

bool is_file(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

/// Sorted by name, without hidden ones.
Paths entries_of(const fs::path& folder) {
  Paths entries;
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable), end; entry != end; entry.increment(unreadable)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

/// A checkpoint's state holds every loss so far.
std::optional<fs::path> last_checkpoint_state(const fs::path& folder) {
  constexpr std::string_view kPrefix = "checkpoint-";
  std::map<int64_t, fs::path> states;
  for (const fs::path& entry : entries_of(folder)) {
    const std::string name = entry.filename().string();
    const auto step = name.starts_with(kPrefix) ? parse_integer(name.substr(kPrefix.size())) : std::nullopt;
    if (step && is_file(entry / "trainer_state.json")) states[*step] = entry / "trainer_state.json";
  }
  return states.empty() ? std::nullopt : std::optional(states.rbegin()->second);
}

/// A tool may leave one run in several forms, of which this is the fullest.
std::optional<fs::path> own_log(const fs::path& folder) {
  for (const char* name : {"trainer_state.json", "logging.jsonl", "trainer_log.jsonl"}) {
    if (is_file(folder / name)) return folder / name;
  }
  if (std::optional<fs::path> state = last_checkpoint_state(folder)) return state;
  if (is_file(folder / "metrics.csv")) return folder / "metrics.csv";
  if (!event_files_in(folder).empty()) return folder;
  if (is_file(folder / "meta.yaml") && !entries_of(folder / "metrics").empty()) return folder / "metrics";
  return std::nullopt;
}

/// `known` gets the logs that a tool's own names show, and `possible` any other file that could be one.
void search(const fs::path& folder, int depth, Paths& known, Paths& possible) {
  if (std::optional<fs::path> log = own_log(folder)) return known.push_back(std::move(*log));
  for (const fs::path& entry : entries_of(folder)) {
    std::error_code absent;
    // Of links, only those at the top are followed, so that a loop of them ends soon.
    if (fs::is_directory(depth == 0 ? fs::status(entry, absent) : fs::symlink_status(entry, absent))) {
      if (depth < limits::kLogFolderDepth) search(entry, depth + 1, known, possible);
    } else if (is_file(entry)) {
      for (const char* extension : {".log", ".out", ".txt", ".csv", ".tsv", ".jsonl"}) {
        if (has_extension(entry.string(), extension)) possible.push_back(entry);
      }
    }
  }
}

}  // namespace

// A name starts with the time: events.out.tfevents.1700000000.HOST.
Paths event_files_in(const fs::path& folder) {
  Paths files = entries_of(folder);
  std::erase_if(files, [](const fs::path& path) {
    return !contains(path.filename().string(), "tfevents") || !is_file(path);
  });
  return files;
}

fs::path find_log(const fs::path& folder) {
  constexpr size_t kMostListed = 20;
  Paths known;
  Paths possible;
  search(folder, 0, known, possible);
  const Paths& found = known.empty() ? possible : known;
  if (found.size() == 1) return found.front();
  if (found.empty())
    throw BadInput(folder.string() + ": it is a folder, and holds no training log; name a file");
  std::string list;
  for (const fs::path& path : std::span(found).first(std::min(found.size(), kMostListed)))
    list += "\n  " + path.string();
  if (found.size() > kMostListed) list += fmt::format("\n  and {} more", found.size() - kMostListed);
  throw BadInput(
      fmt::format("{}: the folder holds several logs; name one of them:{}", folder.string(), list));
}

}  // namespace accelbench
