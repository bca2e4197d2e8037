// Makes a test Kernels.NAME/BACKEND of each KernelTest, for each of the program's back ends.
#include <gtest/gtest.h>

#include "tests/kernels/kernel_test.hpp"

namespace accelbench::kernels::testing {
namespace {

class BackendTest final : public ::testing::Test {
 public:
  BackendTest(const Backend& backend, KernelTest tested) : backend_(backend), tested_(std::move(tested)) {}

  void TestBody() override {
    if (backend_.kernels == nullptr) GTEST_SKIP() << "this CPU cannot run " << backend_.name;
    for (size_t i = 0; i < tested_.sweeps.size(); ++i) {
      SCOPED_TRACE(::testing::Message() << "sweep " << i);
      sweep(backend_, tested_.sweeps[i].shapes, tested_.sweeps[i].check);
    }
  }

 private:
  const Backend& backend_;
  KernelTest tested_;
};

std::vector<KernelTest>& registered_tests() {
  static std::vector<KernelTest> tests;
  return tests;
}

}  // namespace

KernelTests::KernelTests(std::initializer_list<KernelTest> tests) {
  registered_tests().insert(registered_tests().end(), tests);
}

Shapes edges_and(int64_t tokens, const Shapes& more) {
  Shapes shapes{{tokens, 1, 64}};
  for (const int64_t width :
       {1, 2, 7, 8, 31, 32, 33, 63, 65, 127, 128, 129, 255, 256, 257, 520, 1023, 1025}) {
    shapes.push_back({tokens, 1, width});
  }
  shapes.insert(shapes.end(), more.begin(), more.end());
  return shapes;
}

}  // namespace accelbench::kernels::testing

int main(int argc, char** argv) {
  using namespace accelbench::kernels::testing;
  ::testing::InitGoogleTest(&argc, argv);
  for (const Backend& backend : backends()) {
    for (const KernelTest& tested : registered_tests()) {
      ::testing::RegisterTest(
          "Kernels", (tested.name + "/" + backend.name).c_str(), nullptr, nullptr, __FILE__, __LINE__,
          [&backend, tested]() -> ::testing::Test* { return new BackendTest(backend, tested); });
    }
  }
  return RUN_ALL_TESTS();
}
