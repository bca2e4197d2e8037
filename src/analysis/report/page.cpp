#include "analysis/report/page.hpp"

#include <set>

#include "analysis/report/plain_words.hpp"
#include "analysis/report/privacy.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/report/warnings.hpp"
#include "util/embedded.hpp"
#include "util/mustache.hpp"

namespace accelbench::report {
namespace {

struct SectionKind {
  const char* id;
  const char* title;
  FillSection* fill;
};

/// As a buyer reads, and then the engineers' details.
constexpr SectionKind kSections[] = {{"cost", "Cost", fill_cost},
                                     {"throughput", "Training speed", fill_throughput},
                                     {"learning", "Learning", fill_convergence},
                                     {"scores", "Quality", fill_scores},
                                     {"serving", "Serving", fill_serving},
                                     {"audits", "Audits", fill_audits},
                                     {"plans", "Plans", fill_plans},
                                     {"fleet", "Fleet", fill_fleet},
                                     {"suite", "Suite", fill_suite},
                                     {"step", "Step time", fill_step},
                                     {"memory", "Memory", fill_memory},
                                     {"power", "Power", fill_power},
                                     {"scaling", "Scaling", fill_scaling},
                                     {"sweeps", "Sweeps", fill_sweeps},
                                     {"trends", "Trends", fill_trends},
                                     {"environments", "Environments", fill_environments},
                                     {"warnings", "Warnings", fill_warnings},
                                     {"files", "Files", fill_files}};

std::string provenance(const Inputs& inputs) {
  std::vector<int64_t> starts;
  for (const Run& run : inputs.runs) {
    if (run.started_s) starts.push_back(*run.started_s);
  }
  std::string files = counted(files_grid(inputs).rows.size(), "file");
  if (starts.empty()) return files;
  const std::string first = time_text(std::ranges::min(starts), "%Y-%m-%d");
  const std::string last = time_text(std::ranges::max(starts), "%Y-%m-%d");
  return fmt::format("{} · measured {}{}", files, first, first == last ? "" : " to " + last);
}

/// Names that may have a slash or look like a key, and are already as short as they can be or are the user's
/// own words.
std::vector<std::string> chosen_names(const Inputs& inputs, const std::string& title) {
  std::vector<std::string> names = inputs.left_out;
  names.push_back(title);
  for (const Run& run : inputs.runs)
    names.insert(names.end(),
                 {run.log.name, run.name, run.result.label, run.configuration.text(Field::accelerator),
                  run.configuration.text(Field::model)});
  for (const VerdictFile& given : inputs.verdicts) names.push_back(given.name);
  for (const VerdictFile& given : inputs.score_verdicts) names.push_back(given.name);
  for (const scoring::ScoreFile& file : inputs.scores) {
    names.insert(names.end(), {file.name, file.label});
    for (const scoring::Score& score : file.scores) names.push_back(score.name);
  }
  for (const serving::Results& results : inputs.servings)
    names.insert(names.end(), {results.name, serving_name(results)});
  for (const FleetFile& found : inputs.fleets) {
    names.push_back(found.name);
    for (const fleet::Node& node : found.nodes) {
      names.push_back(node.label);
      for (const fleet::Standing& file : node.files) names.push_back(file.file);
    }
  }
  for (const PlanFile& plan : inputs.plans) names.push_back(plan.name);
  for (const SuiteFile& file : inputs.suites) {
    names.push_back(file.name);
    std::set<std::string> cells;
    for (const SuiteRun& run : file.runs) {
      for (const suite::Row& row : run.rows)
        cells.insert({suite::cell(row, "model"), suite::cell(row, "metric")});
    }
    names.insert(names.end(), cells.begin(), cells.end());
  }
  for (const CostFile& report : inputs.costs) {
    names.push_back(report.name);
    for (const cost::OfferCost& offer : report.offers) names.push_back(offer.name);
    for (const cost::ExcludedOffer& offer : report.excluded) names.push_back(offer.name);
  }
  return names;
}

}  // namespace

Json page_content(const Inputs& inputs, const std::string& title) {
  Json sections = Json::array();
  std::vector<SectionKind> kinds(std::begin(kSections), std::end(kSections));
  std::ranges::stable_partition(kinds, [&](const SectionKind& kind) {
    return (kind.fill == fill_fleet && is_about_a_fleet(inputs)) ||
           (kind.fill == fill_suite && is_about_a_suite(inputs));
  });
  for (const auto& [id, heading, fill] : kinds) {
    Section section;
    fill(section, inputs);
    if (!section.empty()) sections.push_back({{"id", id}, {"title", heading}, {"blocks", section.blocks()}});
  }
  Json page{{"page_title", title},
            {"provenance", provenance(inputs)},
            {"sections", std::move(sections)},
            {"version", build_info().version}};
  page.update(opening(inputs));
  const std::vector<std::string> names = chosen_names(inputs, title);
  shorten_paths(page, names);
  put_in_plain_words(page, names);
  merge_warnings(page, names);
  page["note"] = inputs.note;  // whole, whatever paths it has
  return page;
}

std::string render_html(const Json& page) {
  return render_template("src/analysis/report/templates/page.html", page);
}

std::string render_markdown(const Json& page) {
  return render_template("src/analysis/report/templates/page.md", page, markdown_text);
}

}  // namespace accelbench::report
