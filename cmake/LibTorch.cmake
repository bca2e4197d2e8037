# dep::torch, from the wheel, archive or conda package at ACCELBENCH_LIBTORCH.
#
# LibTorch's own CMake package is not used. That of a CUDA wheel demands a CUDA toolkit even for a CPU
# build, and that of a ROCm wheel demands the whole SDK and overrides the C++ standard.

if(NOT ACCELBENCH_LIBTORCH)
  set_property(CACHE ACCELBENCH_LIBTORCH PROPERTY VALUE "$ENV{ACCELBENCH_LIBTORCH}")
endif()
get_filename_component(libtorch "${ACCELBENCH_LIBTORCH}" ABSOLUTE)
set(torch_include "${ACCELBENCH_LIBTORCH}/include")
set(torch_lib "${libtorch}/lib")
if(NOT EXISTS "${torch_include}/ATen/ATen.h")
  message(FATAL_ERROR "No LibTorch at '${ACCELBENCH_LIBTORCH}'. Set ACCELBENCH_LIBTORCH, or use scripts/run.")
endif()
if(NOT EXISTS "${torch_include}/ATen/DeviceAccelerator.h" OR NOT EXISTS "${torch_include}/torch/headeronly/version.h")
  message(FATAL_ERROR "The LibTorch at '${ACCELBENCH_LIBTORCH}' is older than 2.10.")
endif()

set(torch_libraries torch_cpu c10)
if(ACCELBENCH_BACKEND STREQUAL cuda)
  list(APPEND torch_libraries torch_cuda c10_cuda)
elseif(ACCELBENCH_BACKEND STREQUAL rocm)
  list(APPEND torch_libraries torch_hip c10_hip)
endif()
list(TRANSFORM torch_libraries REPLACE "(.+)" "${torch_lib}/lib\\1.so")
foreach(library IN LISTS torch_libraries)
  if(NOT EXISTS "${library}")
    message(FATAL_ERROR "${library} is missing: this LibTorch has no ${ACCELBENCH_BACKEND} back end.")
  endif()
endforeach()

# Some wheels leave it to Python to load their neighbours, so the program names those itself: NVRTC, which cuDNN opens
# by name, and the libraries of AMD's SDK wheels.
get_filename_component(site_packages "${libtorch}" DIRECTORY)
if(ACCELBENCH_BACKEND STREQUAL cuda)
  file(GLOB nvrtc "${site_packages}/nvidia/cuda_nvrtc/lib/libnvrtc.so.[0-9][0-9]")
  list(APPEND torch_libraries ${nvrtc})
endif()
file(GLOB sdk_folders "${site_packages}/_rocm_sdk_core*/lib" "${site_packages}/_rocm_sdk_core*/lib/*/lib"
     "${site_packages}/_rocm_sdk_libraries*/lib")
if(sdk_folders)
  execute_process(COMMAND "${CMAKE_READELF}" -d ${torch_libraries} OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "lib[A-Za-z0-9_+-]+\\.so[.0-9]*" needed "${dynamic}")
  foreach(name IN LISTS needed)
    unset(neighbour)
    find_file(neighbour ${name} PATHS ${sdk_folders} NO_DEFAULT_PATH NO_CACHE)
    if(neighbour)
      list(APPEND torch_libraries "${neighbour}")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES torch_libraries)
endif()
set(torch_folders ${torch_libraries})
list(TRANSFORM torch_folders REPLACE "/[^/]+$" "")
list(REMOVE_DUPLICATES torch_folders)

add_library(dep::torch INTERFACE IMPORTED GLOBAL)
target_include_directories(dep::torch INTERFACE "${torch_include}" "${torch_include}/torch/csrc/api/include")
# Without it, a few of the headers bring in every operator.
target_compile_definitions(dep::torch INTERFACE AT_PER_OPERATOR_HEADERS)
# A GPU library registers its operators when it loads, so it must stay even if no symbol of it is used.
target_link_libraries(dep::torch INTERFACE -Wl,--push-state,--no-as-needed ${torch_libraries} -Wl,--pop-state)
# DT_RPATH, unlike DT_RUNPATH, outranks LD_LIBRARY_PATH, which on GPU images often names another LibTorch.
target_link_options(dep::torch INTERFACE LINKER:--disable-new-dtags LINKER:--allow-shlib-undefined)
if(ACCELBENCH_BACKEND STREQUAL rocm)
  # It changes the layout of LibTorch's hook classes, so every file needs it.
  target_compile_definitions(dep::torch INTERFACE USE_ROCM __HIP_PLATFORM_AMD__=1)
endif()
