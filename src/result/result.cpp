#include "result/result.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "result/comparable.hpp"
#include "util/text.hpp"

namespace accelbench::recorded {

std::vector<double> Throughput::even_step_times_s() const {
  std::vector<double> times = step_times_s;
  if (step_tokens.empty() || step_tokens.size() != times.size()) return times;
  const double usual = mean(step_tokens);
  for (size_t step = 0; step < times.size(); ++step) times[step] *= usual / step_tokens[step];
  return times;
}

std::optional<RateNoise> Throughput::noise(Counted what) const {
  const std::vector<double> times = what == Counted::tokens ? even_step_times_s() : step_times_s;
  if (const auto of_steps = step_noise(times, cpu_wait_share.value_or(0))) return of_steps;
  std::vector<double> seconds = replicates.tokens_per_s;
  for (double& value : seconds) value = 1 / value;
  return step_noise(seconds, 0);
}

std::optional<Interval> Throughput::spread(Counted what) const {
  // Step times count for more than a stored interval, which may have come from three replicates alone.
  if (const std::optional<RateNoise> measured = noise(what)) return measured->interval_around(1);
  const std::optional<Interval>& stored = what == Counted::tokens ? intervals.tokens : intervals.samples;
  if (!stored || step_times_s.size() == 1) return std::nullopt;
  return Interval{stored->low / rate(what), stored->high / rate(what)};
}

std::optional<Interval> Throughput::interval(Counted what) const {
  const std::optional<Interval> factors = spread(what);
  if (!factors) return std::nullopt;
  return Interval{factors->low * rate(what), factors->high * rate(what)};
}

std::vector<double> Checkpoints::save_seconds() const {
  std::vector<double> seconds(saves.size());
  std::ranges::transform(saves, seconds.begin(), &CheckpointSave::seconds);
  return seconds;
}

const Json& Settings::at(std::string_view path) const {
  static const Json kMissing;
  const Json* value = &json;
  for (size_t start = 0, end = 0; end < path.size(); start = end + 1) {
    end = std::min(path.find('.', start), path.size());
    const auto found = value->find(std::string(path.substr(start, end - start)));
    if (found == value->end()) return kMissing;
    value = &*found;
  }
  return *value;
}

std::string Settings::text(std::string_view path) const {
  return at(path).is_string() ? at(path).get<std::string>() : "";
}

std::optional<double> Settings::number(std::string_view path) const {
  return at(path).is_number() ? std::optional(at(path).get<double>()) : std::nullopt;
}

std::optional<int64_t> Settings::count(std::string_view path) const {
  const double value = number(path).value_or(NAN);
  if (value != std::floor(value) || std::abs(value) > 0x1p53) return std::nullopt;
  return static_cast<int64_t>(value);
}

std::optional<int64_t> Result::started_s() const {
  // std::get_time cannot read a time zone.
  std::tm time{};
  const char* rest = strptime(started_at.c_str(), "%Y-%m-%dT%H:%M:%S%z", &time);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const int64_t offset_s = time.tm_gmtoff;
  return timegm(&time) - offset_s;
}

std::string Result::injected_fault() const {
  const Json& fault = execution.at("injected_fault");
  if (fault.is_null()) return "";
  return execution.text("injected_fault").empty() ? brief(fault) : fault.get<std::string>();
}

std::string Result::status_text() const {
  return fmt::format("status is {}{}", in_quotes(name_of(status)),
                     status_reason.empty() ? "" : " (" + status_reason + ")");
}

std::string Result::speed_refusal() const {
  if (!is_timed(*this) && engine_of(*this) != "recorded")
    return "kind is 'convergence', but a speed needs a result of `throughput`";
  if (status != Status::complete)
    return status_text() + ", and only a complete run has a speed; run it again";
  if (!injected_fault().empty()) {
    return fmt::format("execution.injected_fault is {}, and a run with an injected fault has no speed",
                       in_quotes(injected_fault()));
  }
  if (failed_audit()) return audit->text() + ", so the run has no speed";
  if (throughput) return "";
  return fmt::format("throughput is null, so the run has no speed; {}",
                     engine_of(*this) == "recorded" ? "record more steps" : "run it again");
}

std::vector<Metric> Result::metrics() const {
  std::vector<Metric> all;
  if (is_timed(*this)) {
    const Throughput rates = throughput.value_or(Throughput{.tokens_per_s = NAN});
    all = {{rate_key(Counted::tokens), "tokens/s", rates.tokens_per_s, rates.interval(Counted::tokens), true},
           {rate_key(Counted::samples), "samples/s", rates.samples_per_s, rates.interval(Counted::samples),
            true},
           {"model_tflops_per_accelerator", "TFLOP/s", rates.tflops.value_or(NAN), {}, true},
           {"mfu", "fraction", rates.mfu.value_or(NAN), {}, true},
           {"peak_bytes", "bytes", memory.peak_bytes.value_or(NAN), {}, false}};
  }
  if (kind == Benchmark::convergence) {
    all.push_back({"final_loss", "nats", final_loss.value_or(NAN), {}, false});
    all.push_back({"eval_loss", "nats", eval_loss.value_or(NAN), {}, false});
  }
  const Metric& headline = all.front();
  if (status != Status::complete || !injected_fault().empty() || failed_audit() ||
      !std::isfinite(headline.value))
    return {{headline.name, headline.unit, NAN, {}, headline.higher_is_better}};
  std::erase_if(all, [](const Metric& metric) { return !std::isfinite(metric.value); });
  return all;
}

}  // namespace accelbench::recorded
