#include <array>

#include "accelbench/error.hpp"
#include "analysis/compare/forms.hpp"
#include "analysis/suite/run_cases.hpp"
#include "util/table.hpp"
#include "util/text.hpp"

namespace accelbench::suite {
namespace {

/// In the order of Verdict.
constexpr std::array kGateLabels{"SUCCESS", "REGRESSION", "INCONCLUSIVE", "NOT COMPARABLE"};
constexpr const char* kLostNote = "the baseline has it, and this run does not";

/// A figure that has vanished counts as a regression.
size_t count_figures(const std::vector<Attempt>& attempts, Verdict verdict) {
  size_t count = 0;
  for (const Attempt& attempt : attempts) {
    if (verdict == Verdict::fail) count += attempt.judged.lost_figures.size();
    for (const auto& judgement : attempt.judged.rows)
      count += judgement && judgement->verdict == verdict ? 1 : 0;
  }
  return count;
}

Strings table_row(const Attempt& attempt, size_t index) {
  const Row& row = attempt.measured.rows[index];
  const Judgement judgement = attempt.judged.rows[index].value_or(Judgement{Verdict::pass});
  const bool shows_gate = is_success(row) || judgement.verdict == Verdict::fail;
  const std::optional<double> figure = number_in(row);
  Strings notes{attempt.is_resumed ? "measured earlier" : "", is_success(row) ? "" : attempt.failure,
                judgement.note};
  std::erase(notes, "");
  return {cell(row, "model") + attempt.run->label.substr(attempt.run->name.size()),
          shows_gate ? kGateLabels.at(static_cast<size_t>(judgement.verdict)) : "FAILURE",
          figure ? human_rate(*figure) : "",
          cell(row, "metric"),
          judgement.change ? fmt::format("{:+.2f}%", 100 * *judgement.change) : "",
          join(notes, "; ")};
}

Json figure_json(const Row& row, const std::optional<Judgement>& judgement) {
  return {{"model", cell(row, "model")},
          {"metric", cell(row, "metric")},
          {"performance", or_null(number_in(row))},
          {kPricedRate, or_null(number_in(row, kPricedRate))},
          {"baseline", judgement ? or_null(judgement->baseline) : Json()},
          {"baseline_result", judgement ? text_or_null(judgement->baseline_result.string()) : Json()},
          {"relative_change", judgement ? or_null(judgement->change) : Json()},
          {"gate", judgement ? Json(kGateNames.at(static_cast<size_t>(judgement->verdict))) : Json()},
          {"note", judgement ? judgement->note : ""}};
}

}  // namespace

int Summary::exit_code() const {
  const auto has_crashed = [](const Attempt& made) { return !made.failure.empty() && !made.is_wrong; };
  if (stop_signal != 0) return kExitSignalBase + stop_signal;
  if (has_lost_folder || std::ranges::any_of(attempts, has_crashed)) return kExitRunFailed;
  if (std::ranges::any_of(attempts, &Attempt::is_wrong) || count_figures(attempts, Verdict::fail) > 0)
    return kExitCheckFailed;
  if (count_figures(attempts, Verdict::not_comparable) > 0) return kExitBadInput;
  return count_figures(attempts, Verdict::inconclusive) > 0 ? kExitInconclusive : kExitOk;
}

std::string Summary::table() const {
  const bool is_priced = !attempts.empty() && has_item(attempts.front().measured.columns, kPricedRate);
  Table rows;
  const auto add = [&](Strings cells, const std::string& priced) {
    if (is_priced) cells.insert(cells.end() - 2, priced);
    rows.add(std::move(cells));
  };
  add({"Model", "Status", "Performance", "Metric", "Change", "Note"}, "Tokens/s per $/h");
  for (const Attempt& attempt : attempts) {
    for (size_t i = 0; i < attempt.measured.rows.size(); ++i) {
      const std::optional<double> priced = number_in(attempt.measured.rows[i], kPricedRate);
      add(table_row(attempt, i), priced ? human_rate(*priced) : "");
    }
    for (const std::string& lost : attempt.judged.lost_figures)
      add({lost, "REGRESSION", "", "", "", kLostNote}, "");
  }
  const size_t succeeded = std::ranges::count(attempts, "", &Attempt::failure);
  Strings parts{fmt::format("{} of {} runs succeeded", succeeded, selected)};
  for (const auto& [verdict, which] : {std::pair(Verdict::fail, "that regressed"),
                                       {Verdict::not_comparable, "with no baseline"},
                                       {Verdict::inconclusive, "that are inconclusive"}}) {
    if (const size_t count = count_figures(attempts, verdict); count > 0)
      parts.push_back(fmt::format("figures {}: {}", which, count));
  }
  if (succeeded < selected) parts.emplace_back("--resume runs the rest");
  return fmt::format("{}\n{}\n", rows.text(), join(parts, "; "));
}

std::string Summary::junit() const {
  std::vector<Check> checks;
  for (const Attempt& attempt : attempts) {
    for (size_t i = 0; i < attempt.measured.rows.size(); ++i) {
      Strings cells = table_row(attempt, i);
      const std::string name = cells[3].empty() ? cells[0] : fmt::format("{} ({})", cells[0], cells[3]);
      const bool is_wrong = cells[1] == "REGRESSION" || (cells[1] == "FAILURE" && attempt.is_wrong);
      const Outcome outcome = cells[1] == "SUCCESS" ? Outcome::pass
                              : is_wrong            ? Outcome::fail
                                                    : Outcome::inconclusive;
      cells.erase(cells.begin());
      std::erase(cells, "");
      checks.push_back({name, outcome, join(cells, " ")});
    }
    for (const std::string& lost : attempt.judged.lost_figures)
      checks.push_back({lost, Outcome::fail, kLostNote});
  }
  if (attempts.size() < selected || has_lost_folder) {
    checks.push_back({"Suite", Outcome::inconclusive,
                      fmt::format("it stopped after {} of {} runs", attempts.size(), selected)});
  }
  return junit_xml("run", "suite", checks, table());
}

Json Summary::json(const ResultsFolder& folder) const {
  Json runs = Json::array();
  for (const Attempt& attempt : attempts) {
    const Case& run = *attempt.run;
    Json figures = Json::array();
    for (size_t i = 0; i < attempt.measured.rows.size(); ++i)
      figures.push_back(figure_json(attempt.measured.rows[i], attempt.judged.rows[i]));
    const std::filesystem::path result = folder.result(run);
    runs.push_back({{"name", run.name},
                    {"args", masked_argv(run.args)},
                    {"status", attempt.failure.empty() ? "SUCCESS" : "FAILURE"},
                    {"reason", text_or_null(attempt.failure)},
                    {"started_at", text_or_null(cell(attempt.measured.rows.front(), "started_at"))},
                    {"resumed", attempt.is_resumed},
                    {"log", folder.log(run).string()},
                    {"result", std::filesystem::exists(result) ? Json(result.string()) : Json()},
                    {"figures", figures},
                    {"lost_figures", attempt.judged.lost_figures}});
  }
  return {{"schema", kSuiteSchema}, {"exit_code", exit_code()}, {"selected", selected}, {"runs", runs}};
}

}  // namespace accelbench::suite
