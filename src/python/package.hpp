// The embedded files of python/, laid out in a private folder for an interpreter to import.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace accelbench {

class PythonPackage {
 public:
  /// Throws RunFailed.
  PythonPackage();
  PythonPackage(const PythonPackage&) = delete;
  PythonPackage& operator=(const PythonPackage&) = delete;
  ~PythonPackage();

  /// Holds python/, and whatever else its owner puts there.
  const std::filesystem::path& folder() const { return folder_; }
  /// PYTHONPATH, with python/ before the user's own entries.
  std::string search_path() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace accelbench
