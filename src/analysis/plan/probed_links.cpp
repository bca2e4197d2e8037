// A bandwidth and a latency, from the times of a small and a large all-gather.
#include "analysis/plan/fabric.hpp"
#include "job/request.hpp"
#include "util/fields.hpp"
#include "util/text.hpp"

namespace accelbench {

ProbedLinks read_probed_links(const std::filesystem::path& path) {
  const Json json = read_json(path);
  const Fields file(json, path.string());
  if (file.text("schema") != "accelbench.probe/1")
    file.refuse("schema", "--probe takes the output of `probe`");
  const int64_t ranks = file.required("ranks", file.integer("ranks", 1, kLargestCount));
  if (ranks == 1) file.refuse("ranks", "one rank measures no links; run `probe` under a launcher");

  std::vector<std::pair<double, double>> calls;  // gigabytes and seconds
  for (const Fields& entry : file.objects("collectives")) {
    if (entry.text("name") != "all-gather") continue;
    const double seconds = entry.required("seconds", entry.positive("seconds"));
    const double rate = entry.required("gb_per_s", entry.positive("gb_per_s"));
    if (seconds < 1e-9 || seconds > 1e6 || rate < 1e-6 || rate > 1e9)
      entry.refuse("gb_per_s", "no link is like that");
    calls.emplace_back(seconds * rate, seconds);
  }
  if (calls.empty()) file.refuse("collectives", "it has no all-gather");
  const auto [small, large] = std::ranges::minmax(calls);
  // Noise can leave the two times without a positive latency between them.
  const bool has_latency =
      large.second > small.second && large.first / large.second > small.first / small.second;
  const double gb_per_s =
      has_latency ? (large.first - small.first) / (large.second - small.second) : large.first / large.second;
  const double latency_s = has_latency ? small.second - small.first / gb_per_s : 0;
  return {path.string(), lowercase(file.required("accelerator", file.text("accelerator"))), ranks, gb_per_s,
          latency_s / static_cast<double>(ranks - 1)};
}

}  // namespace accelbench
