#include "analysis/report/render.hpp"

#include <algorithm>
#include <kainjow/mustache.hpp>

#include "analysis/phrasing.hpp"
#include "analysis/report/templates.hpp"
#include "util/text.hpp"

namespace accelbench::report {
namespace {

namespace mustache = kainjow::mustache;

std::string clean_line(const std::string& text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return valid_utf8(line);
}

/// Null and empty text become false, so that a template can test for them.
mustache::data template_data(const Json& json) {
  if (json.is_object()) {
    mustache::object fields;
    for (const auto& [key, value] : json.items()) fields.emplace(key, template_data(value));
    return fields;
  }
  if (json.is_array()) {
    mustache::list items;
    items.reserve(json.size());
    for (const Json& item : json) items.push_back(template_data(item));
    return items;
  }
  if (json.is_null() || json.is_boolean()) return json == true;
  const std::string text = json.is_string() ? clean_line(json.get<std::string>()) : json.dump();
  return text.empty() ? mustache::data(false) : mustache::data(text);
}

/// The library leaves an empty line for each part of a template that it skips.
std::string without_runs_of_empty_lines(std::string_view text) {
  std::string kept;
  for (const char c : text) {
    if (c == '\n') kept.erase(kept.find_last_not_of(' ') + 1);
    if (c != '\n' || !kept.ends_with("\n\n")) kept += c;
  }
  return kept;
}

std::string render(std::string_view name, const Json& page, std::string (*escape)(const std::string&)) {
  mustache::data data = template_data(page);
  std::string source;
  for (const EmbeddedFile& file : templates()) {
    if (file.name == name) source = file.contents;
    data.set(std::string(file.name), mustache::partial([&file] { return std::string(file.contents); }));
  }
  mustache::mustache layout(source);
  layout.set_custom_escape(escape);
  const std::string text = layout.render(data);
  if (!layout.is_valid()) throw std::logic_error(fmt::format("{}: {}", name, layout.error_message()));
  return without_runs_of_empty_lines(text);
}

}  // namespace

std::string render_html(const Json& page) { return render("page.html", page, mustache::html_escape); }

std::string render_markdown(const Json& page) { return render("page.md", page, markdown_text); }

}  // namespace accelbench::report
