#include "analysis/report/evidence.hpp"

#include <algorithm>
#include <set>

#include "accelbench/error.hpp"
#include "analysis/compare/soundness.hpp"
#include "analysis/report/groups.hpp"
#include "analysis/report/wording.hpp"
#include "core/fields.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/log.hpp"
#include "core/text.hpp"

namespace accelbench::report {
namespace {

/// With more throughput runs than this, repeats of a set-up show only in its trend.
constexpr size_t kMostRunsInFull = 12;

void read_into(Evidence& evidence, const std::string& name, const std::string& column) {
  InputFile file(name, limits::kLogBytes);
  const std::string_view text = file.decode_text().bytes();
  if (!is_result_json(text)) {
    evidence.runs.push_back({.file = {.path = name, .log = read_training_log(text, name, column)}});
    return;
  }
  const Json json = parse_json(text, name);
  const Fields fields(json, name);
  const std::string schema = fields.text("schema").value_or("");
  if (schema.starts_with("accelbench.cost/")) {
    evidence.quotes.push_back(read_quote(fields, name));
  } else if (schema.starts_with("accelbench.") && !schema.starts_with("accelbench.result/")) {
    evidence.left_out.push_back(name);
    log_warning(concat("left out ", name, ": it is ", in_quotes(schema), ", not a run or a cost"));
  } else {
    evidence.runs.push_back(read_run(fields, name));
  }
}

std::string digest_of(const Run& run) {
  return run.file.origin == Origin::ours ? run.file.workload.at("digest").get<std::string>() : "";
}

/// Each run is held against the first of its workload, or else against the first of all.
std::vector<Judgement> judge(const Runs& learners, const CompareSettings& settings) {
  std::vector<Judgement> judgements;
  const auto add = [&](const Run* reference, const Run* candidate) {
    judgements.push_back(
        {reference, candidate, compare_convergence(reference->file, candidate->file, settings)});
  };
  for (const Runs& group : group_by(learners, digest_of)) {
    const Run* first = learners.front();
    const bool is_ours = group.front()->file.origin == Origin::ours;
    const bool stands_alone = is_ours && first->file.origin == Origin::ours && group.size() > 1;
    if (group.front() != first && !stands_alone) add(first, group.front());
    for (size_t i = 1; i < group.size(); ++i) add(is_ours ? group.front() : first, group[i]);
  }
  return judgements;
}

/// A NaN fails a run even with nothing to hold it against.
void judge_alone(Evidence& evidence, const Run* run) {
  Comparison alone{.kind = "convergence", .unit = run->file.log.unit};
  check_soundness({&run->file}, alone);
  if (alone.verdict() == Verdict::fail) {
    evidence.judgements.push_back({nullptr, run, alone});
  } else {
    evidence.unjudged = run;
  }
}

Runs current_runs(const Runs& timed) {
  if (timed.size() <= kMostRunsInFull) return timed;
  Runs current;
  for (const Runs& repeats : alike_but_for(timed, {})) current.push_back(newest(repeats));
  return current;
}

void name_runs(std::deque<Run>& runs, const Runs& among) {
  const std::vector<std::string> names = unique_names(among);
  std::map<const Run*, std::string> name_of_run;
  for (size_t i = 0; i < among.size(); ++i) name_of_run[among[i]] = names[i];
  for (Run& run : runs) {
    if (name_of_run.contains(&run)) run.name = name_of_run[&run];
  }
}

}  // namespace

Evidence::Evidence(const std::vector<std::string>& files, const std::string& column,
                   const CompareSettings& rules)
    : settings(rules) {
  std::set<std::filesystem::path> seen;
  for (const std::string& name : files) {
    std::error_code unresolved;
    const std::filesystem::path real = std::filesystem::canonical(name, unresolved);
    if (unresolved || seen.insert(real).second) read_into(*this, name, column);
  }
  if (runs.empty() && quotes.empty())
    throw BadInput("none of the files is a run, a training log or an output of cost");

  for (Run& run : runs) {
    run.setup = Setup(run.file);
    (run.file.kind == "convergence" ? learners : run.is_timed() ? timed : unfinished).push_back(&run);
  }
  current = current_runs(timed);
  for (const Runs* among : {&learners, &timed, &current, &unfinished}) name_runs(runs, *among);
  judgements = judge(learners, settings);
  if (!learners.empty() && std::ranges::count(judgements, learners.front(), &Judgement::reference) == 0)
    judge_alone(*this, learners.front());
  std::ranges::stable_sort(judgements, std::greater(),
                           [](const Judgement& judged) { return tone_of(judged.comparison); });
  for (const Judgement& judged : judgements) {
    if (judged.comparison.verdict() != Verdict::pass) continue;
    for (const Platform& platform : judged.comparison.platforms) add_platform(passed, platform);
  }
  for (const Quote& quote : quotes) {
    if (quote.convergence != "pass") continue;
    for (const Platform& platform : quote.checked) add_platform(passed, platform);
  }
}

bool Evidence::learning_fails() const {
  return (!judgements.empty() && judgements.front().comparison.verdict() == Verdict::fail) ||
         std::ranges::count(quotes, "fail", &Quote::convergence) > 0;
}

}  // namespace accelbench::report
