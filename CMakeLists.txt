cmake_minimum_required(VERSION 3.25)
project(plait VERSION 0.1.0 LANGUAGES CXX)

option(PLAIT_CUDA "Build the GPU back end if nvcc is found" ON)
option(PLAIT_TESTS "Build the tests, examples and benchmarks" OFF)
option(PLAIT_PYTHON "Build the Python module, which needs nanobind" OFF)
option(PLAIT_WERROR "Treat warnings as errors" OFF)
set(PLAIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_library(plait STATIC)
add_library(plait::plait ALIAS plait)
target_compile_features(plait PUBLIC cxx_std_20)
# As a flag, since CMake 3.25.1 does not know that nvcc has C++20.
target_compile_options(plait PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
target_include_directories(plait PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:include>)
target_link_libraries(plait PRIVATE fmt::fmt)

add_subdirectory(src/plait/runtime)
add_subdirectory(src/plait/patterns)
if(NOT PLAIT_RUNTIME_ONLY)  # enough for runtime_tests and pattern_tests
  foreach(part kernel io local local/design flow report)
    add_subdirectory(src/plait/${part})
  endforeach()
endif()
add_subdirectory(src/cli)
if(PLAIT_PYTHON)
  add_subdirectory(src/python)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(PLAIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
