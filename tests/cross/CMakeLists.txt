# The other presets, for GPUs that this machine need not have. They are never skipped: scripts/test -L cross installs
# the toolchains, and a missing one is a failure.

# Runs `script` with the source root, a work folder of its own, and any further arguments.
function(accelbench_cross_test name script)
  add_test(NAME cross.${name}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${PROJECT_SOURCE_DIR}"
                   "${CMAKE_CURRENT_BINARY_DIR}/${name}" ${ARGN} COMMAND_EXPAND_LISTS)
  set_tests_properties(cross.${name} PROPERTIES
    LABELS cross ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

foreach(backend cuda rocm)
  accelbench_cross_test(${backend}_kernels kernels_build.sh ${backend})
  accelbench_cross_test(${backend}_spill_check spill_check.sh ${backend})
endforeach()
set(host_layers analysis bench compare cost data fleet job logs plan python record report result scoring serving suite telemetry util)
list(TRANSFORM host_layers REPLACE ".+" "$<TARGET_FILE:accelbench_\\0>")
accelbench_cross_test(hip_host_code hip_host_code.sh $<TARGET_OBJECTS:accelbench_cli> ${host_layers} ${re2_archive}
                      ${abseil_archives})
accelbench_cross_test(rocm_engine rocm_engine.sh)
accelbench_cross_test(rocm_packaged rocm_packaged.sh)
accelbench_cross_test(rocm_wheel rocm_wheel.sh)
accelbench_cross_test(analysis_build analysis_build.sh)
