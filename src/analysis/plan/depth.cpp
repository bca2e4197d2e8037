// From two slices to the model's own depth.
#include <cmath>
#include <tuple>

#include "analysis/plan/slice.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

struct WholeModel {
  Pace pace;
  bool is_resolved;  ///< the deeper slice is the slower one; otherwise a layer is taken as free
  double shallow_s;  ///< the slice's work without recomputation, as the next is
  double deep_s;
};

WholeModel extend_to_depth(const Job& job, const MeasuredSlice& shallow, const MeasuredSlice& deep) {
  const auto per_layer = [&](double a, double b) {
    return (b - a) / static_cast<double>(deep.layers - shallow.layers);
  };
  const auto at_depth = [&](double start, double layer) {
    return std::max(start + layer * static_cast<double>(job.model.spec.depth() - shallow.layers), 0.0);
  };
  const WorkSeconds& a = shallow.seconds;
  const WorkSeconds& b = deep.seconds;
  const double layer_forward = std::max(per_layer(a.forward, b.forward), 0.0);
  const auto recomputing = [&](int64_t layers) { return layer_forward * recomputed_forwards(job, layers); };
  const double a_backward = a.backward - recomputing(shallow.recomputed_layers);
  const double b_backward = b.backward - recomputing(deep.recomputed_layers);
  const double layer_backward = std::max(per_layer(a_backward, b_backward), 0.0);
  const WorkSeconds work{(a.data + b.data) / 2, at_depth(a.forward, layer_forward),
                         at_depth(a_backward, layer_backward),
                         at_depth(a.optimiser, per_layer(a.optimiser, b.optimiser))};
  return {{work, layer_forward, job.batch_size},
          layer_forward > 0 && layer_backward > 0,
          a.forward + a_backward + a.optimiser,
          b.forward + b_backward + b.optimiser};
}

MeasuredSlice sped_up(MeasuredSlice slice, double factor) {
  WorkSeconds& work = slice.seconds;
  for (double* seconds : {&work.data, &work.forward, &work.backward, &work.optimiser}) *seconds /= factor;
  return slice;
}

void require_linear_times(const MeasuredSlice& shallow, double shallow_s, const MeasuredSlice& deep,
                          double deep_s) {
  // Layers may be nearly all of a wide model's time, so drift can put its slices a little past proportion.
  constexpr double kMostPastProportion = 1.05;
  const double slower = deep_s / shallow_s;
  const std::string finding = fmt::format("{} layers take {} times as long as {}", deep.layers,
                                          significant(slower, 3), shallow.layers);
  if (slower > kMostPastProportion * static_cast<double>(deep.layers) / static_cast<double>(shallow.layers)) {
    throw BadInput(finding +
                   ", which no time for each layer explains; look for other work, throttling or a "
                   "shortage of memory, and time both slices again");
  }
  if (!shallow.spread || !deep.spread) return;
  if (std::log(slower) <= std::hypot(std::log(shallow.spread->low), std::log(deep.spread->high))) {
    throw BadInput(finding +
                   ", which is within their noise; choose depths further apart, or time more --steps");
  }
}

/// The layers between the slices stand for all those past the shallow one. They must have as large a share of
/// layers with experts, and as many FLOPs on average, which a sliding window lowers.
void require_typical_layers(const Job& job, int64_t shallow, int64_t deep) {
  constexpr double kTolerance = 0.02;
  constexpr int64_t kDeepestAdvised = 64;
  const ModelSpec& model = job.model.spec;
  if (deep >= model.depth()) return;
  std::vector<double> flops{0};
  std::vector<double> experts{0};
  for (const LayerSpec& layer : model.layers) {
    flops.push_back(flops.back() + forward_flops(model, layer, job.seq_len));
    experts.push_back(experts.back() + (layer.mlp.mixture ? 1 : 0));
  }
  const auto agrees = [&](const std::vector<double>& sums, int64_t from, int64_t to) {
    const double extended = sums[from] + (sums[to] - sums[from]) * static_cast<double>(model.depth() - from) /
                                             static_cast<double>(to - from);
    return std::abs(extended - sums.back()) <= kTolerance * sums.back();
  };
  const auto is_typical = [&](int64_t from, int64_t to) {
    return agrees(flops, from, to) && agrees(experts, from, to);
  };
  if (is_typical(shallow, deep)) return;
  const std::string finding = fmt::format(
      "the layers between the slices of {} and {} differ from the rest of {} in {}, so their time does not "
      "extend "
      "to its depth",
      shallow, deep, job.model.name,
      agrees(experts, shallow, deep) ? "how many have a sliding window" : "how many have experts");
  for (int64_t to = 2; to < std::min(model.depth(), kDeepestAdvised); ++to) {
    for (int64_t from = 1; from < to; ++from) {
      if (is_typical(from, to))
        throw BadInput(fmt::format("{}; time slices of {} and {}", finding, from, to));
    }
  }
  throw BadInput(finding + "; time the whole model, or give --mfu");
}

}  // namespace

MeasuredPace measured_pace(const Job& job, const std::string& accelerator, const MeasuredSlice& first,
                           const MeasuredSlice& second) {
  require_slices_of(job, accelerator, first, second);
  const auto& [shallow, deep] =
      first.layers < second.layers ? std::tie(first, second) : std::tie(second, first);
  require_typical_layers(job, shallow.layers, deep.layers);
  const WholeModel whole = extend_to_depth(job, shallow, deep);
  if (!whole.is_resolved)
    throw BadInput(
        "the deeper slice is not the slower one, so noise hides a layer's time; choose depths further apart");
  require_linear_times(shallow, whole.shallow_s, deep, whole.deep_s);
  MeasuredPace measured{whole.pace};
  if (!shallow.spread || !deep.spread) return measured;
  // Opposite ends give the extremes beyond the slices' depths, and like ends between them.
  for (const double a : {shallow.spread->low, shallow.spread->high}) {
    for (const double b : {deep.spread->low, deep.spread->high})
      measured.extremes.push_back(extend_to_depth(job, sped_up(shallow, a), sped_up(deep, b)).pace);
  }
  return measured;
}

}  // namespace accelbench
