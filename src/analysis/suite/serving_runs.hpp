// A serving entry's part in a suite: its server's port, its result and rows, and its sweep as one file.
#pragma once

#include "analysis/suite/run_cases.hpp"

namespace accelbench::suite {

/// A free port on loopback. While this lasts, the system hands it to nobody, but a server may still bind it.
class ReservedEndpoint {
 public:
  ReservedEndpoint();
  const Endpoint& get() const { return endpoint_; }

 private:
  Descriptor socket_;
  Endpoint endpoint_;
};

/// Turns the tool's output into the run's result file, and returns MAD's rows. Throws unless it measured what
/// was asked.
CsvTable serving_figures(const Runner& runner, const Case& run, std::string_view log,
                         const std::string& started_at);

/// Writes, for the last attempt's entry, the points of all its attempts that succeeded.
void write_sweep(const std::vector<Case>& cases, const std::vector<Attempt>& attempts,
                 const ResultsFolder& folder);

}  // namespace accelbench::suite
