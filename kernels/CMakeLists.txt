add_subdirectory(cpu)
if(ACCELBENCH_HAS_GPU)
  add_subdirectory(gpu)
endif()
