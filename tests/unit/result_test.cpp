#include <gmock/gmock.h>

#include <cmath>

#include "accelbench/error.hpp"
#include "result/result_file.hpp"

namespace accelbench::recorded {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Json stored(const std::string& name) { return read_json(std::filesystem::path(ACCELBENCH_FORMATS) / name); }

/// The result that has every key, changed by a JSON merge patch.
Result patched(const char* patch, Purpose purpose = Purpose::learning) {
  Json json = stored("every-key.json");
  json.merge_patch(Json::parse(patch));
  return read_result(json, "r.json", purpose);
}

TEST(ResultFile, WritesWhatItReadKeyForKey) {
  EXPECT_EQ(dump_json(result_json(patched("{}"))), dump_json(stored("every-key.json")));
}

TEST(ResultFile, LosesNothingOfStoredResults) {
  for (const char* name : {"convergence", "convergence-fault", "lora-two-ranks", "profile", "two-ranks"}) {
    Json json = stored(std::string("271cee9/") + name + ".json");
    // Later keys, whose lists are written even if they are empty.
    json["devices"] = json["unseen"] = json["expert_load"] = Json::array();
    if (json["throughput"].is_object()) json["throughput"]["step_tokens"] = Json::array();
    EXPECT_EQ(describe(accelbench::differences(json, result_json(read_result(json, name)), "")), "") << name;
  }
}

TEST(ResultFile, NamesTheFieldThatItRefuses) {
  for (const auto& [patch, cause] : std::map<std::string, const char*>{
           {R"({"status": null})", "status is missing"},
           {R"({"status": "done"})", "one of complete"},
           {R"({"loss_trajectory": null})", "loss_trajectory is missing"},
           {R"({"workload": {"digest": null}})", "workload.digest"},
           {R"({"execution": {"ranks": 0}})", "execution.ranks"},
           {R"({"eval": {"steps": [3, 3], "losses": [1, 1]}})", "must ascend"},
           {R"({"throughput": {"tokens_per_sec_per_accelerator": 0}})", "greater than 0"},
           {R"({"throughput": {"padding_share": 1}})", "below 1"},
           {R"({"throughput": {"step_times_s": [1, -1]}})", "step_times_s"},
           {R"({"throughput": {"step_times_s": null, "samples_per_sec_per_accelerator": 9}})",
            "hold the rate"}}) {
    const auto read = [text = patch] { patched(text.c_str()); };
    EXPECT_THAT(read, testing::ThrowsMessage<BadInput>(HasSubstr(cause))) << patch;
  }
}

TEST(ResultFile, GivesNoSpeedOfAnIncompleteOrFaultyRun) {
  for (const char* patch : {R"({"status": "interrupted"})", R"({"execution": {"injected_fault": "no-rope"}})",
                            R"({"throughput": null})"}) {
    EXPECT_THROW(patched(patch, Purpose::speed), BadInput) << patch;
    EXPECT_THROW(patched(patch, Purpose::slice), BadInput) << patch;
    const std::vector<Metric> metrics = patched(patch).metrics();
    EXPECT_TRUE(metrics.size() == 1 && std::isnan(metrics[0].value)) << patch;
  }
  std::vector<double> values;
  for (const Metric& metric : patched("{}", Purpose::speed).metrics()) values.push_back(metric.value);
  EXPECT_THAT(values, ElementsAre(256, 2, 40, 0.4, 138784768));
}

TEST(ResultFile, TakesANullLossOfTheScriptForNan) {
  const Result result =
      read_result(Json::parse(R"({"final_loss": null, "loss_trajectory": [2, null]})"), "s.json");
  EXPECT_EQ(result.origin, Origin::script);
  EXPECT_TRUE(std::isnan(result.final_loss.value()) && std::isnan(result.losses[1]) && !result.mean_loss);
}

TEST(ResultFile, IgnoresKeysThatATeamAddedToTheScriptsFile) {
  const Json json = Json::parse(R"({"loss_trajectory": [2, 1], "eval_loss": [3, 2], "eval": "held out"})");
  EXPECT_THAT(read_result(json, "s.json").losses, ElementsAre(2, 1));
}

TEST(ResultFile, KeepsAFingerprintsOwnNamesAndOrder) {
  const Result result = patched(R"({"fingerprint": {"version": 1, "forward": [
      {"layer": 0, "router": "1 0 0 0 0 0 0", "experts": "2 0 0 0 0 0 0"}]}})");
  ASSERT_EQ(result.fingerprint.size(), 2U);
  EXPECT_EQ(result.fingerprint[0].first.label(), "layer 0, router, forward");
}

TEST(Comparable, EachPurposeSeesOnlyItsOwnDifferences) {
  constexpr std::array kPurposes{std::pair(Purpose::learning, 'L'), std::pair(Purpose::speed, 'S'),
                                 std::pair(Purpose::repeat, 'R'), std::pair(Purpose::slice, 'C'),
                                 std::pair(Purpose::slice_pair, 'P')};
  const Result base = patched(R"({"workload": {"lora": {"rank": 8, "alpha": 8}}})");
  for (const auto& [path, differing] : std::map<std::string, std::string>{{"/workload/model/name", ""},
                                                                          {"/workload/digest", "L"},
                                                                          {"/workload/seed", "L"},
                                                                          {"/workload/lora/alpha", "L"},
                                                                          {"/workload/global_batch", "LR"},
                                                                          {"/workload/model/layers", "LSR"},
                                                                          {"/workload/lora/rank", "LSRCP"},
                                                                          {"/workload/seq_len", "LSRCP"},
                                                                          {"/workload/a_later_key", "LSRCP"},
                                                                          {"/execution/precision", "RCP"},
                                                                          {"/execution/ranks", "RP"},
                                                                          {"/execution/attention", "P"},
                                                                          {"/execution/threads", ""}}) {
    Json json = result_json(base);
    const Json::json_pointer pointer(path);
    json[pointer] = json[pointer].is_string() ? Json("other") : Json(77);
    const Result other = read_result(json, path);
    std::string found;
    for (const auto& [purpose, letter] : kPurposes) {
      const bool differs = !differences(base, other, purpose).empty();
      EXPECT_EQ(differs, comparable_key(base, purpose).text() != comparable_key(other, purpose).text())
          << path;
      if (differs) found += letter;
    }
    EXPECT_EQ(found, differing) << path;
  }
}

TEST(Comparable, NamesTheDigestOnlyWhenNothingElseDiffers) {
  const Result other = patched(R"({"workload": {"seed": 1, "digest": "another"}})");
  EXPECT_EQ(describe(differences(patched("{}"), other, Purpose::learning, "workload")),
            "workload.seed (42 against 1)");
}

TEST(Comparable, IgnoresTheOrderOfKeysAndNulls) {
  const Result first{.workload = {Json::parse(R"({"model": {"a": 1, "b": 2, "c": null}})")}};
  const Result second{.workload = {Json::parse(R"({"lora": null, "model": {"b": 2, "a": 1}})")}};
  EXPECT_THAT(differences(first, second, Purpose::speed), IsEmpty());
  EXPECT_EQ(comparable_key(first, Purpose::speed).text(), comparable_key(second, Purpose::speed).text());
}

}  // namespace
}  // namespace accelbench::recorded
