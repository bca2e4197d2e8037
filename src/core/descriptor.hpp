// An open file or socket, closed at the end of its scope.
#pragma once

#include <unistd.h>

namespace accelbench {

class Descriptor {
 public:
  /// Takes -1 too, from a call that failed.
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace accelbench
