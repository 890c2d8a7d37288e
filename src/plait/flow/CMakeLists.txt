# Fused multiply-adds would break a symmetric flow's symmetry, and make the devices differ.
plait_add_simd_sources(flow gas/gas_simd.cpp OPTIONS -ffp-contract=off)
target_sources(plait PRIVATE
  grid/simulation.cpp grid/tasks.cu grid/tree.cpp
  gas/case.cpp gas/case_file.cpp gas/checkpoint.cpp gas/folder.cpp gas/gas.cpp
  gas/picture.cpp gas/plot_file.cpp gas/run.cpp)
target_include_directories(plait SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
set_source_files_properties(gas/gas.cpp gas/case.cpp TARGET_DIRECTORY plait PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
if(PLAIT_HAS_CUDA)
  target_sources(plait PRIVATE gas/gas.cu)
  set_source_files_properties(gas/gas.cu grid/tasks.cu TARGET_DIRECTORY plait PROPERTIES COMPILE_OPTIONS --fmad=false)
else()
  target_sources(plait PRIVATE gas/no_cuda.cpp)
  set_source_files_properties(grid/tasks.cu TARGET_DIRECTORY plait PROPERTIES LANGUAGE CXX)
endif()

# The built-in cases become a list of names and texts.
file(GLOB cases CONFIGURE_DEPENDS cases/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cases})
foreach(case ${cases})
  cmake_path(GET case STEM name)
  file(READ ${case} text)
  string(APPEND listed "{\"${name}\", R\"plait_case(${text})plait_case\"},\n")
endforeach()
file(CONFIGURE OUTPUT cases.inc CONTENT "@listed@" @ONLY)
set_property(SOURCE gas/case_file.cpp TARGET_DIRECTORY plait
  APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
