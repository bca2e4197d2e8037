// How accelbench ends. Errors are caught once, in main.
#pragma once

#include <stdexcept>
#include <string>

namespace accelbench {

inline constexpr int kExitOk = 0;
inline constexpr int kExitCheckFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitRunFailed = 3;
inline constexpr int kExitInconclusive = 4;
inline constexpr int kExitSignalBase = 128;

/// The user can mend it. The message names the file, field and value, and the remedy where there is one.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option that cannot be as it is. The command line adds its value, and the file that it came from.
class BadOption : public BadInput {
 public:
  BadOption(const char* option, const std::string& reason) : BadInput(reason), option_(option) {}

  /// Without its dashes.
  const char* option() const { return option_; }

 private:
  const char* option_;
};

/// The machine let the run down: memory, a disk, a device.
class RunFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace accelbench
