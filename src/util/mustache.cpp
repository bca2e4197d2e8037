#include "util/mustache.hpp"

#include <kainjow/mustache.hpp>

#include "util/embedded.hpp"

namespace accelbench {
namespace {

namespace mustache = kainjow::mustache;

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
  const std::string text = json.is_string() ? valid_utf8(printable(json.get<std::string>())) : json.dump();
  return text.empty() ? mustache::data(false) : mustache::data(text);
}

/// The library removes a tag's line only if it renders a section there, so a skipped section would leave an
/// empty line. This puts an empty section, which is always rendered, before each one.
std::string template_source(std::string_view contents) {
  return replaced(replaced(contents, "{{^", "{{^_}}{{/_}}{{^"), "{{#", "{{^_}}{{/_}}{{#");
}

}  // namespace

std::string render_template(std::string_view path, const Json& values, const Escape& escape) {
  mustache::data data = template_data(values);
  const std::string_view folder = path.substr(0, path.rfind('/') + 1);
  for (const EmbeddedFile& file : embedded_files()) {
    if (!file.path.starts_with(folder)) continue;
    data.set(std::string(file.path.substr(folder.size())),
             mustache::partial([source = template_source(file.contents)] { return source; }));
  }
  mustache::mustache layout(template_source(embedded_file(path)));
  layout.set_custom_escape(escape);
  std::string text = layout.render(data);
  if (!layout.is_valid()) throw std::logic_error(fmt::format("{}: {}", path, layout.error_message()));
  return text;
}

}  // namespace accelbench
