# Writes OUTPUT, the source behind util/embedded.hpp. Run on every build, since the commit may have changed;
# the file is touched only when its text does.

file(GLOB paths RELATIVE "${SOURCE_DIR}" "${SOURCE_DIR}/configs/models/*.json")
file(GLOB_RECURSE templates RELATIVE "${SOURCE_DIR}" "${SOURCE_DIR}/src/*")
list(FILTER templates INCLUDE REGEX "/templates/[^.]")
file(GLOB_RECURSE python RELATIVE "${SOURCE_DIR}" "${SOURCE_DIR}/python/*.py")
set(files "")
foreach(path IN LISTS paths templates python ITEMS configs/hardware.json configs/suites/builtin.json)
  file(READ "${SOURCE_DIR}/${path}" contents)
  string(APPEND files "{\"${path}\", R\"embedded(${contents})embedded\"},\n")
endforeach()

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

std::span<const EmbeddedFile> embedded_files() {
  static constexpr EmbeddedFile kFiles[] = {@files@};
  return kFiles;
}

BuildInfo build_info() { return {"@VERSION@", "@commit@", "@BACKEND@"}; }

}  // namespace accelbench
]])
