// Every fuzz target on its seeds, and on seeded mutations of them.
#include <gtest/gtest.h>

#include <set>

#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/mutation.hpp"
#include "util/input_file.hpp"

namespace accelbench::fuzz {
namespace {

std::set<std::filesystem::path> seeds_of(const Target& target) {
  const std::filesystem::directory_iterator files(std::filesystem::path(ACCELBENCH_FUZZ_SEEDS) / target.name);
  return {begin(files), end(files)};
}

class Seeds : public testing::TestWithParam<size_t> {
 protected:
  const Target& target_ = kTargets.at(GetParam());
};

TEST_P(Seeds, AreAcceptedUnlessNamedAsRefused) {
  for (const std::filesystem::path& path : seeds_of(target_)) {
    SCOPED_TRACE(path.string());
    const InputFile seed(path);
    if (path.filename().string().starts_with("refused-")) {
      EXPECT_FALSE(target_.accepts(seed.bytes()));
    } else {
      EXPECT_NO_THROW(target_.read(seed.bytes()));
    }
  }
}

TEST_P(Seeds, MutateIntoInputsThatAreReadOrRefused) {
  constexpr int kMutationsOfEach = 60;
  std::set<bool> outcomes;
  for (const std::filesystem::path& path : seeds_of(target_)) {
    std::mt19937 random(1);
    for (int i = 0; i < kMutationsOfEach; ++i) {
      std::string input(InputFile(path).bytes());
      for (int change = 0; change <= i % 3; ++change) mutate(input, random);
      ASSERT_NO_THROW(outcomes.insert(target_.accepts(input))) << "from " << path << ":\n" << input;
    }
  }
  EXPECT_EQ(outcomes.size(), 2) << "some mutations must be accepted, and some refused";
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Seeds, testing::Range(size_t{0}, kTargets.size()),
                         [](const auto& chosen) { return kTargets.at(chosen.param).name; });

}  // namespace
}  // namespace accelbench::fuzz
