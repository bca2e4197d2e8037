// How long this process's threads were ready to run while other work held the cores.
#pragma once

#include <optional>

namespace accelbench {

class CpuWaitMeter {
 public:
  void set_running(bool is_running);
  /// Summed over the threads, for each second that the meter ran. Nothing if Linux does not count it.
  std::optional<double> share() const;

 private:
  double waited_s_ = 0;
  double elapsed_s_ = 0;
  bool is_counted_ = false;
};

}  // namespace accelbench
