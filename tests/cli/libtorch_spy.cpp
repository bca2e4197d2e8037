// Preloaded into accelbench, it reports on stderr the calls into LibTorch that leave no trace in a CPU's
// numbers. The functions go by their mangled names, which spares LibTorch's headers.
#include <dlfcn.h>

#include <cstdio>

/// Returned as an intrusive_ptr is: one pointer, in memory that the caller provides.
struct Work {
  void* pointer;
  ~Work() {}  // NOLINT: the destructor must not be trivial
};

namespace {

template <typename Result, typename... Arguments>
Result report_and_call(const char* report, const char* symbol, Arguments... arguments) {
  std::fprintf(stderr, "LibTorch: %s\n", report);
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

void _ZN2at7Context26setDeterministicAlgorithmsEbb(void* context, bool is_on, bool only_warns) {
  report_and_call<void>(is_on && !only_warns ? "deterministic algorithms" : "any algorithms", __func__,
                        context, is_on, only_warns);
}

Work _ZN4c10d16ProcessGroupGloo15_allgather_baseERN2at6TensorES3_RKNS_16AllgatherOptionsE(void* group,
                                                                                          void* output,
                                                                                          void* input,
                                                                                          void* options) {
  return report_and_call<Work>("all-gather", __func__, group, output, input, options);
}

Work _ZN4c10d16ProcessGroupGloo20_reduce_scatter_baseERN2at6TensorES3_RKNS_20ReduceScatterOptionsE(
    void* group, void* output, void* input, void* options) {
  return report_and_call<Work>("reduce-scatter", __func__, group, output, input, options);
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
