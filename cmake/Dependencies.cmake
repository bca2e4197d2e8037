# The small libraries, as targets dep::NAME: from ACCELBENCH_DEPS_DIR if it is set, else from the system.
# That folder holds one subfolder a library, so upstream source trees serve as well as bundled headers.

function(accelbench_header_library name header)
  unset(include_dir)
  if(ACCELBENCH_DEPS_DIR)
    file(GLOB candidates "${ACCELBENCH_DEPS_DIR}/*/include" "${ACCELBENCH_DEPS_DIR}/*")
    find_path(include_dir ${header} PATHS ${candidates} NO_DEFAULT_PATH NO_CACHE)
  else()
    find_path(include_dir ${header} NO_CACHE)
  endif()
  if(NOT include_dir)
    message(FATAL_ERROR "${header} was not found. scripts/run installs it; docs/install.md has other ways.")
  endif()
  add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(dep::${name} INTERFACE "${include_dir}")
endfunction()

accelbench_header_library(cli11 CLI/CLI.hpp)
accelbench_header_library(json nlohmann/json.hpp)
accelbench_header_library(boost_math boost/math/distributions/students_t.hpp)
accelbench_header_library(xxhash xxhash.h)
accelbench_header_library(mustache kainjow/mustache.hpp)
accelbench_header_library(spdlog spdlog/spdlog.h)

# spdlog is used header-only, in one file. Debian's copy leaves out the fmt that upstream's includes.
get_target_property(spdlog_include_dir dep::spdlog INTERFACE_INCLUDE_DIRECTORIES)
if(NOT EXISTS "${spdlog_include_dir}/spdlog/fmt/bundled/format.h")
  target_compile_definitions(dep::spdlog INTERFACE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY)
endif()

if(ACCELBENCH_TESTS)
  if(ACCELBENCH_DEPS_DIR)
    set(INSTALL_GTEST OFF)
    add_subdirectory("${ACCELBENCH_DEPS_DIR}/googletest" googletest EXCLUDE_FROM_ALL)
  else()
    find_package(GTest REQUIRED)
  endif()
endif()

find_package(Threads REQUIRED)
