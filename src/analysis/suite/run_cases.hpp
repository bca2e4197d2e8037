// A whole suite: each case run or recalled, judged and recorded, and what that found.
#pragma once

#include "analysis/suite/attempt.hpp"
#include "util/json.hpp"

namespace accelbench::suite {

inline constexpr std::string_view kSuiteSchema = "accelbench.suite/1";

struct Summary {
  std::vector<Attempt> attempts;
  size_t selected = 0;
  int stop_signal = 0;
  bool has_lost_folder = false;  ///< it stopped because its rows could not be saved

  int exit_code() const;
  std::string table() const;
  Json json(const ResultsFolder& folder) const;
};

Summary run_cases(const std::vector<Case>& cases, const Runner& runner, const InputFinder& inputs,
                  const std::optional<Baseline>& baseline, bool resumes);

}  // namespace accelbench::suite
