// Many nodes' results, each held against the median and the majority of the others. docs/fleets.md has the
// rules.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench::fleet {

/// With fewer, there is no majority.
inline constexpr size_t kFewestNodes = 3;
/// Healthy nodes differ by a few percent for good, however steadily each runs.
inline constexpr double kUsualSlowdown = 0.05;

/// What is wrong with one file. Each text starts with its kind, such as "slow: ".
struct Standing {
  std::string file;
  std::vector<std::string> reasons;
  std::vector<std::string> doubts;  ///< what its file leaves open
};

/// One file, or a throughput and a convergence result from the same place.
struct Node {
  std::string label, host, gpu;  ///< any may be empty
  std::vector<Standing> files;
  std::optional<double> tokens_per_s, relative_speed;

  /// The label, or else the host, or else the file.
  std::string name() const;
  Outcome outcome() const;
  /// Such as "-1.2%", or nothing.
  std::string relative_speed_text() const;
  /// Its reasons, or else its doubts.
  std::string findings() const;
};

struct Fleet {
  std::vector<Node> nodes;          ///< by the names of their files
  std::string refusal;              ///< why the files are no fleet
  std::vector<std::string> doubts;  ///< about the fleet as a whole
  std::optional<double> median_tokens_per_s;
  std::optional<double>
      slowdown_limit;  ///< beyond which a node is slow: the setting, or the noise if that is more

  Verdict verdict() const;
  std::string summary() const;
};

/// The order of the runs does not matter.
Fleet judge(Runs runs, const CompareSettings& settings);

/// The same for two runs only if they come from one place: their label, or else their host and GPU.
std::string place_of(const recorded::Result& result);

std::string as_table(const Fleet& fleet);
Json as_json(const Fleet& fleet);
std::string as_markdown(const Fleet& fleet);
std::string as_junit(const Fleet& fleet);
/// From what as_json wrote. Throws BadInput.
Fleet read_fleet(const Fields& fields);

}  // namespace accelbench::fleet
