# One library a layer. Only `engine` sees LibTorch, and only `vendor` and `engine/gpu` a GPU runtime.

# Most of a file's time goes on headers that its neighbours also need, so files compile in batches.
set(CMAKE_UNITY_BUILD ON)

function(accelbench_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "GLOBS;SOURCES;PUBLIC;PRIVATE")
  set(found "")
  if(layer_GLOBS)
    file(GLOB found CONFIGURE_DEPENDS ${layer_GLOBS})
  endif()
  add_library(accelbench_${name} STATIC ${found} ${layer_SOURCES})
  target_link_libraries(accelbench_${name} PRIVATE ${layer_PRIVATE} PUBLIC ${layer_PUBLIC})
endfunction()

set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp")
add_custom_target(accelbench_embed
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${embedded}" "-DVERSION=${PROJECT_VERSION}"
          "-DBACKEND=${ACCELBENCH_BACKEND}" -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  BYPRODUCTS "${embedded}" COMMENT "Embedding configs, templates and the commit" VERBATIM)
set_source_files_properties("${embedded}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

accelbench_layer(util GLOBS util/*.cpp SOURCES "${embedded}" PUBLIC dep::fmt dep::json
  PRIVATE dep::boost dep::mustache dep::rapidjson dep::utfcpp dep::xxhash)
target_compile_definitions(accelbench_util PRIVATE FMT_HEADER_ONLY)
target_include_directories(accelbench_util PUBLIC . "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
add_dependencies(accelbench_util accelbench_embed)

accelbench_layer(job GLOBS job/*.cpp job/families/*.cpp PUBLIC accelbench_util)
file(GLOB families CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/job/families" job/families/*.cpp)
list(TRANSFORM families REPLACE "(.*)[.]cpp" "X(\\1)")
list(JOIN families " " families)
file(CONFIGURE OUTPUT generated/job/family_list.hpp CONTENT "#define ACCELBENCH_FAMILIES(X) ${families}\n")
target_include_directories(accelbench_job SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
accelbench_layer(result GLOBS result/*.cpp PUBLIC accelbench_job PRIVATE dep::boost)
accelbench_layer(data GLOBS data/*.cpp PUBLIC accelbench_job)
accelbench_layer(analysis GLOBS analysis/*.cpp PUBLIC accelbench_result)
accelbench_layer(logs GLOBS analysis/logs/*.cpp PUBLIC accelbench_result PRIVATE dep::boost dep::protozero dep::re2)
accelbench_layer(scoring GLOBS analysis/scoring/*.cpp PUBLIC accelbench_logs)
accelbench_layer(serving GLOBS analysis/serving/*.cpp PUBLIC accelbench_logs)
accelbench_layer(compare GLOBS analysis/compare/*.cpp PUBLIC accelbench_analysis accelbench_scoring accelbench_serving)
accelbench_layer(plan GLOBS analysis/plan/*.cpp PUBLIC accelbench_analysis)
accelbench_layer(cost GLOBS analysis/cost/*.cpp PUBLIC accelbench_compare accelbench_plan)
accelbench_layer(suite GLOBS analysis/suite/*.cpp PUBLIC accelbench_compare PRIVATE dep::re2)
accelbench_layer(fleet GLOBS analysis/fleet/*.cpp PUBLIC accelbench_compare)
accelbench_layer(report GLOBS analysis/report/*.cpp PUBLIC accelbench_cost accelbench_fleet accelbench_suite PRIVATE dep::re2)

if(ACCELBENCH_HAS_GPU)
  accelbench_layer(devices GLOBS vendor/gpu/*.cpp PUBLIC accelbench_util PRIVATE dep::gpu_runtime)
else()
  accelbench_layer(devices GLOBS vendor/cpu/*.cpp PUBLIC accelbench_util)
endif()
accelbench_layer(telemetry GLOBS vendor/telemetry/*.cpp PUBLIC accelbench_util PRIVATE ${CMAKE_DL_LIBS})
accelbench_layer(bench GLOBS bench/*.cpp bench/checkpoints/*.cpp bench/ranks/*.cpp
  PUBLIC accelbench_result accelbench_data accelbench_devices accelbench_telemetry Threads::Threads)
accelbench_layer(python GLOBS python/*.cpp PUBLIC accelbench_bench)
accelbench_layer(record GLOBS record/*.cpp PUBLIC accelbench_python)

if(ACCELBENCH_BACKEND STREQUAL analysis)
  accelbench_layer(engine SOURCES engine/absent.cpp PUBLIC accelbench_bench)
else()
  # Files that see LibTorch's headers see its fmt.
  accelbench_layer(torch_fmt SOURCES util/fmt_library.cpp PRIVATE dep::torch dep::fmt)
  target_compile_definitions(accelbench_torch_fmt PRIVATE FMT_HEADER_ONLY)
  add_library(accelbench_torch INTERFACE)
  target_link_libraries(accelbench_torch INTERFACE dep::torch accelbench_torch_fmt accelbench_util)
  if(ACCELBENCH_HAS_GPU)
    accelbench_layer(engine_gpu SOURCES engine/gpu/present.cpp PRIVATE accelbench_gpu_kernels dep::gpu_runtime accelbench_torch)
  else()
    accelbench_layer(engine_gpu SOURCES engine/gpu/absent.cpp PRIVATE accelbench_torch)
  endif()
  if(TARGET dep::nccl)
    accelbench_layer(nccl SOURCES engine/gpu/nccl.cpp PRIVATE dep::nccl dep::gpu_runtime accelbench_torch)
  else()
    accelbench_layer(nccl SOURCES engine/gpu/nccl_absent.cpp PRIVATE accelbench_torch)
  endif()
  accelbench_layer(parallel GLOBS engine/parallel/*.cpp PUBLIC accelbench_bench PRIVATE accelbench_nccl accelbench_torch)
  target_include_directories(accelbench_parallel SYSTEM PRIVATE engine/parallel/gloo_stand_ins)
  target_compile_definitions(accelbench_parallel PRIVATE USE_C10D_GLOO)
  accelbench_layer(audit GLOBS engine/audit/*.cpp PUBLIC accelbench_bench PRIVATE accelbench_torch)
  # Its loops pass over every element of a step, so they are vectorised and run on LibTorch's threads.
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_compile_options(accelbench_audit PRIVATE -O3 -fno-math-errno -fno-trapping-math ${OpenMP_CXX_FLAGS})
  set_target_properties(accelbench_audit PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  accelbench_layer(engine GLOBS engine/checks/*.cpp engine/model/*.cpp engine/ops/*.cpp
    SOURCES engine/device_trainer.cpp engine/engine.cpp engine/failures.cpp engine/runtime.cpp engine/timing.cpp
            engine/training_step.cpp
    PUBLIC accelbench_bench PRIVATE accelbench_audit accelbench_cpu_kernels accelbench_engine_gpu accelbench_parallel accelbench_torch)
  target_link_libraries(accelbench_audit PRIVATE accelbench_engine)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(accelbench_cli OBJECT ${cli_sources})
set_source_files_properties(cli/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(accelbench_cli PUBLIC accelbench_cost accelbench_record accelbench_report accelbench_suite PRIVATE dep::cli11)

add_executable(accelbench $<TARGET_OBJECTS:accelbench_cli>)
set_target_properties(accelbench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" UNITY_BUILD OFF)
target_link_libraries(accelbench PRIVATE accelbench_cli accelbench_engine)
if(ACCELBENCH_BACKEND STREQUAL analysis AND NOT ACCELBENCH_SANITIZE)
  # One file to copy anywhere. glibc stays shared, since its iconv and name look-ups load modules.
  target_link_options(accelbench PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()
