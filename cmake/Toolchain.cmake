# Languages, warnings and sanitizers.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "plait needs g++ 12 or newer, not ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(PLAIT_HAS_CUDA OFF)
if(PLAIT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
  endif()
  if(nvcc_version MATCHES "release (1[0-2]|[0-9])\\.")
    message(WARNING "${CMAKE_CUDA_COMPILER} is older than CUDA 13; building for the CPU alone")
  elseif(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      # Machine code for this machine's GPUs, else for Hopper; PTX for the driver to compile for any other.
      execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
        OUTPUT_VARIABLE found ERROR_QUIET)
      string(REGEX MATCHALL "7\\.5|[89]\\.[0-9]|1[0-2]\\.[0-9]" gpus "${found}")
      list(REMOVE_DUPLICATES gpus)
      list(TRANSFORM gpus REPLACE "\\.([0-9])" "\\1-real")
      if(NOT gpus)
        set(gpus 90-real)
      endif()
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual ${gpus} CACHE STRING "GPUs to compile for")
    endif()
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    set(PLAIT_HAS_CUDA ON)
  endif()
endif()

add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)  # false alarms in std::string
endif()
if(PLAIT_WERROR)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()
if(PLAIT_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${PLAIT_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${PLAIT_SANITIZE})
endif()

# Compiles a target's .cpp files together, part by part of the library, in about half the time. Files
# with flags of their own stay apart.
function(plait_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    string(REPLACE ${PROJECT_SOURCE_DIR}/src/plait/ : within ${source})
    string(REGEX MATCH "^:([a-z]+)" matched ${within})
    set_source_files_properties(${source} TARGET_DIRECTORY ${target}
      PROPERTIES UNITY_GROUP part_${CMAKE_MATCH_1})
  endforeach()
endfunction()
