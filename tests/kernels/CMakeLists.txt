# The cases are compiled once. Each program adds a definition of backends(); tests/emulator has more programs.

file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
add_library(accelbench_kernel_cases OBJECT ${cases} host_backend.cpp operand.cpp test_case.cpp test_main.cpp)
target_include_directories(accelbench_kernel_cases PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(accelbench_kernel_cases PUBLIC GTest::gtest)

get_target_property(cpu_sources accelbench_cpu_kernels SOURCES)
string(REGEX MATCHALL "accelbench_cpu_[a-z0-9_]+" isas "${cpu_sources}")
list(TRANSFORM isas REPLACE "^accelbench_cpu_" "")
list(JOIN isas " " isa_names)

file(GLOB cpu_cases CONFIGURE_DEPENDS cpu_cases/*.cpp)
add_executable(cpu_kernel_tests ${cpu_cases} cpu_backends.cpp harness_test.cpp)
set_property(SOURCE cpu_backends.cpp PROPERTY COMPILE_DEFINITIONS ACCELBENCH_BUILT_ISAS="${isa_names}")
target_link_libraries(cpu_kernel_tests PRIVATE accelbench_kernel_cases accelbench_cpu_kernels)

# AMX's code on any CPU with AVX-512's bf16 instructions.
if(amx IN_LIST isas)
  get_target_property(amx_flags accelbench_cpu_avx512_bf16 COMPILE_OPTIONS)
  accelbench_cpu_objects(simulated_amx ${amx_flags} [[-DACCELBENCH_AMX="tests/kernels/simulated_amx.hpp"]])
  target_sources(cpu_kernel_tests PRIVATE $<TARGET_OBJECTS:accelbench_cpu_simulated_amx>)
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
  add_executable(gpu_kernel_tests device_backend.cpp)
  target_link_libraries(gpu_kernel_tests PRIVATE accelbench_kernel_cases accelbench_gpu_kernels dep::gpu_runtime)
  add_test(NAME kernels.gpu COMMAND gpu_kernel_tests)
  set_tests_properties(kernels.gpu PROPERTIES LABELS gpu)
endif()
