# The null runtime: preloaded, it stands in for CUDA, cuBLAS, cuDNN and NCCL, and computes nothing. The folder that it
# is built in also gets our kernels' PTX, against which it holds their launches.
#
# To run it by hand, give build/cuda/accelbench --no-audit and LD_PRELOAD=build/cuda/tests/gpu_host/runtime/libcuda.so.1.
#   NULL_CUDA_TRACE=FILE         writes a line for each call; a step ends with `download 56`
#   NULL_CUDA_DEVICES=N          presents N H100s
#   NULL_CUDA_PTX=DIR            names the folder of our kernels' PTX
#   NULL_CUDA_FAIL=TEXT[@N],...  fails the calls whose line holds TEXT, after the first N; also cudnn-plan, nccl-completion
#   NULL_CUDA_SLOW=TEXT          makes such calls take 100 times as long
#   NULL_CUDA_NCCL_VERSION=CODE  sets NCCL's version

file(GLOB wheel_includes "${site_packages}/nvidia/*/include")
find_path(cudnn_include cudnn_graph.h HINTS ${wheel_includes} NO_CACHE)
if(NOT cudnn_include OR NOT TARGET dep::nccl)
  message(STATUS "No headers of cuDNN and NCCL were found, so there are no gpu-host tests.")
  return()
endif()

set(importers "${torch_lib}/libc10_cuda.so" "${torch_lib}/libtorch_cuda.so")
add_custom_command(OUTPUT no_ops.cpp
  COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/write_no_ops.sh" no_ops.cpp "${CMAKE_NM}" ${importers}
  DEPENDS write_no_ops.sh ${importers} VERBATIM)

file(GLOB kernel_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/gpu/*.cu")
set(ptx_files "")
foreach(source IN LISTS kernel_sources)
  get_filename_component(name "${source}" NAME_WE)
  set(ptx "${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx")
  add_custom_command(OUTPUT "${ptx}"
    COMMAND "${ACCELBENCH_NVCC}" -ccbin "${CMAKE_CXX_COMPILER}" -ptx -arch=compute_90 -std=c++20 "-I${PROJECT_SOURCE_DIR}"
            -DACCELBENCH_GPU=cuda -MD -MF "${ptx}.d" "${source}" -o "${ptx}"
    DEPENDS "${source}" DEPFILE "${ptx}.d" VERBATIM)
  list(APPEND ptx_files "${ptx}")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(null_cuda SHARED ${sources} no_ops.cpp ${ptx_files})
set_target_properties(null_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(no_ops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(null_cuda PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(null_cuda SYSTEM PRIVATE "${cudnn_include}"
  $<TARGET_PROPERTY:dep::nccl,INTERFACE_INCLUDE_DIRECTORIES> $<TARGET_PROPERTY:dep::gpu_runtime,INTERFACE_INCLUDE_DIRECTORIES>)
