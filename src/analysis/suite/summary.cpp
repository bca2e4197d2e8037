#include "analysis/suite/summary.hpp"

#include <array>

#include "accelbench/error.hpp"
#include "analysis/suite/masking.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

constexpr std::array kGateNames{"pass", "regression", "not_comparable", "inconclusive"};
constexpr std::array kGateLabels{"SUCCESS", "REGRESSION", "NOT COMPARABLE", "INCONCLUSIVE"};

/// Runs, except that the last three count figures.
struct Tally {
  int succeeded = 0;
  int failed = 0;
  int wrong = 0;
  size_t regressed = 0;
  size_t not_comparable = 0;
  size_t inconclusive = 0;
};

Tally tally(const std::vector<Attempt>& attempts) {
  Tally counts;
  for (const Attempt& attempt : attempts) {
    ++(attempt.failure.empty() ? counts.succeeded : attempt.is_wrong ? counts.wrong : counts.failed);
    counts.regressed += attempt.lost_figures.size();
    for (const std::optional<Judgement>& judgement : attempt.judgements) {
      if (!judgement) continue;
      if (judgement->gate == Judgement::Gate::regression) ++counts.regressed;
      if (judgement->gate == Judgement::Gate::not_comparable) ++counts.not_comparable;
      if (judgement->gate == Judgement::Gate::inconclusive) ++counts.inconclusive;
    }
  }
  return counts;
}

Words table_row(const Attempt& attempt, size_t index) {
  const Row& row = attempt.measured.rows[index];
  const std::string name = cell(row, "model") + attempt.run->label.substr(attempt.run->name.size());
  const Judgement judgement = attempt.judgements[index].value_or(Judgement{Judgement::Gate::pass});
  const bool shows_gate = is_success(row) || judgement.gate == Judgement::Gate::regression;
  const std::optional<double> figure = number_in(row);
  const std::optional<double> change = judgement.change;
  Words notes{is_success(row) ? "" : attempt.failure, judgement.note};
  std::erase(notes, "");
  return {name,
          shows_gate ? kGateLabels.at(static_cast<size_t>(judgement.gate)) : "FAILURE",
          figure ? human_rate(*figure) : "",
          cell(row, "metric"),
          change ? fmt::format("{}{}", *change > 0 ? "+" : "", percent(*change, 2)) : "",
          fmt::format("{}{}", attempt.is_resumed ? "(measured earlier) " : "", join(notes, "; "))};
}

Json figure_json(const Row& row, const std::optional<Judgement>& judgement) {
  return {{"model", cell(row, "model")},
          {"metric", cell(row, "metric")},
          {"performance", or_null(number_in(row))},
          {"baseline", judgement ? or_null(judgement->baseline) : Json()},
          {"baseline_result", judgement ? text_or_null(judgement->baseline_result.string()) : Json()},
          {"relative_change", judgement ? or_null(judgement->change) : Json()},
          {"gate", judgement ? Json(kGateNames.at(static_cast<size_t>(judgement->gate))) : Json()},
          {"note", judgement ? judgement->note : ""}};
}

}  // namespace

int Summary::exit_code() const {
  const Tally counts = tally(attempts);
  if (stop_signal != 0) return kExitSignalBase + stop_signal;
  if (counts.failed > 0 || has_lost_folder) return kExitRunFailed;
  if (counts.wrong > 0 || counts.regressed > 0) return kExitCheckFailed;
  if (counts.not_comparable > 0) return kExitBadInput;
  return counts.inconclusive > 0 ? kExitInconclusive : kExitOk;
}

std::string Summary::table() const {
  Table rows;
  rows.add({"Model", "Status", "Performance", "Metric", "Change", "Note"});
  for (const Attempt& attempt : attempts) {
    for (size_t i = 0; i < attempt.measured.rows.size(); ++i) rows.add(table_row(attempt, i));
    for (const std::string& lost : attempt.lost_figures)
      rows.add({lost, "REGRESSION", "", "", "", "the baseline has it, and this run does not"});
  }
  const Tally counts = tally(attempts);
  Words parts{fmt::format("{} of {} runs succeeded", counts.succeeded, selected)};
  if (counts.regressed > 0) parts.push_back(fmt::format("figures that regressed: {}", counts.regressed));
  if (counts.not_comparable > 0)
    parts.push_back(fmt::format("figures with no baseline: {}", counts.not_comparable));
  if (counts.inconclusive > 0)
    parts.push_back(fmt::format("figures that are inconclusive: {}", counts.inconclusive));
  if (static_cast<size_t>(counts.succeeded) < selected) parts.emplace_back("--resume runs the rest");
  return fmt::format("{}\n{}\n", rows.text(), join(parts, "; "));
}

Json Summary::json(const ResultsFolder& folder) const {
  Json runs = Json::array();
  for (const Attempt& attempt : attempts) {
    const Case& run = *attempt.run;
    Json figures = Json::array();
    for (size_t i = 0; i < attempt.measured.rows.size(); ++i)
      figures.push_back(figure_json(attempt.measured.rows[i], attempt.judgements[i]));
    const std::filesystem::path result = folder.result(run);
    runs.push_back({{"name", run.name},
                    {"args", masked_words(run.args)},
                    {"status", attempt.failure.empty() ? "SUCCESS" : "FAILURE"},
                    {"reason", text_or_null(attempt.failure)},
                    {"resumed", attempt.is_resumed},
                    {"log", folder.log(run).string()},
                    {"result", std::filesystem::exists(result) ? Json(result.string()) : Json()},
                    {"figures", figures},
                    {"lost_figures", attempt.lost_figures}});
  }
  return {{"schema", kSuiteSchema}, {"exit_code", exit_code()}, {"selected", selected}, {"runs", runs}};
}

}  // namespace accelbench::suite
