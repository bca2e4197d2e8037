// Makes a test Kernels.CASE/BACKEND of each case, for each of the program's back ends.
#include <gtest/gtest.h>

#include "tests/kernels/cases.hpp"

namespace accelbench::kernels::testing {
namespace {

class CaseTest final : public ::testing::Test {
 public:
  CaseTest(const Backend& backend, Case tested) : backend_(backend), case_(std::move(tested)) {}

  void TestBody() override {
    if (backend_.kernels == nullptr) GTEST_SKIP() << "this CPU cannot run " << backend_.name;
    for (size_t i = 0; i < case_.sweeps.size(); ++i) {
      SCOPED_TRACE(::testing::Message() << "sweep " << i);
      sweep(backend_, case_.sweeps[i].shapes, case_.sweeps[i].check);
    }
  }

 private:
  const Backend& backend_;
  Case case_;
};

}  // namespace
}  // namespace accelbench::kernels::testing

int main(int argc, char** argv) {
  using namespace accelbench::kernels::testing;
  ::testing::InitGoogleTest(&argc, argv);
  for (const Backend& backend : backends()) {
    for (const Case& tested : cases_of(backend)) {
      ::testing::RegisterTest(
          "Kernels", (tested.name + "/" + backend.name).c_str(), nullptr, nullptr, __FILE__, __LINE__,
          [&backend, tested]() -> ::testing::Test* { return new CaseTest(backend, tested); });
    }
  }
  return RUN_ALL_TESTS();
}
