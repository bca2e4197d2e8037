// Reading launchers' variables, and judging ranks against each other.
#include <gmock/gmock.h>

#include <map>

#include "accelbench/error.hpp"
#include "bench/ranks/agreement.hpp"
#include "bench/ranks/parity.hpp"
#include "bench/ranks/rank_times.hpp"
#include "util/launch.hpp"

namespace accelbench {
namespace {

using Variables = std::map<std::string, std::string>;

Launch launch_with(Variables variables, const Variables& more = {}) {
  variables.insert(more.begin(), more.end());
  return read_launch([&](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
}

const Variables kMaster{{"MASTER_ADDR", "node0"}, {"MASTER_PORT", "29500"}};
const Variables kSlurmStep{{"SLURM_PROCID", "25"},
                           {"SLURM_STEP_NUM_TASKS", "28"},
                           {"SLURM_LOCALID", "1"},
                           {"SLURM_NODEID", "3"},
                           {"SLURM_STEP_TASKS_PER_NODE", "8(x3),4"}};

TEST(Launch, ReadsSlurmsListOfTasks) {
  const Launch launch = launch_with(kSlurmStep, kMaster);
  EXPECT_THAT((std::array{launch.rank, launch.ranks, launch.local_rank, launch.local_ranks}),
              testing::ElementsAre(25, 28, 1, 4));
  EXPECT_EQ(launch.address, "node0");
  Variables earlier = kSlurmStep;
  earlier["SLURM_NODEID"] = "2";
  EXPECT_EQ(launch_with(earlier, kMaster).local_ranks, 8);
}

TEST(Launch, ABatchScriptIsOneProcess) {
  EXPECT_EQ(launch_with({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}).ranks, 1);
}

TEST(Launch, TheInnermostLauncherCounts) {
  Variables variables{{"OMPI_COMM_WORLD_RANK", "1"},
                      {"OMPI_COMM_WORLD_SIZE", "2"},
                      {"OMPI_COMM_WORLD_LOCAL_SIZE", "2"},
                      {"RANK", "0"},
                      {"WORLD_SIZE", "1"}};
  EXPECT_EQ(launch_with(variables, kSlurmStep).launcher, "Open MPI");
  variables = {{"PMI_RANK", "25"}, {"PMI_SIZE", "28"}, *kMaster.begin(), *kMaster.rbegin()};
  EXPECT_EQ(launch_with(variables, kSlurmStep).launcher, "Slurm");
}

TEST(Launch, AnInheritedWorldOfOneDoesNotSplitTheJob) {
  Variables inherited{{"RANK", "0"}, {"WORLD_SIZE", "1"}, {"LOCAL_RANK", "0"}};
  inherited.insert(kMaster.begin(), kMaster.end());
  EXPECT_EQ(launch_with(inherited).ranks, 1);
  EXPECT_EQ(launch_with(inherited, kSlurmStep).ranks, 28);
  EXPECT_EQ(launch_with(inherited, {{"OMPI_COMM_WORLD_RANK", "1"}, {"OMPI_COMM_WORLD_SIZE", "2"}}).ranks, 2);
  EXPECT_EQ(launch_with(inherited, {{"PMI_RANK", "1"}, {"PMI_SIZE", "3"}, {"MPI_LOCALNRANKS", "3"}}).ranks,
            3);
  for (const char* own : {"TORCHELASTIC_RUN_ID", "ACCELBENCH_JOB_ID"}) {
    Variables deliberate = inherited;
    deliberate[own] = "mine";
    EXPECT_EQ(launch_with(deliberate, kSlurmStep).ranks, 1);
  }
}

TEST(Launch, JobsOnOneNodeIgnoreAnInheritedAddress) {
  const auto step = [](const char* id) {
    return launch_with({{"SLURM_PROCID", "0"},
                        {"SLURM_STEP_NUM_TASKS", "2"},
                        {"SLURM_STEP_TASKS_PER_NODE", "2"},
                        {"SLURM_STEP_ID", id}},
                       kMaster);
  };
  EXPECT_EQ(step("0").address, "");
  EXPECT_NE(step("0").job_id, step("1").job_id);
}

TEST(Launch, NamesWhatIsMissingOrWrong) {
  const auto refuses = [](const char* part) {
    return testing::ThrowsMessage<BadInput>(testing::HasSubstr(part));
  };
  EXPECT_THAT([] { launch_with(kSlurmStep); }, refuses("MASTER_ADDR and MASTER_PORT are not set"));
  EXPECT_THAT([] { launch_with(kSlurmStep, {{"MASTER_ADDR", "node0"}}); }, refuses("MASTER_PORT is not set"));
  EXPECT_THAT([] { launch_with({{"RANK", "2"}, {"WORLD_SIZE", "2"}}); }, refuses("RANK is '2'"));
  EXPECT_THAT([] { launch_with({{"PMI_PORT", "a:1"}, {"PMI_ID", "1"}}); }, refuses("-pmi-port"));
}

TEST(ShardGroups, ThatWouldFitInANodeMayNotSpanTwo) {
  Job job{.execution = {.parallel = Parallel::hsdp}, .topology = {4, 2}};
  const Share in_turns{{true, 0, 2}, 1, {"a", "b", "a", "b"}};
  EXPECT_NO_THROW(check_shard_groups(job, {{true, 0, 2}, 1, {"a", "a", "b", "b"}}));
  EXPECT_THAT([&] { check_shard_groups(job, in_turns); },
              testing::ThrowsMessage<BadInput>(testing::HasSubstr("ranks 0 and 1")));
  job.topology.shard_size = 4;
  EXPECT_NO_THROW(check_shard_groups(job, in_turns));
}

TEST(Parity, ComparesOnlyReplicasAndNamesTheMinority) {
  EXPECT_THAT(find_disagreement({"a", "b", "a", "b"}, {4, 2}).ranks, testing::IsEmpty());
  EXPECT_EQ(find_disagreement({"a", "b", "a", "x", "a", "b"}, {6, 2}).text(),
            "rank 3 disagrees with its replicas");
  EXPECT_EQ(find_disagreement({"x", "a", "a"}, {3}).text(), "rank 0 disagrees with its replicas");
  EXPECT_THAT(find_disagreement({"a", "b", "a", "x"}, {4, 2}).text(),
              testing::HasSubstr("ranks 1, 3 disagree, and no majority"));
}

TEST(Straggler, IsTheRankThatWorksLongestAndWaitsLeast) {
  const auto rank = [](double working_s) { return RankTime{"node", {0, working_s, 0, 0, 2 - working_s}}; };
  EXPECT_FALSE(find_straggler({rank(1), rank(1.05), rank(1)}));
  const std::optional<Straggler> found = find_straggler({rank(1), rank(1), rank(1.5)});
  EXPECT_EQ(found->rank, 2);
  EXPECT_DOUBLE_EQ(*found->slower_by, 0.5);
}

TEST(Straggler, IsNotARankThatDrewOtherSamples) {
  const auto rank = [](double working_s, double flops) { return RankTime{"node", {0, working_s}, flops}; };
  EXPECT_FALSE(find_straggler({rank(1, 100), rank(1.5, 160), rank(0.7, 50)}));
  EXPECT_EQ(find_straggler({rank(1, 100), rank(1.5, 160), rank(1, 100), rank(1.4, 100)})->rank, 3);
}

}  // namespace
}  // namespace accelbench
