# dep::nccl: the headers that c10d's ProcessGroupNCCL.hpp includes. The libraries come with LibTorch.
# Without them the target is left out, and the build serves one GPU.

# A wheel's own come first, since that class embeds one of NCCL's structs.
file(GLOB wheel_includes "${site_packages}/nvidia/*/include")
get_target_property(toolkit_includes dep::gpu_runtime INTERFACE_INCLUDE_DIRECTORIES)

if(ACCELBENCH_BACKEND STREQUAL cuda)
  set(needed nccl.h cublas_v2.h cusparse.h cusolverDn.h)
else()
  set(needed rccl/rccl.h hipblas/hipblas.h hipblaslt/hipblaslt.h hipsparse/hipsparse.h hipsolver/hipsolver.h)
endif()

set(nccl_includes "")
foreach(header IN LISTS needed)
  unset(folder)
  find_path(folder ${header} HINTS ${wheel_includes} "${ACCELBENCH_LIBTORCH}/include" ${toolkit_includes} NO_CACHE)
  if(NOT folder)
    message(WARNING "${header} was not found, so this build will run on one GPU only. See docs/scaling.md.")
    return()
  endif()
  list(APPEND nccl_includes "${folder}")
endforeach()

add_library(dep::nccl INTERFACE IMPORTED GLOBAL)
target_include_directories(dep::nccl INTERFACE ${nccl_includes})
target_compile_definitions(dep::nccl INTERFACE USE_C10D_NCCL $<$<STREQUAL:${ACCELBENCH_BACKEND},rocm>:HIPBLAS_V2>)
