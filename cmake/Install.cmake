# What `cmake --install` and the packages hold. The layout is fixed, so that the tree can be moved.

set(doc_folder share/doc/accelbench)
install(TARGETS accelbench RUNTIME DESTINATION bin)
install(DIRECTORY configs DESTINATION share/accelbench)
install(DIRECTORY schemas DESTINATION share/accelbench OPTIONAL)
install(DIRECTORY docs DESTINATION ${doc_folder})
install(FILES README.md CHANGELOG.md DESTINATION ${doc_folder})
install(FILES LICENSE DESTINATION ${doc_folder} RENAME copyright)
# The notices of the libraries that are compiled in, where Debian's packages supplied them. Boost and Mustache are
# under the Boost licence, which asks for no notice beside an executable.
foreach(package libcli11-dev libfmt-dev libprotozero-dev libre2-dev libutfcpp-dev libxxhash-dev nlohmann-json3-dev
                rapidjson-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${doc_folder}/licenses/${package} OPTIONAL)
endforeach()
if(abseil_archives)
  install(FILES /usr/share/doc/libabsl-dev/copyright DESTINATION ${doc_folder}/licenses/libabsl-dev OPTIONAL)
endif()

if(TARGET dep::torch)
  set(library_folders ${torch_folders})
  if(TARGET dep::gpu_runtime)
    get_target_property(gpu_runtime dep::gpu_runtime INTERFACE_LINK_LIBRARIES)
    get_filename_component(gpu_runtime_folder "${gpu_runtime}" DIRECTORY)
    list(PREPEND library_folders "${gpu_runtime_folder}")
  endif()

  # A bundle keeps the layout of the folder around LibTorch, since a wheel finds its neighbours by relative paths.
  file(GLOB is_wheel "${site_packages}/torch-*.dist-info")
  set(bundle_source "${libtorch}")
  if(is_wheel)
    set(bundle_source "${site_packages}")
  endif()
  set(bundle_folder lib/accelbench)
  string(REPLACE "${bundle_source}/" "$ORIGIN/../${bundle_folder}/" bundled_folders "${library_folders}")

  # Linked with both run paths, so that there is room for the one that the installation keeps. CMake's own way to
  # make room leaves an empty entry, which has the loader search the working folder.
  set_target_properties(accelbench PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${library_folders};${bundled_folders}")
  configure_file(cmake/InstallLibTorch.cmake.in InstallLibTorch.cmake @ONLY)
  install(SCRIPT "${PROJECT_BINARY_DIR}/InstallLibTorch.cmake")
endif()
install(SCRIPT cmake/InstallHelp.cmake)
