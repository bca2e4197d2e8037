// How accelbench ends. Errors are caught once, in main.
#pragma once

#include <stdexcept>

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

/// The machine let the run down: memory, a disk, a device.
class RunFailed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace accelbench
