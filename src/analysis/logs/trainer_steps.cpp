#include "analysis/logs/trainer_steps.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "accelbench/error.hpp"
#include "analysis/logs/pattern.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

using Places = std::vector<Records::Place>;

struct Bar {
  const char* at;
  int64_t done;
  int64_t total;
};

/// Evaluations, downloads and saves have bars too. Training's has no title, is not drawn below another, and
/// runs for the longest.
std::vector<Bar> training_bars(std::string_view text) {
  static const RE2 kFigures(R"([^|]*\| *(\d{1,15})/(\d{1,15}) \[(?:(\d+):)?(\d+):(\d+))", RE2::Latin1);
  static const RE2 kTitle(R"([A-Za-z)]: +\d+%\|$)", RE2::Latin1);
  std::vector<Bar> bars;
  std::map<int64_t, std::tuple<bool, double, size_t>> standing;
  Pattern::plain("%|").for_each_line(text, [&](std::string_view line, std::string_view rest) {
    Bar bar{std::to_address(rest.begin()), 0, 0};
    std::string hours;
    double minutes = 0;
    double seconds = 0;
    re2::StringPiece figures(rest.data(), rest.size());
    if (contains(rest, "\x1b[A") || contains(rest, "][A") ||
        !RE2::Consume(&figures, kFigures, &bar.done, &bar.total, &hours, &minutes, &seconds))
      return;
    bars.push_back(bar);
    auto& [is_untitled, elapsed, count] = standing[bar.total];
    is_untitled = is_untitled || !RE2::PartialMatch({line.data(), line.size() - rest.size()}, kTitle);
    elapsed = std::max(elapsed, 3600 * parse_double(hours).value_or(0) + 60 * minutes + seconds);
    ++count;
  });
  const auto best = std::ranges::max_element(standing, {}, [](const auto& entry) { return entry.second; });
  std::erase_if(bars, [&](const Bar& bar) { return bar.total != best->first; });
  return bars;
}

/// tqdm clears its bar, prints a line, and draws the bar again at that line's step. False if the lines came
/// late, as they do when stdout is buffered.
bool place_by_bars(const std::vector<std::string_view>& lines, const std::vector<Bar>& bars, Places& places) {
  Places placed = places;
  auto bar = bars.begin();
  for (size_t i = 0; i < lines.size(); ++i) {
    if (contains(lines[i], "%|") && !placed[i].is_summary) return false;
    while (bar != bars.end() && bar->at < lines[i].data()) ++bar;
    const bool is_last = i + 1 == lines.size();
    if (bar != bars.end() && (is_last || bar->at < lines[i + 1].data())) {
      placed[i].step = bar->done;
    } else if (bar == bars.begin() || !(is_last || placed[i + 1].is_summary)) {
      return false;
    } else if (placed[i].is_summary || bar[-1].done == bar[-1].total) {
      placed[i].step = bar[-1].done;
    }
  }
  places = std::move(placed);
  return true;
}

/// A step as far as a rounded epoch gives it.
struct Estimate {
  double step;
  double error;
};

/// The logging_steps that put the training lines at their estimates, and give that many lines in `done`
/// steps. Of several, people choose the roundest.
std::optional<int64_t> logging_interval(std::span<const Estimate> lines, int64_t done) {
  if (lines.empty()) return std::nullopt;
  int64_t least = done / (std::ssize(lines) + 1) + 1;
  int64_t most = done / std::ssize(lines);
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto bound = [&](double step) { return std::clamp(step / static_cast<double>(i + 1), 0.0, 1e15); };
    least = std::max(least, static_cast<int64_t>(std::ceil(bound(lines[i].step - lines[i].error))));
    most = std::min(most, static_cast<int64_t>(bound(lines[i].step + lines[i].error)));
  }
  for (int64_t unit = 1'000'000; unit > 0; unit /= 10) {
    for (const int64_t multiple : {5 * unit, unit}) {
      if (most / multiple * multiple >= least) return most / multiple * multiple;
    }
  }
  return std::nullopt;
}

/// For a run whose last line is at step `done`. Transformers 5 prints four digits, and older ones two
/// decimals.
bool place_by_epochs(int64_t done, bool has_four_digits, Places& places) {
  const double last_epoch = places.back().epoch.value_or(0);
  const auto is_known = [&](const Records::Place& place) {
    return place.epoch >= 0.0 && place.epoch <= last_epoch;
  };
  if (!(last_epoch > 1e-9 && last_epoch < 1e15) || !std::ranges::all_of(places, is_known)) return false;
  const double steps_per_epoch = static_cast<double>(done) / last_epoch;
  const auto estimate = [&](const Records::Place& place) {
    // Both its own epoch and the last are rounded, and an epoch's last step may be a short one.
    return Estimate{*place.epoch * steps_per_epoch,
                    1 + steps_per_epoch * (has_four_digits ? 0.001 * *place.epoch : 0.01)};
  };
  std::vector<Estimate> training;
  for (const Records::Place& place : places) {
    if (place.has_loss) training.push_back(estimate(place));
  }
  std::optional<int64_t> interval = logging_interval(training, done);
  bool has_first_step = !interval && !training.empty() && training[0].step - training[0].error <= 1;
  if (has_first_step) interval = logging_interval(std::span(training).subspan(1), done);
  if (!interval && !training.empty()) return false;
  int64_t logged = 0;
  int64_t multiples = 0;
  std::optional<double> logged_epoch;
  for (Records::Place& place : places) {
    if (place.has_loss) {
      logged = std::exchange(has_first_step, false) ? 1 : ++multiples * *interval;
      logged_epoch = place.epoch;
    }
    place.step =
        place.epoch == logged_epoch && !place.is_summary ? logged : std::llround(estimate(place).step);
  }
  return true;
}

}  // namespace

void place_trainer_lines(std::string_view text, const std::vector<std::string_view>& lines, Records& records,
                         TrainingLog& log) {
  const auto refuse = [&](std::string_view cause) {
    throw BadInput(
        fmt::format("{}: the Trainer prints no step beside a loss, and {}. Give its output folder or "
                    "its trainer_state.json",
                    log.name, cause));
  };
  const std::vector<Bar> bars = training_bars(text);
  if (bars.empty()) refuse("this file lacks the progress bar, which goes to stderr");
  records.set_total_steps(bars.back().total);
  Places& places = records.places();
  if (place_by_bars(lines, bars, places)) return;
  const auto end = std::ranges::find(bars, bars.back().total, &Bar::done);
  const double last_epoch = places.back().epoch.value_or(0);
  const bool has_ended = places.back().is_summary || (end != bars.end() && end->at < lines.back().data() &&
                                                      last_epoch == std::floor(last_epoch));
  if (!has_ended || !place_by_epochs(bars.back().done, contains(text, "'epoch': '"), places))
    refuse("these lines came later than their progress bars, in a run that was not logged from start to end");
  log.notes.emplace_back(
      "its lines came later than their progress bars, so their steps are worked out from epoch");
}

}  // namespace accelbench
