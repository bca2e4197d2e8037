# ROCm's clang++, its flags, and the HIP runtime.

# The SDK is remembered, so that CMake can run again from a shell without ROCM_PATH.
if(NOT ACCELBENCH_ROCM_PATH)
  set(rocm_root "$ENV{ROCM_PATH}")
  if(NOT rocm_root)
    execute_process(COMMAND rocm-sdk path --root OUTPUT_VARIABLE rocm_root OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT rocm_root AND NOT EXISTS /opt/rocm)
    execute_process(COMMAND hipconfig --rocmpath OUTPUT_VARIABLE rocm_root OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT rocm_root)
    set(rocm_root /opt/rocm)
  endif()
else()
  set(rocm_root "${ACCELBENCH_ROCM_PATH}")
endif()
# A distribution's ROCm uses the distribution's clang, which lies outside it.
execute_process(COMMAND "${rocm_root}/bin/hipconfig" --hipclangpath OUTPUT_VARIABLE clang_folder
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_program(gpu_compiler clang++ PATHS "${rocm_root}/lib/llvm/bin" "${rocm_root}/llvm/bin" ${clang_folder}
             NO_DEFAULT_PATH NO_CACHE)
if(NOT gpu_compiler OR NOT EXISTS "${rocm_root}/include/hip/hip_runtime.h")
  message(FATAL_ERROR "No ROCm SDK (clang++ and HIP's headers) at '${rocm_root}'. Set ROCM_PATH to ROCm 6.2 or newer. "
                      "Beside AMD's wheels, install rocm[devel].")
endif()
set(ACCELBENCH_ROCM_PATH "${rocm_root}" CACHE PATH "The ROCm SDK")

set(gpu_flags -x hip "--rocm-path=${rocm_root}")
foreach(bitcode "${rocm_root}/amdgcn/bitcode" "${rocm_root}/lib/llvm/amdgcn/bitcode")
  if(EXISTS "${bitcode}/ocml.bc")
    list(APPEND gpu_flags "--rocm-device-lib-path=${bitcode}")
    break()
  endif()
endforeach()

set(gpu_archs ${ACCELBENCH_GPU_ARCHS})
if(NOT gpu_archs)
  foreach(arch gfx90a gfx942 gfx950)
    execute_process(COMMAND "${gpu_compiler}" ${gpu_flags} --offload-arch=${arch} -nogpuinc -fsyntax-only /dev/null
                    RESULT_VARIABLE status ERROR_VARIABLE complaint)
    if(status EQUAL 0)
      list(APPEND gpu_archs ${arch})
    endif()
  endforeach()
  if(NOT gpu_archs)
    message(FATAL_ERROR "${gpu_compiler} compiles for none of gfx90a, gfx942 and gfx950:\n${complaint}")
  endif()
endif()

list(TRANSFORM gpu_archs PREPEND --offload-arch= OUTPUT_VARIABLE arch_flags)
# clang searches the SDK's headers last, so a distribution's older HIP in /usr/include would win.
if(NOT rocm_root STREQUAL /usr)
  list(APPEND gpu_flags -isystem "${rocm_root}/include")
endif()
list(APPEND gpu_flags ${arch_flags} -fPIC -Wall -Wextra -Wshadow
     -Rpass-analysis=kernel-resource-usage -fno-caret-diagnostics)
if(ACCELBENCH_WERROR)
  list(APPEND gpu_flags -Werror)
endif()

# Two HIP runtimes in a process share no streams, so LibTorch's own comes first. A wheel has it inside, or
# in a package beside it.
set(runtime_folders "${rocm_root}/lib" "${rocm_root}/lib64" "${rocm_root}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
if(ACCELBENCH_LIBTORCH)
  get_filename_component(site_packages "${ACCELBENCH_LIBTORCH}/.." ABSOLUTE)
  file(GLOB sdk_wheel "${site_packages}/_rocm_sdk_core*/lib")
  list(PREPEND runtime_folders "${ACCELBENCH_LIBTORCH}/lib" ${sdk_wheel})
endif()
find_library(hip_runtime NAMES amdhip64 libamdhip64.so.7 libamdhip64.so.6 NAMES_PER_DIR PATHS ${runtime_folders}
             NO_DEFAULT_PATH NO_CACHE)
if(NOT hip_runtime)
  message(FATAL_ERROR "libamdhip64 is in none of ${runtime_folders}. Set ROCM_PATH or ACCELBENCH_LIBTORCH.")
endif()
message(STATUS "HIP runtime: ${hip_runtime}")
get_filename_component(runtime_folder "${hip_runtime}" DIRECTORY)
get_filename_component(runtime_file "${hip_runtime}" NAME)

# A wheel's copy may have no file under its soname, and the loader would then find another copy, or none.
# Linking an empty library that has the file's name for a soname makes the loader open that file first.
file(GLOB versioned_runtime "${runtime_folder}/libamdhip64.so.*")
if(NOT versioned_runtime)
  set(by_file_name "${CMAKE_CURRENT_BINARY_DIR}/hip_runtime_by_file_name.so")
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -shared -x c++ /dev/null "-Wl,-soname,${runtime_file}" -o "${by_file_name}"
                  COMMAND_ERROR_IS_FATAL ANY)
  target_link_options(dep::gpu_runtime INTERFACE "-Wl,--push-state,--no-as-needed,${by_file_name},--pop-state")
endif()

target_include_directories(dep::gpu_runtime INTERFACE "${rocm_root}/include")
target_compile_definitions(dep::gpu_runtime INTERFACE __HIP_PLATFORM_AMD__=1)
target_link_libraries(dep::gpu_runtime INTERFACE "${hip_runtime}")
target_link_options(dep::gpu_runtime INTERFACE "LINKER:-rpath,${runtime_folder}")
