# The core's kernels for 64-bit Arm, without Python and without OpenMP. See check.py.
cmake_minimum_required(VERSION 3.20...4.0)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(bovw_arm_check LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET core NORMALIZE ${PROJECT_SOURCE_DIR}/../../cpp)
file(GLOB sources CONFIGURE_DEPENDS ${core}/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/bindings/[^/]*$")

add_executable(kernels kernels.cpp ${sources})
target_include_directories(kernels PRIVATE ${core})
target_include_directories(kernels SYSTEM PRIVATE ${core}/third_party/eigen)
target_precompile_headers(kernels PRIVATE <Eigen/Core>)
target_compile_definitions(kernels PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY NDEBUG)
# -O2 is the lowest level at which GCC fuses multiplies and adds, as it does in a wheel.
target_compile_options(kernels PRIVATE -O2 -Wall -Wextra -Wshadow -Wno-psabi -fno-math-errno
                                       -fno-trapping-math)
target_link_options(kernels PRIVATE -static -pthread)
