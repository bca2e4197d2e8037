// Where a command's findings go: a table on stdout, and documents in files or on stdout in its place.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace accelbench {

class Outputs {
 public:
  /// No output may be one of these files.
  explicit Outputs(std::vector<std::filesystem::path> inputs = {}) : inputs_(std::move(inputs)) {}

  /// Checks now that `path` can be written later. "-" is stdout, and an empty path is no output.
  void expect(const std::string& option, const std::filesystem::path& path, double bytes = 0);
  void expect_from(const Arguments& arguments, const std::string& option) {
    expect(option, arguments.text(option).value_or(""));
  }
  bool has(const std::string& option) const { return paths_.contains(option); }

  /// So that nothing earlier can pass for this run's, whatever becomes of it.
  void move_earlier_aside() const;

  /// Does nothing if that output was not asked for. If the write fails, the text goes to stderr instead.
  void write(const std::string& option, const std::string& text) const;
  /// On stdout, unless a document goes there.
  void print(const std::string& table) const;

 private:
  std::vector<std::filesystem::path> inputs_;
  std::multimap<std::string, std::filesystem::path> paths_;
  std::string option_on_stdout_;
};

Option output_option(const std::string& default_path = "");

}  // namespace accelbench
