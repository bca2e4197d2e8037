# The same sources are compiled once for each instruction set, each into a namespace of its own.
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(accelbench_cpu_kernels STATIC dispatch.cpp)
target_include_directories(accelbench_cpu_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
# By flag and not by path, so that the copy of the OpenMP runtime beside LibTorch serves both.
target_link_options(accelbench_cpu_kernels INTERFACE ${OpenMP_CXX_FLAGS})

function(accelbench_cpu_isa isa)
  add_library(accelbench_cpu_${isa} OBJECT
    attention_backward.cpp attention_forward.cpp cross_entropy.cpp elementwise.cpp embedding.cpp isa_set.cpp
    optimiser.cpp quantise.cpp rms_norm.cpp)
  target_include_directories(accelbench_cpu_${isa} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(accelbench_cpu_${isa} PRIVATE ACCELBENCH_ISA=${isa} ACCELBENCH_ISA_NAME="${isa}")
  target_compile_options(accelbench_cpu_${isa} PRIVATE -O3 -fno-math-errno -ffp-contract=fast ${ARGN})
  target_link_libraries(accelbench_cpu_${isa} PRIVATE OpenMP::OpenMP_CXX)
  target_sources(accelbench_cpu_kernels PRIVATE $<TARGET_OBJECTS:accelbench_cpu_${isa}>)
endfunction()

accelbench_cpu_isa(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  accelbench_cpu_isa(avx2 -mavx2 -mfma)
  accelbench_cpu_isa(avx512 ${avx512})
  accelbench_cpu_isa(avx512_bf16 ${avx512} -mavx512bf16)
endif()
