# accelbench_gpu_kernels, and dep::gpu_runtime: the vendor's runtime API for plain C++.
#
# The kernels are built by custom commands. CMake's own CUDA and HIP languages would hand g++'s flags to
# the vendor's compiler, and do not find toolkits that come as Python packages.
#
# One source serves nvcc and HIP: only vendor.cuh knows the vendor, and only reduce.cuh the width of a wave. Operands made
# of whole, aligned 16-byte vectors take a vectorised path, and all others a scalar one. There are no atomics, so a rerun
# gives the same bits. A kernel that spills is a warning, or an error with ACCELBENCH_WERROR; NAME.o.txt has its registers.

set(ACCELBENCH_GPU_ARCHS "" CACHE STRING
    "Such as sm_90 or gfx942. Empty: those of sm_80;sm_90;sm_100 or gfx90a;gfx942;gfx950 that the compiler knows")

add_library(dep::gpu_runtime INTERFACE IMPORTED GLOBAL)

# Each of these fills dep::gpu_runtime, and sets gpu_compiler, gpu_flags and gpu_archs.
if(ACCELBENCH_BACKEND STREQUAL cuda)
  include(cmake/Cuda.cmake)
else()
  include(cmake/Rocm.cmake)
endif()
message(STATUS "GPU kernels: ${gpu_archs}, with ${gpu_compiler}")

get_filename_component(source_root ../.. ABSOLUTE)
set(compile_script "${CMAKE_CURRENT_SOURCE_DIR}/cmake/CompileKernel.cmake")

# Compiles `source` to NAME.o in the current binary folder, and lists its kernels' registers in NAME.o.txt.
function(accelbench_gpu_object source)
  get_filename_component(name "${source}" NAME_WE)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  set(command "${gpu_compiler}" ${gpu_flags} -std=c++20 -O3 "-I${source_root}" -DACCELBENCH_GPU=${ACCELBENCH_BACKEND}
              -MD -MF "${object}.d" -c "${source}" -o "${object}")
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${CMAKE_COMMAND}" "-DCOMPILE=${command}" "-DOBJECT=${object}" "-DSTRICT=${ACCELBENCH_WERROR}"
            -P "${compile_script}"
    DEPENDS "${source}" "${compile_script}"
    DEPFILE "${object}.d"
    COMMENT "Building GPU object ${name}.o"
    VERBATIM)
  target_sources(accelbench_gpu_kernels PRIVATE "${object}")
endfunction()

add_library(accelbench_gpu_kernels STATIC gpu_kernels.cpp)
target_include_directories(accelbench_gpu_kernels PUBLIC "${source_root}")
target_compile_definitions(accelbench_gpu_kernels PRIVATE ACCELBENCH_GPU=${ACCELBENCH_BACKEND})
target_link_libraries(accelbench_gpu_kernels PRIVATE dep::gpu_runtime)

file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  accelbench_gpu_object("${source}")
endforeach()
