// What the JSON reader takes beyond the standard, what it refuses, and where it says the fault is.
#include "util/json.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

TEST(JsonReader, GivesNumbersTheTypeAndBitsOfAStrictParser) {
  for (const char* text :
       {"0", "-0", "-0.0", "7", "-7", "1E+5", "0.9868011474609375", "2.2250738585072011e-308", "4.9e-324",
        "1e-400", "1.7976931348623157e308", "18446744073709551615", "-9223372036854775809",
        "0.1000000000000000055511151231257827"}) {
    const Json value = parse_json(text, "file");
    EXPECT_EQ(value.type(), Json::parse(text).type()) << text;
    EXPECT_EQ(value.dump(), Json::parse(text).dump());
  }
}

TEST(JsonReader, TakesCommentsAndPythonsWords) {
  const Json list = parse_json("\xef\xbb\xbf[NaN, /* \" */ Infinity, // \"\n -Infinity, \"NaN\"]", "file");
  for (size_t i = 0; i < 3; ++i) EXPECT_TRUE(std::isnan(list.at(i).get<double>()));
  EXPECT_EQ(list.at(3), "NaN");
}

TEST(JsonReader, TakesOtherSpellingsOfNanAndInfinity) {
  for (const char* text : {"-NaN", "Inf", "-Inf"})
    EXPECT_TRUE(std::isnan(parse_json(text, "file").get<double>())) << text;
}

TEST(JsonReader, EndsACommentWithItsLineOrTheText) {
  for (const char* text : {"[1, 2] // last", "[1, 2]\n//", "[1, // a\r2]", "[1, // a\r\n2]"})
    EXPECT_EQ(parse_json(text, "file").dump(), "[1,2]") << text;
}

TEST(JsonReader, NamesTheLineAndColumnOfAFault) {
  const auto refusal = [](const char* text, const char* message) {
    EXPECT_THAT([&] { parse_json(text, "file"); },
                testing::ThrowsMessage<BadInput>(testing::HasSubstr(message)));
  };
  refusal("[NaN,\n NaN, nil]", "file: not valid JSON at line 2, column 8.");
  refusal("{\"a\": [1", "line 1, column 9. The text ends too early.");
  refusal("[1] 2", "column 5");
  for (const char* number : {"[1.8e308]", "[NaN.5]", "[NaInf]"})
    refusal(number, "column 2. The number is malformed");
  for (const char* text : {"\"\xff\"", R"("\udc00")", "{\"\xc3\": 1}"}) refusal(text, "not valid UTF-8");
}

TEST(Text, OfUnusualValues) {
  EXPECT_EQ(grouped(-1234567), "-1,234,567");
  EXPECT_EQ(valid_utf8("caf\xe9 \xe2\x82"), "caf\ufffd \ufffd");
  EXPECT_EQ(replaced("ab", "", "x"), "ab");
  EXPECT_EQ(trimmed(" \r\n"), "");
}

}  // namespace
}  // namespace accelbench
