# The same targets run under libFuzzer (scripts/fuzz), and briefly in every build as property_tests.

file(GLOB target_sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets STATIC harness.cpp mutation.cpp ${target_sources})
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
target_link_libraries(fuzz_targets PUBLIC accelbench_bench accelbench_cost accelbench_report accelbench_suite
  PRIVATE dep::boost)

if(ACCELBENCH_FUZZ)
  add_executable(fuzzer libfuzzer_main.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()

accelbench_test_program(property GLOBS *_test.cpp LIBRARIES fuzz_targets)
target_compile_definitions(property_tests PRIVATE ACCELBENCH_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
add_test(NAME property COMMAND property_tests)
