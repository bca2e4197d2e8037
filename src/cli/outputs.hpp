// Where a command's findings go: a table on stdout, and documents in files or on stdout in its place.
#pragma once

#include <map>

#include "cli/options.hpp"

namespace accelbench {

class Outputs {
 public:
  /// Expects the outputs that the options name. None may be one of their input files, or of `other_inputs`.
  explicit Outputs(const Options& options, std::vector<std::filesystem::path> other_inputs = {});

  /// Checks now that `path` can be written later. "-" is stdout, and an empty path is no output.
  void expect(const std::string& option, const std::filesystem::path& path, double bytes = 0);
  bool has(const std::string& option) const { return paths_.contains(option); }

  /// So that nothing earlier can pass for this run's, whatever becomes of it.
  void move_earlier_aside() const;

  /// Does nothing if that output was not asked for. If the write fails, the text goes to stderr instead,
  /// and the other outputs still get their turn.
  void write(const std::string& option, const std::string& text);
  /// Prints the table on stdout, unless a document goes there. Then throws RunFailed if any output failed.
  void finish(const std::string& table);

 private:
  std::vector<std::filesystem::path> inputs_;
  std::multimap<std::string, std::filesystem::path> paths_;
  std::string option_on_stdout_;
  std::vector<std::string> failures_;
};

/// For a command whose only output is text on stdout. Returns its exit code.
int print_text(const std::string& text);

}  // namespace accelbench
