// libFuzzer's entry points, for the target that ACCELBENCH_FUZZ_TARGET names.
#include <algorithm>
#include <cstdlib>

#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/mutation.hpp"

namespace {

const accelbench::fuzz::Target& chosen_target() {
  const char* name = std::getenv("ACCELBENCH_FUZZ_TARGET");
  for (const accelbench::fuzz::Target& target : accelbench::fuzz::kTargets) {
    if (name != nullptr && std::string_view(name) == target.name) return target;
  }
  throw std::invalid_argument("ACCELBENCH_FUZZ_TARGET must name a folder of tests/fuzz/seeds");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::mt19937 random(seed);
  if (size == 0 || random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string text(data, data + size);
  accelbench::fuzz::mutate(text, random);
  return std::copy_n(text.begin(), std::min(text.size(), max_size), data) - data;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target().accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
