# CPack: a .tar.gz, and on Debian or Ubuntu a .deb, in the build's folder `packages`.

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME accelbench-${ACCELBENCH_BACKEND})
set(CPACK_PACKAGE_FILE_NAME ${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_CONTACT "The accelbench authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmark of LLM fine-tuning on accelerators")
set(CPACK_PACKAGE_DESCRIPTION "It measures how fast an accelerator fine-tunes an LLM, whether it learns
the same thing as another, and what the job will cost.
This is the ${ACCELBENCH_BACKEND} build.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
# Every back end's package has /usr/bin/accelbench, so one takes the place of another.
foreach(relation PROVIDES CONFLICTS REPLACES)
  set(CPACK_DEBIAN_PACKAGE_${relation} accelbench)
endforeach()
set(CPACK_ACCELBENCH_PROGRAM "${PROJECT_BINARY_DIR}/accelbench")
set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_SOURCE_DIR}/cmake/DebianDepends.cmake")

include(CPack)
