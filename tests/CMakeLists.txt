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

accelbench_test_program(unit GLOBS unit/*.cpp LIBRARIES accelbench_cost accelbench_bench accelbench_suite)
add_library(mock_nvml MODULE unit/mocks/nvml.cpp)
add_dependencies(unit_tests mock_nvml)
target_compile_definitions(unit_tests PRIVATE ACCELBENCH_MOCK_NVML="$<TARGET_FILE:mock_nvml>"
                                             ACCELBENCH_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/formats")
add_test(NAME unit COMMAND unit_tests)
add_subdirectory(fuzz)

if(NOT ACCELBENCH_BACKEND STREQUAL analysis)
  add_subdirectory(kernels)
  add_subdirectory(emulator)
  add_subdirectory(cross)
  accelbench_test_program(engine GLOBS engine/*.cpp LIBRARIES accelbench_engine accelbench_emulated_kernels dep::torch)
  target_compile_options(engine_tests PRIVATE -fopenmp-simd)
  accelbench_emulated_test(engine engine_tests)
  add_executable(accelbench_gpu_rounding gpu_rounding/operators.cpp)
  target_link_libraries(accelbench_gpu_rounding PRIVATE accelbench_cli accelbench_engine dep::torch)
  add_library(torch_spy MODULE cli/libtorch_spy.cpp)
  target_link_libraries(torch_spy PRIVATE ${CMAKE_DL_LIBS})
endif()

if(ACCELBENCH_BACKEND STREQUAL cuda)
  add_subdirectory(gpu_host)
endif()

if(ACCELBENCH_PYTHON)
  # Each file is one test. These need no LibTorch, so they get a program without it, which starts far sooner.
  set(analysis_files "compare.*|cost.*|failed_writes|fleet|formats|gpu_check|import|layers|logs.*|nightly|options|plan.*|report.*|saved_forms|setup|shell_help|suite|suite_base.*")
  add_executable(accelbench_without_engine "${PROJECT_SOURCE_DIR}/src/engine/absent.cpp")
  set_target_properties(accelbench_without_engine PROPERTIES OUTPUT_NAME accelbench)
  target_link_libraries(accelbench_without_engine PRIVATE accelbench_cli)
  set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  file(GLOB python_tests CONFIGURE_DEPENDS cli/test_*.py)
  foreach(path IN LISTS python_tests)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name "${path}")
    set(program accelbench)
    if(name MATCHES "^(${analysis_files})$")
      set(program accelbench_without_engine)
    elseif(ACCELBENCH_BACKEND STREQUAL analysis)
      continue()
    endif()
    add_test(NAME cli.${name} COMMAND "${ACCELBENCH_PYTHON}" -m pytest -q "${path}")
    # Tests run side by side, so an idle thread must not spin.
    set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT
      "ACCELBENCH=$<TARGET_FILE:${program}>;ACCELBENCH_COMPILER=${compiler};OMP_WAIT_POLICY=passive")
    # The longest start first, so that none runs alone at the end.
    if(name MATCHES "^(audit|checkpoints|docs|families|faults|hub|launchers|parallel|real_checkpoint|text|transformers)$")
      set_tests_properties(cli.${name} PROPERTIES COST 100)
    endif()
  endforeach()

  # The recorder's own parts, and `record` and `--engine transformers` on the real libraries, which start slowly.
  file(GLOB stack_tests CONFIGURE_DEPENDS python/test_*.py stacks/test_*.py)
  foreach(path IN LISTS stack_tests)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name "${path}")
    add_test(NAME stacks.${name} COMMAND "${ACCELBENCH_PYTHON}" -m pytest -q "${path}")
    set_tests_properties(stacks.${name} PROPERTIES LABELS stacks
      ENVIRONMENT "ACCELBENCH=$<TARGET_FILE:accelbench>;OMP_WAIT_POLICY=passive")
  endforeach()
endif()
