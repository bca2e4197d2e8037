#include "python/text_data.hpp"

#include <fcntl.h>

#include <cstring>

#include "accelbench/error.hpp"
#include "python/cache_entry.hpp"
#include "python/worker.hpp"
#include "util/clock.hpp"
#include "util/digest.hpp"
#include "util/embedded.hpp"
#include "util/input_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// Of all that the tokens depend on, our own Python included, but for the version of Transformers.
std::string cache_key(const SourceFile& file, const TextSettings& settings) {
  Digest digest;
  const auto add = [&](std::string_view part) { digest.add(fmt::format("{}:", part.size())).add(part); };
  add(lowercase(fs::path(file.name()).extension().string()));
  add(settings.assistant_only ? "assistant" : "all");
  for (const auto& [name, contents] : settings.tokeniser.contents) {
    add(name.string());
    add(contents);
  }
  // It can choose the tokeniser's class.
  const fs::path config = settings.tokeniser.folder / "config.json";
  if (std::error_code ignored; !settings.tokeniser.folder.empty() && fs::exists(config, ignored))
    add(InputFile(config).bytes());
  for (const EmbeddedFile& source : embedded_files()) {
    if (source.path.starts_with("python/accelbench_text/")) add(source.contents);
  }
  return digest_of_start(file, file.size()) + digest.hex();
}

void append_to(const fs::path& path, std::string_view bytes) {
  if (Descriptor(path, O_WRONLY | O_APPEND).write(bytes)) return;
  const std::string cause = std::strerror(errno);
  throw RunFailed(fmt::format("cannot write in {}: {}", in_quotes(path.parent_path().string()), cause));
}

/// A path by which another process gets the same bytes.
fs::path path_for_python(const SourceFile& file, CacheEntry& entry) {
  std::error_code error;
  fs::path path = fs::canonical(file.name(), error);
  if (!file.is_held() && !error && valid_utf8(path.string()) == path.string()) return path;
  constexpr size_t kPartBytes = size_t{1} << 24;
  path = entry.draft();
  for (size_t done = 0; done < file.size(); done += kPartBytes) append_to(path, file.read(done, kPartBytes));
  return path;
}

void work_with_progress(PythonWorker& worker, const std::string& name) {
  const double start_s = monotonic_seconds();
  const std::shared_ptr<void> clears_status(nullptr, [](void*) {
    if (log_is_terminal()) show_status("");
  });
  for (int tenths_shown = 0;;) {
    const Json state = worker.call("advance");
    const int64_t rows = state.at("rows");
    const int64_t tokens = state.at("tokens");
    std::string counts = rows > 0 ? grouped(rows) + " rows" : "";
    if (tokens > 0) counts += fmt::format("{}{} tokens", rows > 0 ? ", " : "", grouped(tokens));
    const double elapsed_s = monotonic_seconds() - start_s;
    if (state.at("done") == true)
      return log_info(fmt::format("{}: {}, in {}", name, counts, human_duration(elapsed_s)));
    const double share = state.at("share");
    if (share <= 0 || share >= 1 || counts.empty()) continue;
    const std::string line = fmt::format("tokenising {}  {}  {} left", percent(share, 0), counts,
                                         human_duration(elapsed_s * (1 - share) / share));
    if (log_is_terminal()) {
      show_status(line);
    } else if (static_cast<int>(10 * share) > tenths_shown) {
      tenths_shown = static_cast<int>(10 * share);
      log_info(line);
    }
  }
}

void make_entry(const SourceFile& file, const TextSettings& settings, const std::string& lack,
                CacheEntry& entry) {
  log_info("tokenising " + file.name());
  const fs::path draft = entry.draft();
  PythonWorker worker(settings.python, {"accelbench_text.tokenising.Tokenising", "Reading " + file.name()});
  const TokeniserFiles& tokeniser = settings.tokeniser;
  worker.call(
      "start",
      {{"path", path_for_python(file, entry)},
       {"name", file.name()},
       {"output", draft},
       {"tokeniser", {{"name", tokeniser.name}, {"folder", text_or_null(tokeniser.folder)}, {"lack", lack}}},
       {"assistant_only", settings.assistant_only}});
  work_with_progress(worker, file.name());
  file.require_unchanged();
  const SourceFile written(draft);
  append_to(draft, digest_of_start(written, written.size()));
  entry.commit(draft);
}

}  // namespace

TokenisedFile tokenise(const SourceFile& file, const TextSettings& settings, const Job& job) {
  const std::string lack =
      fmt::format("{} has no input_ids, and {} has no tokeniser for its text. Name one with --tokeniser",
                  file.name(), settings.tokeniser.name);
  const std::string start = file.read(0, size_t{1} << 16);
  if (settings.tokeniser.folder.empty() && !start.starts_with("PAR1") && !contains(start, "input_ids"))
    throw BadInput(lack);

  CacheEntry entry("tokens", cache_key(file, settings));
  for (const bool waits : {false, true}) {
    if (waits) entry.lock();
    if (!entry.exists()) continue;
    if (SourceFile cached(entry.path(), file.name()); is_sealed(cached))
      return open_tokenised(std::move(cached), job);
  }
  make_entry(file, settings, lack, entry);
  return open_tokenised({entry.path(), file.name()}, job);
}

}  // namespace accelbench
