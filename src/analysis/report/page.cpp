#include "analysis/report/page.hpp"

#include <algorithm>

#include "analysis/report/findings.hpp"
#include "analysis/report/paths.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/report/wording.hpp"
#include "util/embedded.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

std::vector<std::string> general_caveats(const Evidence& evidence) {
  std::vector<std::string> caveats;
  if (!evidence.untimed.empty())
    caveats.push_back(counted(evidence.untimed.size(), "throughput run") + " gave no speed");
  std::vector<std::string> unjudged;
  unjudged.reserve(evidence.unjudged.size());
  for (const Run* run : evidence.unjudged) unjudged.push_back(run->file.log.name);
  if (!unjudged.empty() && !evidence.judgements.empty())
    caveats.push_back("not judged, for want of another run of the same workload or name: " + join(unjudged));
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
  std::string files =
      counted(evidence.runs.size() + evidence.quotes.size() + evidence.verdicts.size(), "file");
  if (starts.empty()) return files;
  const std::string first = time_text(std::ranges::min(starts), "%Y-%m-%d");
  const std::string last = time_text(std::ranges::max(starts), "%Y-%m-%d");
  return fmt::format("{} · measured {}{}", files, first, first == last ? "" : " to " + last);
}

/// Names that may have a slash, and are already as short as they can be or are the user's own words.
std::vector<std::string> chosen_names(const Evidence& evidence, const std::string& title) {
  std::vector<std::string> names = evidence.left_out;
  names.push_back(title);
  for (const Run& run : evidence.runs)
    names.insert(names.end(),
                 {run.file.log.name, run.setup.text(Facet::accelerator), run.setup.text(Facet::model)});
  for (const GivenVerdict& given : evidence.verdicts) names.push_back(given.file);
  for (const Quote& quote : evidence.quotes) {
    names.push_back(quote.file);
    for (const QuotedOffer& offer : quote.offers) names.push_back(offer.name);
  }
  return names;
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
  const Tone tone = evidence.withholds_advice() || found.learning ? evidence.learning : Tone::neutral;
  Json page{{"page_title", title},
            {"provenance", provenance(evidence)},
            {"verdict", verdict_sentence(evidence, found)},
            {"verdict_tone", name_of(tone)},
            {"tiles", std::move(tiles)},
            {"has_caveats", !caveats.empty()},
            {"caveats", caveats},
            {"sections", std::move(sections)},
            {"version", build_info().version}};
  shorten_paths(page, chosen_names(evidence, title));
  return page;
}

}  // namespace accelbench::report
