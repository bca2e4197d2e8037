// Content digests (XXH3, 64 bits). Result files hold them, so they must never change.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace accelbench {

uint64_t hash_text(std::string_view text);

template <typename T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

class Digest {
 public:
  Digest();
  ~Digest();

  Digest& add(std::string_view bytes);
  std::string hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace accelbench
