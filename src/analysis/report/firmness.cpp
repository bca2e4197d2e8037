// How far a recommendation can be relied on.
#include "analysis/cost/wording.hpp"
#include "analysis/report/decision.hpp"

namespace accelbench::report {
namespace {

constexpr double kFirmChange = 0.25;

/// A model's name, without its owner or folder.
std::string bare_model(const std::string& name) { return lowercase(name.substr(name.rfind('/') + 1)); }

/// A pass on any model vouches for the device, but less than one on the model that was priced.
std::string other_model_text(const Inputs& inputs) {
  const CostFile& report = inputs.costs.front();
  std::vector<std::string> tested = report.convergence.models;
  for (const RunComparison& pair : inputs.comparisons) {
    const std::string model = pair.candidate->result.workload.text("model.name");
    if (!model.empty()) tested.push_back(model);
  }
  const std::string priced = bare_model(report.job.model.substr(0, report.job.model.find(" (")));
  if (tested.empty() || priced.empty() || std::ranges::count(tested, priced, bare_model) > 0) return "";
  return fmt::format("Learning was tested on {}, not on the model that was priced.", tested.front());
}

/// What keeps a recommendation provisional, a sentence each.
std::vector<std::string> reservations(const Inputs& inputs) {
  const CostFile& report = inputs.costs.front();
  const cost::OfferCost& best = *report.ranking().front();
  const std::string untested = untested_learning(inputs);
  std::vector<std::string> found{untested.empty() ? other_model_text(inputs) : untested};
  if (const std::string later = cost::later_years_text(report); !later.empty())
    found.push_back(capitalised(later) + ".");
  if (!unmeasured_text(report).empty())
    found.emplace_back("It rests in part on figures that were not measured.");
  if (best.purchase_cost && !best.year)
    found.push_back(fmt::format(
        "It takes {} to buy, and other work must bear the hours that this job leaves.",
        round_dollar_text(*best.purchase_cost * static_cast<double>(best.billed_devices.value_or(1)))));
  std::erase(found, "");
  return found;
}

}  // namespace

std::string untested_learning(const Inputs& inputs) {
  if (!inputs.costs.front().job.tunes()) return "";
  if (inputs.convergence != Tone::good) return "Nothing here shows that the offers train the same model.";
  return unchecked_offers(inputs).empty() ? "" : "Learning was not tested on its hardware, in its precision.";
}

bool is_narrow(const cost::CostReport& report) {
  const std::vector<const cost::Sensitivity*> flips = flips_of(report);
  return !flips.empty() && std::abs(flips.front()->flips_at.value_or(0)) < cost::kSensitivityStep;
}

Fact firmness_fact(const Inputs& inputs) {
  const CostFile& report = inputs.costs.front();
  Fact fact{"How firm it is", "Provisional", reservations(inputs), Tone::caution};
  if (is_narrow(report)) {
    fact.figure = "Narrow";
    fact.lines.insert(fact.lines.begin(), "A small change in one input would reverse it.");
  }
  if (!fact.lines.empty()) return fact;
  const std::vector<const cost::Sensitivity*> flips = flips_of(report);
  // A report that names no runner-up among several offers sought no flip beyond a step.
  const bool was_searched = !report.runner_up.empty() || report.offers.size() == 1;
  const bool is_firm = flips.empty() ? was_searched : std::abs(*flips.front()->flips_at) >= kFirmChange;
  fact.figure = is_firm ? "Firm" : "Fairly firm";
  fact.tone = Tone::good;
  fact.lines.emplace_back(report.offers.size() > 1
                              ? "The speeds were measured, and the lead is larger than their noise."
                              : "Its speed and latency were measured.");
  if (report.job.tunes()) fact.lines.emplace_back("It passed the test of learning.");
  return fact;
}

std::vector<Platform> unchecked_offers(const Inputs& inputs) {
  if (inputs.costs.empty() || inputs.convergence != Tone::good) return {};
  std::vector<Platform> unchecked = inputs.costs.front().convergence.unchecked;
  std::erase_if(unchecked, [&](const Platform& platform) { return platform.is_among(inputs.passed); });
  return unchecked;
}

std::string unmeasured_text(const cost::CostReport& report) {
  std::vector<std::string> parts = report.qualifications;
  const auto is_measured = [](const cost::OfferCost& offer) {
    return offer.rate.source == cost::RateSource::measured;
  };
  if (parts.empty() && !std::ranges::all_of(report.offers, is_measured))
    parts.emplace_back("at speeds that were not measured");
  if (parts.empty()) return "";
  return fmt::format("The costs are estimates, {}.",
                     replaced(replaced(join(parts), "MFU", "share of peak speed"), "keys", "inputs"));
}

}  // namespace accelbench::report
