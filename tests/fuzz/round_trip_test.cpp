// Seeded values that are written and read back. The targets do the same with what they have read.
#include <gtest/gtest.h>

#include <random>

#include "analysis/suite/csv_table.hpp"
#include "data/safetensors.hpp"
#include "tests/fuzz/harness.hpp"
#include "util/digest.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

std::string awkward_text(std::mt19937& random) {
  constexpr std::array kPieces{"a",  "1", " ", ",", ";",   "\"", "'",  "\\",
                               "\n", "=", "-", "é", "NaN", "//", "/*", "["};
  std::string text;
  for (size_t left = random() % 6; left > 0; --left) text += kPieces.at(random() % kPieces.size());
  return text;
}

Json random_json(std::mt19937& random, int depth) {
  const size_t kind = random() % (depth == 0 ? 3 : 5);
  if (kind == 0) return awkward_text(random);
  if (kind == 1) return static_cast<double>(random()) / -7;
  if (kind == 2) return random() % 2 == 0 ? Json() : Json(random());
  Json json = kind == 3 ? Json::array() : Json::object();
  for (size_t left = random() % 5; left > 0; --left) {
    const std::string key = awkward_text(random);
    (json.is_array() ? json[json.size()] : json[key]) = random_json(random, depth - 1);
  }
  return json;
}

TEST(RoundTrip, JsonKeepsItsValuesAndTheirOrderBesideCommentsAndNaN) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    const Json json = random_json(random, 4);
    const Json read = parse_json(fmt::format("[/* \" */{}, // \"\n NaN]", dump_json(json)), "text");
    ASSERT_EQ(read.at(0), json);
    ASSERT_TRUE(std::isnan(read.at(1).get<double>()));
  }
}

TEST(RoundTrip, CsvTablesKeepAnyCellButItsOuterSpaces) {
  std::mt19937 random(1);
  suite::CsvTable table{{"model", "performance", "metric"}};
  for (int i = 0; i < 2000; ++i) {
    table.rows.push_back({{"model", std::string(trimmed(awkward_text(random)))},
                          {"performance", std::string(trimmed(awkward_text(random)))},
                          {"metric", "m"}});
  }
  const std::string text = table.text();
  EXPECT_EQ(suite::read_csv_table(write_scratch("perf.csv", text)).rows, table.rows);
}

TEST(RoundTrip, SafetensorsKeepNamesShapesAndValues) {
  std::mt19937 random(1);
  std::vector<TensorSpec> specs;
  std::vector<float> values;
  for (int64_t i = 0; i < 200; ++i) {
    specs.push_back({.name = fmt::format("{}#{}", awkward_text(random), i),
                     .shape = {i % 5, i % 7},
                     .offset = std::ssize(values)});
    while (std::ssize(values) < specs.back().offset + specs.back().elements())
      values.push_back(static_cast<float>(random()));
  }
  const auto stored =
      open_safetensors(write_scratch("weights", fmt::format("{}{}", safetensors_header(specs, "F32"),
                                                            bytes_of(std::span<const float>(values)))));
  ASSERT_EQ(stored.size(), specs.size());
  for (const TensorSpec& spec : specs) {
    std::vector<float> read;
    stored.at(spec.name).read_parts(0, spec.elements(), [&](int64_t, std::span<float> part) {
      read.insert(read.end(), part.begin(), part.end());
    });
    EXPECT_EQ(stored.at(spec.name).shape, spec.shape);
    EXPECT_EQ(read,
              std::vector(values.begin() + spec.offset, values.begin() + spec.offset + spec.elements()));
  }
}

}  // namespace
}  // namespace accelbench::fuzz
