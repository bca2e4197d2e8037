// The results_DATE.json of lm-evaluation-harness 0.4.
#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/scoring/lm_eval_samples.hpp"
#include "util/text.hpp"

namespace accelbench::scoring {
namespace {

using Names = std::vector<std::string>;

Json value_at(const Fields& fields, const std::string& key) { return fields.json().value(key, Json()); }

/// Keys such as "acc,none", in which a filter follows the metric.
Names metrics_of(const Fields& result) {
  Names metrics;
  for (const auto& [key, value] : result.json().items()) {
    if (contains(key, ",") && !contains(key, "_stderr,") && value.is_number()) metrics.push_back(key);
  }
  return metrics;
}

/// Everything below `name`, each once, and `name` itself first.
Names family_of(const Fields& subtasks, const std::string& name) {
  Names family{name};
  std::set<std::string> seen{name};
  for (size_t i = 0; i < family.size(); ++i) {
    for (const std::string& child : subtasks.texts(family[i])) {
      if (seen.insert(child).second) family.push_back(child);
    }
  }
  return family;
}

void add_task(const Fields& file, const std::string& name, const Names& leaves, ScoreFile& read) {
  int64_t samples = 0;
  for (const std::string& leaf : leaves) {
    const auto count = file.part("n-samples").part(leaf).integer("effective", 0, int64_t{1} << 40);
    const Fields config = file.part("configs").part(leaf);
    read.task["tasks"][leaf] = {{"version", value_at(file.part("versions"), leaf)},
                                {"n-shot", value_at(file.part("n-shot"), leaf)},
                                {"samples", or_null(count)}};
    for (const char* key :
         {"dataset_name", "test_split", "validation_split", "output_type", "generation_kwargs"})
      read.task["tasks"][leaf][key] = value_at(config, key);
    if (file.part("n-shot").number(leaf) > 0)
      read.task["fewshot_seed"] = value_at(file.part("config"), "fewshot_seed");
    read.settings["execution"]["prompts_digest"][leaf] = value_at(file.part("task_hashes"), leaf);
    samples += count.value_or(0);
  }
  const LoggedSamples logged(read.path, leaves);
  const Fields result = file.part("results").part(name);
  for (const std::string& key : metrics_of(result)) {
    const std::string metric = key.substr(0, key.find(','));
    const std::string filter = key.substr(metric.size());
    Score score{.key = fmt::format("{}/{}{}", name, metric, filter == ",none" ? "" : "/" + filter.substr(1)),
                .value = result.json().at(key).get<double>(),
                .samples = samples};
    score.set_scale(metric);
    score.name = score.key;
    // A group has no direction for a metric on which its tasks disagree.
    const std::optional<bool> direction = file.part("higher_is_better").part(name).boolean(metric);
    score.is_higher_better = direction.value_or(true);
    if (!direction) score.blind_spot = "the file does not say whether higher is better";
    const Json error = value_at(result, fmt::format("{}_stderr{}", metric, filter));
    if (error.is_number() && error.get<double>() >= 0) score.standard_error = error.get<double>();
    logged.fill(key, score);
    read.scores.push_back(std::move(score));
  }
}

}  // namespace

ScoreFile read_lm_eval(const Fields& file, const std::filesystem::path& path) {
  ScoreFile read{.path = path,
                 .name = path.string(),
                 .tool = "lm-evaluation-harness",
                 .model = file.text("model_name").value_or("")};
  for (const char* key : {"chat_template_sha", "system_instruction_sha", "fewshot_as_multiturn"})
    read.task[key] = value_at(file, key);
  for (const char* key : {"model", "model_dtype", "batch_size", "device"})
    read.settings["execution"][key] = value_at(file.part("config"), key);
  for (const char* key : {"lm_eval_version", "transformers_version"})
    read.settings["environment"][key] = value_at(file, key);

  // A group that has scores speaks for its tasks, each of which is too small to be judged alone.
  const Fields results = file.part("results");
  const Fields subtasks = file.part("group_subtasks");
  std::map<std::string, Names> families;
  for (const auto& item : results.json().items()) {
    if (!metrics_of(results.part(item.key())).empty()) families[item.key()] = family_of(subtasks, item.key());
  }
  std::set<std::string> spoken_for;
  for (const auto& [name, family] : families) spoken_for.insert(family.begin() + 1, family.end());
  for (auto& [name, family] : families) {
    if (spoken_for.contains(name)) continue;
    std::erase_if(family, [&](const std::string& member) { return !subtasks.texts(member).empty(); });
    std::ranges::sort(family);
    add_task(file, name, family, read);
  }
  if (read.scores.empty()) file.refuse("results", "it holds no score, such as \"acc,none\"");
  return read;
}

}  // namespace accelbench::scoring
