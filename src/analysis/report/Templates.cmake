# Sets report_templates to the source behind templates.hpp. Editing a template runs CMake again.

file(GLOB template_files CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/templates/*")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template_files})
set(template_entries "")
foreach(template_file IN LISTS template_files)
  get_filename_component(template_name "${template_file}" NAME)
  file(READ "${template_file}" template_text)
  string(APPEND template_entries "{\"${template_name}\", R\"template(${template_text})template\"},\n")
endforeach()

# The name keeps it out of scripts/lint, as for the other generated source.
set(report_templates "${CMAKE_CURRENT_BINARY_DIR}/report_embedded.cpp")
set_source_files_properties("${report_templates}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(CONFIGURE OUTPUT "${report_templates}" @ONLY CONTENT [[
#include "analysis/report/templates.hpp"

std::span<const accelbench::EmbeddedFile> accelbench::report::templates() {
  static constexpr EmbeddedFile kTemplates[] = {@template_entries@};
  return kTemplates;
}
]])
