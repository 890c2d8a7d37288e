target_sources(plait PRIVATE
  context.cpp core.cpp host_buffer.cpp machine.cpp messages.cpp region.cpp tape.cpp task.cpp
  backend/notes.cpp backend/plain_threads.cpp backend/threads.cpp backend/transfer.cpp
  plan/history.cpp plan/lanes.cpp plan/operation.cpp plan/planner.cpp plan/residency.cpp
  schedule/brief_tasks.cpp
  schedule/checker.cpp schedule/failures.cpp schedule/graph.cpp schedule/issuer.cpp
  schedule/runner.cpp schedule/scheduler.cpp schedule/stager.cpp schedule/stopwatch.cpp
  trace/timeline.cpp trace/tracer.cpp)
target_link_libraries(plait PRIVATE
  TBB::tbb Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(PLAIT_HAS_CUDA)
  target_sources(plait PRIVATE backend/cuda.cpp backend/cuda_graph.cu)
  target_link_libraries(plait PRIVATE $<BUILD_INTERFACE:CUDA::cudart_static>)
  target_compile_options(plait PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
else()
  target_sources(plait PRIVATE backend/no_cuda.cpp)
endif()
