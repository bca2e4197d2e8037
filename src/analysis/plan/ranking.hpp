// The layouts that a search found on each kind and number of devices, as one table.
#pragma once

#include "analysis/plan/plan.hpp"
#include "analysis/plan/search.hpp"

namespace accelbench {

class Ranking {
 public:
  Ranking(PlannedJob asked, const HeldChoices& held, const std::vector<Cluster>& clusters);

  /// A plan whose own keys are those of the fastest row, with every row under `candidates` and
  /// `alternatives`.
  Json json() const;
  std::string text() const;

  /// The rows of both kinds, as advice beside a plan that does not fit.
  Json advice_json() const;
  std::string advice_text() const;

 private:
  struct Row {
    PlannedJob planned;
    Json plan;
    double tokens_per_s;
  };
  using Rows = std::vector<Row>;

  Row row_of(const PlannedJob& planned, const Cluster& cluster) const;
  std::string rows_text() const;

  PlannedJob asked_;
  HeldChoices held_;
  Rows candidates_;    ///< the job as it was asked for
  Rows alternatives_;  ///< lighter kinds of fine-tuning, where that does not fit
  std::vector<std::string> too_small_;
  std::vector<std::string> warnings_;
  Json unfitting_;  ///< the plan on the first cluster, if there is no candidate
};

}  // namespace accelbench
