// What the page calls each run: its label or its accelerator, and no more than it takes to tell it apart.
#include <ranges>
#include <set>

#include "analysis/report/groups.hpp"
#include "analysis/report/wording.hpp"

namespace accelbench::report {
namespace {

struct RunName {
  const Run* run;
  std::string label;
  std::map<Field, std::string> marks;

  std::string text(const std::string& file = "") const {
    std::vector<std::string> parts;
    parts.reserve(marks.size() + 1);
    for (const auto& [field, mark] : marks) parts.push_back(mark);
    parts.push_back(file);
    const std::string& base = label.empty() ? run->configuration.text(Field::accelerator) : label;
    const std::string rest = join_filled(parts);
    return base.empty() || rest.empty() ? base + rest : fmt::format("{} ({})", base, rest);
  }
};

/// Puts the field into each name if our results among them differ in it.
void mark_if_differing(const std::vector<RunName*>& names, Field field) {
  std::set<std::string> texts;
  for (const RunName* name : names) {
    if (name->run->is_ours()) texts.insert(name->run->configuration.text(field));
  }
  if (texts.size() < 2) return;
  for (RunName* name : names) name->marks[field] = name->run->configuration.text(field);
}

void tell_names_apart(std::vector<RunName>& names, FieldList ignored) {
  if (names.empty()) return;
  std::vector<RunName*> unlabelled;
  for (RunName& name : names) {
    if (name.label.empty()) unlabelled.push_back(&name);
  }
  // Without these, a reader would put down to the accelerators what comes of their settings.
  for (const Field field : {Field::engine, Field::precision, Field::kernels, Field::batch_size, Field::fault})
    mark_if_differing(unlabelled, field);
  for (const Field field : std::views::keys(names.front().run->configuration.fields)) {
    if (field == Field::accelerator || std::ranges::count(ignored, field) > 0) continue;
    std::map<std::string, std::vector<RunName*>> namesakes;
    for (RunName& name : names) namesakes[name.text()].push_back(&name);
    if (namesakes.size() == names.size()) return;
    for (const auto& [text, alike] : namesakes) mark_if_differing(alike, field);
  }
}

}  // namespace

std::string shared_label(const Runs& runs) {
  const std::string& label = runs.front()->result.label;
  return std::ranges::all_of(runs, [&](const Run* run) { return run->result.label == label; }) ? label : "";
}

std::vector<std::string> family_names(const std::vector<Runs>& families, FieldList ignored) {
  std::vector<RunName> names;
  names.reserve(families.size());
  for (const Runs& family : families) names.push_back({family.back(), shared_label(family)});
  tell_names_apart(names, ignored);
  std::vector<std::string> texts(names.size());
  std::ranges::transform(names, texts.begin(), [](const RunName& name) { return name.text(); });
  return texts;
}

std::vector<std::string> unique_names(const Runs& runs) {
  std::vector<RunName> names;
  names.reserve(runs.size());
  for (const Run* run : runs) names.push_back({run, run->result.label});
  tell_names_apart(names, {});
  std::map<std::string, int> uses{{"", 1}};
  for (const RunName& name : names) ++uses[name.text()];
  std::vector<std::string> texts(names.size());
  std::ranges::transform(names, texts.begin(), [&](const RunName& name) {
    return name.text(uses[name.text()] > 1 ? name.run->log.name : "");
  });
  return texts;
}

std::vector<std::string> differing_settings(const Runs& runs, const std::vector<std::string>& names) {
  std::vector<std::string> texts(runs.size());
  for (const auto& [field, first] : runs.front()->configuration.fields) {
    const auto differs = [&](const Run* run) { return run->configuration.text(field) != first.text; };
    if (field >= Field::device || std::ranges::none_of(runs, differs)) continue;
    for (size_t i = 0; i < runs.size(); ++i) {
      const std::string& text = runs[i]->configuration.text(field);
      if (!contains(names[i], text)) texts[i] = join_filled({texts[i], text});
    }
  }
  return texts;
}

}  // namespace accelbench::report
