#include "analysis/scoring/score_file.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/logs/formats.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench::scoring {
namespace {

constexpr int64_t kMostRows = int64_t{1} << 40;

Sample read_sample(const Fields& sample) {
  const Json* prompt = sample.find("prompt");
  if (prompt == nullptr) sample.refuse("prompt", "it is required");
  if (prompt->is_array() && !prompt->empty()) prompt = &prompt->back();
  if (prompt->contains("content")) prompt = &prompt->at("content");
  return {.row = sample.required("row", sample.integer("row", 1, kMostRows)),
          .prompt = prompt->is_string() ? prompt->get<std::string>() : brief(*prompt),
          .reference = sample.required("reference", sample.text("reference")),
          .output = sample.required("output", sample.text("output"))};
}

/// Its version is among the settings, which may differ.
std::string without_version(const std::string& signature) {
  return signature.substr(0, signature.find("|version:"));
}

}  // namespace

void Score::set_scale(std::string_view metric) {
  full_marks = metric == "bleu" || metric == "chrf" ? 100 : 1;
  // Unrelated sentences share letters and small words, which chrF and ROUGE-L reward.
  chance = full_marks * (metric == "chrf" ? 0.2 : metric == "rouge_l" ? 0.15 : 0.05);
}

std::string Score::text(double figure) const {
  return std::abs(figure) < 1e6 ? fixed(figure, full_marks > 1 ? 2 : 4) : significant(figure, 4);
}

ScoreFile read_own_scores(const Fields& file, const std::filesystem::path& path) {
  if (file.text("schema") != kScoreSchema)
    file.refuse("schema", fmt::format("this version reads {}", kScoreSchema));
  const Fields data = file.part("data");
  const int64_t planned = data.required("samples", data.integer("samples", 1, kMostRows));
  ScoreFile read{
      .path = path,
      .name = path.string(),
      .tool = "accelbench score",
      .label = file.text("label").value_or(""),
      .model = file.part("model").text("name").value_or(""),
      .task = {{"data", {{"samples", planned}, {"digest", data.required("digest", data.text("digest"))}}},
               {"generation", file.required("generation", file.object("generation")).json()}},
      .settings = {{"execution", file.part("execution").json()},
                   {"environment", file.part("environment").json()}},
      .warnings = file.texts("warnings")};
  for (const char* key : {"bleu", "chrf"})
    read.task["signatures"][key] = without_version(file.part("signatures").text(key).value_or(""));

  const std::vector<Fields> samples = file.objects("samples");
  if (const Status status = file.required("status", file.choice<Status>("status"));
      status != Status::complete) {
    read.task.erase("signatures");
    read.shortfall = fmt::format("has {} of its {} outputs and no scores, because its status is {}",
                                 grouped(std::ssize(samples)), grouped(planned), name_of(status));
    return read;
  }
  if (std::ssize(samples) != planned)
    data.refuse("samples", fmt::format("the file holds {}", grouped(std::ssize(samples))));
  Digest questions;
  for (const Fields& sample : samples) {
    const Sample& added = read.samples.emplace_back(read_sample(sample));
    questions.add(dump_json(Json::array({added.prompt, added.reference})));
  }
  read.scores = score_samples(samples);
  const Fields stated = file.part("scores");
  for (Score& score : read.scores) {
    score.samples_digest = questions.hex();
    if (!score.statistics.give(stated.required(score.key, stated.number(score.key))))
      stated.refuse(score.key, fmt::format("the file's samples give {}", score.value));
  }
  return read;
}

std::optional<ScoreFile> read_scores(const LogSource& source) {
  const std::string_view text = source.text();
  if (!trimmed(text).starts_with('{') || starts_as_json_lines(text)) return std::nullopt;
  if (!contains(text, "\"accelbench.score/") && !contains(text, "\"n-shot\"")) return std::nullopt;
  const Json json = parse_json(text, source.path().string());
  const Fields file(json, source.path().string());
  if (file.text("schema").value_or("").starts_with("accelbench.score/"))
    return read_own_scores(file, source.path());
  if (file.find("n-shot") == nullptr || file.find("results") == nullptr) return std::nullopt;
  return read_lm_eval(file, source.path());
}

}  // namespace accelbench::scoring
