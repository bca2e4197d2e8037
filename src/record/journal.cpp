#include "record/journal.hpp"

#include <poll.h>

#include <algorithm>
#include <fstream>

#include "util/clock.hpp"
#include "util/host.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

JournalStep step_of(const recorded::Settings& event) {
  const auto number = [&](const char* key) { return event.number(key).value_or(0); };
  JournalStep step{.loss = event.number("loss"),
                   .squared_norm = event.number("squared_norm"),
                   .samples = number("samples"),
                   .tokens = number("tokens"),
                   .squared_lengths = number("squared_lengths"),
                   .digest = static_cast<uint64_t>(event.count("digest").value_or(0)),
                   .micro_batches = event.count("micro_batches").value_or(0),
                   .length = event.count("length").value_or(0),
                   .has_tokens = event.is_on("has_tokens"),
                   .is_clean = event.is_on("is_clean"),
                   .seconds = number("seconds"),
                   .ended_s = number("ended_s"),
                   .learning_rate = event.number("learning_rate")};
  if (const auto direction = value_named<Direction>(event.text("nan.direction")))
    step.nan = {.module = event.text("nan.module"), .direction = *direction};
  return step;
}

RankJournal read_journal(const fs::path& path, Journals& all) {
  RankJournal journal;
  std::ifstream file(path);
  // A process that was killed may leave half a line.
  for (std::string line; std::getline(file, line) && !file.eof();) {
    recorded::Settings event{parse_json(line, "the recorder's journal")};
    const std::string kind = event.text("event");
    journal.peak_bytes = std::max(journal.peak_bytes, event.number("peak_bytes").value_or(0));
    journal.has_ended |= kind == "end";
    if (kind == "step") journal.steps.push_back(step_of(event));
    if (kind == "update") journal.update = event.at("sketches");
    if (kind == "failure") all.failures.push_back("the recorder failed with " + event.text("reason"));
    if (kind == "unseen") all.unseen.push_back(event.text("what"));
    if (kind == "start") journal.start = std::move(event);
  }
  return journal;
}

/// A journal is named after its process. A process that has ended has no executable, even before it is
/// reaped.
bool is_being_written(const fs::path& path) {
  std::error_code gone;
  return parse_integer(path.stem().string()) && fs::exists("/proc" / path.stem() / "exe", gone);
}

std::vector<fs::path> finished_journals(const fs::path& folder) {
  constexpr double kPatienceS = 60;
  std::vector<fs::path> paths;
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
    if (entry.path().extension() == ".jsonl") paths.push_back(entry.path());
  }
  const double start_s = monotonic_seconds();
  while (std::ranges::any_of(paths, is_being_written) && monotonic_seconds() - start_s < kPatienceS)
    poll(nullptr, 0, 20);
  return paths;
}

}  // namespace

size_t Journals::steps() const {
  return std::ranges::min_element(ranks, {}, [](const RankJournal& one) { return one.steps.size(); })
      ->steps.size();
}

Journals read_journals(const fs::path& folder) {
  Journals all;
  for (const fs::path& path : finished_journals(folder)) {
    RankJournal journal = read_journal(path, all);
    if (!journal.steps.empty() && !journal.start.json.empty()) all.ranks.push_back(std::move(journal));
  }
  std::ranges::sort(all.ranks, {},
                    [](const RankJournal& one) { return std::pair(one.rank(), one.steps.front().ended_s); });
  if (const auto repeats = std::ranges::unique(all.ranks, {}, &RankJournal::rank); !repeats.empty()) {
    all.ranks.erase(repeats.begin(), repeats.end());
    all.failures.emplace_back(
        "the command trained more than once, and only the first time is here; record one job at a time");
  }
  for (const RankJournal& journal : all.ranks) {
    for (const Json& note : journal.start.at("unseen")) all.unseen.push_back(note);
  }
  std::ranges::sort(all.unseen);
  all.unseen.erase(std::ranges::unique(all.unseen).begin(), all.unseen.end());
  return all;
}

DeviceInfo recorded_device(const Json& facts) {
  const recorded::Settings device{facts};
  if (device.text("type") == "cpu") return host_cpu();
  return {.is_gpu = true,
          .name = device.text(device.at("name").is_null() ? "type" : "name"),
          .architecture = device.text("architecture"),
          .pci_address = device.text("pci_address"),
          .compute_units = device.count("compute_units").value_or(0),
          .total_memory_bytes = device.count("memory_bytes").value_or(0),
          .runtime_version = device.text("runtime")};
}

}  // namespace accelbench
