# All sources but dispatch.cpp are compiled once for each instruction set, each into a namespace of its own.
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(accelbench_cpu_kernels STATIC dispatch.cpp)
target_include_directories(accelbench_cpu_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
# By flag and not by path, so that the copy of the OpenMP runtime beside LibTorch serves both.
target_link_options(accelbench_cpu_kernels INTERFACE ${OpenMP_CXX_FLAGS})

# The object library accelbench_cpu_ISA, compiled with these flags.
function(accelbench_cpu_objects isa)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/kernels/cpu/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/dispatch\\.cpp$")
  add_library(accelbench_cpu_${isa} OBJECT ${sources})
  set_target_properties(accelbench_cpu_${isa} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(accelbench_cpu_${isa} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(accelbench_cpu_${isa} PRIVATE ACCELBENCH_ISA=${isa} ACCELBENCH_ISA_NAME="${isa}")
  target_compile_options(accelbench_cpu_${isa} PRIVATE -O3 -fno-math-errno -ffp-contract=fast ${OpenMP_CXX_FLAGS} ${ARGN})
endfunction()

function(accelbench_cpu_isa isa)
  accelbench_cpu_objects(${isa} ${ARGN})
  target_sources(accelbench_cpu_kernels PRIVATE $<TARGET_OBJECTS:accelbench_cpu_${isa}>)
endfunction()

accelbench_cpu_isa(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  accelbench_cpu_isa(avx2 -mavx2 -mfma)
  accelbench_cpu_isa(avx512 ${avx512})
  accelbench_cpu_isa(avx512_bf16 ${avx512} -mavx512bf16)
  accelbench_cpu_isa(amx ${avx512} -mavx512bf16 [[-DACCELBENCH_AMX="kernels/cpu/amx_instructions.hpp"]])
endif()
