# kernels/gpu as plain C++ on an emulated GPU, and the cases of tests/kernels on it.

file(GLOB kernel_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/gpu/*.cu")
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)

function(accelbench_emulate target)
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${target} PRIVATE
    ACCELBENCH_GPU=emulated ACCELBENCH_GPU_EMULATION_HEADER="tests/emulator/vendor.hpp")
  target_compile_options(${target} PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)
endfunction()

function(accelbench_emulated_test name)
  add_test(NAME emulated.${name} COMMAND ${ARGN})
  set_tests_properties(emulated.${name} PROPERTIES LABELS emulated FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

add_library(accelbench_emulated_machine OBJECT emulated_kernels.cpp machine.cpp)
accelbench_emulate(accelbench_emulated_machine)
target_link_libraries(accelbench_emulated_machine PUBLIC dep::boost dep::boost_context Threads::Threads)
# A fibre switch leaves a hardware shadow stack behind, so the program must not ask for one.
target_compile_options(accelbench_emulated_machine PRIVATE -fcf-protection=none)

add_library(accelbench_emulated_kernels STATIC ${kernel_sources})
accelbench_emulate(accelbench_emulated_kernels)
target_link_libraries(accelbench_emulated_kernels PRIVATE accelbench_emulated_machine)

add_library(accelbench_emulated_backends OBJECT emulated_backends.cpp)
target_include_directories(accelbench_emulated_backends PRIVATE "${PROJECT_SOURCE_DIR}")
set(cases accelbench_kernel_cases accelbench_emulated_backends)

add_executable(emulated_kernel_tests machine_test.cpp)
target_link_libraries(emulated_kernel_tests PRIVATE ${cases} accelbench_emulated_kernels)
accelbench_emulated_test(machine emulated_kernel_tests --gtest_filter=-*/*)
foreach(backend wave32 wave64 small_grid)
  accelbench_emulated_test(${backend} emulated_kernel_tests --gtest_filter=*/${backend})
endforeach()

# Only the kernels are instrumented. The cases fence off each operand's margins, so a stray read shows too.
add_executable(emulated_kernel_tests_asan ${kernel_sources})
accelbench_emulate(emulated_kernel_tests_asan)
target_compile_options(emulated_kernel_tests_asan PRIVATE -O1 -g1 -fsanitize=address)
target_link_options(emulated_kernel_tests_asan PRIVATE -fsanitize=address)
target_link_libraries(emulated_kernel_tests_asan PRIVATE ${cases} accelbench_emulated_machine)
set_target_properties(emulated_kernel_tests_asan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(backend wave32 wave64)
  accelbench_emulated_test(${backend}_asan emulated_kernel_tests_asan --gtest_filter=*/${backend})
endforeach()

# Builds sum_squares.cu against a copy of reduce.cuh with `right` replaced by `wrong`, and links it ahead of
# the library. The test passes if the cases then fail at each wave width in the rest of the arguments.
function(accelbench_mutation_test name right wrong)
  set(original "${PROJECT_SOURCE_DIR}/kernels/gpu/reduce.cuh")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${original}")
  file(READ "${original}" text)
  string(REPLACE "${right}" "${wrong}" mutated "${text}")
  if(mutated STREQUAL text)
    message(WARNING "reduce.cuh no longer has '${right}', so the test emulated.mutant_${name} will fail.")
  endif()
  file(CONFIGURE OUTPUT "${name}/kernels/gpu/reduce.cuh" CONTENT "${mutated}" @ONLY)

  add_executable(mutant_${name} "${PROJECT_SOURCE_DIR}/kernels/gpu/sum_squares.cu")
  target_include_directories(mutant_${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  accelbench_emulate(mutant_${name})
  target_link_libraries(mutant_${name} PRIVATE ${cases} accelbench_emulated_kernels)
  set_target_properties(mutant_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  accelbench_emulated_test(mutant_${name} mutant_${name} --gtest_filter=Kernels.SumSquares/wave*)
  list(TRANSFORM ARGN PREPEND ". +FAILED +. Kernels.SumSquares/wave")
  list(JOIN ARGN "[^\n]*\n" failures)
  set_tests_properties(emulated.mutant_${name} PROPERTIES PASS_REGULAR_EXPRESSION "listed below:\n${failures}")
endfunction()

accelbench_mutation_test(assumes_32_lanes "lanes < wave_width() ? lanes : wave_width()" "lanes < 32 ? lanes : 32" 64)
accelbench_mutation_test(lacks_a_barrier "__syncthreads();\n" "\n" 32 64)
