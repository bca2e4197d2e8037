# Run by CPack: the .deb depends on the system's packages that the executable links. CPack's own search would also
# read a bundled LibTorch, and fail on its plug-ins for MPI and InfiniBand, whose libraries are optional.

if(CPACK_GENERATOR STREQUAL "DEB")
  find_program(shlibdeps dpkg-shlibdeps)
  if(NOT shlibdeps)
    message(FATAL_ERROR "A .deb needs dpkg-shlibdeps. Install dpkg-dev, or run cpack -G TGZ.")
  endif()
  # It runs only in a folder that looks like a source package.
  set(source_package "${CPACK_PACKAGE_DIRECTORY}/_CPack_Packages/shlibdeps")
  file(WRITE "${source_package}/debian/control" "")
  execute_process(COMMAND "${shlibdeps}" -O --ignore-missing-info "${CPACK_ACCELBENCH_PROGRAM}"
                  WORKING_DIRECTORY "${source_package}" OUTPUT_VARIABLE depends ERROR_VARIABLE complaints)
  if(NOT depends MATCHES "shlibs:Depends=([^\n]+)")
    message(FATAL_ERROR "dpkg-shlibdeps found no dependencies:\n${complaints}")
  endif()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
endif()
