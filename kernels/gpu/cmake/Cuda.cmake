# nvcc, its flags, and the CUDA runtime.

find_program(ACCELBENCH_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT ACCELBENCH_NVCC)
  message(FATAL_ERROR "nvcc was not found. Install the CUDA toolkit, 12.4 or newer, or set CUDA_HOME.")
endif()
get_filename_component(gpu_compiler "${ACCELBENCH_NVCC}" REALPATH)
get_filename_component(cuda_root "${gpu_compiler}/../.." ABSOLUTE)

execute_process(COMMAND "${gpu_compiler}" --version OUTPUT_VARIABLE version_text COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release (([0-9]+)\\.[0-9]+)" release "${version_text}")
set(cuda_major "${CMAKE_MATCH_2}")
# With older headers, LibTorch's CUDAGraph has fewer members than the library's own.
if(NOT CMAKE_MATCH_1 VERSION_GREATER_EQUAL 12.4)
  message(FATAL_ERROR "${gpu_compiler} is ${release}; 12.4 or newer is needed. Set CUDA_HOME to a newer toolkit.")
endif()

set(gpu_archs ${ACCELBENCH_GPU_ARCHS})
if(NOT gpu_archs)
  execute_process(COMMAND "${gpu_compiler}" --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  foreach(arch sm_80 sm_90 sm_100)
    if(known MATCHES "${arch}\n")
      list(APPEND gpu_archs ${arch})
    endif()
  endforeach()
endif()
list(SORT gpu_archs COMPARE NATURAL)

set(host_compiler "${CMAKE_CXX_COMPILER}")
if(DEFINED ENV{CUDAHOSTCXX})
  set(host_compiler "$ENV{CUDAHOSTCXX}")
endif()
set(gpu_flags -ccbin "${host_compiler}" -Xcompiler=-fPIC --resource-usage)
if(ACCELBENCH_WERROR)
  list(APPEND gpu_flags --Werror=all-warnings)
endif()
foreach(arch IN LISTS gpu_archs)
  if(NOT arch MATCHES "^sm_([0-9]+[a-z]?)$")
    message(FATAL_ERROR "ACCELBENCH_GPU_ARCHS has '${arch}'; the cuda back end takes names such as sm_90.")
  endif()
  set(virtual_arch compute_${CMAKE_MATCH_1})
  list(APPEND gpu_flags -gencode=arch=${virtual_arch},code=${arch})
endforeach()
# PTX of the newest, which a driver can compile for a later GPU.
list(APPEND gpu_flags -gencode=arch=${virtual_arch},code=${virtual_arch})

file(GLOB cuda_targets "${cuda_root}/targets/*")
find_path(cuda_include cuda_runtime_api.h HINTS "${cuda_root}" ${cuda_targets} PATH_SUFFIXES include NO_CACHE REQUIRED)

# LibTorch's own runtime serves if it has nvcc's major version: a wheel's is in a package beside it.
set(cudart "")
if(ACCELBENCH_LIBTORCH)
  get_filename_component(site_packages "${ACCELBENCH_LIBTORCH}/.." ABSOLUTE)
  file(GLOB cudart "${ACCELBENCH_LIBTORCH}/lib/libcudart*.so.${cuda_major}"
       "${site_packages}/nvidia/*/lib/libcudart.so.${cuda_major}")
endif()
if(cudart)
  list(GET cudart 0 cudart)
else()
  unset(cudart)
  find_library(cudart NAMES libcudart.so.${cuda_major} HINTS "${cuda_root}" ${cuda_targets} PATH_SUFFIXES lib64 lib
               NO_CACHE REQUIRED)
endif()
message(STATUS "CUDA runtime: ${cudart}")

get_filename_component(cudart_folder "${cudart}" DIRECTORY)
target_include_directories(dep::gpu_runtime INTERFACE "${cuda_include}")
target_link_libraries(dep::gpu_runtime INTERFACE "${cudart}")
# CMake leaves a folder out of the run path if LIBRARY_PATH names it, as it does on many GPU images.
target_link_options(dep::gpu_runtime INTERFACE "LINKER:-rpath,${cudart_folder}")
