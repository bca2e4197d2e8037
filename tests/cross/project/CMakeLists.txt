# kernels/gpu alone, as the cuda and rocm presets build it, with a g++ program that links it.
cmake_minimum_required(VERSION 3.22)
project(gpu_kernels_alone LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror)
add_subdirectory("${KERNELS_ROOT}/kernels/gpu" gpu)

add_executable(launch_without_device launch_without_device.cpp ../../kernels/device_backend.cpp)
target_link_libraries(launch_without_device PRIVATE accelbench_gpu_kernels dep::gpu_runtime)
