#include "analysis/report/serving_lines.hpp"

#include <cmath>

#include "analysis/report/plain_words.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

using FilePoints = std::pair<const serving::Results*, serving::Points>;

std::pair<double, int64_t> rising_load(const serving::Point* point) {
  return {point->request_rate.value_or(HUGE_VAL), point->concurrency.value_or(INT64_MAX)};
}

/// In the order in which they go into its name.
std::array<std::string, 5> traits_of(const ServingLine& line) {
  const serving::Point& point = *line.points.front();
  return {point.precision, counted(point.devices, "device"), line.files.front()->tool, line.settings,
          line.files.front()->name};
}

bool continues_line(const ServingLine& line, const ServingLine& next) {
  const auto setup_of = [](const ServingLine& of) {
    auto traits = traits_of(of);
    traits.back() = serving_name(*of.files.front()) + "\n" + of.files.front()->accelerator;
    return traits;
  };
  return setup_of(line) == setup_of(next) &&
         std::ranges::count(line.points, rising_load(next.points.front()), rising_load) == 0;
}

void name_lines(ServingWorkload& lines) {
  std::vector<std::vector<std::string>> marks(lines.size());
  const auto name_of_line = [&](size_t i) {
    const std::string base = serving_name(*lines[i].files.front());
    std::erase(marks[i], base);
    const std::string rest = join_filled(marks[i]);
    return rest.empty() ? base : fmt::format("{} ({})", base, rest);
  };
  for (size_t trait = 0; trait < traits_of(lines.front()).size(); ++trait) {
    // Another precision is other work, so it is named even where the names differ already.
    const auto group_of = [&](size_t i) { return trait == 0 ? "" : name_of_line(i); };
    std::map<std::string, std::set<std::string>> values;
    for (size_t i = 0; i < lines.size(); ++i) values[group_of(i)].insert(traits_of(lines[i])[trait]);
    for (size_t i = 0; i < lines.size(); ++i) {
      if (values[group_of(i)].size() > 1) marks[i].push_back(traits_of(lines[i])[trait]);
    }
  }
  for (size_t i = 0; i < lines.size(); ++i) lines[i].name = name_of_line(i);
}

ServingWorkload lines_of_workload(const std::vector<FilePoints>& members) {
  serving::Points all;
  for (const auto& [file, points] : members) all.insert(all.end(), points.begin(), points.end());
  const std::set<std::string> varied = varied_settings(all);
  ServingWorkload lines;
  for (const auto& [file, points] : members) {
    for (const serving::Point* point : points) {
      ServingLine next{.files = {file}, .points = {point}};
      for (const auto& [key, value] : point->settings) {
        if (varied.contains(key)) next.settings = join_filled({next.settings, plain_key(key) + " " + value});
      }
      const auto line =
          std::ranges::find_if(lines, [&](const auto& one) { return continues_line(one, next); });
      if (line == lines.end()) {
        lines.push_back(std::move(next));
      } else {
        line->files.push_back(file);
        line->points.push_back(point);
      }
    }
  }
  for (ServingLine& line : lines) std::ranges::stable_sort(line.points, {}, rising_load);
  name_lines(lines);
  return lines;
}

}  // namespace

std::vector<ServingWorkload> serving_workloads(const std::vector<serving::Results>& files) {
  std::vector<std::vector<FilePoints>> groups;
  for (const serving::Results& file : files) {
    for (const serving::Points& points : by_workload(file.points)) {
      // It must be like every member, since one that lacks a fact is like any.
      const auto group = std::ranges::find_if(groups, [&](const std::vector<FilePoints>& members) {
        return std::ranges::all_of(members, [&](const FilePoints& member) {
          return workload_difference(*member.second.front(), *points.front()).empty();
        });
      });
      (group == groups.end() ? groups.emplace_back() : *group).emplace_back(&file, points);
    }
  }
  std::vector<ServingWorkload> workloads(groups.size());
  std::ranges::transform(groups, workloads.begin(), lines_of_workload);
  return workloads;
}

}  // namespace accelbench::report
