// Every instruction set that was built. A rerun has more threads, which must not change a bit.
#include <sstream>

#include "kernels/cpu/cpu_kernels.hpp"
#include "tests/kernels/backend.hpp"

namespace accelbench::kernels::simulated_amx {
extern const CpuKernelSet kSet;
}

namespace accelbench::kernels::testing {
namespace {

const KernelSet* find_runnable(const std::string& name) {
  for (const CpuKernelSet* set : runnable_cpu_kernels()) {
    if (set->name == name) return set;
  }
  return nullptr;
}

std::vector<Backend> list_instruction_sets() {
  std::vector<Backend> list;
  std::istringstream names(ACCELBENCH_BUILT_ISAS);
  for (std::string name; names >> name;) {
    list.push_back(host_backend(name, find_runnable(name)));
  }
#if defined(__x86_64__)
  list.push_back(host_backend("simulated_amx",
                              find_runnable("avx512_bf16") != nullptr ? &simulated_amx::kSet : nullptr));
#endif
  for (Backend& backend : list) backend.prepare = [](bool rerun) { set_cpu_threads(rerun ? 3 : 1); };
  return list;
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> list = list_instruction_sets();
  return list;
}

}  // namespace accelbench::kernels::testing
