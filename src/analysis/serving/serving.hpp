// What an inference benchmark measured, whichever tool ran it.
#pragma once

#include <map>

#include "analysis/logs/log_source.hpp"
#include "result/statistics.hpp"
#include "util/fields.hpp"

namespace accelbench {
namespace serving {

inline constexpr std::string_view kServingSchema = "accelbench.serving/1";

/// A benchmark that ran once has no interval, so its rate is taken to be good to this share.
inline constexpr double kSingleRunNoise = 0.05;

/// How the requests reached the engine. Rates of different scenarios do not compare.
enum class Scenario {
  online,        ///< through a server
  offline,       ///< all at once, with no server
  batch,         ///< one batch of a fixed size at a time
  single_stream  ///< one sequence, whose decoding is timed apart from its prompt
};

enum class Statistic { mean, median, p90, p99 };

/// In milliseconds.
struct Latency {
  std::optional<double> mean, median, p90, p99;

  const std::optional<double>& at(Statistic statistic) const {
    return *std::array{&mean, &median, &p90, &p99}.at(static_cast<size_t>(statistic));
  }
};

/// One load on one replica. What neither the file nor the user said is empty.
struct Point {
  Scenario scenario = Scenario::online;
  std::string model;
  std::string precision;
  int64_t devices = 1;
  std::optional<double> input_len, output_len;  ///< the mean tokens of a request
  std::optional<int64_t> depth;                 ///< tokens that were in the context already
  std::optional<int64_t> concurrency;           ///< or the batch size
  std::optional<double> request_rate;           ///< a second; nothing if it had no limit
  std::optional<int64_t> completed_requests, failed_requests;
  /// All rates are of all devices. Only a point that timed a prompt alone, or never ran, has no output.
  std::optional<double> output_tokens_per_sec;
  std::optional<Interval> output_interval;     ///< 95%, from repeats
  std::optional<double> total_tokens_per_sec;  ///< input and output
  std::optional<double> prefill_tokens_per_sec;
  Latency ttft_ms, tpot_ms, itl_ms, e2e_ms;
  std::map<std::string, std::string> settings;  ///< of the engine, in the tool's own words

  /// Whether it made output and lost no request.
  bool has_speed() const { return output_tokens_per_sec > 0.0 && failed_requests.value_or(0) == 0; }
  double output_per_device() const { return *output_tokens_per_sec / static_cast<double>(devices); }
  /// The interval of the output rate, as factors of it.
  Interval spread() const;
};

struct Results {
  std::string name;  ///< of the file; it is not stored
  std::string tool;
  std::string accelerator;
  std::string label;
  std::string started_at;
  std::vector<Point> points;
  std::vector<std::string> warnings;
};

/// Nothing if the source is another kind of file. Throws BadInput if it is damaged, or if it is another
/// tool's and lacks a fact that only `import` takes.
std::optional<Results> read_serving(const LogSource& source);
/// Throws BadInput if the text holds serving results, whole or not, for a caller that needs a training run.
void refuse_serving(std::string_view text, const std::string& name);
Results read_own_serving(const Fields& file, const std::string& name);
Json serving_json(Results results);

}  // namespace serving

template <>
inline constexpr auto kNames<serving::Scenario> = std::array{"online", "offline", "batch", "single_stream"};
template <>
inline constexpr auto kNames<serving::Statistic> = std::array{"mean", "median", "p90", "p99"};

}  // namespace accelbench
