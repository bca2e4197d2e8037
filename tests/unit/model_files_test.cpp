// A model's config.json and weights.
#include <gmock/gmock.h>

#include "accelbench/error.hpp"
#include "data/safetensors.hpp"
#include "job/model_json.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

ModelSpec llama_with(const Json& keys) {
  Json config{{"model_type", "llama"}, {"hidden_size", 64}, {"num_attention_heads", 2}};
  config.update(keys);
  return parse_model_config(config, "config.json");
}

/// Why it cannot be counted, or else why it cannot be trained.
std::string refusal_of(const Json& keys) {
  try {
    return llama_with(keys).refusal;
  } catch (const BadInput& error) {
    return error.what();
  }
}

auto throws_naming(const std::string& text) {
  return testing::ThrowsMessage<BadInput>(testing::HasSubstr(text));
}

TEST(ModelSpec, NeedsASize) {
  const Json renamed{{"model_type", "llama"}, {"dim", 64}, {"n_layers", 2}, {"n_heads", 2}};
  EXPECT_THAT([&] { parse_model_config(renamed, "config.json"); }, throws_naming("no size is given"));
}

TEST(ModelSpec, RefusesByNameWhatItWouldIgnore) {
  const Json keys = Json::parse(R"({
    "n_layers": 2, "n_kv_heads": 1, "norm_eps": 1e-5, "hidden_activation": "gelu", "quantization": {"bits": 4},
    "resid_pdrop": 0.1, "hidden_dropout": 0.1, "embedding_multiplier": 12, "attention_multiplier": 0.1,
    "clip_qkv": 8, "no_rope_layers": [1, 0], "configuration_files": ["config.4.0.0.json"]})");
  for (const auto& item : keys.items())
    EXPECT_THAT(refusal_of({{item.key(), item.value()}}), testing::HasSubstr(item.key() + " is "));
}

TEST(ModelSpec, TakesKeysThatChangeNothing) {
  const Json keys = Json::parse(R"({
    "dim": 64, "hidden_dropout": 0.0, "classifier_dropout": 0.1, "logits_scaling": 1.0, "clip_qkv": null})");
  EXPECT_EQ(refusal_of(keys), "");
  EXPECT_EQ(canonical_json(llama_with(keys)), canonical_json(llama_with(Json::object())));
}

TEST(ModelSpec, OnlyAMixtureOfExpertsIsKnownByItsExperts) {
  const auto mixtral = [](int experts, int active) {
    return canonical_json(llama_with({{"model_type", "mixtral"},
                                      {"num_key_value_heads", 2},
                                      {"num_local_experts", experts},
                                      {"num_experts_per_tok", active}}));
  };
  EXPECT_NE(mixtral(4, 2), mixtral(16, 2));
  EXPECT_NE(mixtral(4, 2), mixtral(4, 1));
  EXPECT_EQ(canonical_json(llama_with(Json::object())).size(), mixtral(4, 2).size() - 2);
}

TEST(Weights, ThatChangeWhileOpenFailTheRun) {
  namespace fs = std::filesystem;
  const fs::path path = fmt::format("{}accelbench-weights-{}", testing::TempDir(), getpid());
  for (const bool is_emptied : {true, false}) {
    write_file(path, safetensors_header({{.name = "a", .shape = {2}}}, "F32") + std::string(8, '\0'),
               Earlier::replaced);
    const StoredTensor tensor = open_safetensors(path).at("a");
    std::vector<float> values(2, 1);
    tensor.read(0, values);
    EXPECT_THAT(values, testing::Each(0));
    if (is_emptied) {
      fs::resize_file(path, 0);
    } else {
      fs::last_write_time(path, fs::last_write_time(path) + std::chrono::seconds(1));
    }
    EXPECT_THAT([&] { tensor.read(0, values); },
                testing::ThrowsMessage<RunFailed>(testing::HasSubstr(path.string() + "' changed")));
  }
  fs::remove(path);
}

}  // namespace
}  // namespace accelbench
