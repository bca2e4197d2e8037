# The small libraries, as targets dep::NAME: from ACCELBENCH_DEPS_DIR if it is set, else from the system.
# That folder holds one subfolder a library, with include/ and, for a compiled library, lib/.

find_package(Threads REQUIRED)

set(dependency_search NO_CACHE)
if(ACCELBENCH_DEPS_DIR)
  file(GLOB folders "${ACCELBENCH_DEPS_DIR}/*/include" "${ACCELBENCH_DEPS_DIR}/*/lib" "${ACCELBENCH_DEPS_DIR}/*")
  list(APPEND dependency_search PATHS ${folders} NO_DEFAULT_PATH)
endif()

# accelbench_dependency(NAME HEADER [ARCHIVE]). Archives are static, so that the program needs none of these to run.
function(accelbench_dependency name header)
  unset(include_dir)
  unset(archive)
  find_path(include_dir ${header} ${dependency_search})
  if(ARGN)
    find_library(archive ${ARGN} ${dependency_search})
  endif()
  if(NOT include_dir OR (ARGN AND NOT archive))
    string(JOIN " or " files ${header} ${ARGN})
    message(FATAL_ERROR "${files} was not found. scripts/run installs it; docs/install.md has other ways.")
  endif()
  add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(dep::${name} INTERFACE "${include_dir}")
  target_link_libraries(dep::${name} INTERFACE ${archive})
endfunction()

accelbench_dependency(boost boost/version.hpp)
accelbench_dependency(cli11 CLI/CLI.hpp)
accelbench_dependency(fmt fmt/format.h)
accelbench_dependency(json nlohmann/json.hpp)
accelbench_dependency(mustache kainjow/mustache.hpp)
accelbench_dependency(protozero protozero/pbf_reader.hpp)
accelbench_dependency(rapidjson rapidjson/reader.h)
accelbench_dependency(re2 re2/re2.h libre2.a)
accelbench_dependency(utfcpp utf8cpp/utf8.h)
accelbench_dependency(xxhash xxhash.h)

# From Debian 13 on, RE2 is built on Abseil, whose archives lie beside it and refer to each other.
get_target_property(re2_archive dep::re2 INTERFACE_LINK_LIBRARIES)
get_filename_component(re2_folder "${re2_archive}" DIRECTORY)
file(GLOB abseil_archives "${re2_folder}/libabsl_*.a")
target_link_libraries(dep::re2 INTERFACE -Wl,--start-group ${abseil_archives} -Wl,--end-group Threads::Threads)

if(ACCELBENCH_TESTS)
  accelbench_dependency(boost_context boost/context/fiber.hpp libboost_context.a)
  if(ACCELBENCH_DEPS_DIR)
    set(INSTALL_GTEST OFF)
    add_subdirectory("${ACCELBENCH_DEPS_DIR}/googletest" googletest EXCLUDE_FROM_ALL)
  else()
    find_package(GTest REQUIRED)
  endif()
endif()
