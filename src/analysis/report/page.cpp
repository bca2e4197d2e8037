#include "analysis/report/page.hpp"

#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "core/embedded.hpp"
#include "core/text.hpp"

namespace accelbench::report {
namespace {

struct Findings {
  std::optional<Finding> learning;
  std::optional<Finding> speed;
  std::optional<Finding> cost;
};

std::string clause_of(const Finding& finding) { return concat(finding.subject, " ", finding.claim); }

/// What stands for a comparison of learning where the page has none.
std::string untested_clause(const Evidence& evidence) {
  if (evidence.learning_fails()) return "the convergence check behind the cost failed";
  const std::string given = evidence.quotes.empty() ? "" : evidence.quotes.front().convergence;
  if (given == "pass") return "the convergence check behind the cost passed";
  if (given == "inconclusive") return "the convergence check behind the cost was inconclusive";
  return evidence.unjudged ? "learning was not compared, for want of a second run"
                           : "learning was not tested";
}

/// Where the cheapest offers would train, if a pass elsewhere could seem to vouch for them.
std::vector<Platform> unchecked_offers(const Evidence& evidence) {
  if (evidence.quotes.empty() || evidence.learning_fails()) return {};
  const Quote& quote = evidence.quotes.front();
  if (evidence.passed.empty() && quote.convergence != "pass") return {};
  std::vector<Platform> unchecked = quote.unchecked;
  std::erase_if(unchecked, [&](const Platform& platform) { return platform.is_among(evidence.passed); });
  return unchecked;
}

std::string verdict_sentence(const Evidence& evidence, const Findings& found) {
  const auto& [learning, speed, cost] = found;
  std::vector<std::string> clauses;
  if (learning) clauses.push_back(clause_of(*learning));
  // The speed of a run that learns something else is no reason to buy.
  if (speed && !evidence.learning_fails()) {
    if (learning && learning->tone == Tone::good && learning->subject == speed->subject &&
        learning->reference == speed->reference) {
      clauses.back() += " and " + speed->short_claim;
    } else {
      clauses.push_back(clause_of(*speed));
    }
  }
  if (!speed && !evidence.unfinished.empty()) clauses.emplace_back("no throughput run finished");
  if (cost) clauses.push_back(clause_of(*cost));
  if (const std::vector<Platform> unchecked = unchecked_offers(evidence); !unchecked.empty()) {
    clauses.push_back(unchecked_text(unchecked));
  } else if (!learning) {
    clauses.push_back(untested_clause(evidence));
  }
  // A run's name keeps its own spelling.
  const std::string sentence = join(clauses, "; ") + ".";
  return learning || (speed && !evidence.learning_fails()) ? sentence : capitalised(sentence);
}

std::vector<std::string> general_caveats(const Evidence& evidence) {
  std::vector<std::string> caveats;
  if (!evidence.unfinished.empty())
    caveats.push_back(counted(evidence.unfinished.size(), "throughput run") + " gave no speed");
  if (evidence.unjudged && !evidence.judgements.empty())
    caveats.push_back(evidence.unjudged->file.log.name + " was not judged: no other run has its workload");
  const auto warned =
      std::ranges::count_if(evidence.runs, [](const Run& run) { return !run.warnings.empty(); });
  if (warned > 0) caveats.push_back(counted(warned, "run") + " gave warnings, listed at the end of the page");
  if (!evidence.left_out.empty())
    caveats.push_back("left out, as neither runs nor costs: " + join(evidence.left_out));
  return caveats;
}

std::string provenance(const Evidence& evidence) {
  std::vector<int64_t> starts;
  for (const Run& run : evidence.runs) {
    if (run.started_s) starts.push_back(*run.started_s);
  }
  std::string files = counted(evidence.runs.size() + evidence.quotes.size(), "file");
  if (starts.empty()) return files;
  const std::string first = time_text(std::ranges::min(starts), "%Y-%m-%d");
  const std::string last = time_text(std::ranges::max(starts), "%Y-%m-%d");
  return concat(files, " · measured ", first, first == last ? "" : " to " + last);
}

}  // namespace

Json page_content(const Evidence& evidence, const std::string& title) {
  const Findings found{learning_finding(evidence), speed_finding(evidence), cost_finding(evidence)};
  Json tiles = Json::array();
  Json caveats = Json::array();
  const auto add_caveats = [&](const char* topic, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) caveats.push_back({{"topic", topic}, {"text", text}});
  };
  const auto add_tile = [&](const std::optional<Finding>& finding, const char* topic, const char* section) {
    if (!finding) return;
    tiles.push_back({{"topic", topic},
                     {"section", section},
                     {"tone", name_of(finding->tone)},
                     {"figure", finding->figure},
                     {"detail", finding->detail}});
    add_caveats(topic, finding->caveats);
  };
  add_tile(found.learning, "Learning", "learning");
  add_tile(found.speed, "Speed", "throughput");
  add_tile(found.cost, "Cost", "cost");
  add_caveats("Files", general_caveats(evidence));

  Json sections = Json::array();
  for (const auto make :
       {throughput_section, learning_section, step_section, memory_section, power_section, scaling_section,
        sweeps_section, cost_section, trends_section, environments_section, files_section}) {
    if (const Section section = make(evidence); !section.empty()) sections.push_back(section.json());
  }
  const Tone tone = evidence.learning_fails() ? Tone::bad
                    : found.learning          ? found.learning->tone
                                              : Tone::neutral;
  return {{"page_title", title},
          {"provenance", provenance(evidence)},
          {"verdict", verdict_sentence(evidence, found)},
          {"verdict_tone", name_of(tone)},
          {"tiles", std::move(tiles)},
          {"has_caveats", !caveats.empty()},
          {"caveats", caveats},
          {"sections", std::move(sections)},
          {"version", build_info().version}};
}

}  // namespace accelbench::report
