#include "analysis/report/render.hpp"

#include "analysis/phrasing.hpp"
#include "util/mustache.hpp"

namespace accelbench::report {

std::string render_html(const Json& page) {
  return render_template("src/analysis/report/templates/page.html", page);
}

std::string render_markdown(const Json& page) {
  return render_template("src/analysis/report/templates/page.md", page, markdown_text);
}

}  // namespace accelbench::report
