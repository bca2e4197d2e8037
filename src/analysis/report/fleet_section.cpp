// Which nodes of a fleet stand out.
#include "analysis/report/sections.hpp"

namespace accelbench::report {
namespace {

Grid nodes_grid(const fleet::Fleet& found) {
  std::vector<fleet::Node> nodes = found.nodes;
  std::ranges::stable_sort(nodes, std::greater(), &fleet::Node::outcome);
  Grid grid{{{"Node"},
             text_column("Outcome"),
             {"Tokens/s per accelerator"},
             {"Against the median"},
             text_column("Findings")}};
  for (const fleet::Node& node : nodes) {
    std::vector<std::string> files;
    files.reserve(node.files.size());
    for (const fleet::Standing& file : node.files) files.push_back(file.file == node.name() ? "" : file.file);
    const Outcome outcome = node.outcome();
    grid.rows.push_back({{node.name(), join_filled(files)},
                         outcome == Outcome::pass   ? Cell{"pass", "", Tone::good}
                         : outcome == Outcome::fail ? Cell{"stands out", "", Tone::bad}
                                                    : Cell{"unsettled", "", Tone::caution},
                         {if_known(node.tokens_per_s, human_rate)},
                         {node.relative_speed_text()},
                         {node.findings()}});
  }
  return grid;
}

}  // namespace

std::optional<Finding> fleet_finding(const Inputs& inputs) {
  if (inputs.fleets.empty()) return std::nullopt;
  const fleet::Fleet& worst = *std::ranges::max_element(
      inputs.fleets, {}, [](const FleetFile& found) { return tone_of(found.verdict()); });
  const auto passed = std::ranges::count(worst.nodes, Outcome::pass, &fleet::Node::outcome);
  std::string detail = "Each node was compared with the median and the majority.";
  if (worst.median_tokens_per_s)
    detail +=
        fmt::format(" The median is {} tokens/s per accelerator.", human_rate(*worst.median_tokens_per_s));
  return Finding{.tone = tone_of(worst.verdict()),
                 .figure = fmt::format("{} of {} pass", grouped(passed), grouped(std::ssize(worst.nodes))),
                 .detail = detail,
                 .claim = worst.summary(),
                 .caveats = worst.doubts};
}

bool is_about_a_fleet(const Inputs& inputs) {
  return !inputs.fleets.empty() && inputs.costs.empty() && inputs.scores.empty() && inputs.servings.empty() &&
         inputs.score_verdicts.empty() && (inputs.runs.empty() || inputs.fleets.back().name.empty());
}

void fill_fleet(Section& section, const Inputs& inputs) {
  for (const FleetFile& found : inputs.fleets) {
    if (inputs.fleets.size() > 1 && !found.name.empty()) section.heading(found.name);
    section.callout(tone_of(found.verdict()), verdict_word(found.verdict()),
                    capitalised(found.summary()) + ".");
    if (found.slowdown_limit)
      section.remark(fmt::format("A node is slow if it is over {} below the median.",
                                 share_text(*found.slowdown_limit)));
    section.table(nodes_grid(found));
  }
}

}  // namespace accelbench::report
