// Each seed logs/console-NAME holds a console's lines, then a CSV of the points that they must give.
#include <gtest/gtest.h>

#include <set>

#include "analysis/logs/console_format.hpp"
#include "tests/fuzz/harness.hpp"
#include "util/input_file.hpp"

namespace accelbench::fuzz {
namespace {

auto curves_of(const TrainingLog& log) {
  std::map<std::string, Series> named{
      {"loss", log.train_loss}, {"norm", log.grad_norm}, {"eval", log.eval_loss}};
  named.insert(log.scores.begin(), log.scores.end());
  std::map<std::string, std::pair<std::vector<int64_t>, std::vector<double>>> curves;
  for (const auto& [name, series] : named) curves[name] = {series.steps, series.values};
  return curves;
}

TEST(ConsoleFormats, EachHasASampleThatGivesItsPoints) {
  std::set<std::string> sampled;
  for (const auto& entry : std::filesystem::directory_iterator(ACCELBENCH_FUZZ_SEEDS "/logs")) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("console-")) continue;
    const InputFile sample(entry.path());
    const auto parts = split_files(sample.bytes(), 2);
    const TrainingLog log = read_training_log(parts[0], name, "");
    const TrainingLog expected = read_training_log(parts[1], name, "");
    EXPECT_EQ(expected.format, "table") << name;
    EXPECT_EQ(curves_of(log), curves_of(expected)) << name;
    sampled.insert(log.format);
  }
  std::set<std::string> formats;
  for (const ConsoleFormat& format : console_formats()) formats.insert(format.name);
  EXPECT_EQ(sampled, formats);
}

}  // namespace
}  // namespace accelbench::fuzz
