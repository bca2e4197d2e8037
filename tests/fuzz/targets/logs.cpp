// Two training logs of any format, then optionally a --column or a --pattern. Or one serving result.
#include <algorithm>
#include <bit>
#include <boost/crc.hpp>
#include <cmath>

#include "analysis/compare/forms.hpp"
#include "analysis/compare/serving_speeds.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/fuzz/targets/comparing.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

template <typename Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string with_crc(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::string(bytes) + little_endian<uint32_t>(std::rotr<uint32_t>(crc.checksum(), 15) + 0xa282ead8U);
}

/// A mutation would break a checksum, so a text of events, each ended by "EVENT", is given its framing here.
std::string framed_events(std::string_view text) {
  constexpr std::string_view kMark = "EVENT";
  std::string file;
  for (size_t end = text.find(kMark); end != std::string_view::npos; end = text.find(kMark)) {
    const std::string_view event = text.substr(0, end);
    file += with_crc(little_endian<uint64_t>(event.size())) + with_crc(event);
    text.remove_prefix(end + kMark.size());
  }
  return file.append(text);
}

RunFile read_log(const std::string& name, std::string_view text, const std::string& choice) {
  const bool is_pattern = contains(choice, "(?");
  RunFile run = read_run_file(write_scratch(name, framed_events(text)), is_pattern ? "" : choice,
                              is_pattern ? choice : "");
  for (const LoggedSpeed& speed : run.log.speeds)
    require(speed.rate.rate > 0 && std::isfinite(speed.rate.rate), "a speed is a positive number");
  std::vector<const Series*> curves{&run.log.train_loss, &run.log.grad_norm, &run.log.eval_loss};
  for (const auto& [score, series] : run.log.scores) curves.push_back(&series);
  for (const Series* series : curves) {
    require(series->steps.size() == series->values.size(), "each step has a value");
    require(run.result.origin != recorded::Origin::log ||
                std::ranges::adjacent_find(series->steps, std::greater_equal()) == series->steps.end(),
            "a log's steps ascend");
  }
  return run;
}

}  // namespace

void fuzz_logs(std::string_view input) {
  const auto files = split_files(input, 3);
  const std::string column(files[2] == files[1] ? "" : trimmed(files[2]));
  if (const auto served = serving::read_serving(LogSource(write_scratch("first", files[0])))) {
    const Json stored = parse_json(dump_json(serving::serving_json(*served)), "stored");
    comparison_table(
        compare_serving({*served}, {serving::read_own_serving(Fields(stored, "stored"), "stored")}, 0.05));
    return;
  }
  const RunFile first = read_log("first", files[0], column);
  const RunFile second = read_log("second", files[1], column);
  compare_runs(first, second);
  // A page takes far longer than the rest, so only some inputs get one.
  if (column.empty() && input.size() % 4 == 0) make_page({first.path, second.path});
}

}  // namespace accelbench::fuzz
