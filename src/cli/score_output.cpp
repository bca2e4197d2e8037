#include "cli/score_output.hpp"

#include "result/result.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/output_file.hpp"
#include "util/table.hpp"

namespace accelbench {

ScoreOutput::ScoreOutput(Json head, std::string path) : head_(std::move(head)), path_(std::move(path)) {
  // An earlier file has been moved aside, so what is still there is a device or a pipe.
  std::error_code absent;
  if (path_ == "-" || std::filesystem::exists(path_, absent)) path_.clear();
}

void ScoreOutput::add(const Json& batch) {
  constexpr double kSaveEveryS = 10;
  for (const Json& sample : batch) {
    samples_[sample.at("row").get<int64_t>()] = sample;
    head_["hit_limit"] = head_["hit_limit"].get<int64_t>() + int{sample.at("hit_limit").get<bool>()};
  }
  if (saved_at_s_ == 0 || monotonic_seconds() - saved_at_s_ >= kSaveEveryS) save();
}

void ScoreOutput::complete(const Json& totals) {
  std::vector<Fields> samples;
  samples.reserve(samples_.size());
  for (const auto& [row, sample] : samples_) samples.emplace_back(sample, "Python's answer");
  std::vector<scoring::Score> scores = scoring::score_samples(samples);
  std::vector<std::string> warnings = totals.at("warnings");
  Json values = totals.at("scores");
  for (const scoring::Score& score : scores) {
    if (!values.contains(score.key)) values[score.key] = score.value;
    if (!score.statistics.give(values[score.key].get<double>()))
      throw BadInput(fmt::format("sacrebleu's {} is {}, but its counts give {}; install sacrebleu 2.6",
                                 score.name, brief(values[score.key]), score.value));
  }
  if (const int64_t cut = head_["hit_limit"]; cut > 0)
    warnings.push_back(fmt::format("{} of {} outputs were cut off at the token limit", grouped(cut),
                                   grouped(std::ssize(samples_))));
  for (const std::string& warning : warnings) log_warning(warning);
  scores_ = std::move(scores);
  head_.update({{"status", name_of(scoring::Status::complete)},
                {"scores", values},
                {"signatures", totals.at("signatures")},
                {"warnings", warnings}});
}

void ScoreOutput::abandon(scoring::Status status, const std::string& reason) {
  head_.update({{"status", name_of(status)}, {"status_reason", reason}});
}

void ScoreOutput::finish(Outputs& outputs) {
  if (!save()) outputs.write("output", text());
  outputs.finish(table());
}

bool ScoreOutput::save() {
  if (path_.empty()) return false;
  saved_at_s_ = monotonic_seconds();
  try {
    write_file(path_, text(), Earlier::replaced);
    return true;
  } catch (const RunFailed&) {
    return false;  // finish() tries again, and reports it
  }
}

/// With a line for each sample.
std::string ScoreOutput::text() const {
  std::vector<std::string> lines;
  lines.reserve(samples_.size());
  for (const auto& [row, sample] : samples_) lines.push_back("\n    " + sample.dump());
  const std::string head = dump_json(head_);
  return fmt::format("{},\n  \"samples\": [{}\n  ]\n}}\n", head.substr(0, head.rfind("\n}")),
                     join(lines, ","));
}

std::string ScoreOutput::table() const {
  const recorded::Settings head{head_};
  Table rows;
  rows.add({"Model", fmt::format("{}, in {} on {}", head.text("model.name"), head.text("execution.precision"),
                                 head.text("execution.accelerator"))});
  rows.add({"Data", head.text("data.name")});
  rows.add({"Outputs", fmt::format("{} of {}; {} hit the limit of {} tokens", grouped(std::ssize(samples_)),
                                   grouped(*head.count("data.samples")), grouped(*head.count("hit_limit")),
                                   grouped(*head.count("generation.max_new_tokens")))});
  for (const scoring::Score& score : scores_) {
    const std::string note =
        score.blind_spot.empty() ? head.text("signatures." + score.key) : "no evidence: " + score.blind_spot;
    rows.add({score.name, score.text(score.value) + (note.empty() ? "" : fmt::format("  ({})", note))});
  }
  if (scores_.empty()) rows.add({"Scores", "none, because the run did not finish"});
  return rows.text();
}

}  // namespace accelbench
