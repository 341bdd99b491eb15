cmake_minimum_required(VERSION 3.20...4.0)
project(bovw LANGUAGES CXX)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  set(all_levels baseline avx2 avx512)
else()
  set(all_levels baseline)
endif()
set(BOVW_LEVELS "${all_levels}" CACHE STRING "Instruction sets; each gets a module of its own")
option(BOVW_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)  # it would mix the flags of bindings and kernels

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP COMPONENTS CXX)

if(MSVC)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
  add_compile_options(/W3 /bigobj /utf-8 $<$<BOOL:${BOVW_WERROR}>:/WX>)
else()
  set(flags_avx2 -mavx2 -mfma)
  # GCC 12.2's own AVX-512 header initialises variables with themselves.
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -Wno-init-self)
  set(vector_flags -fno-trapping-math)  # lets loops with a condition vectorise; no result changes
  add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${BOVW_WERROR}>:-Werror>)
  add_compile_options(-fno-math-errno)
endif()
include_directories(cpp)

file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM kernel_sources ${binding_sources})
list(FILTER binding_sources EXCLUDE REGEX "/module.cpp$")

# The bindings hold no arithmetic and see no Eigen type, so all levels share one baseline build.
add_library(bindings OBJECT ${binding_sources})
target_link_libraries(bindings PUBLIC pybind11::module)
target_precompile_headers(bindings PRIVATE <pybind11/numpy.h> <pybind11/stl.h>)

foreach(level IN LISTS BOVW_LEVELS)
  add_library(kernels_${level} OBJECT ${kernel_sources})
  target_include_directories(kernels_${level} SYSTEM PRIVATE cpp/third_party/eigen)
  target_compile_definitions(kernels_${level} PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
  target_compile_options(kernels_${level} PRIVATE ${flags_${level}} ${vector_flags})
  target_precompile_headers(kernels_${level} PRIVATE <Eigen/Core>)
  target_link_libraries(kernels_${level} PUBLIC Threads::Threads
                        $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

  pybind11_add_module(_${level} cpp/bindings/module.cpp)
  target_compile_definitions(_${level} PRIVATE BOVW_MODULE=_${level})
  target_link_libraries(_${level} PRIVATE bindings kernels_${level})
  install(TARGETS _${level} LIBRARY DESTINATION bovw/_core)
endforeach()
