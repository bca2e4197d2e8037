#include "python/hub.hpp"

#include "data/tokeniser_files.hpp"
#include "python/cache_entry.hpp"
#include "python/hub_cache.hpp"
#include "python/worker.hpp"
#include "util/digest.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// A snapshot does not say which files it should have, so we keep the Hub's list of them in our own cache.
class Download {
 public:
  explicit Download(const HubRequest& request) : request_(request), name_(request.name) {
    if (is_hub_offline()) obstacle_ = "HF_HUB_OFFLINE forbids a download";
  }

  std::string choose_commit() {
    const std::optional<std::string> cached = cached_commit(name_);
    if (cached && is_known_whole(*cached)) return *cached;
    std::optional<std::string> commit = cached;
    const char* file = request_.part == HubPart::tokeniser ? "tokenizer_config.json" : "config.json";
    attempt([&] {
      commit = worker().call(
          "commit", {{"revision", name_.revision.empty() ? "main" : name_.revision}, {"file", file}});
    });
    if (!commit) refuse("it is not a folder here or a model in the Hugging Face cache");
    return *commit;
  }

  void complete(const std::string& commit) {
    if (is_known_whole(commit)) return;
    attempt([&] { download(commit); });
    if (const std::optional<std::string> file = missing_file(commit))
      refuse("its copy in the Hugging Face cache lacks " + *file);
    if (!obstacle_.empty() && !is_hub_offline())
      log_warning(
          fmt::format("using the cached files of {}, which may not be all: {}", name_.repository, obstacle_));
  }

 private:
  [[noreturn]] void refuse(std::string_view state) const {
    const std::string given = name_.repository + (name_.revision.empty() ? "" : "@" + name_.revision);
    throw BadInput(fmt::format("{} {}: {}{}", request_.option, in_quotes(given), state,
                               obstacle_.empty() ? "" : ", and " + obstacle_));
  }

  void attempt(const std::function<void()>& work) {
    try {
      if (obstacle_.empty()) work();
    } catch (const BadInput& error) {
      obstacle_ = error.what();
    }
  }

  PythonWorker& worker() {
    if (!worker_) {
      worker_.emplace(request_.python, PythonService{"accelbench_hub.repository.Repository", "a download"});
      worker_->call(
          "open",
          {{"name", name_.repository}, {"cache", hub_cache_folder()}, {"shows_progress", log_is_terminal()}});
    }
    return *worker_;
  }

  CacheEntry list_entry(const std::string& commit) const {
    const char* part = request_.part == HubPart::model ? "model" : "tokeniser";
    return {"hub", Digest().add(fmt::format("{} {} {}", name_.repository, commit, part)).hex()};
  }

  /// Null if we have none that can be read.
  Json listed_files(const std::string& commit) const {
    const CacheEntry entry = list_entry(commit);
    try {
      return request_.part != HubPart::config && entry.exists() ? read_json(entry.path()) : Json();
    } catch (const BadInput&) {
      return {};
    }
  }

  std::optional<std::string> missing_file(const std::string& commit) const {
    const fs::path snapshot = snapshot_folder(name_, commit);
    const Json files = listed_files(commit);
    if (!files.is_array()) return missing_essential(snapshot, request_.part);
    for (const Json& file : files) {
      if (std::error_code ignored;
          !file.is_string() || !fs::exists(snapshot / file.get<std::string>(), ignored))
        return file.is_string() ? file.get<std::string>() : brief(file);
    }
    return std::nullopt;
  }

  bool is_known_whole(const std::string& commit) const {
    return (request_.part == HubPart::config || listed_files(commit).is_array()) && !missing_file(commit);
  }

  void download(const std::string& commit) {
    CacheEntry entry = list_entry(commit);
    entry.lock();
    if (is_known_whole(commit)) return;
    const bool is_model = request_.part == HubPart::model;
    std::vector<std::string> patterns{"config.json"};
    // An adapter beside the weights would change them, so it must be seen.
    if (is_model) patterns.insert(patterns.end(), {"generation_config.json", "adapter_config.json"});
    if (request_.part != HubPart::config)
      patterns.insert(patterns.end(), tokeniser_patterns().begin(), tokeniser_patterns().end());
    const Json chosen =
        worker().call("choose", {{"commit", commit}, {"patterns", patterns}, {"with_weights", is_model}});
    if (chosen.at("is_listed") == true && request_.part != HubPart::config) {
      const fs::path draft = entry.draft();
      write_file(draft, dump_json(chosen.at("files")), Earlier::replaced);
      entry.commit(draft);
    }
    for (const std::string file : chosen.at("files")) {
      if (std::error_code ignored; fs::exists(snapshot_folder(name_, commit) / file, ignored)) continue;
      log_info(fmt::format("downloading {} of {}", file, name_.repository));
      worker().call("download", {{"commit", commit}, {"file", file}});
    }
  }

  const HubRequest& request_;
  const HubName& name_;
  std::optional<PythonWorker> worker_;
  std::string obstacle_;  ///< why nothing more can be downloaded
};

}  // namespace

fs::path hub_snapshot(const HubRequest& request, Ranks& ranks) {
  Download download(request);
  const std::string commit = ranks.on_first([&] { return download.choose_commit(); });
  // Nodes need not share a cache. Ranks that do share one take turns.
  ranks.together([&] { download.complete(commit); });
  return snapshot_folder(request.name, commit);
}

}  // namespace accelbench
