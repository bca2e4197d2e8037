// The first screen of the page.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

std::vector<std::string> general_caveats(const Inputs& inputs) {
  std::vector<std::string> caveats;
  if (!inputs.untimed.empty())
    caveats.push_back(counted(inputs.untimed.size(), "throughput run") + " gave no speed");
  std::vector<std::string> unpaired;
  unpaired.reserve(inputs.unpaired.size());
  for (const Run* run : inputs.unpaired) unpaired.push_back(run->log.name);
  if (!unpaired.empty() && !inputs.comparisons.empty())
    caveats.push_back("not compared, because no other run has the same workload or name: " + join(unpaired));
  if (inputs.could_pair_otherwise)
    caveats.emplace_back(
        "the names could be paired in another way, so the first files were taken as the references");
  const auto warned =
      std::ranges::count_if(inputs.runs, [](const Run& run) { return !run.result.warnings.empty(); });
  if (warned > 0) caveats.push_back(counted(warned, "run") + " gave warnings, listed at the end of the page");
  if (!inputs.left_out.empty())
    caveats.push_back("left out, because they are not runs, cost reports or verdicts: " +
                      join(inputs.left_out));
  return caveats;
}

}  // namespace

Json opening(const Inputs& inputs) {
  const Findings found{convergence_finding(inputs), scores_finding(inputs), speed_finding(inputs),
                       cost_finding(inputs), fleet_finding(inputs)};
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
  add_tile(found.fleet, "Fleet", "fleet");
  if (!is_about_a_fleet(inputs)) {
    add_tile(found.convergence, "Convergence", "learning");
    add_tile(found.scores, "Task scores", "scores");
    add_tile(found.speed, "Speed", inputs.current.empty() ? "learning" : "throughput");
    add_tile(found.cost, "Cost", "cost");
  }
  add_caveats("Files", general_caveats(inputs));

  Tone tone = inputs.withholds_advice() || found.convergence ? inputs.learning() : inputs.quality;
  if (found.fleet) tone = std::max(tone, found.fleet->tone);
  return {{"verdict", verdict_sentence(inputs, found)},
          {"verdict_tone", name_of(tone)},
          {"tiles", std::move(tiles)},
          {"has_caveats", !caveats.empty()},
          {"caveats", caveats}};
}

}  // namespace accelbench::report
