# Writes OUTPUT, the source behind util/embedded.hpp. Run on every build, since the commit may have changed;
# the file is touched only when its text does.

file(GLOB model_files "${SOURCE_DIR}/configs/models/*.json")
set(models "")
foreach(model_file IN LISTS model_files)
  get_filename_component(name "${model_file}" NAME_WLE)
  file(READ "${model_file}" contents)
  string(APPEND models "{\"${name}\", R\"json(${contents})json\"},\n")
endforeach()
file(READ "${SOURCE_DIR}/configs/hardware.json" hardware)
file(READ "${SOURCE_DIR}/configs/suites/builtin.json" suite)

execute_process(COMMAND git "--git-dir=${SOURCE_DIR}/.git" describe --always --dirty --abbrev=12 --exclude=*
                WORKING_DIRECTORY "${SOURCE_DIR}" OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
                ERROR_QUIET)
if(NOT commit)
  # `git archive` writes the commit into this file.
  file(STRINGS "${SOURCE_DIR}/cmake/archived-commit.txt" archived REGEX "^[0-9a-f]+$")
  string(SUBSTRING "${archived}" 0 12 commit)
endif()
if(NOT commit)
  set(commit unknown)
endif()

file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
#include "util/embedded.hpp"

namespace accelbench {

std::span<const EmbeddedFile> embedded_models() {
  static constexpr EmbeddedFile kModels[] = {@models@};
  return kModels;
}

std::string_view embedded_hardware_table() { return R"json(@hardware@)json"; }

std::string_view embedded_suite() { return R"json(@suite@)json"; }

BuildInfo build_info() { return {"@VERSION@", "@commit@", "@BACKEND@"}; }

}  // namespace accelbench
]])
