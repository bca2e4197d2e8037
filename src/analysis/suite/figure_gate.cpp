#include "analysis/suite/figure_gate.hpp"

#include <cctype>
#include <cmath>

#include "util/text.hpp"

namespace accelbench::suite {

Better better_way(const std::string& metric) {
  std::string spaced;
  for (const char c : lowercase(metric))
    spaced += c == '/' ? " per " : std::string(1, std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : ' ');
  const Words times = split_list("ns us ms s sec secs second seconds min minute minutes hour hours", ' ');
  const Words gains = split_list("throughput tflops gflops flops mfu tps qps fps bandwidth accuracy", ' ');
  const Words costs = split_list("latency time duration ttft tpot itl e2el memory errors failures", ' ');
  bool is_gain = false;
  bool is_cost = false;
  std::string previous;
  for (const std::string& word : split_list(spaced, ' ')) {
    const bool is_time = has_word(times, word);
    is_gain |= has_word(gains, word) || (is_time && previous == "per");
    is_cost |= has_word(costs, word) || (is_time && previous != "per");
    previous = word;
  }
  if (is_gain == is_cost) return Better::neither;
  return is_gain ? Better::higher : Better::lower;
}

Judgement judge_figure(const Case& run, const Row& earlier, const Row& row, double max_regression) {
  const double before = number_in(earlier).value();
  const double now = number_in(row).value();
  const double change = now == before ? 0 : (now - before) / std::abs(before);
  Better way = better_way(cell(row, "metric"));
  if (const auto stated = run.better.find(cell(row, "metric")); stated != run.better.end())
    way = stated->second == "higher" ? Better::higher : Better::lower;
  const double worsening = way == Better::neither ? std::abs(change)
                           : way == Better::lower ? change
                                                  : -change;
  // The allowance keeps a change of exactly the limit from failing by rounding.
  if (worsening <= max_regression + 1e-12) return {Judgement::Gate::pass};
  return {.gate = Judgement::Gate::regression,
          .note = fmt::format("it was {}, and may move by {}{}", human_rate(before),
                              significant(100 * max_regression, 4),
                              way == Better::neither ? "% either way" : "%")};
}

}  // namespace accelbench::suite
