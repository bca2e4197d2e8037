#include "analysis/scoring/lm_eval_samples.hpp"

#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench::scoring {

LoggedSamples::LoggedSamples(const std::filesystem::path& results, const std::vector<std::string>& tasks) {
  const std::string stem = results.stem().string();
  const std::string date = stem.substr(stem.rfind('_') + 1);
  for (size_t task = 0; task < tasks.size(); ++task) {
    const std::string name = fmt::format("samples_{}_{}.jsonl", tasks[task], date);
    const std::filesystem::path path = results.parent_path() / name;
    std::error_code absent;
    if (contains(name, "/") || !std::filesystem::is_regular_file(path, absent)) continue;
    InputFile file(path, limits::kLogBytes);
    std::string_view text = file.decode_text().bytes();
    for (size_t number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      const std::string place = fmt::format("{}, line {}", path.string(), number);
      if (!trimmed(line).empty()) add(task, Fields(parse_json(line, place), place));
    }
  }
}

void LoggedSamples::add(size_t task, const Fields& line) {
  const int64_t document = line.required("doc_id", line.integer("doc_id", 0, int64_t{1} << 40));
  std::string hashes;
  for (const char* key : {"doc_hash", "prompt_hash", "target_hash"}) hashes += line.text(key).value_or("");
  const std::string filter = line.text("filter").value_or("none");
  for (const auto& [key, given] : line.json().items()) {
    Answer answer{0, 1, hash_text(hashes)};
    if (given.is_boolean()) {
      answer.value = given.get<bool>() ? 1 : 0;
    } else if (given.is_number()) {
      answer.value = given.get<double>();
    } else if (given.is_array() && given.size() == 2 && given[0].is_number() && given[1].is_number()) {
      answer.value = given[0].get<double>();
      answer.weight = given[1].get<double>();
    } else {
      continue;
    }
    answers_[fmt::format("{},{}", key, filter)][{task, document}] = answer;
  }
}

void LoggedSamples::fill(const std::string& metric, Score& score) const {
  const auto found = answers_.find(metric);
  if (found == answers_.end() || std::ssize(found->second) != score.samples) return;
  SampleStatistics statistics;
  Digest questions;
  for (const auto& [place, answer] : found->second) {
    statistics.values.insert(statistics.values.end(), {answer.value, answer.weight});
    questions.add(fmt::format("{} {} {}\n", place.first, place.second, answer.question));
  }
  score.samples_digest = questions.hex();
  for (const Formula formula : {Formula::mean, Formula::perplexity, Formula::bits}) {
    statistics.formula = formula;
    if (!statistics.give(score.value)) continue;
    score.statistics = std::move(statistics);
    return;
  }
}

}  // namespace accelbench::scoring
