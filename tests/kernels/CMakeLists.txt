# One list of cases, compiled once. Each program adds a definition of backends(); tests/emulator has more.

add_library(accelbench_kernel_checks STATIC
  cases.cpp elementwise_checks.cpp host_backend.cpp operand.cpp optimiser_checks.cpp quantise_checks.cpp
  rms_norm_checks.cpp token_checks.cpp trial.cpp)
target_include_directories(accelbench_kernel_checks PUBLIC "${PROJECT_SOURCE_DIR}")
add_library(accelbench_kernel_cases OBJECT test_main.cpp)
target_link_libraries(accelbench_kernel_cases PUBLIC accelbench_kernel_checks GTest::gtest)

# PREFIX_kernel_benchmarks from these libraries, where Google Benchmark is installed.
find_package(benchmark QUIET)
function(accelbench_kernel_benchmarks prefix)
  if(benchmark_FOUND)
    add_executable(${prefix}_kernel_benchmarks benchmark_main.cpp)
    target_link_libraries(${prefix}_kernel_benchmarks PRIVATE ${ARGN} accelbench_kernel_checks benchmark::benchmark)
  endif()
endfunction()

get_target_property(cpu_sources accelbench_cpu_kernels SOURCES)
string(REGEX MATCHALL "accelbench_cpu_[a-z0-9_]+" isas "${cpu_sources}")
list(TRANSFORM isas REPLACE "^accelbench_cpu_" "")
list(JOIN isas " " isa_names)

add_library(accelbench_cpu_backends STATIC cpu_backends.cpp cpu_only_cases.cpp cpu_only_checks.cpp)
target_compile_definitions(accelbench_cpu_backends PRIVATE ACCELBENCH_BUILT_ISAS="${isa_names}")
target_link_libraries(accelbench_cpu_backends PUBLIC accelbench_kernel_checks accelbench_cpu_kernels)
add_executable(cpu_kernel_tests harness_test.cpp)
target_link_libraries(cpu_kernel_tests PRIVATE accelbench_kernel_cases accelbench_cpu_backends)
accelbench_kernel_benchmarks(cpu accelbench_cpu_backends)
if(benchmark_FOUND)
  add_test(NAME kernels.benchmarks_run COMMAND cpu_kernel_benchmarks --benchmark_filter=bf16/baseline --benchmark_min_time=0)
endif()

# AMX's code on any CPU with AVX-512's bf16 instructions.
if(amx IN_LIST isas)
  get_target_property(amx_flags accelbench_cpu_avx512_bf16 COMPILE_OPTIONS)
  accelbench_cpu_objects(simulated_amx ${amx_flags} [[-DACCELBENCH_AMX="tests/kernels/simulated_amx.hpp"]])
  target_sources(accelbench_cpu_backends PRIVATE $<TARGET_OBJECTS:accelbench_cpu_simulated_amx>)
  list(APPEND isas simulated_amx)
endif()

add_test(NAME kernels.harness COMMAND cpu_kernel_tests --gtest_filter=-*/*)

set(check_symbols bash "${CMAKE_CURRENT_SOURCE_DIR}/isa_symbols.sh" "${CMAKE_NM}")
foreach(isa IN LISTS isas)
  add_test(NAME kernels.${isa} COMMAND cpu_kernel_tests --gtest_filter=*/${isa})
  # The cases use more threads than a small machine has cores.
  set_tests_properties(kernels.${isa} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive
    SKIP_REGULAR_EXPRESSION "this CPU cannot run" FAIL_REGULAR_EXPRESSION "Running 0 tests")
  if(NOT isa STREQUAL baseline)
    add_test(NAME kernels.${isa}_symbols COMMAND ${check_symbols} ${isa} $<TARGET_OBJECTS:accelbench_cpu_${isa}>
             COMMAND_EXPAND_LISTS)
  endif()
endforeach()

add_library(accelbench_leaky_object OBJECT leaky_object.cpp)
target_compile_options(accelbench_leaky_object PRIVATE -O0)
add_dependencies(cpu_kernel_tests accelbench_leaky_object)
add_test(NAME kernels.leaked_symbol_is_caught COMMAND ${check_symbols} leaky $<TARGET_OBJECTS:accelbench_leaky_object>)
set_tests_properties(kernels.leaked_symbol_is_caught PROPERTIES PASS_REGULAR_EXPRESSION "could run on any CPU")

if(ACCELBENCH_BACKEND MATCHES "^(cuda|rocm)$")
  add_library(accelbench_device_backend STATIC device_backend.cpp)
  target_link_libraries(accelbench_device_backend PUBLIC accelbench_kernel_checks accelbench_gpu_kernels dep::gpu_runtime)
  add_executable(gpu_kernel_tests $<TARGET_OBJECTS:accelbench_kernel_cases>)
  target_link_libraries(gpu_kernel_tests PRIVATE accelbench_device_backend GTest::gtest)
  accelbench_kernel_benchmarks(gpu accelbench_device_backend)
  add_test(NAME kernels.gpu COMMAND gpu_kernel_tests)
  set_tests_properties(kernels.gpu PROPERTIES LABELS gpu)
endif()
