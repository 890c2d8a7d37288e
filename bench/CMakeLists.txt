add_executable(plait_bench EXCLUDE_FROM_ALL
  main.cpp analyses.cpp flow.cpp measure.cpp patterns_cpu.cpp reho.cpp study.cpp survey.cpp tasks_cpu.cpp)
plait_join_sources(plait_bench)
target_compile_definitions(plait_bench PRIVATE PLAIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(plait_bench PRIVATE plait fmt::fmt TBB::tbb)
target_include_directories(plait_bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
# Where a tight loop happens to fall can double its time, for plait or for a peer.
set_source_files_properties(patterns_cpu.cpp PROPERTIES COMPILE_OPTIONS -falign-loops=64)
add_dependencies(plait_bench plait_cli)
if(PLAIT_PYTHON)
  add_dependencies(plait_bench plait_python)
endif()
if(PLAIT_HAS_CUDA)
  target_sources(plait_bench PRIVATE
    analyses_gpu.cu nested_gpu.cu overlap_gpu.cu patterns_gpu.cu reho_gpu.cu tasks_gpu.cu)
  # Launches from the device need relocatable code, which would slow the rest.
  add_library(plait_device_launches STATIC EXCLUDE_FROM_ALL device_launches.cu)
  set_target_properties(plait_device_launches PROPERTIES
    CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON CUDA_ARCHITECTURES 90-real)
  target_include_directories(plait_device_launches PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(plait_device_launches PRIVATE plait)
  target_link_libraries(plait_bench PRIVATE plait_device_launches)
  target_compile_definitions(plait_bench PRIVATE PLAIT_HAS_CUDA)
endif()
find_path(TASKFLOW_INCLUDE_DIR taskflow/taskflow.hpp)  # a peer, measured if it is there
if(TASKFLOW_INCLUDE_DIR)
  target_include_directories(plait_bench SYSTEM PRIVATE ${TASKFLOW_INCLUDE_DIR})
endif()
configure_file(peers.py ${PROJECT_BINARY_DIR}/plait_peers.py COPYONLY)
