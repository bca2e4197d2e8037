set(ACCELBENCH_PYTHON "" CACHE FILEPATH "A Python with pytest, PyTorch and Transformers, for tests/cli")

# A GoogleTest program NAME_tests from the files that match GLOBS, compiled in batches as src/ is.
function(accelbench_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "GLOBS;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${program_GLOBS})
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${program_LIBRARIES} GTest::gmock_main)
endfunction()

accelbench_test_program(unit GLOBS unit/*.cpp LIBRARIES accelbench_analysis accelbench_bench)
add_test(NAME unit COMMAND unit_tests)

if(NOT ACCELBENCH_BACKEND STREQUAL analysis)
  add_subdirectory(kernels)
  add_subdirectory(emulator)
  add_subdirectory(cross)
endif()

if(ACCELBENCH_PYTHON)
  # Each file is one test. These need no LibTorch.
  set(analysis_files "compare|logs|plan|setup")
  file(GLOB python_tests CONFIGURE_DEPENDS cli/test_*.py)
  foreach(path IN LISTS python_tests)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name "${path}")
    if(ACCELBENCH_BACKEND STREQUAL analysis AND NOT name MATCHES "^(${analysis_files})$")
      continue()
    endif()
    add_test(NAME cli.${name} COMMAND "${ACCELBENCH_PYTHON}" -m pytest -q "${path}")
    set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT "ACCELBENCH=$<TARGET_FILE:accelbench>")
  endforeach()
endif()
