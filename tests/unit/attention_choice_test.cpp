// Choosing attention with injected timers. tests/gpu_host does so on several ranks.
#include "bench/attention_choice.hpp"

#include <gmock/gmock.h>

namespace accelbench {
namespace {

using testing::ElementsAre;

const std::vector<AttentionVariant> kVariants{{AttentionKernel::cudnn, false},
                                              {AttentionKernel::flash, false},
                                              {AttentionKernel::cudnn, true},
                                              {AttentionKernel::flash, true}};

/// A negative time is a failure, and a time of 0 a wrong result.
struct Timer {
  double operator()(const AttentionVariant& variant) const {
    const auto index = std::ranges::find(kVariants, variant) - kVariants.begin();
    calls.push_back(index);
    if (seconds[index] < 0) throw RunFailed("no plan");
    if (seconds[index] == 0) throw WrongResults("far off");
    return seconds[index];
  }

  std::array<double, 4> seconds;
  std::vector<int64_t>& calls;
};

TEST(AttentionChooser, LeavesTheDefaultOnlyForAGainOverThreePercent) {
  Ranks alone;
  AttentionChooser chooser(alone);
  std::vector<int64_t> calls;
  EXPECT_EQ(chooser.fastest(kVariants, Timer{{1.02, 1, 2, 2}, calls}), kVariants[0]);
  EXPECT_EQ(chooser.fastest(kVariants, Timer{{1.04, 1, 2, 2}, calls}), kVariants[1]);
  EXPECT_EQ(chooser.fastest(kVariants, Timer{{3, 2, 2, 1}, calls}), kVariants[3]);
  EXPECT_TRUE(chooser.failures().empty());
}

TEST(AttentionChooser, NeverCallsOrChoosesABackEndThatHasFailed) {
  Ranks alone;
  AttentionChooser chooser(alone);
  std::vector<int64_t> calls;
  EXPECT_EQ(chooser.fastest(kVariants, Timer{{1, 5, -1, 5}, calls}), kVariants[1]);
  EXPECT_THAT(chooser.failures(), ElementsAre("cudnn attention failed: no plan"));
  calls.clear();
  EXPECT_EQ(chooser.fastest(kVariants, Timer{{1, -1, 1, 1}, calls}), std::nullopt);
  EXPECT_THAT(calls, ElementsAre(1));
  EXPECT_EQ(chooser.failures().size(), 2U);
}

TEST(AttentionChooser, AWrongResultRulesOutOnlyThatLayout) {
  Ranks alone;
  AttentionChooser chooser(alone);
  std::vector<int64_t> calls;
  EXPECT_EQ(chooser.fastest(kVariants, Timer{{0, 5, 2, 5}, calls}), kVariants[2]);
  EXPECT_THAT(chooser.failures(),
              ElementsAre("cudnn attention with grouped K/V heads gives WRONG RESULTS: far off"));
}

}  // namespace
}  // namespace accelbench
