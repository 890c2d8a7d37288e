cmake_minimum_required(VERSION 3.25)
project(plait VERSION 0.1.0 LANGUAGES CXX)

option(PLAIT_CUDA "Build the GPU back end if nvcc is found" ON)
option(PLAIT_TESTS "Build the tests, examples and benchmarks" OFF)
option(PLAIT_PYTHON "Build the Python module, which needs nanobind" OFF)
option(PLAIT_WERROR "Treat warnings as errors" OFF)
set(PLAIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

# The runtime and the patterns are a target of their own, so that their tests need no more.
add_library(plait_runtime OBJECT)
add_library(plait STATIC $<TARGET_OBJECTS:plait_runtime>)
add_library(plait::plait ALIAS plait)
foreach(target plait_runtime plait)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # As a flag, since CMake 3.25.1 does not know that nvcc has C++20.
  target_compile_options(${target} PUBLIC "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--extended-lambda>")
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${target} PRIVATE fmt::fmt TBB::tbb Threads::Threads
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  if(PLAIT_HAS_CUDA)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static>)
  endif()
endforeach()

foreach(part runtime patterns kernel io report local local/design flow)
  add_subdirectory(src/plait/${part})
endforeach()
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
