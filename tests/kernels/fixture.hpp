// A GoogleTest fixture that runs once for each of the program's back ends.
#pragma once

#include <gtest/gtest.h>

#include "tests/kernels/checks.hpp"

namespace accelbench::kernels::testing {

class BackendTest : public ::testing::TestWithParam<std::string> {
 public:
  static auto backend_names() {
    std::vector<std::string> names;
    for (const Backend& backend : backends()) names.push_back(backend.name);
    return ::testing::ValuesIn(names);
  }
  static std::string suffix(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

 protected:
  void SetUp() override {
    if (backend().kernels == nullptr) GTEST_SKIP() << "this CPU cannot run " << GetParam();
  }

  static const Backend& backend() { return *std::ranges::find(backends(), GetParam(), &Backend::name); }
  static void run(const std::vector<RowShape>& shapes, const Check& check) {
    sweep(backend(), shapes, check);
  }
};

}  // namespace accelbench::kernels::testing
