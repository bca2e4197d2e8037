# The CUDA build's whole host path, on a runtime that computes nothing. The tests check that the host never touches
# device memory, that every launch and library call is legal, that a graph captures the whole step, that a steady step
# waits once and allocates nothing, that all ranks run the same collectives, that peak memory stays within the plan, and
# that a failed call leads to a fall-back or a clear message. runtime/CMakeLists.txt says how to run it by hand.

add_subdirectory(runtime)
if(NOT TARGET null_cuda)
  return()
endif()

add_executable(cuda_misuse misuse.cpp)
target_link_libraries(cuda_misuse PRIVATE accelbench_gpu_kernels dep::gpu_runtime)
add_custom_target(gpu_host_programs DEPENDS accelbench null_cuda cuda_misuse gpu_kernel_tests)

if(ACCELBENCH_PYTHON)
  set(programs "ACCELBENCH=$<TARGET_FILE:accelbench>;NULL_CUDA=$<TARGET_FILE:null_cuda>;CUDA_MISUSE=$<TARGET_FILE:cuda_misuse>")
  file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)
  foreach(path IN LISTS python_tests)
    string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name "${path}")
    add_test(NAME gpu-host.${name} COMMAND "${ACCELBENCH_PYTHON}" -m pytest -q "${path}")
    set_tests_properties(gpu-host.${name} PROPERTIES
      LABELS gpu-host ENVIRONMENT "${programs};OMP_WAIT_POLICY=passive" FAIL_REGULAR_EXPRESSION "[0-9]+ skipped")
  endforeach()
endif()
